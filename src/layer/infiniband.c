/* InfiniBand is the link layer whose rules hold wherever another has none of its own. */
#include "model/counters/counter.h"
#include "model/tables.h"

static struct gid gid(const struct fabric *fabric, const struct port *port, unsigned index)
{
	const struct end_port *end = port_end(fabric, port);

	if (index >= port_node(fabric, port)->specs.guid_cap)
		return (struct gid){};
	return (struct gid){ end->gid_prefix, guid_table_get(fabric, end, index) };
}

/* Each step of these counters is a threshold that was crossed. */
static void counter_rose(struct fabric *fabric, const struct port *port, const struct rise *rise)
{
	enum counter counter = rise->counter;

	if (counter == CTR_LINK_INTEGRITY_ERRORS)
		fabric_emit(fabric, port, EVENT_INTEGRITY_THRESHOLD);
	else if (counter == CTR_BUFFER_OVERRUNS)
		fabric_emit(fabric, port, EVENT_OVERRUN_THRESHOLD);
	else if (counter >= CTR_VL_FLOW_ERRORS && counter <= CTR_VL_FLOW_ERRORS_LAST)
		fabric_emit(fabric, port, EVENT_FLOW_CONTROL_TIMEOUT);
}

/* clang-format off */
const struct link_layer infiniband_layer = {
	.name = "InfiniBand", .sysfs_name = "InfiniBand", .protocol = "ib", .gid_type = "IB/RoCE v1",
	.dialect = DIALECT_IB, .last_lid = LID_UNICAST_MAX,
	.manager_pkey = PKEY_DEFAULT, .agent_pkey = PKEY_DEFAULT, .data_pkey = PKEY_DEFAULT,
	.switch_latency_ns = 130, .bad_blocks = CTR_SYMBOL_ERRORS,
	.word_bytes = 4, .header_bytes = LRH_BYTES, .header_multiple = 4,
	.sl_count = 16, .top_mtu = MTU_4096, .low_speed = SPEED_SDR, .top_speed = SPEED_XDR,
	.uncabled_state = PHYS_POLLING, .congestion_events = 15,
	.has_manager = true,
	.gid = gid, .counter_rose = counter_rose,
};
