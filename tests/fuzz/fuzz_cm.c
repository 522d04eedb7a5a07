/*
 * Programs on two hosts write any commands to rdma_cm, while their MADs are spoiled, lost or
 * repeated, and cables and power come and go.
 */
#include "fuzz/input.h"
#include "host/cm/internal.h"
#include "host/net/interface.h"
#include "model/faults.h"
#include "model/power.h"
#include "unit/rig.h"

#define MAX_STEPS 128
#define FILES     3
#define PORT      7000
#define GROUP     0xef010101

static struct world {
	struct rig *rig;
	struct input input;
	struct cm_file files[FILES];
	struct port *ports[2];
	bool spoils_mads;
} world;

static void ignore_event(struct cm_file *)
{
}

static void open_file(unsigned index)
{
	struct fabric *fabric = &world.rig->fabric;

	world.files[index] = (struct cm_file){ ignore_event, 1, index == 0 };
	cm_file_open(&world.files[index], &world.rig->sim.cm,
	             &fabric->hosts[port_node(fabric, world.ports[index % 2])->host]);
}

static union cm_address make_address(const struct port *port, unsigned choice)
{
	static const sa_family_t families[] = { AF_INET, AF_INET, AF_INET6, AF_IB };
	struct interface interface = interface_of_port(&world.rig->fabric, port);
	sa_family_t family = families[choice % ARRAY_SIZE(families)];
	union cm_address address =
		cm_address_make(family, family == AF_INET ? (struct gid){ 0, interface.address }
	                                                  : interface.link_local);

	if (family == AF_INET6)
		address.v6.sin6_scope_id = interface.index;
	if (family == AF_IB)
		address.ib.pkey = UINT16_MAX;
	cm_address_set_port(&address, PORT);
	return address;
}

#define PUT(member, address) memcpy(&(member), &(address), MIN(sizeof(member), sizeof(address)))

/* It gives what a program that behaves would write. */
static struct cm_command make_command(unsigned file, unsigned number, uint32_t id, unsigned choice)
{
	static const uint16_t spaces[] = { RDMA_PS_TCP, RDMA_PS_UDP, RDMA_PS_IB, RDMA_PS_IPOIB };
	union cm_address own = make_address(world.ports[file % 2], choice);
	union cm_address other = make_address(world.ports[!(file % 2)], choice);
	union cm_address group = cm_address_make(AF_INET, (struct gid){ 0, GROUP + choice % 2 });
	struct rdma_ucm_conn_param parameters = { 2 + choice, .private_data_len = 8,
		                                  .valid = choice < 224 };
	struct cm_command made = { { number, .out = UINT16_MAX } };

	if (number == RDMA_USER_CM_CMD_CREATE_ID) {
		made.create_id =
			(typeof(made.create_id)){ 1, .ps = spaces[choice % 4], IBV_QPT_RC };
	} else if (number == RDMA_USER_CM_CMD_BIND_IP) {
		made.bind_ip.id = id;
		PUT(made.bind_ip.addr, own);
	} else if (number == RDMA_USER_CM_CMD_BIND) {
		made.bind = (typeof(made.bind)){ id, cm_address_size(&own) };
		PUT(made.bind.addr, own);
	} else if (number == RDMA_USER_CM_CMD_RESOLVE_IP) {
		made.resolve_ip = (typeof(made.resolve_ip)){ .id = id, 100 };
		PUT(made.resolve_ip.dst_addr, other);
	} else if (number == RDMA_USER_CM_CMD_RESOLVE_ADDR) {
		made.resolve_addr =
			(typeof(made.resolve_addr)){ id, 100, .dst_size = cm_address_size(&other) };
		PUT(made.resolve_addr.dst_addr, other);
	} else if (number == RDMA_USER_CM_CMD_JOIN_IP_MCAST) {
		made.join_ip_mcast = (typeof(made.join_ip_mcast)){ .uid = 1, .id = id };
		PUT(made.join_ip_mcast.addr, group);
	} else if (number == RDMA_USER_CM_CMD_JOIN_MCAST) {
		made.join_mcast =
			(typeof(made.join_mcast)){ 0, 1, id, sizeof(group.v4), choice / 2 % 2 };
		PUT(made.join_mcast.addr, group);
	} else if (number == RDMA_USER_CM_CMD_CONNECT) {
		made.connect = (typeof(made.connect)){ parameters, id };
	} else if (number == RDMA_USER_CM_CMD_ACCEPT) {
		made.accept = (typeof(made.accept)){ 1, parameters, id };
	} else if (number == RDMA_USER_CM_CMD_SET_OPTION) {
		made.set_option = (typeof(made.set_option)){ 0, id, choice / 64 == 3, choice % 4,
			                                     choice & 4 ? 4 : 1 };
	} else if (number == RDMA_USER_CM_CMD_LISTEN || number == RDMA_USER_CM_CMD_REJECT ||
	           number == RDMA_USER_CM_CMD_DISCONNECT || number == RDMA_USER_CM_CMD_NOTIFY ||
	           number == RDMA_USER_CM_CMD_RESOLVE_ROUTE) {
		made.listen = (typeof(made.listen)){ id, choice % 8 };
	} else {
		made.query = (typeof(made.query)){ 0, id, choice % 4 };
	}
	return made;
}

