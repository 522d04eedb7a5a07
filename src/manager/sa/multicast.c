/* All groups use one spanning tree, made of each switch's first link up, cut to their members. */
#include "manager/sa/sa.h"
#include "model/tables.h"

#define GROUPS_MAX 1024 /* The smallest switch holds this many. */

#define MGID_MARK        0xff
#define SCOPE_LINK_LOCAL 2

/* Only those members of `wanted` count that are not 0 in `asked`. */
struct wish {
	struct member_record wanted, asked;
};

struct member {
	const struct port *port;
	uint8_t join_state;
};

struct group {
	struct member_record record;
	ARRAY(struct member) members;
	bool is_permanent;
};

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

static const struct port *way_up(const struct sa *sa, uint32_t node)
{
	const struct graph *graph = &sa->subnet->graph;
	const struct order *order = &sa->subnet->order;
	const struct vertex *vertex = &graph->vertices[graph->vertex_of[node]];

	for_each_edge(edge, vertex)
		if (order->place[edge->to] < order->place[graph->vertex_of[node]] &&
		    order_has_edge(order, edge))
			return edge_port(graph, vertex, edge);
	return nullptr;
}

static void route_member(struct sa *sa, const struct group *group, const struct member *member)
{
	struct fabric *fabric = sa->subnet->fabric;
	const struct port *port =
		member->port->number ? port_peer(fabric, member->port) : member->port;
	const struct port *up;

	if (!node_is_switch(port_node(fabric, port)))
		return;
	/* A member that only sends needs the way into the tree, but no branch of its own. */
	if (member->join_state & (JOIN_FULL | JOIN_RECEIVER))
		add_branch(fabric, group, port);
	while ((up = way_up(sa, port->node))) {
		port = port_peer(fabric, up);
		add_branch(fabric, group, up);
		add_branch(fabric, group, port);
	}
}

static void route_group(struct sa *sa, const struct group *group)
{
	fabric_write_begin(sa->subnet->fabric);
	for (uint32_t i = 0; i < sa->subnet->graph.count; i++) {
		struct node *node = sa->subnet->graph.vertices[i].node;

		for (unsigned word = 0; word < multicast_words(node->port_count); word++)
			multicast_table_set(sa->subnet->fabric, node, group_number(group), word, 0);
	}
	array_for_each(member, &group->members)
		route_member(sa, group, member);
	fabric_write_end(sa->subnet->fabric);
}

static struct group *group_new(struct sa *sa, const struct member_record *record)
{
	struct group *group;
	size_t number = 0;

	while (number < sa->groups.count && sa->groups.items[number])
		number++;
	if (number == GROUPS_MAX)
		return nullptr;
	if (number == sa->groups.count)
		*array_push(&sa->groups) = nullptr;
	group = sa->groups.items[number] = NEW(struct group, 1);
	group->record = *record;
	group->record.port = (struct gid){};
	group->record.join_state = 0;
	group->record.mlid = lid_to_ib(LID_MULTICAST + number);
	if (!record->group.prefix)
		group->record.group = (struct gid){ MGID_FROM_SA | (uint64_t)record->scope << 48 |
			                                    GID_PREFIX_DEFAULT >> 32,
			                            group->record.mlid };
	group->record.scope = group->record.group.prefix >> 48 & 0xf;
	return group;
}

static void group_free(struct sa *sa, struct group *group)
{
	sa->groups.items[group_number(group)] = nullptr;
	free(group->members.items);
	free(group);
}

/* It runs after members have left. A group lasts as long as it has a full member. */
static void group_settle(struct sa *sa, struct group *group)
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
	route_group(sa, group);
	if (!lasts)
		group_free(sa, group);
}

/* IPoIB's broadcast group exists from the start, since other groups copy its settings. */
void groups_init(struct sa *sa)
{
	struct member_record broadcast = {
		.group = ipoib_broadcast_gid(fabric_layer(sa->subnet->fabric)->data_pkey),
		.qkey = QKEY_OF_IPOIB,
		.pkey = fabric_layer(sa->subnet->fabric)->data_pkey,
		.mtu = { SELECT_EXACTLY, MTU_2048 },
		.rate = { SELECT_EXACTLY, sa_rate_code(10000) },
		.life = { SELECT_EXACTLY, PACKET_LIFE },
	};

	group_new(sa, &broadcast)->is_permanent = true;
}

void groups_update(struct sa *sa)
{
	gids_forget(sa);
	array_for_each(group, &sa->groups)
		if (*group)
			group_settle(sa, *group);
}

void groups_free(struct sa *sa)
{
	array_for_each(group, &sa->groups)
		if (*group)
			group_free(sa, *group);
	free(sa->groups.items);
	gids_forget(sa);
}

static struct group *group_by_gid(const struct sa *sa, struct gid gid)
{
	array_for_each(group, &sa->groups)
		if (*group && !memcmp(&(*group)->record.group, &gid, sizeof(gid)))
			return *group;
	return nullptr;
}

static struct member *member_of(const struct group *group, const struct port *port)
{
	array_for_each(member, &group->members)
		if (member->port == port)
			return member;
	return nullptr;
}

const struct member_record *group_record(const struct sa *sa, struct gid gid,
                                         const struct port *member)
{
	const struct group *group = group_by_gid(sa, gid);

	return group && (!member || member_of(group, member)) ? &group->record : nullptr;
}

