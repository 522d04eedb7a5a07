/* The port from which the manager speaks in one island, and what it answers there. */
#include <utlist.h>

#include "manager/sa.h"
#include "model/link.h"
#include "net/address.h"
#include "net/opa_mad.h"
#include "wire/smp.h"

struct seat {
	struct mad_file file;
	struct manager *manager;
	struct seat *next;
};

static void reply(struct seat *seat, const struct ib_user_mad_hdr *to, const uint8_t *mad,
                  size_t length)
{
	struct umad_write write = { .header = *to, .mad = mad, .length = length };

	mad_file_write(&seat->file, &write);
}

struct sm_info seat_info(const struct fabric *fabric, const struct port *seat)
{
	return (struct sm_info){
		.guid = port_end(fabric, seat)->guid,
		/* Whoever watches a manager takes a count that stands still for a hang. */
		.activity = (fabric->now_ns() - fabric->image->started_ns) / NS_PER_MS,
		.state = SM_STATE_MASTER,
	};
}

/* A repress with a wrong key would count as a violation, and the trap would come again for ever. */
static void repress(struct seat *seat, const struct ib_user_mad_hdr *from, uint8_t mad[MAD_IB_SIZE])
{
	const struct fabric *fabric = seat->manager->fabric;
	const struct port *port = seat->file.port;
	struct gid gid = gid_get(from->gid);
	const struct port *sender =
		lids_owner(&seat->manager->lids, address_lid(port, false, be16toh(from->lid),
	                                                     from->grh_present ? &gid : NULL));
	struct ib_user_mad_hdr to = *from;

	mad[MAD_METHOD] = METHOD_TRAP_REPRESS;
	mad_set_key(mad, sender ? port_end(fabric, sender)->m_key.key : 0);
	/* An Omni-Path trap comes with the limited P_Key, and only the full one represses it. */
	if (port->is_opa)
		to.pkey_index = MAX(opa_pkey_slot(fabric, port, PKEY_FULL_MANAGER), 0);
	reply(seat, &to, mad, MAD_IB_SIZE);
}

static void take_smp(struct seat *seat, const struct ib_user_mad_hdr *from, const uint8_t *request)
{
	struct sm_info info = seat_info(seat->manager->fabric, seat->file.port);
	uint8_t mad[MAD_IB_SIZE];

	memcpy(mad, request, sizeof(mad));
	if (mad[MAD_METHOD] == METHOD_TRAP) {
		repress(seat, from, mad);
		return;
	}
	(mad_is_opa(mad) ? &opa_sm_info : &ib_sm_info)
		->encode(&info, memset(mad + smp_data_offset(mad), 0, SMP_DATA_SIZE));
	mad_make_response(mad, mad[MAD_METHOD] == METHOD_GET ? MAD_OK : MAD_UNSUPPORTED);
	reply(seat, from, mad, sizeof(mad));
}

static void deliver(struct mad_file *file, const struct ib_user_mad_hdr *header, const uint8_t *mad,
                    size_t length)
{
	struct seat *seat = container_of(file, struct seat, file);
	struct query query = {
		.manager = seat->manager,
		.seat = file->port,
	};

	if (header->status || mad_is_response(mad))
		return;
	if (class_is_smp(mad[MAD_CLASS])) {
		take_smp(seat, header, mad);
		return;
	}
	memcpy(query.mad, mad, MIN(length, sizeof(query.mad)));
	sa_answer(&query);
	reply(seat, header, query.response, query.length);
	free(query.response);
}

static void seat_open(struct manager *manager, struct port *port)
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
	struct seat *seat = NEW(struct seat, 1);

	*seat = (struct seat){ .file = { .deliver = deliver, .gives_way = true },
		               .manager = manager };
	mad_file_open(&seat->file, manager->service, port);
	for (unsigned i = 0; i < ARRAY_SIZE(claims); i++) {
		struct ib_user_mad_reg_req2 claim = claims[i];

		mad_file_register(&seat->file, &claim);
		claim.mgmt_class_version = MAD_OPA_VERSION;
		if (port->is_opa)
			mad_file_register(&seat->file, &claim);
	}
	port_set_capability(manager->fabric, port, CAP_IS_SM, true);
	LL_PREPEND(manager->seats, seat);
}

static void seat_close(struct manager *manager, struct seat *seat)
{
	port_set_capability(manager->fabric, seat->file.port, CAP_IS_SM, false);
	mad_file_close(&seat->file);
	LL_DELETE(manager->seats, seat);
	free(seat);
}

/* By island: its first switch, or its first port if it has no switch but a link; else NULL. */
static struct port **choose_seats(const struct manager *manager)
{
	const struct islands *islands = &manager->islands;
	struct port **ports = NEW(struct port *, islands->list.count);

	for (size_t i = 0; i < islands->list.count; i++)
		if (islands->list.items[i].first->state != PORT_DOWN &&
		    !port_is_ethernet(manager->fabric, islands->list.items[i].first))
			ports[i] = islands->list.items[i].first;
	for (uint32_t i = manager->graph.count; i--;) {
		struct port *port = node_port(manager->fabric, manager->graph.vertices[i].node, 0);

		if (port->state != PORT_DOWN)
			ports[islands->of_end_port[port->end_port]] = port;
	}
	return ports;
}

void seats_update(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;
	const uint32_t *island_of = manager->islands.of_end_port;
	struct port **wanted = choose_seats(manager);
	struct seat *seat, *next;

	LL_FOREACH_SAFE(manager->seats, seat, next) {
		uint32_t island = island_of[seat->file.port->end_port];

		/* A switch that has been off no longer says that it has a manager. */
		if (island == NONE || wanted[island] != seat->file.port ||
		    !(port_end(fabric, seat->file.port)->capabilities & CAP_IS_SM))
			seat_close(manager, seat);
	}
	for (size_t i = 0; i < manager->islands.list.count; i++)
		if (wanted[i] && !(port_end(fabric, wanted[i])->capabilities & CAP_IS_SM))
			seat_open(manager, wanted[i]);
	for (uint32_t lid = 1; lid <= manager->lids.top; lid++) {
		struct port *port = lids_owner(&manager->lids, lid);

		if (port && port->state != PORT_DOWN)
			port_set_manager(fabric, port,
			                 port_end(fabric, wanted[island_of[port->end_port]])->lid,
			                 0);
	}
	free(wanted);
}

void seats_close(struct manager *manager)
{
	while (manager->seats)
		seat_close(manager, manager->seats);
}