static union cm_response run(unsigned file, unsigned number, uint32_t id, unsigned choice,
                             struct input *input)
{
	struct cm_command command = make_command(file, number, id, choice);
	union cm_response response = {};

	input_spoil(input, &command, input_size(input, 64, sizeof(command)));
	if (cm_file_run(&world.files[file], &command, &world.files[choice % FILES], &response) < 0)
		response.event.event = UINT32_MAX;
	return response;
}

#define BEHAVE(file, name, id, choice)                                                             \
	run(file, RDMA_USER_CM_CMD_##name, id, choice, &(struct input){})

/* Random commands alone would seldom get as far as a connection. */
static void answer_event(unsigned file, unsigned choice)
{
	struct rdma_ucm_event_resp event = BEHAVE(file, GET_EVENT, 0, 0).event;

	if (event.event == CM_ADDR_RESOLVED)
		BEHAVE(file, RESOLVE_ROUTE, event.id, 7);
	else if (event.event == CM_ROUTE_RESOLVED)
		BEHAVE(file, CONNECT, event.id, choice % 224);
	else if (event.event == CM_CONNECT_REQUEST)
		BEHAVE(file, ACCEPT, event.id, choice % 224);
	else if (event.event == CM_CONNECT_RESPONSE)
		BEHAVE(file, ACCEPT, event.id, 255);
}

static void start_pair(unsigned choice)
{
	uint32_t listener = BEHAVE(0, CREATE_ID, 0, choice / 4).number;

	BEHAVE(0, BIND, listener, choice);
	BEHAVE(0, LISTEN, listener, 2);
	BEHAVE(1, RESOLVE_ADDR, BEHAVE(1, CREATE_ID, 0, choice / 4).number, choice);
}

static void take_spoiled(struct mad_taker *taker, const struct port *port,
                         const struct ib_user_mad_hdr *from, const uint8_t *mad)
{
	unsigned copies = world.spoils_mads ? input_take(&world.input, 1) % 3 : 1;
	uint8_t copy[MAD_IB_SIZE];

	memcpy(copy, mad, sizeof(copy));
	while (copies--) {
		cm_take(taker, port, from, copy);
		input_spoil(&world.input, copy, world.spoils_mads ? sizeof(copy) : 0);
	}
}

static void take_step(struct input *input)
{
	unsigned action = input_take(input, 1) % 16, choice = input_take(input, 1);
	struct fabric *fabric = &world.rig->fabric;
	struct port *port = world.ports[choice % 2];

	if (action < 5) {
		run(choice % FILES, input_take(input, 1) % 25, choice / FILES % 4,
		    input_take(input, 1), input);
	} else if (action < 10) {
		answer_event(0, choice);
		answer_event(1, choice);
	} else if (action == 10) {
		start_pair(choice);
	} else if (action == 11) {
		world.spoils_mads = choice % 2;
	} else if (action == 12) {
		cm_file_close(&world.files[choice % FILES]);
		open_file(choice % FILES);
	} else if (action == 13) {
		link_set_plugged(fabric, port, choice >= 64);
	} else if (action == 14) {
		node_set_power(fabric, node_edit(fabric, port_node(fabric, port)), choice >= 32);
	}
	rig_advance(world.rig, action == 15 ? choice * choice * NS_PER_MS : 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const char *const devices[] = { "mlx5", "hfi1", "hns" };
	struct rig *rig =
		rig_start_active("fattree:4,radix=4", devices[size % ARRAY_SIZE(devices)]);

	world = (struct world){ rig,
		                { bytes, size },
		                .ports = { rig_port(rig, "host1"), rig_port(rig, "host3") } };
	rig->sim.cm.taker.take = take_spoiled;
	for (unsigned i = 0; i < FILES; i++)
		open_file(i);
	start_pair(input_take(&world.input, 1));
	for (unsigned step = 0; world.input.size && step < MAX_STEPS; step++)
		take_step(&world.input);
	for (unsigned i = 0; i < FILES; i++)
		cm_file_close(&world.files[i]);
	rig_stop(rig);
	return 0;
}
