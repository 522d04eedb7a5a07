/* Queries in general, and the records that only repeat what a node's agent says. */
#include "manager/sa/sa.h"

#include "agent/ib/sma.h"
#include "model/tables.h"
#include "wire/class_info.h"
#include "wire/rmpp.h"

/* Multicast with full senders, matching on bits of a port's capabilities, 2x, and rates to HDR. */
#define SA_CAPABILITIES  0x2200
#define SA_CAPABILITIES2 0xb080

#define COMPONENT_LID BIT(0)

/* Node and port records are a LID, two more bytes, and attributes. */
#define RECORD_ATTRIBUTE   4
#define RECORD_DESCRIPTION 44

#define PORT_RECORD_NUMBER       2
#define PORT_RECORD_CAPABILITIES BIT(7)
/* A port may have more capabilities than those asked for. */
#define MODIFIER_ANY_MORE_BITS BIT(31)

uint8_t *query_add(struct query *query)
{
	if (query->length + query->record_size > query->capacity) {
		query->capacity *= 2;
		query->response = resize(query->response, query->capacity, 1);
	}
	query->length += query->record_size;
	return memset(query->response + query->length - query->record_size, 0, query->record_size);
}

void query_filter(struct query *query, const uint16_t *widths, uint64_t components)
{
	const uint8_t *record = query->response + query->length - query->record_size;

	for (unsigned at = 0; components && *widths; at += *widths++, components >>= 1) {
		if (!(components & 1))
			continue;
		if (*widths > 64 ? memcmp(record + at / 8, query->wanted + at / 8, *widths / 8) != 0
		                 : bits_get(record, at, *widths) !=
		                           bits_get(query->wanted, at, *widths)) {
			query->length -= query->record_size;
			return;
		}
	}
}

struct port *query_port_by_lid(const struct query *query, uint32_t lid)
{
	const uint32_t *island_of = query->manager->islands.of_end_port;
	struct port *port = lids_owner(&query->manager->lids, lid);

	return port && island_of[port->end_port] == island_of[query->sm_port->end_port] ? port
	                                                                                : NULL;
}

struct port *query_port_by_gid(const struct query *query, struct gid gid)
{
	const struct fabric *fabric = query->manager->fabric;

	if (query->sm_port->is_opa && gid_holds_lid(gid))
		return query_port_by_lid(query, (uint32_t)gid.guid);
	for (const struct end_port *end = fabric->end_ports;
	     end < fabric->end_ports + fabric->size.end_ports; end++)
		if (end->guid == gid.guid &&
		    (gid.prefix == end->gid_prefix || gid.prefix == GID_PREFIX_DEFAULT))
			return query_port_by_lid(query, end->lid);
	return NULL;
}

bool query_select(const struct query *query, uint64_t pair, struct selected wanted, bool is_rate,
                  struct selected *have)
{
	unsigned asked = is_rate ? sa_rate_mbps(wanted.code) : wanted.code;
	unsigned most = is_rate ? sa_rate_mbps(have->code) : have->code;

	have->selector = SELECT_EXACTLY;
	if ((query->components & pair) != pair || wanted.selector == SELECT_BEST)
		return true;
	if (wanted.selector == SELECT_MORE)
		return most > asked;
	if (wanted.selector == SELECT_LESS && asked)
		asked = MIN(most, asked - 1);
	have->code = is_rate ? sa_rate_code(asked) : asked;
	return have->code && asked <= most;
}

void query_ask_agent(const struct query *query, struct port *port,
                     const struct attribute *attribute, uint32_t modifier, uint8_t *wire,
                     size_t size)
{
	struct fabric *fabric = query->manager->fabric;
	struct walk walk;
	struct request request = {
		.fabric = fabric,
		.walk = &walk,
		.node = port_node(fabric, port),
		.port = port_addressed(fabric, port),
		.attribute = attribute,
		.mad = query->mad,
		.dialect = query_is_opa(query) ? DIALECT_OPA : DIALECT_IB,
		.modifier = modifier,
	};

	walk_start(&walk, fabric, request.port);
	attribute_get(&request, wire, size);
}

static void add_node(struct query *query, struct port *port)
{
	static const uint16_t widths[] = {
		16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512, 0
	};
	const struct fabric *fabric = query->manager->fabric;
	uint8_t *record = query_add(query);

	bits_put(record, 0, 16, port_end(fabric, port)->lid);
	query_ask_agent(query, port, &sma_node_info, 0, record + RECORD_ATTRIBUTE,
	                RECORD_DESCRIPTION - RECORD_ATTRIBUTE);
	memcpy(record + RECORD_DESCRIPTION, port_node(fabric, port)->description, DESCRIPTION_SIZE);
	query_filter(query, widths, query->components & ~(uint64_t)COMPONENT_LID);
}

