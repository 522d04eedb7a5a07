/* The congestion control agent: its key, its log and what it says of itself. */
#include "agent/ib/cca.h"

#include "agent/key.h"
#include "model/clock.h"

#define CAN_STARVE_CREDITS 1

enum {
	LOG_OF_SWITCH = 1,
	LOG_OF_ADAPTER,
};

static enum mad_status info_get(struct request *request, void *value)
{
	bool is_switch = node_is_switch(request->node);

	*(struct cc_info *)value = (struct cc_info){ is_switch ? CAN_STARVE_CREDITS : 0,
		                                     is_switch ? 0 : CCT_MAX_BLOCKS };
	return MAD_OK;
}

static const struct attribute info = {
	.id = CC_ATTR_INFO,
	.layout = { [DIALECT_IB] = &ib_cc_info },
	.get = info_get,
};

static enum mad_status key_get(struct request *request, void *value)
{
	const struct key_guard *guard = &congestion_of(request->fabric, request->port)->key;

	*(struct cc_key_info *)value = (struct cc_key_info){ guard->key, guard->lease_s,
		                                             guard->violations, guard->protection };
	return MAD_OK;
}

static enum mad_status key_set(struct request *request, const void *value)
{
	struct key_guard *guard = &congestion_edit(request->fabric, request->port)->key;
	const struct cc_key_info *want = value;

	*guard = (struct key_guard){
		.key = want->key,
		.protection = want->protection,
		.lease_s = want->lease_s,
		.violations = want->violations ? guard->violations : 0,
	};
	return MAD_OK;
}

static const struct attribute key = {
	.id = CC_ATTR_KEY,
	.needs_traits = TRAIT_CONGESTION_LOG,
	.layout = { [DIALECT_IB] = &ib_cc_key_info },
	.get = key_get,
	.set = key_set,
};

static enum mad_status timestamp_get(struct request *request, void *value)
{
	bits_put(value, 0, 32, fabric_time_ns(request->fabric) / CONGESTION_TIME_UNIT_NS);
	return MAD_OK;
}

static const struct attribute timestamp = {
	.id = CC_ATTR_TIMESTAMP,
	.needs_traits = TRAIT_CONGESTION_LOG,
	.get = timestamp_get,
};

static void encode_events(const struct congestion_log *log, const struct layout *layout,
                          uint64_t now_ns, uint8_t *wire, const uint8_t *end)
{
	for (const struct congestion_event *event = log->events;
	     event < log->events + LOG_MAX_EVENTS && event->slid && wire + layout->wire_size <= end;
	     event++, wire += layout->wire_size)
		layout->encode(
			&(struct cc_event){ .time = (event->goes_on ? now_ns : event->last_ns) /
		                                    CONGESTION_TIME_UNIT_NS,
		                            .local_qp = event->qp,
		                            .remote_qp = event->qp,
		                            .slid = event->slid,
		                            .dlid = event->dlid,
		                            .sl = event->sl,
		                            .transport = event->transport },
			wire);
}

/* Reading it clears the count and the map, and keeps the events. */
enum mad_status cca_log_get(struct request *request, void *value)
{
	static const struct layout *const layouts[DIALECT_COUNT][2][2] = {
		{ { &ib_cc_adapter_log, &ib_cc_adapter_event },
		  { &ib_cc_switch_log, &ib_cc_switch_event } },
		{ { &opa_cc_adapter_log, &opa_cc_adapter_event },
		  { &ib_cc_switch_log, &opa_cc_switch_event } },
	};
	struct fabric *fabric = request->fabric;
	const struct congestion_log *log = &congestion_of(fabric, request->port)->log;
	uint64_t count = port_counter(fabric, request->port, CTR_CONGESTION_EVENTS),
		 now_ns = fabric_time_ns(fabric);
	bool is_switch = node_is_switch(request->node);
	const struct layout *layout = layouts[request->dialect][is_switch][0];
	struct cc_log start = {
		.type = is_switch ? LOG_OF_SWITCH : LOG_OF_ADAPTER,
		.count = MIN(count, UINT16_MAX),
		.now = now_ns / CONGESTION_TIME_UNIT_NS,
		.sl_map = bits_get(log->since_read.bytes, 224, 32),
	};

	/* hfi1 has SL 0 in the first byte of its map, not in the last. */
	if (request->dialect == DIALECT_OPA)
		start.sl_map = __builtin_bswap32(start.sl_map);
	memcpy(start.port_map, log->since_read.bytes, sizeof(start.port_map));
	layout->encode(&start, value);
	encode_events(log, layouts[request->dialect][is_switch][1], now_ns,
	              (uint8_t *)value + layout->wire_size,
	              (uint8_t *)value + mad_max_size(request->mad) - CC_LOG_OFFSET);
	if (!count && !log->events->slid)
		return MAD_OK;
	if (fabric->is_writer) {
		port_clear_counter(fabric, request->port, CTR_CONGESTION_EVENTS);
		congestion_edit(fabric, request->port)->log.since_read = log->now;
	} else {
		request->verdict = AGENT_NEEDS_WRITER;
	}
	return MAD_OK;
}

static const struct attribute event_log = {
	.id = CC_ATTR_LOG,
	.needs_traits = TRAIT_CONGESTION_LOG,
	.data_offset = CC_LOG_OFFSET,
	.get = cca_log_get,
};

static const struct agent cca = {
	.class_version = CC_CLASS_VERSION,
	.data_offset = CC_DATA_OFFSET,
	.data_size = MAD_IB_SIZE - CC_DATA_OFFSET,
	.attributes =
		(const struct attribute *const[]){ &agent_class_port_info, &info, &key, &event_log,
	                                           &timestamp, &cca_switch_setting,
	                                           &cca_switch_port_setting, &cca_adapter_setting,
	                                           &cca_table, NULL },
	.steers_traffic = true,
};

enum agent_verdict cca_receive(struct request *request, uint8_t *mad)
{
	const struct congestion *congestion = congestion_of(request->fabric, request->port);

	if (!(node_profile(request->node)->traits & TRAIT_CONGESTION))
		return AGENT_DECLINED;
	if (!key_admits(request, (struct key_guard *)&congestion->key, 1,
	                (struct drop){ DROP_BAD_CC_KEY, request->port }))
		return request->verdict;
	return agent_dispatch(&cca, request, mad);
}
