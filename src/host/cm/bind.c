/* Binding gives an id a port in its space and, unless the address is a wildcard, an adapter. */
#include "host/cm/internal.h"
#include "model/tables.h"
#include "net/address.h"

#define FIRST_SPARE_PORT 32768
#define SPARE_PORTS      28232
#define BACKLOG_MAX      1024

void id_attach(struct cm_id *id, const struct port *port, struct gid gid, uint16_t pkey)
{
	id->port = port;
	id->path.source = gid;
	id->path.pkey = pkey;
}

int id_attach_to_interface(struct cm_id *id, const struct interface *interface)
{
	const struct fabric *fabric = id_fabric(id);
	const struct port *port = interface->port;

	if (id->space == RDMA_PS_IPOIB && interface->network != NETWORK_IPOIB)
		return -EINVAL;
	if (!port || interface->is_gone)
		return -ENODEV;
	id_attach(id, port,
	          port_layer(port)->needs_grh ? cm_address_gid(&id->source)
	                                      : port_gid(fabric, port, 0),
	          *pkey_table(fabric, port) | PKEY_FULL_MEMBER);
	id->has_interface = true;
	return 0;
}

static int attach_by_gid(struct cm_id *id)
{
	const struct fabric *fabric = id_fabric(id);
	struct gid gid = cm_address_gid(&id->source);

	for_each_interface(interface, fabric, id->file->host->host) {
		if (interface.network == NETWORK_IPOIB &&
		    port_gid_index(fabric, interface.port, gid) >= 0) {
			id_attach(id, interface.port, gid, ntohs(id->source.ib.pkey));
			return 0;
		}
	}
	return -ENODEV;
}

static int attach_by_ip(struct cm_id *id)
{
	const struct host *host = id->file->host->host;
	struct gid gid = cm_address_gid(&id->source);
	struct interface interface;

	if (cm_address_is_link_local(&id->source))
		return interface_by_index(id_fabric(id), host, id->source.v6.sin6_scope_id,
		                          &interface) &&
		                       gid_equal(interface.link_local, gid)
		               ? id_attach_to_interface(id, &interface)
		               : -ENODEV;
	return id->source.family == AF_INET &&
	                       interface_by_address(id_fabric(id), (uint32_t)gid.guid,
	                                            &interface) &&
	                       interface.host == host && !interface.is_gone
	               ? id_attach_to_interface(id, &interface)
	               : -EADDRNOTAVAIL;
}

uint64_t id_service_id(const struct cm_id *id, const union cm_address *address)
{
	return address->family == AF_IB ? be64toh(address->ib.service_id)
	                                : (uint64_t)id->space << 16 | cm_address_port(address);
}

/* An InfiniBand address names its space in its service's id, as far as its mask covers that. */
static uint16_t choose_space(struct cm_id *id)
{
	static const uint16_t spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	struct ib_socket_address *address = &id->source.ib;
	uint64_t mask = be64toh(address->service_mask) >> 16;

	if (id->source.family != AF_IB)
		return id->space;
	for (const uint16_t *space = spaces; space < spaces + ARRAY_SIZE(spaces); space++) {
		if ((id->space != RDMA_PS_IB && id->space != *space) ||
		    (be64toh(address->service_id) >> 16 ^ *space) & mask)
			continue;
		address->service_id =
			htobe64((uint64_t)*space << 16 | cm_address_port(&id->source));
		address->service_mask |= htobe64(UINT64_MAX << 16);
		return *space;
	}
	return 0;
}

static struct bound_port *find_port(const struct cm_host *host, uint32_t key)
{
	struct bound_port *bound;

	HASH_FIND(hh, host->bound_ports, &key, sizeof(key), bound);
	return bound;
}

struct cm_id *service_owners(const struct cm_host *host, uint64_t service_id)
{
	struct bound_port *bound = service_id >> 32 ? nullptr : find_port(host, service_id);

	return bound ? bound->owners : nullptr;
}

static int check_sharing(const struct cm_id *id, const struct cm_id *owners, bool may_share)
{
	for (const struct cm_id *other = owners; other; other = other->next_bound) {
		if (other == id || (may_share && other->may_share_port) ||
		    (id->is_of_one_family && other->is_of_one_family &&
		     id->source.family != other->source.family))
			continue;
		if (cm_address_is_any(&id->source) || cm_address_is_any(&other->source))
			return -EADDRNOTAVAIL;
		if (cm_address_equal(&id->source, &other->source))
			return -EADDRINUSE;
	}
	return 0;
}

/* It returns 0 if all are taken. */
static uint16_t spare_port(const struct cm_host *host, uint32_t space)
{
	uint32_t start = random_below(&host->service->random, SPARE_PORTS);

	for (uint32_t i = 0; i < SPARE_PORTS; i++) {
		uint16_t port = FIRST_SPARE_PORT + (start + i) % SPARE_PORTS;

		if (!find_port(host, space << 16 | port))
			return port;
	}
	return 0;
}

static int take_port(struct cm_id *id)
{
	struct cm_host *host = id->file->host;
	uint32_t space = choose_space(id), port;
	struct bound_port *bound;
	int failure;

	if (!space)
		return -EPROTONOSUPPORT;
	port = cm_address_port(&id->source) ?: spare_port(host, space);
	if (!port || (port < IPPORT_RESERVED && !id->file->is_root))
		return port ? -EACCES : -EADDRNOTAVAIL;
	bound = find_port(host, space << 16 | port);
	failure = bound ? check_sharing(id, bound->owners, id->may_share_port) : 0;
	if (failure)
		return failure;
	if (!bound) {
		bound = NEW(struct bound_port, 1);
		bound->key = space << 16 | port;
		HASH_ADD(hh, host->bound_ports, key, sizeof(bound->key), bound);
	}
	DL_PREPEND2(bound->owners, id, prev_bound, next_bound);
	id->bound = bound;
	cm_address_set_port(&id->source, port);
	return 0;
}

int id_bind(struct cm_id *id, const union cm_address *address)
{
	int failure = 0;

	if (id->stage != STAGE_IDLE ||
	    (cm_address_is_link_local(address) && !address->v6.sin6_scope_id))
		return -EINVAL;
	id->source = *address;
	id->destination.family = address->family;
	if (!id->chose_families)
		id->is_of_one_family = address->family == AF_INET;
	if (!cm_address_is_any(address))
		failure = address->family == AF_IB ? attach_by_gid(id) : attach_by_ip(id);
	failure = failure ?: take_port(id);
	if (failure) {
		id->port = nullptr;
		id->has_interface = false;
	} else {
		id->stage = STAGE_BOUND;
	}
	return failure;
}

void id_unbind(struct cm_id *id)
{
	struct bound_port *bound = id->bound;

	if (!bound)
		return;
	id->bound = nullptr;
	DL_DELETE2(bound->owners, id, prev_bound, next_bound);
	if (bound->owners)
		return;
	HASH_DEL(id->file->host->bound_ports, bound);
	free(bound);
}

/* Ids may share a port only until one of them listens. */
int id_listen(struct cm_id *id, uint32_t backlog)
{
	int failure = id->stage == STAGE_BOUND
	                      ? 0
	                      : id_bind(id, &(union cm_address){ .ib.family = AF_INET });

	if (!failure && id->may_share_port)
		failure = check_sharing(id, id->bound->owners, false);
	if (failure)
		return failure;
	id->may_share_port = false;
	id->backlog = backlog && backlog < BACKLOG_MAX ? backlog : BACKLOG_MAX;
	id->stage = STAGE_LISTEN;
	return 0;
}
