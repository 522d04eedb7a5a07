/*
 * Multicast groups. All use one spanning tree, of each switch's first link up, cut to their
 * members.
 */
#include "manager/sa/sa.h"
#include "model/tables.h"

#define GROUPS_MAX 1024 /* what the smallest switch holds */

#define MGID_MARK        0xff
#define MGID_FROM_SA     UINT64_C(0xff10a01b00000000)
#define SCOPE_LINK_LOCAL 2

#define IPOIB_QKEY 0xb1b

#define NEEDED_TO_JOIN (MEMBER_PORT | MEMBER_JOIN_STATE)
#define NEEDED_TO_CREATE                                                                           \
	(MEMBER_QKEY | MEMBER_PKEY | MEMBER_SL | MEMBER_FLOW_LABEL | MEMBER_TRAFFIC_CLASS)

struct member {
	struct port *port;
	uint8_t join_state;
};

struct group {
	struct member_record record;
	ARRAY(struct member) members;
	bool is_permanent;
};

/* The one partition for data. */
static uint16_t data_pkey(const struct manager *manager)
{
	return fabric_is_opa(manager->fabric) ? PKEY_APPLICATIONS : PKEY_DEFAULT;
}

static uint32_t group_number(const struct group *group)
{
	return lid_from_ib(group->record.mlid) - LID_MULTICAST;
}

static void add_branch(struct fabric *fabric, const struct group *group, const struct port *port)
{
	struct node *node = port_node(fabric, port);
	uint32_t number = group_number(group);
	unsigned word = port->number / 16;

	multicast_table_set(fabric, node, number, word,
	                    multicast_table_get(fabric, node, number, word) |
	                            BIT(port->number % 16));
	node->multicast.top = MAX(node->multicast.top, LID_MULTICAST + number);
}

static const struct port *way_up(const struct manager *manager, uint32_t node)
{
	const struct graph *graph = &manager->graph;
	const struct order *order = &manager->order;
	const struct vertex *vertex = &graph->vertices[graph->vertex_of[node]];

	for_each_edge(edge, vertex)
		if (order->place[edge->to] < order->place[graph->vertex_of[node]] &&
		    order_has_edge(order, graph, vertex, edge))
			return edge_port(graph, vertex, edge);
	return NULL;
}

static void route_member(struct manager *manager, const struct group *group,
                         const struct member *member)
{
	struct fabric *fabric = manager->fabric;
	const struct port *port =
		member->port->number ? port_peer(fabric, member->port) : member->port;
	const struct port *up;

	if (!node_is_switch(port_node(fabric, port)))
		return;
	/* One that only sends needs the way into the tree, but no branch of its own. */
	if (member->join_state & (JOIN_FULL | JOIN_RECEIVER))
		add_branch(fabric, group, port);
	while ((up = way_up(manager, port->node))) {
		port = port_peer(fabric, up);
		add_branch(fabric, group, up);
		add_branch(fabric, group, port);
	}
}

static void route_group(struct manager *manager, const struct group *group)
{
	fabric_write_begin(manager->fabric);
	for (uint32_t i = 0; i < manager->graph.count; i++) {
		struct node *node = manager->graph.vertices[i].node;

		for (unsigned word = 0; word < multicast_words(node->port_count); word++)
			multicast_table_set(manager->fabric, node, group_number(group), word, 0);
	}
	array_for_each(member, &group->members)
		route_member(manager, group, member);
	fabric_write_end(manager->fabric);
}

static struct group *group_new(struct manager *manager, const struct member_record *record)
{
	struct group *group;
	size_t number = 0;

	while (number < manager->groups.count && manager->groups.items[number])
		number++;
	if (number == GROUPS_MAX)
		return NULL;
	if (number == manager->groups.count)
		*array_push(&manager->groups) = NULL;
	group = manager->groups.items[number] = NEW(struct group, 1);
	group->record = *record;
	group->record.port = (struct gid){ 0 };
	group->record.join_state = 0;
	group->record.mlid = lid_to_ib(LID_MULTICAST + number);
	if (!record->group.prefix)
		group->record.group = (struct gid){ MGID_FROM_SA | (uint64_t)record->scope << 48 |
			                                    GID_PREFIX_DEFAULT >> 32,
			                            group->record.mlid };
	group->record.scope = group->record.group.prefix >> 48 & 0xf;
	return group;
}

