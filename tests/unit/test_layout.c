/* Every layout is sound, and places its fields where libibmad does. */
#include <setjmp.h>
#include <stdarg.h>

#include "base/random.h"
#include "wire/layout.h"
#include "wire/sa.h"

#include <cmocka.h>
#include <infiniband/mad.h>
#include <infiniband/umad_sa_mcm.h>

#define X(name) extern const struct layout name;
ALL_LAYOUTS
#undef X

#define X(name) &(name),
static const struct layout *const layouts[] = { ALL_LAYOUTS };

#define WIRE_MAX 2048

static void fill(struct random *random, uint8_t *bytes, size_t size)
{
	while (size--)
		*bytes++ = random_next(random);
}

static void check_layout(const struct layout *layout, struct random *random)
{
	uint8_t used[WIRE_MAX] = {}, wire[WIRE_MAX], again[WIRE_MAX] = {};
	uint64_t value[WIRE_MAX / 8] = {};

	for (const struct field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		assert_true(field->width && field->width <= field->size * 8);
		assert_true(field->at + field->width <= layout->wire_size * 8);
		if (field > layout->fields && field->at < field[-1].at)
			fail_msg("%s.%s is out of order", layout->name, field->name);
		assert_true(field->width > 64 ? !(field->at % 8)
		                              : bits_span(field->at, field->width) <= 8);
		for (unsigned bit = field->at; bit < field->at + field->width; bit++) {
			if (bits_get(used, bit, 1))
				fail_msg("%s.%s overlaps another field", layout->name, field->name);
			bits_put(used, bit, 1, 1);
		}
	}
	fill(random, wire, layout->wire_size);
	layout->decode(wire, value);
	layout->encode(value, again);
	for (unsigned i = 0; i < layout->wire_size; i++)
		assert_int_equal(again[i], wire[i] & used[i]);
}

static void layouts_are_sound(void **state)
{
	struct random random = { 1 };

	for (unsigned i = 0; i < ARRAY_SIZE(layouts); i++)
		for (unsigned round = 0; round < 20; round++)
			check_layout(layouts[i], &random);
}

/* Whether one of the fields from `first` to `last` reads exactly these bits. */
static bool libibmad_has(const struct field *field, enum MAD_FIELDS first, enum MAD_FIELDS last)
{
	for (enum MAD_FIELDS theirs = first; theirs < last; theirs++) {
		uint8_t ours[WIRE_MAX] = {}, written[WIRE_MAX] = {};
		uint64_t ones[32];

		memset(ones, 0xff, sizeof(ones));
		for (unsigned bit = field->at; bit < field->at + field->width; bit++)
			bits_put(ours, bit, 1, 1);
		mad_encode_field(written, theirs, ones);
		if (!memcmp(ours, written, sizeof(ours)))
			return true;
	}
	return false;
}

/*
 * The end-to-end tests judge what each field means. `unknown` lists those that libibmad 44 lacks or
 * writes otherwise.
 */
static void libibmad_agrees(void **state)
{
	static const struct {
		const struct layout *layout;
		enum MAD_FIELDS first, last;
		const char *unknown;
	} pairs[] = {
		{ &ib_node_info, IB_NODE_FIRST_F, IB_NODE_LAST_F, "" },
		{ &ib_switch_info, IB_SW_FIRST_F, IB_SW_LAST_F, "" },
		{ &ib_port_info, IB_PORT_FIRST_F, IB_FIELD_LAST_,
		  "ext2_speed_active ext2_speed_supported ext2_speed_enabled" },
		/* It swaps these with their neighbours; OpenSM's header has them as we do. */
		{ &ib_port_info_extended, IB_PORT_EXT_FIRST_F, IB_FIELD_LAST_,
		  "fec_supported[2] fec_enabled[3]" },
		{ &ib_mellanox_port_info, IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F,
		  IB_MLNX_EXT_PORT_LAST_F, "" },
		{ &ib_class_port_info, IB_CPI_BASEVER_F, IB_CPI_TRAP_QKEY_F, "" },
		{ &ib_samples_result, IB_PSR_TAG_F, IB_PSR_LAST_F, "" },
		{ &ib_samples_control, IB_PSC_OPCODE_F, IB_PSC_LAST_F,
		  "first_slot_masks second_slot_masks" },
		{ &ib_cc_switch_setting, IB_CC_SWITCH_CONGESTION_SETTING_FIRST_F,
		  IB_CC_SWITCH_CONGESTION_SETTING_LAST_F, "" },
		{ &ib_cc_adapter_event, IB_CC_CONGESTION_LOG_ENTRY_CA_FIRST_F,
		  IB_CC_CONGESTION_LOG_ENTRY_CA_LAST_F, "" },
		{ &ib_notice, IB_NOTICE_IS_GENERIC_F, IB_NOTICE_DATA_DETAILS_F, "" },
	};

	for (unsigned i = 0; i < ARRAY_SIZE(pairs); i++) {
		const struct layout *layout = pairs[i].layout;

		for (const struct field *field = layout->fields;
		     field < layout->fields + layout->field_count; field++)
			if (!strstr(pairs[i].unknown, field->name) &&
			    !libibmad_has(field, pairs[i].first, pairs[i].last))
				fail_msg("libibmad has no field where %s.%s is", layout->name,
				         field->name);
	}
}

/* Checks that `components` chooses these bits of the record and no others. */
static void check_mask(enum dialect dialect, uint16_t attribute, uint64_t components, unsigned at,
                       unsigned width)
{
	uint8_t mask[WIRE_MAX] = {};

	record_mask(record_layout(dialect, attribute), components, mask);
	for (unsigned bit = 0; bit < 8 * sizeof(mask); bit++)
		assert_int_equal(bits_get(mask, bit, 1), bit >= at && bit < at + width);
}

/* The hard cases come after a GID, a gap, or fields that a later specification has added. */
static void components_are_numbered_as_specified(void **state)
{
	check_mask(DIALECT_IB, SA_ATTR_MEMBER, UMAD_SA_MCM_COMP_MASK_PORT_GID, 128, 128);
	check_mask(DIALECT_IB, SA_ATTR_MEMBER, UMAD_SA_MCM_COMP_MASK_JOIN_STATE, 388, 4);
	check_mask(DIALECT_IB, SA_ATTR_PATH, BIT(2), 64, 128);
	check_mask(DIALECT_IB, SA_ATTR_PATH, BIT(15), 428, 4);
	check_mask(DIALECT_IB, SA_ATTR_NODE, BIT(14), 352, 512);
	check_mask(DIALECT_IB, SA_ATTR_PORT_INFO, BIT(7), 32 + 160, 32);
	check_mask(DIALECT_IB, SA_ATTR_PORT_INFO, UINT64_C(1) << 50, 32 + 432, 16);
	check_mask(DIALECT_IB, SA_ATTR_PORT_INFO, UINT64_C(1) << 51, 32 + 448, 8);
	check_mask(DIALECT_IB, SA_ATTR_PORT_INFO, UINT64_C(1) << 54, 32 + 496, 4);
	check_mask(DIALECT_IB, SA_ATTR_MULTICAST_TABLE, BIT(3), 23, 9);
	check_mask(DIALECT_OPA, SA_ATTR_NODE, BIT(8), 64 + 128, 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layouts_are_sound),
		cmocka_unit_test(libibmad_agrees),
		cmocka_unit_test(components_are_numbered_as_specified),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
