/* The SA decodes each query, has a handler find the records, and makes the response. */
#include "manager/sa/sa.h"

#include "wire/class_info.h"
#include "wire/rmpp.h"

/* These announce full senders, matching on capabilities, MulticastFDBTop, 2x and rates to HDR. */
#define SA_CAPABILITIES  0x2200
#define SA_CAPABILITIES2 0xb088

uint8_t *query_add(struct query *query)
{
	if (query->length + query->record->size > query->capacity) {
		query->capacity *= 2;
		query->response = resize(query->response, query->capacity, 1);
	}
	query->length += query->record->size;
	return memset(query->response + query->length - query->record->size, 0,
	              query->record->size);
}

void query_filter(struct query *query)
{
	const uint8_t *record = query->response + query->length - query->record->size;
	uint64_t difference = 0;

	for (unsigned at = 0; query->header.components && at < query->record->size; at += 8)
		difference |= (bytes_get(record + at, 8) ^ bytes_get(query->wanted + at, 8)) &
		              bytes_get(query->mask + at, 8);
	if (difference)
		query->length -= query->record->size;
}

const struct port *query_port_by_lid(const struct query *query, uint32_t lid)
{
	const uint32_t *island_of = query->sa->subnet->islands.of_end_port;
	const struct port *port = lids_owner(&query->sa->subnet->lids, lid);

	return port && island_of[port->end_port] == island_of[query->sm_port->end_port] ? port
	                                                                                : nullptr;
}

bool query_select(struct selected asked, struct selected wanted, bool is_rate,
                  struct selected *have)
{
	unsigned wish = is_rate ? sa_rate_mbps(wanted.code) : wanted.code;
	unsigned most = is_rate ? sa_rate_mbps(have->code) : have->code;

	have->selector = SELECT_EXACTLY;
	if (!asked.selector || !asked.code || wanted.selector == SELECT_BEST)
		return true;
	if (wanted.selector == SELECT_MORE)
		return most > wish;
	if (wanted.selector == SELECT_LESS && wish)
		wish = MIN(most, wish - 1);
	have->code = is_rate ? sa_rate_code(wish) : wish;
	return have->code && wish <= most;
}

unsigned query_each_port(struct query *query, query_adder *add, bool all_ports)
{
	const struct layout *id = query->record->parts[0];
	uint32_t first = 1, last = query->dialect == DIALECT_IB ? LID_UNICAST_MAX : LID_16B_MAX;
	struct record_id wanted = {}, asked = {};
	bool is_one = query->header.components & 1;

	/* Any of a port's LIDs finds it, though its records have the first. */
	if (is_one) {
		id->decode(query->wanted, &wanted);
		id->decode(query->mask, &asked);
		first = last = wanted.lid;
		asked.lid = 0;
		id->encode(&asked, query->mask);
	}
	for (uint32_t lid = first; lid <= MIN(last, query->sa->subnet->lids.top); lid++) {
		const struct port *port = query_port_by_lid(query, lid);
		unsigned more = all_ports && port && !port->number
		                        ? port_node(query->fabric, port)->port_count
		                        : 0;

		if (!port || (!is_one && port_end(query->fabric, port)->lid != lid))
			continue;
		/* Omni-Path's manager lists no port that is down. */
		for (const struct port *each = port; each <= port + more; each++)
			if (each->state != PORT_DOWN || port_layer(each)->dialect == DIALECT_IB)
				add(query, each);
		if (query->length > SA_MAX_RESPONSE)
			return SA_NO_RESOURCES;
	}
	return MAD_OK;
}

static unsigned get_class_port_info(struct query *query)
{
	struct class_port_info info = {
		.base_version = query->mad[MAD_BASE_VERSION],
		.class_version = query->mad[MAD_CLASS_VERSION],
		.capabilities = SA_CAPABILITIES,
		.capabilities2 = SA_CAPABILITIES2,
		.response_time = CLASS_RESPONSE_TIME,
	};

	ib_class_port_info.encode(&info, query_add(query));
	return MAD_OK;
}

