/* A module's memory says the same things by SFF-8636 and by CMIS, at different addresses. */
#include "base/bits.h"
#include "model/module.h"

#define NOT_SEPARABLE 0x23 /* These are codes of connectors. */
#define MPO_12        0x0c

/* Addresses below 128 are in the lower half. The others are in a page of the upper half. */
struct memory_map {
	uint8_t vendor, oui, part, revision, serial, date, length, connector;
	uint8_t readings[GAUGE_COUNT], thresholds[GAUGE_COUNT];
	uint8_t lanes_page, thresholds_page;
};

/* clang-format off */
static const struct memory_map sff_8636 = {
	148, 165, 168, 184, 196, 212, 146, 130, { 22, 26,  34,  42,  50 }, { 128, 144, 176, 184, 192 }, 0, 3,
};
static const struct memory_map cmis = {
	129, 145, 148, 164, 166, 182, 202, 203, { 14, 16, 186, 170, 154 }, { 128, 136, 192, 184, 176 }, 0x11, 2,
};

static const uint8_t identifiers[FORM_COUNT] = {
	[FORM_QSFP28] = 0x11, [FORM_QSFP_PLUS] = 0x0d, [FORM_QSFP_DD] = 0x18, [FORM_QSFP_CMIS] = 0x1e,
	[FORM_OSFP] = 0x19,
};
/* clang-format on */

static void put_identity(const struct module *module, const struct memory_map *map, uint8_t *memory)
{
	memory[MODULE_PAGE_BYTES] = identifiers[module->form];
	module_put_text(memory + map->vendor, MODULE_TEXT_SIZE, module->vendor);
	module_put_text(memory + map->part, MODULE_TEXT_SIZE, module->part);
	module_put_text(memory + map->serial, MODULE_TEXT_SIZE, module->serial);
	module_put_text(memory + map->revision, 2, module->revision);
	module_put_text(memory + map->date, 8, MODULE_DATE);
	bytes_put(memory + map->oui, 3, module->oui);
	memory[map->length] = module_length_code(module);
	memory[map->connector] = module->is_separable ? MPO_12 : NOT_SEPARABLE;
}

static void put_gauges(const struct module *module, const struct memory_map *map, unsigned page,
                       uint8_t *memory)
{
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		bool shows = map->readings[gauge] < MODULE_PAGE_BYTES || page == map->lanes_page;

		for (unsigned lane = 0; shows && lane < gauge_lanes(gauge); lane++)
			word_put(memory + map->readings[gauge], lane,
			         module->readings[gauge][lane]);
		for (unsigned i = 0; page == map->thresholds_page && i < THRESHOLD_COUNT; i++)
			word_put(memory + map->thresholds[gauge], i, module->thresholds[gauge][i]);
	}
}

static void put_checksum(uint8_t *memory, unsigned first, unsigned at)
{
	while (first < at)
		memory[at] += memory[first++];
}

/* clang-format off */
enum {
	SFF_VERSION = 1, SFF_STATUS = 2, SFF_SIGNAL_LOST = 3,
	/* These are in page 0. */
	SFF_BIT_RATE = 140, SFF_TECHNOLOGY = 147, SFF_WAVELENGTH = 186, SFF_BASE_SUM = 191,
	SFF_MONITORS = 220, SFF_LONG_BIT_RATE = 222, SFF_LAST_SUM = 223,
	OPA_CERTIFIED = 250, OPA_CERTIFIED_RATE = 252,
};
/* clang-format on */

/* Each lane has four bits of flags, in the order of the thresholds. */
static void put_sff_8636(const struct module *module, unsigned page, uint8_t *memory)
{
	static const uint8_t flags[GAUGE_COUNT] = { 6, 7, 9, 11, 13 };

	memory[SFF_VERSION] = 8;
	memory[SFF_STATUS] = module->technology == PASSIVE_COPPER ? 4 : 0; /* It has one page. */
	memory[SFF_SIGNAL_LOST] = module_dark_lanes(module);
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		for (unsigned i = 0; i < THRESHOLD_COUNT * gauge_lanes(gauge); i++)
			bits_put(memory + flags[gauge], i, 1,
			         module_alarms(module, gauge, i / THRESHOLD_COUNT) >>
			                 i % THRESHOLD_COUNT);
	if (page)
		return;
	memory[SFF_BIT_RATE] = UINT8_MAX; /* The long form applies. */
	memory[SFF_LONG_BIT_RATE] = 103;
	memory[SFF_TECHNOLOGY] = module->technology << 4;
	memory[SFF_MONITORS] = module_is_optical(module) ? 0x3c : 0;
	word_put(memory + SFF_WAVELENGTH, 0, 20 * module_wavelength_nm(module));
	memory[OPA_CERTIFIED] = 0xab;
	memory[OPA_CERTIFIED_RATE] = 0x02;
	put_checksum(memory, MODULE_PAGE_BYTES, SFF_BASE_SUM);
	put_checksum(memory, SFF_BASE_SUM + 1, SFF_LAST_SUM);
}

