#include "wire/sa.h"
#include "wire/class_info.h"
#include "wire/node_info.h"
#include "wire/port_info.h"

/* clang-format off */
#define F(member, at, ...) FIELD(struct path_record, member, at, __VA_ARGS__)
LAYOUT(ib_path_record, struct path_record, 64,
	F(service_id[0],        0, 32), F(service_id[1],     32, 32),
	F(destination.prefix,  64, 64), F(destination.guid, 128, 64, true),
	F(source.prefix,      192, 64), F(source.guid,      256, 64, true),
	F(dlid,               320, 16),
	F(slid,               336, 16),
	F(is_raw,             352,  1),
	F(flow_label,         356, 20),
	F(hop_limit,          376,  8),
	F(traffic_class,      384,  8),
	F(reversible,         392,  1),
	F(path_count,         393,  7),
	F(pkey,               400, 16),
	F(qos_class,          416, 12),
	F(sl,                 428,  4),
	F(mtu.selector,       432,  2), F(mtu.code,  434, 6),
	F(rate.selector,      440,  2), F(rate.code, 442, 6),
	F(life.selector,      448,  2), F(life.code, 450, 6),
	F(preference,    456,  8));
#undef F

#define F(member, at, ...) FIELD(struct member_record, member, at, __VA_ARGS__)
LAYOUT(ib_member_record, struct member_record, 56,
	F(group.prefix,    0, 64), F(group.guid, 64, 64, true),
	F(port.prefix,   128, 64), F(port.guid, 192, 64, true),
	F(qkey,          256, 32),
	F(mlid,          288, 16),
	F(mtu.selector,  304,  2), F(mtu.code,  306, 6),
	F(traffic_class, 312,  8),
	F(pkey,          320, 16),
	F(rate.selector, 336,  2), F(rate.code, 338, 6),
	F(life.selector, 344,  2), F(life.code, 346, 6),
	F(sl,            352,  4),
	F(flow_label,    356, 20),
	F(hop_limit,     376,  8),
	F(scope,         384,  4),
	F(join_state,    388,  4));
#undef F

#define F(member, at, width) FIELD(struct sm_info, member, at, width)
LAYOUT(ib_sm_info, struct sm_info, 21,
	F(guid,       0, 64),
	F(activity, 128, 32),
	F(priority, 160,  4),
	F(state,    164,  4));

LAYOUT(opa_sm_info, struct sm_info, 26,
	F(guid,       0, 64),
	F(activity, 128, 32),
	F(priority, 192,  4),
	F(state,    204,  4));
#undef F

#define F(member, at, width) FIELD(struct sa_header, member, at, width)
LAYOUT(sa_header_layout, struct sa_header, 56, F(key, 288, 64), F(record_flits, 352, 16), F(components, 384, 64));
#undef F

#define F(member, at, width) FIELD(struct record_id, member, at, width)
LAYOUT(ib_node_id,      struct record_id,  4, F(lid, 0, 16));
LAYOUT(ib_port_id,      struct record_id,  4, F(lid, 0, 16), F(port, 16, 8));
LAYOUT(ib_link_id,      struct record_id,  8, F(lid, 0, 16), F(port, 16, 8), F(to_port, 24, 8), F(to_lid, 32, 16));
LAYOUT(ib_pkey_id,      struct record_id,  8, F(lid, 0, 16), F(block, 16, 16), F(port, 32, 8));
LAYOUT(ib_linear_id,    struct record_id,  8, F(lid, 0, 16), F(block, 16, 16));
LAYOUT(ib_multicast_id, struct record_id,  8, F(lid, 0, 16), F(position, 16, 4), F(block, 23, 9));
LAYOUT(opa_node_id,     struct record_id,  8, F(lid, 0, 32));
LAYOUT(opa_port_id,     struct record_id,  8, F(lid, 0, 32), F(port, 32, 8));
LAYOUT(opa_link_id,     struct record_id, 12, F(lid, 0, 32), F(port, 32, 8), F(to_port, 40, 8), F(to_lid, 64, 32));
LAYOUT(opa_fabric_id,   struct record_id,  8, F(block, 0, 16), F(pkey, 16, 16));
LAYOUT(opa_cable_id,    struct record_id,  8,
	F(lid, 0, 32), F(port, 32, 8), F(length, 40, 7), F(address, 48, 12), F(cable_type, 60, 4));

/* A block of a table, or a name, has no fields and is one component. */
static const struct layout bytes_64 = { .wire_size = 64 };

