/* Each path record comes from a packet's walk along the tables as they are. */
#include "manager/sa/sa.h"
#include "model/tables.h"
#include "net/address.h"
#include "net/walk.h"

#define ANY_QP 2

#define PREFERENCE_SHARED 2

/* Only those members of `wanted` count that are not 0 in `asked`. */
struct wish {
	struct path_record wanted, asked;
};

/* One end of a query stands for this range of LIDs. */
struct ends {
	uint32_t first, last;
	bool is_exact; /* A LID was given, so its path bits count. */
};

static unsigned find_ends(const struct query *query, bool has_lid, uint32_t lid, bool has_gid,
                          struct gid gid, struct ends *ends)
{
	const struct port *port;

	*ends = (struct ends){ 1, query->sa->subnet->lids.top, false };
	if (has_gid) {
		port = query_port_by_gid(query, gid);
		if (!port) {
			ends->last = 0;
			return MAD_OK;
		}
		if (has_lid && port != query_port_by_lid(query, lid))
			return SA_INVALID_REQUEST;
		ends->first = ends->last = port_end(query->fabric, port)->lid;
	}
	if (has_lid)
		*ends = (struct ends){ lid, lid, true };
	return MAD_OK;
}

static const struct port *end_at(const struct query *query, const struct ends *ends, uint32_t lid)
{
	const struct port *port = query_port_by_lid(query, lid);

	return port && (ends->is_exact || port_end(query->fabric, port)->lid == lid) ? port
	                                                                             : nullptr;
}

/* It finds the least MTU and rate on the way, or returns false if a packet would not arrive. */
static bool measure(const struct fabric *fabric, const struct port *source,
                    struct path_record *path)
{
	struct packet packet = { .dlid = path->dlid,
		                 .source_qp = ANY_QP,
		                 .destination_qp = ANY_QP,
		                 .slid = path->slid,
		                 .layer = source->layer,
		                 .pkey = path->pkey,
		                 .sl = path->sl };
	unsigned mbps = rate_nominal_mbps(source->rate), mtu = source->neighbor_mtu;
	struct walk walk;

	walk_start(&walk, fabric, source);
	if (!walk_routed(&walk, &packet) || !walk_receive(&walk, &packet))
		return false;
	for (unsigned i = 0; i < walk.path.count; i++) {
		const struct port *port = &fabric->ports[walk.path.hops[i].port];

		mbps = MIN(mbps, rate_nominal_mbps(port->rate));
		mtu = MIN(mtu, port->neighbor_mtu);
	}
	path->mtu.code = mtu;
	path->rate.code = sa_rate_code(mbps);
	path->life.code = walk.looped ? 0 : PACKET_LIFE;
	return true;
}

/* Omni-Path's tools name the partition, and send with the membership that the record gives. */
static uint16_t path_pkey(const struct query *query, const struct port *source,
                          const struct wish *wish)
{
	const struct fabric *fabric = query->fabric;
	const uint16_t *table = pkey_table(fabric, source);

	if (!wish->asked.pkey)
		return *table;
	for (unsigned i = 0;
	     port_layer(source)->dialect == DIALECT_OPA && i < pkey_table_size(fabric, source); i++)
		if (table[i] == (wish->wanted.pkey | PKEY_FULL_MEMBER))
			return table[i];
	return wish->wanted.pkey;
}

static void add_path(struct query *query, const struct wish *wish, uint32_t slid, uint32_t dlid,
                     uint8_t preference)
{
	const struct path_record *wanted = &wish->wanted;
	const struct fabric *fabric = query->fabric;
	const struct port *source = query_port_by_lid(query, slid);
	struct path_record path = {
		.service_id = { wanted->service_id[0], wanted->service_id[1] },
		.source = port_gid(fabric, source, lid_is_extended(slid)),
		.destination =
			port_gid(fabric, query_port_by_lid(query, dlid), lid_is_extended(dlid)),
		.slid = slid,
		.dlid = dlid,
		.traffic_class = wanted->traffic_class,
		.reversible = true,
		.preference = preference,
		.pkey = path_pkey(query, source, wish),
		.sl = wanted->sl & wish->asked.sl,
	};

	if (measure(fabric, source, &path) &&
	    query_select(wish->asked.mtu, wanted->mtu, false, &path.mtu) &&
	    query_select(wish->asked.rate, wanted->rate, true, &path.rate) &&
	    query_select(wish->asked.life, wanted->life, false, &path.life))
		ib_path_record.encode(&path, query_add(query));
}