static void add_port(struct query *query, struct port *port)
{
	/* clang-format off */
	static const uint16_t widths[] = {
		16, 8, 8,
		64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4, 4, 4, 4, 4, 4, 8, 8, 8,
		4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8, 1, 2, 5, 3, 5, 4, 4, 16, 8, 24, 16, 4, 4, 3, 5,
		0,
	};
	/* clang-format on */
	const struct fabric *fabric = query->manager->fabric;
	uint64_t components = query->components & ~(uint64_t)COMPONENT_LID;
	uint32_t needed = 0;
	uint8_t *record;

	if (components & PORT_RECORD_CAPABILITIES &&
	    mad_modifier(query->mad) & MODIFIER_ANY_MORE_BITS) {
		needed = bits_get(query->wanted + RECORD_ATTRIBUTE, 160, 32);
		components &= ~(uint64_t)PORT_RECORD_CAPABILITIES;
	}
	if (needed & ~(port_is_external(fabric, port) ? 0 : port_end(fabric, port)->capabilities))
		return;
	record = query_add(query);
	bits_put(record, 0, 16, port_end(fabric, port)->lid);
	record[PORT_RECORD_NUMBER] = port->number;
	query_ask_agent(query, port, &sma_port_info, port->number, record + RECORD_ATTRIBUTE,
	                SMP_DATA_SIZE);
	bits_put(record + RECORD_ATTRIBUTE, 0, 64, 0); /* the M_Key is a secret */
	query_filter(query, widths, components);
}

unsigned query_each_port(struct query *query, query_adder *add, bool all_ports)
{
	const struct fabric *fabric = query->manager->fabric;
	bool is_one = query->components & COMPONENT_LID;
	uint32_t first = is_one ? bits_get(query->wanted, 0, query_is_opa(query) ? 32 : 16) : 1;
	uint32_t last = MIN(query->manager->lids.top, is_one                ? first
	                                              : query_is_opa(query) ? LID_16B_MAX
	                                                                    : LID_UNICAST_MAX);

	for (uint32_t lid = first; lid <= last; lid++) {
		struct port *port = query_port_by_lid(query, lid);
		unsigned more = all_ports && port && !port->number
		                        ? port_node(fabric, port)->port_count
		                        : 0;

		if (!port || (!is_one && port_end(fabric, port)->lid != lid))
			continue;
		for (struct port *each = port; each <= port + more; each++)
			if (!each->is_opa || each->state != PORT_DOWN)
				add(query, each);
		if (query->length > SA_MAX_RESPONSE)
			return SA_NO_RESOURCES;
	}
	return MAD_OK;
}

static unsigned get_ports(struct query *query)
{
	return query->sm_port->is_opa ? MAD_UNSUPPORTED : query_each_port(query, add_port, true);
}

unsigned sa_get_class_port_info(struct query *query)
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

static const struct service ib_services[] = {
	{ SA_ATTR_PATH, METHOD_GET, 64, sa_get_paths },
	{ SA_ATTR_NODE, METHOD_GET, 112, .add_address = add_node },
	{ SA_ATTR_PORT_INFO, METHOD_GET, 72, get_ports },
	{ SA_ATTR_MEMBER, METHOD_GET, 56, sa_get_members },
	{ SA_ATTR_MEMBER, METHOD_SET, 56, sa_join },
	{ SA_ATTR_MEMBER, SA_DELETE, 56, sa_leave },
	{ ATTR_CLASS_PORT_INFO, METHOD_GET, 72, sa_get_class_port_info },
	{ 0 },
};

static unsigned handle(struct query *query, bool is_table)
{
	uint8_t method = is_table ? METHOD_GET : query->mad[MAD_METHOD];

	for (const struct service *service = query_is_opa(query) ? opa_services : ib_services;
	     service->attribute; service++) {
		unsigned status;

		if (service->attribute != mad_attribute(query->mad) || service->method != method)
			continue;
		query->record_size = service->record_size;
		status = service->handle
		                 ? service->handle(query)
		                 : query_each_port(query, service->add_port ?: service->add_address,
		                                   service->add_port);
		if (status || is_table || query->length == SA_DATA_OFFSET + query->record_size)
			return status;
		return query->length == SA_DATA_OFFSET ? SA_NO_RECORDS : SA_TOO_MANY_RECORDS;
	}
	return MAD_UNSUPPORTED;
}

void sa_answer(struct query *query)
{
	uint8_t method = query->mad[MAD_METHOD];
	unsigned status;

	query->wanted = query->mad + SA_DATA_OFFSET;
	query->components = sa_components(query->mad);
	query->length = SA_DATA_OFFSET;
	query->capacity = MAD_MAX_SIZE;
	query->response = zalloc(query->capacity, 1);
	status = handle(query, method == SA_GET_TABLE);

	memcpy(query->response, query->mad, MAD_HEADER_SIZE);
	query->response[MAD_METHOD] =
		(method == METHOD_SET ? METHOD_GET : method) | METHOD_RESPONSE;
	mad_set_status(query->response, status);
	bits_put(query->response, 384, 64, query->components);
	if (status)
		query->length = SA_DATA_OFFSET;
	if (query->length > SA_DATA_OFFSET)
		sa_set_record_size(query->response, query->record_size);
	if (method == SA_GET_TABLE && !status)
		query->response[RMPP_FLAGS] = RMPP_ACTIVE;
}