/* clang-format off */
enum {
	CMIS_VERSION = 1, CMIS_STATUS = 2, CMIS_STATE = 3, CMIS_FLAGS = 9, CMIS_FIRMWARE = 39,
	CMIS_MEDIUM = 85,
	/* These are in pages 0, 1 and 0x11. */
	CMIS_TECHNOLOGY = 212, CMIS_BASE_SUM = 222,
	CMIS_WAVELENGTH = 138, CMIS_MONITORS = 159, CMIS_PAGE_SUM = 255,
	CMIS_LANE_STATES = 128, CMIS_SIGNAL_LOST = 147,
};
/* clang-format on */

static uint8_t cmis_medium(const struct module *module)
{
	enum {
		MULTIMODE = 1,
		SINGLE_MODE,
		PASSIVE_CABLE,
		ACTIVE_CABLE
	};

	if (module->is_separable)
		return module->technology == VCSEL_850_NM ? MULTIMODE : SINGLE_MODE;
	return module->technology == PASSIVE_COPPER ? PASSIVE_CABLE : ACTIVE_CABLE;
}

/* Each threshold has a byte of flags, with a bit for each lane. */
static void put_cmis_lanes(const struct module *module, uint8_t *memory)
{
	static const uint8_t flags[GAUGE_COUNT] = { [GAUGE_RX_POWER] = 149, 143, 139 };

	word_put(memory + CMIS_LANE_STATES, 0, CMIS_LANES_ACTIVATED);
	memory[CMIS_SIGNAL_LOST] = module_dark_lanes(module);
	for (enum gauge gauge = GAUGE_RX_POWER; gauge < GAUGE_COUNT; gauge++)
		for (enum threshold each = 0; each < THRESHOLD_COUNT; each++)
			memory[flags[gauge] + each] = module_lanes_past(module, gauge, each);
}

static void put_cmis(const struct module *module, unsigned page, uint8_t *memory)
{
	memory[CMIS_VERSION] = CMIS_REVISION;
	memory[CMIS_STATUS] =
		module->technology == PASSIVE_COPPER ? 0x80 : 0; /* It has one page. */
	memory[CMIS_STATE] = CMIS_READY << 1;
	memory[CMIS_FLAGS] = module_alarms(module, GAUGE_TEMPERATURE, 0) |
	                     module_alarms(module, GAUGE_VOLTAGE, 0) << THRESHOLD_COUNT;
	word_put(memory + CMIS_FIRMWARE, 0, module->firmware >> 16);
	memory[CMIS_MEDIUM] = cmis_medium(module);
	if (page == 0) {
		memory[CMIS_TECHNOLOGY] = module->technology;
		put_checksum(memory, MODULE_PAGE_BYTES, CMIS_BASE_SUM);
	} else if (page == cmis.lanes_page) {
		put_cmis_lanes(module, memory);
	} else if (page == 1) {
		word_put(memory + CMIS_WAVELENGTH, 0, 20 * module_wavelength_nm(module));
		word_put(memory + CMIS_MONITORS, 0, module_is_optical(module) ? 0x0307 : 0x0300);
	}
	if (page == 1 || page == cmis.thresholds_page)
		put_checksum(memory, MODULE_PAGE_BYTES, CMIS_PAGE_SUM);
}

void module_read_memory(const struct module *module, unsigned page,
                        uint8_t memory[2 * MODULE_PAGE_BYTES])
{
	const struct memory_map *map = module_has_cmis(module) ? &cmis : &sff_8636;

	memset(memory, 0, 2 * MODULE_PAGE_BYTES);
	memory[0] = identifiers[module->form];
	if (!page)
		put_identity(module, map, memory);
	put_gauges(module, map, page, memory);
	(module_has_cmis(module) ? put_cmis : put_sff_8636)(module, page, memory);
}
