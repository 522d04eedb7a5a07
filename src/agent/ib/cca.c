/* The congestion control agent serves its key, its log and its capabilities here. */
#include "agent/ib/cca.h"

#include "agent/key.h"
#include "model/clock.h"
#include "wire/class_info.h"

#define CAN_STARVE_CREDITS 1

enum {
	LOG_OF_SWITCH = 1,
	LOG_OF_ADAPTER,
};

/* qib names the wrong version of the class, and takes any modifier. */
static enum mad_status class_info_get(struct request *request, void *value)
{
	enum mad_status status = class_port_info_get(request, value);

	if (!node_has(request->node, TRAIT_QIB))
		return status;
	((struct class_port_info *)value)->class_version = 1;
	return MAD_OK;
}

static enum mad_status info_get(struct request *request, void *value)
{
	bool is_switch = node_is_switch(request->node);

	*(struct cc_info *)value = (struct cc_info){ is_switch ? CAN_STARVE_CREDITS : 0,
		                                     is_switch ? 0 : CCT_MAX_BLOCKS };
	return MAD_OK;
}

static enum mad_status key_get(struct request *request, void *value)
{
	const struct key_guard *guard = &congestion_of(request->fabric, request->port)->key;

	*(struct cc_key_info *)value = (struct cc_key_info){ guard->key, guard->lease_s,
		                                             guard->violations, guard->protection };
	return MAD_OK;
}

static enum mad_status key_set(struct request *request, const void *value)
{
	struct key_guard *guard = &congestion_edit(request->writer, request->port)->key;
	const struct cc_key_info *want = value;

	*guard = (struct key_guard){
		.key = want->key,
		.protection = want->protection,
		.lease_s = want->lease_s,
		.violations = want->violations ? guard->violations : 0,
	};
	return MAD_OK;
}

static enum mad_status timestamp_get(struct request *request, void *value)
{
	bytes_put(value, 4, fabric_time_ns(request->fabric) / CONGESTION_TIME_UNIT_NS);
	return MAD_OK;
}

struct event_list {
	const struct layout *layout;
	uint8_t *wire;
	unsigned room; /* It counts bytes. */
};

static void encode_event(void *context, const struct congestion_event *event, uint64_t at_ns,
                         unsigned slot)
{
	const struct event_list *list = context;

	if ((slot + 1) * list->layout->wire_size <= list->room)
		list->layout->encode(&(struct cc_event){ .time = at_ns / CONGESTION_TIME_UNIT_NS,
		                                         .local_qp = event->qp,
		                                         .remote_qp = event->remote_qp,
		                                         .slid = event->slid,
		                                         .dlid = event->dlid,
		                                         .sl = event->sl,
		                                         .transport = event->transport },
		                     list->wire + slot * list->layout->wire_size);
}

/* Reading the log clears the count and the map, and keeps the events. */
enum mad_status cca_log_get(struct request *request, void *value)
{
	static const struct layout *const layouts[DIALECT_COUNT][2][2] = {
		{ { &ib_cc_adapter_log, &ib_cc_adapter_event },
		  { &ib_cc_switch_log, &ib_cc_switch_event } },
		{ { &opa_cc_adapter_log, &opa_cc_adapter_event },
		  { &ib_cc_switch_log, &opa_cc_switch_event } },
	};
	const struct fabric *fabric = request->fabric;
	const struct congestion_log *log = &congestion_of(fabric, request->port)->log;
	uint64_t count = port_counter(fabric, request->port, CTR_CONGESTION_EVENTS),
		 now_ns = fabric_time_ns(fabric);
	bool is_switch = node_is_switch(request->node);
	const struct layout *layout = layouts[request->agent->dialect][is_switch][0];
	struct cc_log start = {
		.type = is_switch ? LOG_OF_SWITCH : LOG_OF_ADAPTER,
		.count = MIN(count, UINT16_MAX),
		.now = now_ns / CONGESTION_TIME_UNIT_NS,
		.sl_map = bytes_get(log->since_read.bytes + sizeof(log->since_read) - 4, 4),
	};

	/* hfi1 has SL 0 in the first byte of its map, not in the last. */
	if (request->agent->dialect == DIALECT_OPA)
		start.sl_map = __builtin_bswap32(start.sl_map);
	memcpy(start.port_map, log->since_read.bytes, sizeof(start.port_map));
	layout->encode(&start, value);
	congestion_log_visit(log, now_ns, encode_event,
	                     &(struct event_list){ layouts[request->agent->dialect][is_switch][1],
	                                           (uint8_t *)value + layout->wire_size,
	                                           mad_max_size(request->mad) - CC_LOG_OFFSET -
	                                                   layout->wire_size });
	if ((count || log->events->slid) && request_may_write(request)) {
		port_clear_counter(request->writer, request->port, CTR_CONGESTION_EVENTS);
		congestion_edit(request->writer, request->port)->log.since_read = log->now;
	}
	return MAD_OK;
}

static bool screen(struct request *request)
{
	return key_admits(request, &congestion_of(request->fabric, request->port)->key, 1,
	                  (struct drop){ DROP_BAD_CC_KEY, request->port });
}

/* clang-format off */
static const struct attribute attributes[] = {
	{ ATTR_CLASS_PORT_INFO, class_info_get,      nullptr,    &ib_class_port_info },
	{ CC_ATTR_INFO,         info_get,            nullptr,    &ib_cc_info },
	{ CC_ATTR_KEY,          key_get,             key_set, &ib_cc_key_info, TRAIT_CONGESTION_LOG },
	{ CC_ATTR_TIMESTAMP,    timestamp_get,       nullptr,    nullptr,            TRAIT_CONGESTION_LOG },
	{ CC_ATTR_LOG,          cca_log_get,         nullptr,    nullptr,            TRAIT_CONGESTION_LOG,
	  .lead = CC_DATA_OFFSET - CC_LOG_OFFSET },
	{ CC_ATTR_SWITCH_SETTING, switch_congestion_get, switch_congestion_set, &ib_cc_switch_setting, TRAIT_SWITCH },
	{ CC_ATTR_SWITCH_PORT_SETTING, port_congestion_get,    port_congestion_set,    nullptr, TRAIT_SWITCH },
	{ CC_ATTR_ADAPTER_SETTING,     adapter_congestion_get, adapter_congestion_set, nullptr, TRAIT_ADAPTER },
	{ CC_ATTR_TABLE,               congestion_table_get,   congestion_table_set,   nullptr, TRAIT_ADAPTER },
	{},
};

const struct agent ib_cca = {
	DIALECT_IB, CLASS_CONGESTION, CC_CLASS_VERSION, CC_DATA_OFFSET,
	.attributes = attributes, .screen = screen, .steers_traffic = true,
};
