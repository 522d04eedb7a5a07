/* In each island, the built-in manager answers MADs at one SM port. */
#include <utlist.h>

#include "manager/internal.h"
#include "model/link.h"
#include "model/seats.h"
#include "net/address.h"
#include "net/receive.h"
#include "wire/smp.h"

struct sm_port {
	struct mad_file file;
	struct manager *manager;
	struct sm_port *next;
};

static void reply(struct sm_port *sm_port, const struct ib_user_mad_hdr *to, const uint8_t *mad,
                  size_t length)
{
	struct umad_write write = { .header = *to, .mad = mad, .length = length };

	mad_file_write(&sm_port->file, &write);
}

/* A repress with a wrong key would count as a violation, and the trap would come again for ever. */
static void repress(struct sm_port *sm_port, const struct ib_user_mad_hdr *from,
                    uint8_t mad[MAD_IB_SIZE])
{
	const struct fabric *fabric = sm_port->manager->subnet.fabric;
	const struct port *port = sm_port->file.port;
	struct gid gid = gid_get(from->gid);
	const struct port *sender = lids_owner(
		&sm_port->manager->subnet.lids,
		address_lid(port, be16toh(from->lid), from->grh_present ? &gid : nullptr));
	struct ib_user_mad_hdr to = *from;

	mad[MAD_METHOD] = METHOD_TRAP_REPRESS;
	mad_set_key(mad, sender ? port_end(fabric, sender)->m_key.key : 0);
	/* An Omni-Path trap comes with the limited P_Key, and only the full one represses it. */
	to.pkey_index = MAX(mad_pkey_slot(fabric, port, port_layer(port)->manager_pkey), 0);
	reply(sm_port, &to, mad, MAD_IB_SIZE);
}

static void take_smp(struct sm_port *sm_port, const struct ib_user_mad_hdr *from,
                     const uint8_t *request)
{
	uint8_t mad[MAD_IB_SIZE];

	memcpy(mad, request, sizeof(mad));
	if (mad[MAD_METHOD] == METHOD_TRAP) {
		repress(sm_port, from, mad);
		return;
	}
	/* Any other request has come here because the port's agent refused it. */
	if (mad_attribute(mad) != SM_ATTR_SM_INFO)
		return;
	sm_info_encode(sm_port->manager->subnet.fabric, sm_port->file.port, mad_dialect(mad),
	               memset(mad + smp_data_offset(mad), 0, SMP_DATA_SIZE));
	mad_make_response(mad, mad[MAD_METHOD] == METHOD_GET ? MAD_OK : MAD_UNSUPPORTED);
	reply(sm_port, from, mad, sizeof(mad));
}

static void deliver(struct mad_file *file, const struct ib_user_mad_hdr *header, const uint8_t *mad,
                    size_t length)
{
	struct sm_port *sm_port = container_of(file, struct sm_port, file);
	struct query query = { &sm_port->manager->sa, file->port };

	if (header->status || mad_is_response(mad))
		return;
	if (class_is_smp(mad[MAD_CLASS])) {
		take_smp(sm_port, header, mad);
		return;
	}
	memcpy(query.mad, mad, MIN(length, sizeof(query.mad)));
	sa_answer(&query);
	reply(sm_port, header, query.response, query.length);
	free(query.response);
}

static void sm_port_open(struct manager *manager, const struct port *port)
{
	static const struct ib_user_mad_reg_req2 claims[] = {
		{ .mgmt_class = CLASS_SM,
		  .mgmt_class_version = SMP_CLASS_VERSION,
		  .method_mask = { BIT(METHOD_GET) | BIT(METHOD_SET) | BIT(METHOD_TRAP) } },
		{ .mgmt_class = CLASS_SM_DIRECTED,
		  .mgmt_class_version = SMP_CLASS_VERSION,
		  .method_mask = { BIT(METHOD_GET) | BIT(METHOD_SET) } },
		{ .qpn = QP_GSI,
		  .mgmt_class = CLASS_SA,
		  .mgmt_class_version = SA_CLASS_VERSION,
		  .method_mask = { BIT(METHOD_GET) | BIT(METHOD_SET) | BIT(SA_GET_TABLE) |
		                   BIT(SA_GET_TRACE_TABLE) | BIT(SA_GET_MULTI) | BIT(SA_DELETE) },
		  .rmpp_version = 1 },
	};
	const struct dialect_info *own = &dialects[port_layer(port)->dialect];
	struct sm_port *sm_port = NEW(struct sm_port, 1);

	*sm_port = (struct sm_port){ .file = { .deliver = deliver, .gives_way = true },
		                     .manager = manager };
	mad_file_open(&sm_port->file, &manager->sim->service, port);
	for (unsigned i = 0; i < ARRAY_SIZE(claims); i++) {
		struct ib_user_mad_reg_req2 claim = claims[i];

		mad_file_register(&sm_port->file, &claim);
		claim.mgmt_class_version = claim.qpn ? own->sa_version : own->smp_version;
		if (claim.mgmt_class_version != claims[i].mgmt_class_version)
			mad_file_register(&sm_port->file, &claim);
	}
	port_set_capability(manager->subnet.fabric, port, CAP_IS_SM, true);
	LL_PREPEND(manager->sm_ports, sm_port);
}