static void add_record(struct query *query, const struct group *group, const struct member *member)
{
	struct member_record record = group->record;

	if (member) {
		const struct end_port *end = port_end(query->fabric, member->port);

		record.port = (struct gid){ end->gid_prefix, end->guid };
		record.join_state = member->join_state;
	}
	ib_member_record.encode(&record, query_add(query));
}

static struct wish wish_of(const struct query *query)
{
	struct wish wish = {};

	ib_member_record.decode(query->wanted, &wish.wanted);
	ib_member_record.decode(query->mask, &wish.asked);
	return wish;
}

/* A group's settings are fixed, so they meet a query only as they are. */
static bool group_meets(const struct group *group, const struct wish *wish)
{
	const struct member_record *has = &group->record, *wanted = &wish->wanted,
				   *asked = &wish->asked;
	struct selected mtu = has->mtu, rate = has->rate;

#define DIFFERS(member) ((wanted->member ^ has->member) & asked->member)
	return query_select(asked->mtu, wanted->mtu, false, &mtu) && mtu.code == has->mtu.code &&
	       query_select(asked->rate, wanted->rate, true, &rate) &&
	       rate.code == has->rate.code &&
	       !(DIFFERS(sl) | DIFFERS(traffic_class) | DIFFERS(flow_label) | DIFFERS(hop_limit) |
	         DIFFERS(qkey) | pkey_base(DIFFERS(pkey)));
}

/* Only a query that brings the SA's key, whatever that is, learns who the members are. */
unsigned sa_get_members(struct query *query)
{
	struct wish wish = wish_of(query);
	struct member_record exact = wish.asked;
	bool by_member = wish.asked.port.guid || query->header.key;

	exact.mtu = exact.rate = exact.life = (struct selected){};
	exact.pkey = 0;
	ib_member_record.encode(&exact, query->mask);
	array_for_each(entry, &query->sa->groups) {
		const struct group *group = *entry;
		size_t count = group && by_member ? group->members.count : 0;

		for (size_t i = 0; group && group_meets(group, &wish) && i < MAX(count, 1); i++) {
			add_record(query, group, count ? &group->members.items[i] : nullptr);
			query_filter(query);
		}
	}
	return MAD_OK;
}

static unsigned create(struct query *query, const struct port *port, const struct wish *wish,
                       struct group **group)
{
	const struct member_record *wanted = &wish->wanted, *asked = &wish->asked;
	struct member_record record = *wanted;

	if (!asked->qkey || !asked->pkey || !asked->sl || !asked->flow_label ||
	    !asked->traffic_class)
		return SA_TOO_FEW_COMPONENTS;
	record.mtu.code = port->neighbor_mtu;
	record.rate.code = sa_rate_code(rate_nominal_mbps(port->rate));
	if (!asked->life.selector || !asked->life.code || wanted->life.selector != SELECT_EXACTLY)
		record.life = (struct selected){ SELECT_EXACTLY, PACKET_LIFE };
	if (!asked->scope)
		record.scope = SCOPE_LINK_LOCAL;
	if (!(wanted->join_state & (JOIN_FULL | JOIN_FULL_SENDER)) ||
	    pkey_base(wanted->pkey) != pkey_base(port_layer(port)->data_pkey) ||
	    (wanted->group.prefix && wanted->group.prefix >> 56 != MGID_MARK) ||
	    !query_select(asked->mtu, wanted->mtu, false, &record.mtu) ||
	    !query_select(asked->rate, wanted->rate, true, &record.rate))
		return SA_INVALID_REQUEST;
	*group = group_new(query->sa, &record);
	return *group ? MAD_OK : SA_NO_RESOURCES;
}

typedef unsigned member_change(struct query *query, const struct wish *wish,
                               const struct port *port, struct group *group);

static unsigned change_membership(struct query *query, member_change *change)
{
	struct wish wish = wish_of(query);
	const struct port *port;

	if (!wish.asked.port.guid || !wish.asked.join_state)
		return SA_TOO_FEW_COMPONENTS;
	if (!wish.asked.group.guid)
		wish.wanted.group = (struct gid){};
	port = query_port_by_gid(query, wish.wanted.port);
	if (!port || !wish.wanted.join_state)
		return port ? SA_INVALID_REQUEST : SA_INVALID_GID;
	return change(query, &wish, port, group_by_gid(query->sa, wish.wanted.group));
}

static unsigned join(struct query *query, const struct wish *wish, const struct port *port,
                     struct group *group)
{
	unsigned status = MAD_OK;
	struct member *member;

	if (!group)
		status = create(query, port, wish, &group);
	else if (!group_meets(group, wish) ||
	         sa_rate_mbps(group->record.rate.code) > rate_nominal_mbps(port->rate))
		status = SA_INVALID_REQUEST;
	if (status)
		return status;

	member = member_of(group, port);
	if (!member)
		*(member = array_push(&group->members)) = (struct member){ .port = port };
	member->join_state |= wish->wanted.join_state;
	fabric_write_begin(query->sa->subnet->fabric);
	route_member(query->sa, group, member);
	fabric_write_end(query->sa->subnet->fabric);
	add_record(query, group, member);
	return MAD_OK;
}

static unsigned leave(struct query *query, const struct wish *wish, const struct port *port,
                      struct group *group)
{
	struct member *member = group ? member_of(group, port) : nullptr;

	if (!member || wish->wanted.join_state & ~member->join_state)
		return SA_INVALID_REQUEST;
	member->join_state &= ~wish->wanted.join_state;
	add_record(query, group, member);
	group_settle(query->sa, group);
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
