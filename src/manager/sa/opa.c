/* The records in Omni-Path's own format that opareport and opafabricinfo rely on. */
#include "agent/opa/agents.h"
#include "manager/sa/sa.h"
#include "wire/node_info.h"

/* Each starts with a LID, and has its attributes from here on. */
#define RECORD_ATTRIBUTE   8
#define RECORD_PORT_NUMBER 4

#define PORT_RECORD_CAPABILITIES BIT(3)

#define CABLE_PAGE      128
#define CABLE_HALF      64
#define CABLE_TYPE_QSFP 4

/* Of a query's components, those that the walk over addresses does not see to. */
static uint64_t other_components(const struct query *query)
{
	return query->components & ~UINT64_C(1);
}

static uint8_t *add_record(struct query *query, const struct port *port)
{
	uint8_t *record = query_add(query);

	bits_put(record, 0, 32, port_end(query->manager->fabric, port)->lid);
	return record;
}

static void add_node(struct query *query, struct port *port)
{
	static const uint16_t widths[] = { 32, 32, 8,  8,  8, 8,  32,  64, 64,
		                           64, 16, 16, 32, 8, 24, 512, 0 };
	uint8_t *record = add_record(query, port) + RECORD_ATTRIBUTE;

	query_ask_agent(query, port, &sma_node_info, 0, record, opa_node_info.wire_size);
	query_ask_agent(query, port, &sma_node_description, 0, record + opa_node_info.wire_size,
	                DESCRIPTION_SIZE);
	query_filter(query, widths, other_components(query));
}

static void add_switch(struct query *query, struct port *port)
{
	if (!port->number)
		query_ask_agent(query, port, &sma_switch_info, 0,
		                add_record(query, port) + RECORD_ATTRIBUTE,
		                opa_switch_info.wire_size);
}

static void add_port(struct query *query, struct port *port)
{
	static const uint16_t widths[] = { 32, 8, 0 };
	struct port_info wanted = { 0 };
	uint8_t *record;

	if (query->components & PORT_RECORD_CAPABILITIES)
		opa_port_info.decode(query->wanted + RECORD_ATTRIBUTE, &wanted);
	if (wanted.capabilities & ~(port_is_external(query->manager->fabric, port)
	                                    ? 0
	                                    : port_end(query->manager->fabric, port)->capabilities))
		return;
	record = add_record(query, port);
	record[RECORD_PORT_NUMBER] = port->number;
	query_ask_agent(query, port, &opa_sma_port_info, port->number, record + RECORD_ATTRIBUTE,
	                opa_port_info.wire_size);
	bits_put(record + RECORD_ATTRIBUTE, 896, 64, 0); /* the M_Key is a secret */
	query_filter(query, widths, other_components(query));
}

static void add_link(struct query *query, struct port *port)
{
	static const uint16_t widths[] = { 32, 8, 8, 16, 32, 0 };
	const struct fabric *fabric = query->manager->fabric;
	uint8_t *record;

	if (!port->number)
		return;
	record = add_record(query, port);
	record[RECORD_PORT_NUMBER] = port->number;
	record[RECORD_PORT_NUMBER + 1] = port->peer_number;
	bits_put(record, 64, 32, port_end(fabric, port_peer(fabric, port))->lid);
	query_filter(query, widths, other_components(query));
}

/* The page that tells what a cable is, in two halves. */
static void add_cable(struct query *query, struct port *port)
{
	static const uint16_t widths[] = { 32, 8, 0 };

	for (unsigned address = CABLE_PAGE; port->number && address < 2 * CABLE_PAGE;
	     address += CABLE_HALF) {
		uint8_t *record = add_record(query, port);

		record[RECORD_PORT_NUMBER] = port->number;
		bits_put(record, 40, 7, CABLE_HALF - 1);
		bits_put(record, 48, 16, address << 4 | CABLE_TYPE_QSFP);
		query_ask_agent(query, port, &opa_sma_cable,
		                address << 19 | (CABLE_HALF - 1) << 13 | port->number,
		                record + RECORD_ATTRIBUTE, CABLE_HALF);
		query_filter(query, widths, other_components(query));
	}
}

