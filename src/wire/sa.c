#include "wire/sa.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct path_record, member, at, width)
LAYOUT(ib_path_record, struct path_record, 64,
	F(service_id,           0, 64),
	F(destination.prefix,  64, 64), F(destination.guid, 128, 64),
	F(source.prefix,      192, 64), F(source.guid,      256, 64),
	F(dlid,               320, 16),
	F(slid,               336, 16),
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

#define F(member, at, width) FIELD(struct member_record, member, at, width)
LAYOUT(ib_member_record, struct member_record, 56,
	F(group.prefix,    0, 64), F(group.guid, 64, 64),
	F(port.prefix,   128, 64), F(port.guid, 192, 64),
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

static const uint32_t rate_mbps[] = {
	[2] = 2500, 10000, 30000, 5000, 20000, 40000, 60000, 80000, 120000,
	[11] = 14000, 56000, 112000, 168000, 25000, 100000, 200000, 300000,
	[19] = 28000, 50000, 400000, 600000, 800000, 1200000,
};
/* clang-format on */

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