static const struct record_layout records[DIALECT_COUNT][12] = {
	[DIALECT_IB] = {
		{ SA_ATTR_PATH,            { &ib_path_record },                         64 },
		{ SA_ATTR_MEMBER,          { &ib_member_record },                       56 },
		{ SA_ATTR_NODE,            { &ib_node_id, &ib_node_info, &bytes_64 },  112 },
		{ SA_ATTR_PORT_INFO,       { &ib_port_id, &ib_port_info },              72 },
		{ SA_ATTR_LINK,            { &ib_link_id },                              8 },
		{ SA_ATTR_SWITCH_INFO,     { &ib_node_id, &ib_switch_info },            24, 1 },
		{ SA_ATTR_SM_INFO,         { &ib_node_id, &ib_sm_info },                32 },
		{ SA_ATTR_PKEY_TABLE,      { &ib_pkey_id, &bytes_64 },                  72 },
		{ SA_ATTR_LINEAR_TABLE,    { &ib_linear_id, &bytes_64 },                72 },
		{ SA_ATTR_MULTICAST_TABLE, { &ib_multicast_id, &bytes_64 },             72 },
		{ ATTR_CLASS_PORT_INFO,    { &ib_class_port_info },                     72 },
	},
	[DIALECT_OPA] = {
		{ SA_ATTR_NODE,            { &opa_node_id, &opa_node_info, &bytes_64 }, 120 },
		{ SA_ATTR_PORT_INFO,       { &opa_port_id, &opa_port_info },            384, 2 },
		{ SA_ATTR_LINK,            { &opa_link_id },                             16 },
		{ SA_ATTR_SWITCH_INFO,     { &opa_node_id, &opa_switch_info },           96, 1 },
		{ SA_ATTR_SM_INFO,         { &opa_node_id, &opa_sm_info },               40, 1 },
		{ SA_ATTR_CABLE_INFO,      { &opa_cable_id, &bytes_64 },                 72, 2 },
		{ SA_ATTR_VIRTUAL_FABRIC,  { &opa_fabric_id, &bytes_64 },               128 },
		{ SA_ATTR_FABRIC_INFO,     { &bytes_64 },                               408 },
		{ ATTR_CLASS_PORT_INFO,    { &ib_class_port_info },                      80 },
	},
};

static const uint32_t rate_mbps[] = {
	[2] = 2500, 10000, 30000, 5000, 20000, 40000, 60000, 80000, 120000,
	[11] = 14000, 56000, 112000, 168000, 25000, 100000, 200000, 300000,
	[19] = 28000, 50000, 400000, 600000, 800000, 1200000,
};
/* clang-format on */

const struct record_layout *record_layout(enum dialect dialect, uint16_t attribute)
{
	for (const struct record_layout *record = records[dialect]; record->size; record++)
		if (record->attribute == attribute)
			return record;
	return nullptr;
}

static void choose_bits(uint8_t *mask, unsigned at, unsigned end, bool is_chosen)
{
	for (; is_chosen && at < end; at++)
		mask[at / 8] |= 0x80 >> at % 8;
}

/* Each field is a component, and so is each gap. It returns the components that are left. */
static uint64_t layout_mask(const struct layout *layout, uint64_t components, uint8_t *mask)
{
	bool is_chosen = false;

	for (unsigned at = 0, i = 0, end; at < 8 * layout->wire_size; at = end) {
		const struct field *next = i < layout->field_count ? &layout->fields[i] : nullptr;
		bool is_field = next && next->at == at;

		end = is_field ? at + layout->fields[i++].width
		      : next   ? next->at
		               : 8 * layout->wire_size;
		if (!is_field || !next->continues) {
			is_chosen = components & 1;
			components >>= 1;
		}
		choose_bits(mask, at, end, is_chosen);
	}
	return components;
}

void record_mask(const struct record_layout *record, uint64_t components, uint8_t *mask)
{
	components &= bits_max(record->components ?: 64);
	for (unsigned i = 0; i < ARRAY_SIZE(record->parts) && record->parts[i]; i++) {
		components = layout_mask(record->parts[i], components, mask);
		mask += record->parts[i]->wire_size;
	}
}

unsigned sa_rate_code(unsigned mbps)
{
	unsigned best = 0;

	for (unsigned code = 0; code < ARRAY_SIZE(rate_mbps); code++)
		if (rate_mbps[code] <= mbps && rate_mbps[code] > rate_mbps[best])
			best = code;
	return best;
}

unsigned sa_rate_mbps(unsigned code)
{
	return code < ARRAY_SIZE(rate_mbps) ? rate_mbps[code] : 0;
}