static void add_manager(struct query *query, struct port *port)
{
	if (port == query->sm_port) {
		struct sm_info info = sm_port_info(query->manager->fabric, port);

		opa_sm_info.encode(&info, add_record(query, port) + RECORD_ATTRIBUTE);
	}
}

/* The two partitions, by the names that they usually have. */
static unsigned get_virtual_fabrics(struct query *query)
{
	static const uint16_t widths[] = { 16, 16, 32, 512, 0 };
	static const struct {
		const char *name;
		uint16_t pkey;
	} partitions[] = { { "Default", PKEY_APPLICATIONS }, { "Admin", PKEY_LIMITED_MANAGER } };

	for (unsigned i = 0; i < ARRAY_SIZE(partitions); i++) {
		uint8_t *record = query_add(query);

		bits_put(record, 0, 16, i);
		bits_put(record, 16, 16, partitions[i].pkey);
		memcpy(record + RECORD_ATTRIBUTE, partitions[i].name, strlen(partitions[i].name));
		query_filter(query, widths, query->components);
	}
	return MAD_OK;
}

/* FabricInfo is a row of counts. */
enum {
	ADAPTERS,
	SWITCHES,
	INNER_ADAPTER_LINKS,
	ADAPTER_LINKS,
	INNER_TRUNKS,
	TRUNKS,
	SLOW_ADAPTER_LINKS,
	SLOW_TRUNKS
};

static void count(struct query *query, size_t field)
{
	uint8_t *at = query->response + SA_DATA_OFFSET + 4 * field;

	bytes_put(at, 4, bytes_get(at, 4) + 1);
}

static void count_port(struct query *query, struct port *port)
{
	const struct fabric *fabric = query->manager->fabric;
	const struct port *peer = port_peer(fabric, port);
	bool is_trunk;

	if (!port_is_external(fabric, port))
		count(query, port->number ? ADAPTERS : SWITCHES);
	if (!port_starts_cable(fabric, port))
		return;
	is_trunk = port_is_external(fabric, port) && port_is_external(fabric, peer);
	if (port_node(fabric, port)->system_guid == port_node(fabric, peer)->system_guid)
		count(query, is_trunk ? INNER_TRUNKS : INNER_ADAPTER_LINKS);
	else
		count(query, is_trunk ? TRUNKS : ADAPTER_LINKS);
	if (port->rate.width < top_bit(port->widths_supported & peer->widths_supported) ||
	    !(port->speeds_supported & BIT(port->rate.speed)))
		count(query, is_trunk ? SLOW_TRUNKS : SLOW_ADAPTER_LINKS);
}

static unsigned get_fabric_info(struct query *query)
{
	query_add(query);
	query->components = 0;
	return query_each_port(query, count_port, true);
}

const struct service opa_services[] = {
	{ SA_ATTR_NODE, METHOD_GET, 120, .add_address = add_node },
	{ SA_ATTR_PORT_INFO, METHOD_GET, 384, .add_port = add_port },
	{ SA_ATTR_LINK, METHOD_GET, 16, .add_port = add_link },
	{ SA_ATTR_SWITCH_INFO, METHOD_GET, 96, .add_address = add_switch },
	{ SA_ATTR_SM_INFO, METHOD_GET, 40, .add_address = add_manager },
	{ SA_ATTR_CABLE_INFO, METHOD_GET, 72, .add_port = add_cable },
	{ SA_ATTR_VIRTUAL_FABRIC, METHOD_GET, 128, get_virtual_fabrics },
	{ SA_ATTR_FABRIC_INFO, METHOD_GET, 408, get_fabric_info },
	{ ATTR_CLASS_PORT_INFO, METHOD_GET, 80, sa_get_class_port_info },
	{ 0 },
};