static bool has_enough(const struct query *query)
{
	return query->mad[MAD_METHOD] == METHOD_GET && query->length > SA_DATA_OFFSET;
}

static unsigned lid_count(const struct query *query, const struct ends *ends, uint32_t lid)
{
	return ends->is_exact ? 1
	                      : BIT(port_end(query->fabric, query_port_by_lid(query, lid))->lmc);
}

/* With LMC the paths that share no LID come first, and then the rest as second best. */
static void add_paths(struct query *query, const struct wish *wish, struct ends from,
                      struct ends to)
{
	unsigned sources = lid_count(query, &from, from.first),
		 targets = lid_count(query, &to, to.first);
	unsigned left = query->mad[MAD_METHOD] == METHOD_GET                   ? 1
	                : (wish->wanted.path_count & wish->asked.path_count) ?: UINT32_MAX;

	for (unsigned i = 0; left && i < MIN(sources, targets); i++, left--)
		add_path(query, wish, from.first + i, to.first + i, 0);
	for (unsigned i = 0; left && i < sources * targets; i++) {
		if (i / targets != i % targets) {
			add_path(query, wish, from.first + i / targets, to.first + i % targets,
			         PREFERENCE_SHARED);
			left--;
		}
	}
}

static void add_group_path(struct query *query, const struct wish *wish, const struct ends *from)
{
	bool has_source = wish->asked.slid || wish->asked.source.guid;
	const struct port *source = has_source ? query_port_by_lid(query, from->first) : nullptr;
	const struct member_record *group =
		group_record(query->sa, wish->wanted.destination, source);
	struct path_record path = wish->wanted;

	if (!group || (has_source && !source))
		return;
	path.dlid = group->mlid;
	path.path_count = 1;
	path.pkey = group->pkey;
	path.sl = group->sl;
	path.traffic_class = group->traffic_class;
	path.flow_label = group->flow_label;
	path.hop_limit = group->hop_limit;
	path.mtu = group->mtu;
	path.rate = group->rate;
	path.life = group->life;
	ib_path_record.encode(&path, query_add(query));
}

static uint64_t count_ends(const struct query *query, const struct ends *ends)
{
	uint64_t count = 0;

	for (uint32_t lid = ends->first; lid <= ends->last; lid++)
		count += query_port_by_lid(query, lid) != nullptr;
	return count;
}

unsigned sa_get_paths(struct query *query)
{
	struct wish wish = {};
	const struct path_record *wanted = &wish.wanted, *asked = &wish.asked;
	struct ends from, to;
	unsigned status;

	ib_path_record.decode(query->wanted, &wish.wanted);
	ib_path_record.decode(query->mask, &wish.asked);
	status = find_ends(query, asked->slid, wanted->slid, asked->source.guid, wanted->source,
	                   &from)
	                 ?: find_ends(query, asked->dlid, wanted->dlid, asked->destination.guid,
	                              wanted->destination, &to);
	if (status)
		return status;
	if (asked->destination.guid && gid_is_multicast(wanted->destination)) {
		add_group_path(query, &wish, &from);
		return MAD_OK;
	}
	if (query->mad[MAD_METHOD] != METHOD_GET &&
	    count_ends(query, &from) * count_ends(query, &to) >
	            SA_MAX_RESPONSE / query->record->size)
		return SA_NO_RESOURCES;
	for (uint32_t slid = from.first; slid <= from.last && !has_enough(query); slid++)
		for (uint32_t dlid = to.first;
		     dlid <= to.last && end_at(query, &from, slid) && !has_enough(query); dlid++)
			if (end_at(query, &to, dlid))
				add_paths(query, &wish, (struct ends){ slid, slid, from.is_exact },
				          (struct ends){ dlid, dlid, to.is_exact });
	return MAD_OK;
}