static void sm_port_close(struct manager *manager, struct sm_port *sm_port)
{
	port_set_capability(manager->subnet.fabric, sm_port->file.port, CAP_IS_SM, false);
	mad_file_close(&sm_port->file);
	LL_DELETE(manager->sm_ports, sm_port);
	free(sm_port);
}

/* An island gets its best seat, or its first switch, or its first port with a link, or null. */
static const struct port **choose_sm_ports(const struct manager *manager)
{
	const struct fabric *fabric = manager->subnet.fabric;
	const struct islands *islands = &manager->subnet.islands;
	const struct port **ports = NEW(const struct port *, islands->list.count);

	for (size_t i = 0; i < islands->list.count; i++)
		if (islands->list.items[i].first->state != PORT_DOWN &&
		    port_layer(islands->list.items[i].first)->has_manager)
			ports[i] = islands->list.items[i].first;
	for (uint32_t i = manager->subnet.graph.count; i--;) {
		const struct port *port =
			node_port(fabric, manager->subnet.graph.vertices[i].node, 0);

		if (port->state != PORT_DOWN)
			ports[islands->of_end_port[port->end_port]] = port;
	}
	for (unsigned i = fabric->image->seat_count; i--;) {
		const struct port *port = &fabric->ports[fabric->image->seats[i].port];

		if (port->state != PORT_DOWN && port_layer(port)->has_manager)
			ports[islands->of_end_port[port->end_port]] = port;
	}
	return ports;
}

/* A seat that is not its island's best has a standby. */
static bool is_manned(const struct fabric *fabric, const struct port *port)
{
	return seat_at(fabric, port) && port->state != PORT_DOWN && port_layer(port)->has_manager;
}

static void open_if_closed(struct manager *manager, const struct port *port)
{
	if (port && !(port_end(manager->subnet.fabric, port)->capabilities & CAP_IS_SM))
		sm_port_open(manager, port);
}

void sm_ports_update(struct manager *manager)
{
	struct fabric *fabric = manager->subnet.fabric;
	const uint32_t *island_of = manager->subnet.islands.of_end_port;
	const struct port **wanted = choose_sm_ports(manager);
	struct sm_port *sm_port, *next;

	LL_FOREACH_SAFE(manager->sm_ports, sm_port, next) {
		uint32_t island = island_of[sm_port->file.port->end_port];

		/* A switch that has been off no longer says that it has a manager. */
		if (island == NONE ||
		    (wanted[island] != sm_port->file.port &&
		     !is_manned(fabric, sm_port->file.port)) ||
		    !(port_end(fabric, sm_port->file.port)->capabilities & CAP_IS_SM))
			sm_port_close(manager, sm_port);
	}
	for (size_t i = 0; i < manager->subnet.islands.list.count; i++)
		open_if_closed(manager, wanted[i]);
	for_each_seat(seat, fabric)
		if (is_manned(fabric, &fabric->ports[seat->port]))
			open_if_closed(manager, &fabric->ports[seat->port]);
	for (uint32_t lid = 1; lid <= manager->subnet.lids.top; lid++) {
		const struct port *port = lids_owner(&manager->subnet.lids, lid);

		if (!port || port->state == PORT_DOWN)
			continue;
		port_set_manager(fabric, port,
		                 port_end(fabric, wanted[island_of[port->end_port]])->lid,
		                 port_end(fabric, port)->sm_sl);
		if (!port_end(fabric, port)->subnet_timeout)
			port_end(fabric, port)->subnet_timeout = SUBNET_TIMEOUT_USUAL;
	}
	free(wanted);
}

void sm_ports_close(struct manager *manager)
{
	while (manager->sm_ports)
		sm_port_close(manager, manager->sm_ports);
}
