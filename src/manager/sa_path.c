/* Path records. Each comes from a packet's walk along the tables as they are. */
#include "manager/sa.h"
#include "model/tables.h"
#include "net/address.h"
#include "net/walk.h"

#define ANY_QP 2

/* The LIDs that one end of a query stands for. */
struct ends {
	uint32_t first, last;
	bool is_exact; /* a LID was given, so its path bits count */
};

static unsigned find_ends(const struct query *query, bool has_lid, uint32_t lid, bool has_gid,
                          struct gid gid, struct ends *ends)
{
	const struct port *port;

	*ends = (struct ends){ 1, query->manager->lids.top, false };
	if (has_gid) {
		port = query_port_by_gid(query, gid);
		if (!port)
			return SA_INVALID_GID;
		if (has_lid && port != query_port_by_lid(query, lid))
			return SA_NO_RECORDS;
		ends->first = ends->last = port_end(query->manager->fabric, port)->lid;
	}
	if (has_lid)
		*ends = (struct ends){ lid, lid, true };
	return MAD_OK;
}

static struct port *end_at(const struct query *query, const struct ends *ends, uint32_t lid)
{
	struct port *port = query_port_by_lid(query, lid);

	return port && (ends->is_exact || port_end(query->manager->fabric, port)->lid == lid)
	               ? port
	               : NULL;
}

/* Finds the least MTU and rate on the way. Returns false if a packet would not arrive. */
static bool measure(const struct fabric *fabric, struct port *source, struct path_record *path)
{
	struct packet packet = { .dlid = path->dlid,
		                 .source_qp = ANY_QP,
		                 .destination_qp = ANY_QP,
		                 .slid = path->slid,
		                 .is_opa = source->is_opa,
		                 .pkey = path->pkey,
		                 .sl = path->sl };
	unsigned mbps = rate_nominal_mbps(source->rate), mtu = source->neighbor_mtu;
	struct walk walk;

	walk_start(&walk, fabric, source);
	if (!walk_routed(&walk, &packet) || !walk_receive(&walk, &packet))
		return false;
	for (unsigned i = 0; i < walk.trail.count; i++) {
		const struct port *port = &fabric->ports[walk.trail.hops[i].port];

		mbps = MIN(mbps, rate_nominal_mbps(port->rate));
		mtu = MIN(mtu, port->neighbor_mtu);
	}
	path->mtu.code = mtu;
	path->rate.code = sa_rate_code(mbps);
	path->life.code = PACKET_LIFE;
	return true;
}

static void add_path(struct query *query, const struct path_record *wanted, uint32_t slid,
                     uint32_t dlid)
{
	const struct fabric *fabric = query->manager->fabric;
	struct port *source = query_port_by_lid(query, slid);
	struct path_record path = {
		.service_id = wanted->service_id,
		.source = port_gid(fabric, source, lid_is_extended(slid)),
		.destination =
			port_gid(fabric, query_port_by_lid(query, dlid), lid_is_extended(dlid)),
		.slid = slid,
		.dlid = dlid,
		.traffic_class = wanted->traffic_class,
		.reversible = true,
		.pkey = query->components & PATH_PKEY ? wanted->pkey
		                                      : pkey_table(fabric, source)[0],
		.sl = query->components & PATH_SL ? wanted->sl : 0,
	};

	if (measure(fabric, source, &path) &&
	    query_select(query, PATH_MTU, wanted->mtu, false, &path.mtu) &&
	    query_select(query, PATH_RATE, wanted->rate, true, &path.rate) &&
	    query_select(query, PATH_LIFE, wanted->life, false, &path.life))
		ib_path_record.encode(&path, query_add(query));
}

/* With LMC there is a path to each of the destination's LIDs. */
static unsigned path_count(const struct query *query, const struct path_record *wanted,
                           const struct ends *to, const struct port *port)
{
	unsigned count = BIT(port_end(query->manager->fabric, port)->lmc);

	if (to->is_exact || query->mad[MAD_METHOD] == METHOD_GET)
		return 1;
	return query->components & PATH_COUNT && wanted->path_count ? MIN(count, wanted->path_count)
	                                                            : count;
}

static uint64_t count_ends(const struct query *query, const struct ends *ends)
{
	uint64_t count = 0;

	for (uint32_t lid = ends->first; lid <= ends->last; lid++)
		count += query_port_by_lid(query, lid) != NULL;
	return count;
}

unsigned sa_get_paths(struct query *query)
{
	uint64_t components = query->components;
	struct path_record wanted = { 0 };
	struct ends from, to;
	unsigned status;

	ib_path_record.decode(query->wanted, &wanted);
	status = find_ends(query, components & PATH_SLID, wanted.slid, components & PATH_SGID,
	                   wanted.source, &from)
	                 ?: find_ends(query, components & PATH_DLID, wanted.dlid,
	                              components & PATH_DGID, wanted.destination, &to);
	if (status)
		return status;
	if (count_ends(query, &from) * count_ends(query, &to) >
	    SA_MAX_RESPONSE / query->record_size)
		return SA_NO_RESOURCES;
	for (uint32_t slid = from.first; slid <= from.last; slid++) {
		for (uint32_t dlid = to.first; dlid <= to.last && end_at(query, &from, slid);
		     dlid++) {
			const struct port *port = end_at(query, &to, dlid);

			for (unsigned bits = 0;
			     port && bits < path_count(query, &wanted, &to, port); bits++)
				add_path(query, &wanted, slid, dlid + bits);
		}
	}
	return MAD_OK;
}