/* clang-format off */
static const struct service {
	uint16_t attribute;
	uint8_t method; /* A Get also stands for a GetTable. */
	query_handler *handle;
	query_adder *add; /* Without a handler, query_each_port() calls it. */
	bool all_ports;
	bool is_for_any_layer; /* An Omni-Path fabric serves it in InfiniBand's format too. */
} services[] = {
	{ SA_ATTR_PATH,            METHOD_GET, sa_get_paths,        .is_for_any_layer = true },
	{ SA_ATTR_NODE,            METHOD_GET, nullptr, sa_add_node,   .is_for_any_layer = true },
	{ SA_ATTR_MEMBER,          METHOD_GET, sa_get_members,      .is_for_any_layer = true },
	{ SA_ATTR_MEMBER,          METHOD_SET, sa_join,             .is_for_any_layer = true },
	{ SA_ATTR_MEMBER,          SA_DELETE,  sa_leave,            .is_for_any_layer = true },
	{ ATTR_CLASS_PORT_INFO,    METHOD_GET, get_class_port_info, .is_for_any_layer = true },
	{ SA_ATTR_PORT_INFO,       METHOD_GET, sa_get_ports },
	{ SA_ATTR_LINK,            METHOD_GET, nullptr, sa_add_link,  .all_ports = true },
	{ SA_ATTR_PKEY_TABLE,      METHOD_GET, sa_get_pkeys },
	{ SA_ATTR_CABLE_INFO,      METHOD_GET, nullptr, sa_add_cable, .all_ports = true },
	{ SA_ATTR_SWITCH_INFO,     METHOD_GET, nullptr, sa_add_switch },
	{ SA_ATTR_SM_INFO,         METHOD_GET, nullptr, sa_add_manager },
	{ SA_ATTR_LINEAR_TABLE,    METHOD_GET, nullptr, sa_add_linear_table },
	{ SA_ATTR_MULTICAST_TABLE, METHOD_GET, nullptr, sa_add_multicast_table },
	{ SA_ATTR_VIRTUAL_FABRIC,  METHOD_GET, sa_get_virtual_fabrics },
	{ SA_ATTR_FABRIC_INFO,     METHOD_GET, sa_get_fabric_info },
	{},
};
/* clang-format on */

static unsigned handle(struct query *query, bool is_table)
{
	uint8_t method = is_table ? METHOD_GET : query->mad[MAD_METHOD];
	const struct service *service = services;
	unsigned status;

	while (service->attribute &&
	       (service->attribute != mad_attribute(query->mad) || service->method != method))
		service++;
	query->record = record_layout(query->dialect, service->attribute);
	if (!query->record ||
	    (query->dialect != port_layer(query->sm_port)->dialect && !service->is_for_any_layer))
		return MAD_UNSUPPORTED;
	record_mask(query->record, query->header.components, query->mask);
	status = service->handle ? service->handle(query)
	                         : query_each_port(query, service->add, service->all_ports);
	if (status || is_table || query->length - SA_DATA_OFFSET == query->record->size)
		return status;
	return query->length == SA_DATA_OFFSET ? SA_NO_RECORDS : SA_TOO_MANY_RECORDS;
}

void sa_answer(struct query *query)
{
	uint8_t method = query->mad[MAD_METHOD];
	unsigned status;

	query->fabric = query->sa->subnet->fabric;
	query->dialect = query->mad[MAD_CLASS_VERSION] == SA_CLASS_VERSION
	                         ? DIALECT_IB
	                         : port_layer(query->sm_port)->dialect;
	query->wanted = query->mad + SA_DATA_OFFSET;
	sa_header_layout.decode(query->mad, &query->header);
	query->length = SA_DATA_OFFSET;
	query->capacity = MAD_MAX_SIZE;
	query->response = zalloc(query->capacity, 1);
	status = handle(query, method == SA_GET_TABLE);

	memcpy(query->response, query->mad, MAD_HEADER_SIZE);
	query->response[MAD_METHOD] =
		(method == METHOD_SET ? METHOD_GET : method) | METHOD_RESPONSE;
	mad_set_status(query->response, status);
	if (status)
		query->length = SA_DATA_OFFSET;
	query->header.key = 0;
	query->header.record_flits =
		query->length > SA_DATA_OFFSET ? query->record->size / FLIT_BYTES : 0;
	sa_header_layout.encode(&query->header, query->response);
	if (method == SA_GET_TABLE && !status)
		query->response[RMPP_FLAGS] = RMPP_ACTIVE;
}