static void group_free(struct manager *manager, struct group *group)
{
	manager->groups.items[group_number(group)] = NULL;
	free(group->members.items);
	free(group);
}

/* After members have left. A group lasts as long as it has a full one. */
static void group_settle(struct manager *manager, struct group *group)
{
	bool lasts = group->is_permanent;
	size_t kept = 0;

	array_for_each(member, &group->members) {
		if (member->join_state && member->port->state != PORT_DOWN) {
			lasts |= member->join_state & (JOIN_FULL | JOIN_FULL_SENDER);
			group->members.items[kept++] = *member;
		}
	}
	group->members.count = lasts ? kept : 0;
	route_group(manager, group);
	if (!lasts)
		group_free(manager, group);
}

/*
 * IPoIB's broadcast group is there from the start, since other groups copy their settings from it.
 */
void groups_init(struct manager *manager)
{
	struct member_record broadcast = {
		.group = { UINT64_C(0xff12401b00000000) | (uint64_t)data_pkey(manager) << 16,
		           UINT32_MAX },
		.qkey = IPOIB_QKEY,
		.pkey = data_pkey(manager),
		.mtu = { SELECT_EXACTLY, MTU_2048 },
		.rate = { SELECT_EXACTLY, sa_rate_code(10000) },
		.life = { SELECT_EXACTLY, PACKET_LIFE },
	};

	group_new(manager, &broadcast)->is_permanent = true;
}

void groups_update(struct manager *manager)
{
	array_for_each(group, &manager->groups)
		if (*group)
			group_settle(manager, *group);
}

void groups_free(struct manager *manager)
{
	array_for_each(group, &manager->groups)
		if (*group)
			group_free(manager, *group);
	free(manager->groups.items);
}

static struct group *group_by_gid(const struct manager *manager, struct gid gid)
{
	array_for_each(group, &manager->groups)
		if (*group && !memcmp(&(*group)->record.group, &gid, sizeof(gid)))
			return *group;
	return NULL;
}

static struct member *member_of(const struct group *group, const struct port *port)
{
	array_for_each(member, &group->members)
		if (member->port == port)
			return member;
	return NULL;
}

const struct member_record *group_record(const struct manager *manager, struct gid gid,
                                         const struct port *member)
{
	const struct group *group = group_by_gid(manager, gid);

	return group && (!member || member_of(group, member)) ? &group->record : NULL;
}

static void add_record(struct query *query, const struct group *group, const struct member *member)
{
	struct member_record record = group->record;

	if (member) {
		const struct end_port *end = port_end(query->manager->fabric, member->port);

		record.port = (struct gid){ end->gid_prefix, end->guid };
		record.join_state = member->join_state;
	}
	ib_member_record.encode(&record, query_add(query));
}

/* A group's settings are fixed, so they meet a query only as they are. */
static bool group_meets(const struct query *query, const struct group *group,
                        const struct member_record *wanted)
{
	const struct member_record *has = &group->record;
	struct selected mtu = has->mtu, rate = has->rate;

	return query_select(query, MEMBER_MTU, wanted->mtu, false, &mtu) &&
	       mtu.code == has->mtu.code &&
	       query_select(query, MEMBER_RATE, wanted->rate, true, &rate) &&
	       rate.code == has->rate.code &&
	       (!(query->components & MEMBER_SL) || wanted->sl == has->sl) &&
	       (!(query->components & MEMBER_TRAFFIC_CLASS) ||
	        wanted->traffic_class == has->traffic_class) &&
	       (!(query->components & MEMBER_FLOW_LABEL) ||
	        wanted->flow_label == has->flow_label) &&
	       (!(query->components & MEMBER_HOP_LIMIT) || wanted->hop_limit == has->hop_limit) &&
	       (!(query->components & MEMBER_QKEY) || wanted->qkey == has->qkey) &&
	       (!(query->components & MEMBER_PKEY) ||
	        pkey_base(wanted->pkey) == pkey_base(has->pkey));
}

