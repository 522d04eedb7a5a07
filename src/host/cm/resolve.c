/* Resolving an address finds the GID of the destination, and an adapter that leads there. */
#include "host/cm/internal.h"
#include "host/net/route.h"
#include "model/tables.h"
#include "net/address.h"

#define NEIGHBOUR_RETRY_NS (50 * NS_PER_MS)

static void succeed(struct cm_id *id, struct gid destination)
{
	id->path.destination = destination;
	id->stage = STAGE_ADDRESS_RESOLVED;
	ID_TELL(id, CM_ADDR_RESOLVED);
}

static void set_source(struct cm_id *id, struct gid gid)
{
	union cm_address address = cm_address_make(id->source.family, gid);

	if (address.family == AF_INET)
		id->source.v4.sin_addr = address.v4.sin_addr;
	else if (address.family == AF_INET6)
		id->source.v6.sin6_addr = address.v6.sin6_addr;
	else
		gid_put(id->source.ib.gid, gid);
}

static int resolve_loopback(struct cm_id *id)
{
	const struct fabric *fabric = id_fabric(id);
	const struct port *port = nullptr;

	for_each_interface(interface, fabric, id->file->host->host)
		if (interface.port &&
		    (!port || (port->state != PORT_ACTIVE && interface.has_carrier)))
			port = interface.port;
	if (!port)
		return -ENODEV;
	if (!id->port) {
		id_attach(id, port, port_gid(fabric, port, 0), *pkey_table(fabric, port));
		set_source(id,
		           (struct gid){ 0, id->source.family == AF_INET ? INADDR_LOOPBACK : 1 });
	}
	succeed(id, id->path.source);
	return 0;
}

/* Nothing is asked: the first port will do that has the partition, and the GID or its subnet. */
static int resolve_gid(struct cm_id *id)
{
	const struct fabric *fabric = id_fabric(id);
	struct gid destination = cm_address_gid(&id->destination);
	uint16_t pkey = ntohs(id->destination.ib.pkey);

	for_each_interface(interface, fabric, id->file->host->host) {
		struct gid own;

		if (id->port || !interface.port || pkey_slot(fabric, interface.port, pkey) < 0)
			continue;
		own = port_gid(fabric, interface.port, 0);
		if (gid_equal(own, destination) ||
		    (own.prefix == destination.prefix && interface.has_carrier)) {
			id_attach(id, interface.port, own, ntohs(id->source.ib.pkey));
			set_source(id, own);
		}
	}
	if (!id->port)
		return -ENODEV;
	succeed(id, destination);
	return 0;
}

/* It finds both ends. Either has no index if there is no such interface. */
static void find_ends(const struct cm_id *id, struct interface *from, struct interface *to)
{
	const struct fabric *fabric = id_fabric(id);
	const struct host *host = id->file->host->host;
	struct gid target = cm_address_gid(&id->destination);
	bool is_v4 = id->destination.family == AF_INET;

	if (!(is_v4 ? interface_by_address(fabric, (uint32_t)target.guid, to)
	            : interface_by_link_local(fabric, target, to)))
		*to = (struct interface){};
	if (id->port)
		*from = interface_of_port(fabric, id->port);
	else if (is_v4)
		*from = host_route_find(fabric, host, 0, (uint32_t)target.guid).from;
	else if (!interface_by_index(fabric, host, id->destination.v6.sin6_scope_id, from))
		*from = (struct interface){};
}

static int take_source(struct cm_id *id, const struct interface *from)
{
	union cm_address before = id->source;
	int failure;

	if (id->port)
		return 0;
	set_source(id, before.family == AF_INET ? gid_of_ipv4(from->address) : from->link_local);
	failure = id_attach_to_interface(id, from);
	if (failure)
		id->source = before;
	return failure;
}

/* The id may be unbound still, so a stand-in with its adapter tells of the failure. */
static void fail(struct cm_id *id, int failure, const struct interface *from,
                 const struct interface *to)
{
	struct cm_id attempt = *id;

	if (from->port)
		id_attach(&attempt, from->port, id->path.source,
		          *pkey_table(id_fabric(id), from->port));
	attempt.path.destination = to->port ? port_gid(id_fabric(id), to->port, 0) : (struct gid){};
	id_explain(&attempt,
	           failure == -ENODEV
	                   ? "no adapter leads to that address; try HOST" PORT_NAME_SUFFIX
	           : failure == -EINVAL ? "IPoIB's port space needs InfiniBand"
	           : to->port           ? "no path, since the two are on different networks"
	                                : "no adapter has that address",
	           from->network == to->network);
	id->stage = STAGE_BOUND;
	ID_TELL(id, CM_ADDR_ERROR, .status = failure);
}

/* No ARP packets cross the fabric, but the answer comes only if they could. */
static void seek_neighbour(struct timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, timer);
	const struct fabric *fabric = id_fabric(id);
	uint64_t now_ns = fabric_now_ns(fabric);
	struct interface from, to;
	int failure = -ETIMEDOUT;

	find_ends(id, &from, &to);
	if (!from.port) {
		failure = -ENODEV;
	} else if (to.port && from.network == to.network &&
	           (from.port == to.port || interfaces_have_path(fabric, &from, &to))) {
		failure = take_source(id, &from);
	} else if (now_ns < id->deadline_ns) {
		id_set_timer(id, seek_neighbour, MIN(NEIGHBOUR_RETRY_NS, id->deadline_ns - now_ns));
		return;
	}
	if (failure)
		fail(id, failure, &from, &to);
	else
		succeed(id, port_layer(to.port)->needs_grh ? cm_address_gid(&id->destination)
		                                           : port_gid(fabric, to.port, 0));
}

static int resolve_ip(struct cm_id *id, uint32_t timeout_ms)
{
	if (cm_address_is_any(&id->source) && !cm_address_is_zero(&id->source))
		return -EINVAL;
	if (id->destination.family == AF_INET6 && !id->port &&
	    !(cm_address_is_link_local(&id->destination) && id->destination.v6.sin6_scope_id))
		return -ENETUNREACH;
	id->stage = STAGE_ADDRESS_QUERY;
	id->deadline_ns = fabric_now_ns(id_fabric(id)) + timeout_ms * NS_PER_MS;
	seek_neighbour(&id->timer);
	return 0;
}

/* A group has no neighbour to ask, so the route alone chooses the adapter. */
static int resolve_group(struct cm_id *id)
{
	struct interface from, to;
	int failure;

	find_ends(id, &from, &to);
	failure = take_source(id, &from);
	if (failure)
		fail(id, failure, &from, &to);
	else
		succeed(id, cm_address_gid(&id->destination));
	return 0;
}

int id_resolve_address(struct cm_id *id, const union cm_address *source,
                       const union cm_address *destination, uint32_t timeout_ms)
{
	union cm_address wildcard = { .ib.family = destination->family };
	int failure;

	if (destination->family == AF_INET6)
		wildcard.v6.sin6_scope_id = destination->v6.sin6_scope_id;
	if (destination->family == AF_IB)
		wildcard.ib.pkey = destination->ib.pkey;
	failure = id->stage == STAGE_BOUND ? 0 : id_bind(id, source->family ? source : &wildcard);
	if (failure || id->source.family != destination->family)
		return failure ?: -EINVAL;
	id->destination = *destination;
	if (cm_address_is_any(destination))
		return resolve_loopback(id);
	if (destination->family == AF_IB)
		return resolve_gid(id);
	return gid_is_multicast(cm_address_gid(destination)) ? resolve_group(id)
	                                                     : resolve_ip(id, timeout_ms);
}
