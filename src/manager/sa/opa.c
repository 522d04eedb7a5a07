/* Only Omni-Path has these records. opareport and opafabricinfo rely on them. */
#include "model/opa.h"
#include "manager/sa/sa.h"
#include "wire/smp.h"

#define CABLE_PAGE      128
#define CABLE_HALF      64
#define CABLE_TYPE_QSFP 4

/* The page that tells what a cable is comes in two halves. */
void sa_add_cable(struct query *query, const struct port *port)
{
	struct record_id id = { .address = CABLE_PAGE,
		                .length = CABLE_HALF - 1,
		                .cable_type = CABLE_TYPE_QSFP };

	for (; port->number && id.address < 2 * CABLE_PAGE; id.address += CABLE_HALF)
		query_add_attribute(query, port, id, SM_ATTR_CABLE_INFO,
		                    id.address << 19 | id.length << 13 | port->number);
}

/* The two partitions have the names that they usually have. */
unsigned sa_get_virtual_fabrics(struct query *query)
{
	static const struct {
		const char *name;
		uint16_t pkey;
	} partitions[] = { { "Default", PKEY_APPLICATIONS }, { "Admin", PKEY_LIMITED_MANAGER } };
	const struct layout *id = query->record->parts[0];

	for (unsigned i = 0; i < ARRAY_SIZE(partitions); i++) {
		uint8_t *record = query_add(query);

		id->encode(&(struct record_id){ .block = i, .pkey = partitions[i].pkey }, record);
		memcpy(record + id->wire_size, partitions[i].name, strlen(partitions[i].name));
		query_filter(query);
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

static void count_port(struct query *query, const struct port *port)
{
	const struct fabric *fabric = query->fabric;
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

unsigned sa_get_fabric_info(struct query *query)
{
	query_add(query);
	query->header.components = 0;
	return query_each_port(query, count_port, true);
}
