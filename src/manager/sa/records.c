/* These records repeat what the nodes' agents say, in either dialect. */
#include "agent/agent.h"
#include "manager/sa/sa.h"
#include "model/seats.h"
#include "model/tables.h"
#include "wire/smp.h"

/* With this in InfiniBand's modifier, a port may have more capabilities than those asked for. */
#define MODIFIER_ANY_MORE_BITS BIT(31)
/* Omni-Path has a component of its own for that. */
#define COMPONENT_CAPABILITIES BIT(3)

/* It returns where the record's second part starts. */
static uint8_t *add_id(struct query *query, const struct port *port, struct record_id id)
{
	uint8_t *record = query_add(query);

	id.lid = port_end(query->fabric, port)->lid;
	id.port = port->number;
	query->record->parts[0]->encode(&id, record);
	return record + query->record->parts[0]->wire_size;
}

void query_add_attribute(struct query *query, const struct port *port, struct record_id id,
                         uint16_t attribute, uint32_t modifier)
{
	agent_ask(query->fabric, port, query->dialect, attribute, modifier,
	          add_id(query, port, id));
	query_filter(query);
}

void sa_add_node(struct query *query, const struct port *port)
{
	uint8_t *info = add_id(query, port, (struct record_id){});

	agent_ask(query->fabric, port, query->dialect, SM_ATTR_NODE_INFO, 0, info);
	memcpy(info + query->record->parts[1]->wire_size,
	       port_node(query->fabric, port)->description, DESCRIPTION_SIZE);
	query_filter(query);
}

static void add_port(struct query *query, const struct port *port)
{
	query_add_attribute(query, port, (struct record_id){}, SM_ATTR_PORT_INFO, port->number);
}

unsigned sa_get_ports(struct query *query)
{
	const struct layout *layout = query->record->parts[1];
	unsigned at = query->record->parts[0]->wire_size;
	struct port_info wanted = {}, asked = {};

	layout->decode(query->wanted + at, &wanted);
	layout->decode(query->mask + at, &asked);
	if (query->dialect == DIALECT_IB
	            ? asked.capabilities && mad_modifier(query->mad) & MODIFIER_ANY_MORE_BITS
	            : query->header.components & COMPONENT_CAPABILITIES)
		asked.capabilities = wanted.capabilities;
	layout->encode(&asked, query->mask + at);
	return query_each_port(query, add_port, true);
}

void sa_add_link(struct query *query, const struct port *port)
{
	const struct port *peer = port_peer(query->fabric, port);

	if (!peer || port->state == PORT_DOWN)
		return;
	add_id(query, port,
	       (struct record_id){ .to_lid = port_end(query->fabric, peer)->lid,
	                           .to_port = peer->number });
	query_filter(query);
}

void sa_add_switch(struct query *query, const struct port *port)
{
	if (!port->number)
		query_add_attribute(query, port, (struct record_id){}, SM_ATTR_SWITCH_INFO, 0);
}

void sm_info_encode(const struct fabric *fabric, const struct port *sm_port, enum dialect dialect,
                    uint8_t *wire)
{
	const struct end_port *end = port_end(fabric, sm_port);
	const struct seat *seat = seat_at(fabric, sm_port);
	struct sm_info info = {
		.guid = end->guid,
		/* To whoever watches a manager, a count that stands still means a hang. */
		.activity = (fabric_now_ns(fabric) - fabric->image->started_ns) / NS_PER_MS,
		.priority = seat ? seat->priority : 0,
		.state = end->sm_lid == end->lid ? SM_STATE_MASTER : SM_STATE_STANDBY,
	};

	record_layout(dialect, SA_ATTR_SM_INFO)->parts[1]->encode(&info, wire);
}

void sa_add_manager(struct query *query, const struct port *port)
{
	if (port != query->sm_port && !seat_at(query->fabric, port))
		return;
	sm_info_encode(query->fabric, port, query->dialect,
	               add_id(query, port, (struct record_id){}));
	query_filter(query);
}

/* OpenSM answers with the block's number in its host's byte order, and saquery relies on that. */
static void add_pkeys(struct query *query, const struct port *port)
{
	unsigned size = port->state == PORT_DOWN ? 0 : pkey_table_size(query->fabric, port);

	for (unsigned block = 0; block * PKEYS_PER_BLOCK < size; block++) {
		struct record_id id = { port_end(query->fabric, port)->lid, .block = block,
			                .port = port->number };
		size_t at = query->length;

		query_add_attribute(query, port, id, SM_ATTR_PKEY_TABLE,
		                    port->number << 16 | block);
		id.block = htobe16(block);
		if (query->length > at)
			query->record->parts[0]->encode(&id, query->response + at);
	}
}

/* Only a query that brings the SA's key, whatever that is, may read P_Key tables. */
unsigned sa_get_pkeys(struct query *query)
{
	return query->header.key ? query_each_port(query, add_pkeys, true) : SA_INVALID_REQUEST;
}

void sa_add_linear_table(struct query *query, const struct port *port)
{
	const struct node *node = port_node(query->fabric, port);

	for (unsigned block = 0; !port->number && block * LIDS_PER_BLOCK <= node->linear.top;
	     block++)
		query_add_attribute(query, port, (struct record_id){ .block = block },
		                    SM_ATTR_LINEAR_TABLE, block);
}

void sa_add_multicast_table(struct query *query, const struct port *port)
{
	const struct node *node = port_node(query->fabric, port);

	for (unsigned block = 0; block * MULTICAST_BLOCK_WORDS < node->multicast.size; block++)
		for (unsigned position = 0; position < multicast_words(node->port_count);
		     position++)
			query_add_attribute(
				query, port,
				(struct record_id){ .block = block, .position = position },
				SM_ATTR_MULTICAST_TABLE, position << 28 | block);
}