/* Only a query that brings the SA's key, whatever that is, learns who the members are. */
unsigned sa_get_members(struct query *query)
{
	static const uint16_t widths[] = { 128, 128, 32, 16, 2, 6, 8, 16, 2, 6,
		                           2,   6,   4,  20, 8, 4, 4, 1,  0 };
	uint64_t exact = query->components &
	                 ~(uint64_t)(MEMBER_MTU | MEMBER_RATE | MEMBER_LIFE | MEMBER_PKEY);
	bool by_member = query->components & MEMBER_PORT || bits_get(query->mad, 288, 64);
	struct member_record wanted = { 0 };

	ib_member_record.decode(query->wanted, &wanted);
	array_for_each(entry, &query->manager->groups) {
		const struct group *group = *entry;
		size_t count = group && by_member ? group->members.count : 0;

		for (size_t i = 0; group && group_meets(query, group, &wanted) && i < MAX(count, 1);
		     i++) {
			add_record(query, group, count ? &group->members.items[i] : NULL);
			query_filter(query, widths, exact);
		}
	}
	return MAD_OK;
}

static unsigned create(struct query *query, const struct port *port, struct member_record wanted,
                       struct group **group)
{
	struct member_record record = wanted;

	if ((query->components & NEEDED_TO_CREATE) != NEEDED_TO_CREATE)
		return SA_TOO_FEW_COMPONENTS;
	record.mtu.code = port->neighbor_mtu;
	record.rate.code = sa_rate_code(rate_nominal_mbps(port->rate));
	if ((query->components & MEMBER_LIFE) != MEMBER_LIFE ||
	    wanted.life.selector != SELECT_EXACTLY)
		record.life = (struct selected){ SELECT_EXACTLY, PACKET_LIFE };
	if (!(query->components & MEMBER_SCOPE))
		record.scope = SCOPE_LINK_LOCAL;
	if (!(wanted.join_state & (JOIN_FULL | JOIN_FULL_SENDER)) ||
	    pkey_base(wanted.pkey) != pkey_base(data_pkey(query->manager)) ||
	    (wanted.group.prefix && wanted.group.prefix >> 56 != MGID_MARK) ||
	    !query_select(query, MEMBER_MTU, wanted.mtu, false, &record.mtu) ||
	    !query_select(query, MEMBER_RATE, wanted.rate, true, &record.rate))
		return SA_INVALID_REQUEST;
	*group = group_new(query->manager, &record);
	return *group ? MAD_OK : SA_NO_RESOURCES;
}

typedef unsigned member_change(struct query *query, struct member_record wanted, struct port *port,
                               struct group *group);

static unsigned change_membership(struct query *query, member_change *change)
{
	struct member_record wanted = { 0 };
	struct port *port;

	ib_member_record.decode(query->wanted, &wanted);
	if ((query->components & NEEDED_TO_JOIN) != NEEDED_TO_JOIN)
		return SA_TOO_FEW_COMPONENTS;
	if (!(query->components & MEMBER_GROUP))
		wanted.group = (struct gid){ 0 };
	port = query_port_by_gid(query, wanted.port);
	if (!port || !wanted.join_state)
		return port ? SA_INVALID_REQUEST : SA_INVALID_GID;
	return change(query, wanted, port, group_by_gid(query->manager, wanted.group));
}

static unsigned join(struct query *query, struct member_record wanted, struct port *port,
                     struct group *group)
{
	unsigned status = MAD_OK;
	struct member *member;

	if (!group)
		status = create(query, port, wanted, &group);
	else if (!group_meets(query, group, &wanted) ||
	         sa_rate_mbps(group->record.rate.code) > rate_nominal_mbps(port->rate))
		status = SA_INVALID_REQUEST;
	if (status)
		return status;

	member = member_of(group, port);
	if (!member)
		*(member = array_push(&group->members)) = (struct member){ .port = port };
	member->join_state |= wanted.join_state;
	fabric_write_begin(query->manager->fabric);
	route_member(query->manager, group, member);
	fabric_write_end(query->manager->fabric);
	add_record(query, group, member);
	return MAD_OK;
}

static unsigned leave(struct query *query, struct member_record wanted, struct port *port,
                      struct group *group)
{
	struct member *member = group ? member_of(group, port) : NULL;

	if (!member || wanted.join_state & ~member->join_state)
		return SA_INVALID_REQUEST;
	member->join_state &= ~wanted.join_state;
	add_record(query, group, member);
	group_settle(query->manager, group);
	return MAD_OK;
}

unsigned sa_join(struct query *query)
{
	return change_membership(query, join);
}

unsigned sa_leave(struct query *query)
{
	return change_membership(query, leave);
}
