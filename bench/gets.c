/*
 * NodeInfo Gets a second through libibumad, on any fabric or emulator. It asks every node, in a
 * shuffled order, and checks each answer's GUID.
 *
 * Usage: gets SECONDS directed|lid:IN_FLIGHT...     prints a rate for each
 */
#include <err.h>
#include <infiniband/ibnetdisc.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/clock.h"
#include "base/random.h"

#define TIMEOUT_MS    5000
#define IN_FLIGHT_MAX 1024
#define HOPS_MAX      13

struct target {
	uint64_t guid;
	uint16_t lid;
	uint8_t hop_count, path[HOPS_MAX];
};

struct run {
	struct target *targets;
	uint32_t count, next, sent;
	int port, agent;
	bool directed;
	void *request, *response;
	uint64_t expected[IN_FLIGHT_MAX]; /* by TID */
};

static void discover(struct run *run)
{
	ibnd_fabric_t *fabric = ibnd_discover_fabric(NULL, 0, NULL, &(ibnd_config_t){ 0 });
	struct random random = { 1 };

	if (!fabric)
		errx(1, "cannot discover the fabric");
	run->targets = calloc(UINT16_MAX, sizeof(*run->targets));
	for (ibnd_node_t *node = fabric->nodes; node; node = node->next) {
		uint32_t place = random_below(&random, run->count + 1);
		struct target *target = &run->targets[place];

		run->targets[run->count++] = *target;
		target->guid = node->guid;
		target->lid =
			node->type == IB_NODE_SWITCH ? node->smalid : node->ports[1]->base_lid;
		target->hop_count = node->path_portid.drpath.cnt;
		memcpy(target->path, node->path_portid.drpath.p, HOPS_MAX);
	}
	ibnd_destroy_fabric(fabric);
}

static void send_next(struct run *run)
{
	const struct target *target = &run->targets[run->next];
	struct umad_smp *smp = umad_get_mad(run->request);

	run->next = run->next + 1 == run->count ? 0 : run->next + 1;
	run->expected[++run->sent % IN_FLIGHT_MAX] = target->guid;
	smp->tid = htobe64(run->sent);
	if (run->directed) {
		smp->hop_cnt = target->hop_count;
		memcpy(smp->initial_path, target->path, HOPS_MAX);
	} else {
		umad_set_addr(run->request, target->lid, 0, 0, 0);
	}
	if (umad_send(run->port, run->agent, run->request, sizeof(*smp), TIMEOUT_MS, 0) < 0)
		errx(1, "cannot send");
}

static void receive(struct run *run)
{
	const struct umad_smp *smp = umad_get_mad(run->response);
	int length = sizeof(*smp);

	if (umad_recv(run->port, run->response, &length, TIMEOUT_MS) < 0 ||
	    umad_status(run->response) ||
	    bits_get(smp->data, 96, 64) != run->expected[be64toh(smp->tid) % IN_FLIGHT_MAX])
		errx(1, "a wrong answer, or none");
}

static double measure(struct run *run, unsigned in_flight, double seconds)
{
	struct umad_smp *smp = umad_get_mad(run->request);
	uint64_t begun_ns = monotonic_ns(), done = in_flight - 1;

	*smp = (struct umad_smp){
		.base_version = 1,
		.mgmt_class =
			run->directed ? UMAD_CLASS_SUBN_DIRECTED_ROUTE : UMAD_CLASS_SUBN_LID_ROUTED,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.attr_id = htobe16(UMAD_SM_ATTR_NODE_INFO),
		.dr_slid = UINT16_MAX,
		.dr_dlid = UINT16_MAX,
	};
	umad_set_addr(run->request, UINT16_MAX, 0, 0, 0);
	run->agent = umad_register(run->port, smp->mgmt_class, 1, 0, NULL);
	for (unsigned i = 1; i < in_flight; i++)
		send_next(run);
	do {
		for (unsigned i = 0; i < 1024; i++, done++) {
			send_next(run);
			receive(run);
		}
	} while ((double)(monotonic_ns() - begun_ns) < seconds * NS_PER_S);
	for (unsigned i = 1; i < in_flight; i++)
		receive(run);
	umad_unregister(run->port, run->agent);
	return (double)done * NS_PER_S / (double)(monotonic_ns() - begun_ns);
}

int main(int argc, char **argv)
{
	static struct run run;

	discover(&run);
	run.port = umad_open_port(NULL, 0);
	run.request = umad_alloc(1, umad_size() + sizeof(struct umad_smp));
	run.response = umad_alloc(1, umad_size() + sizeof(struct umad_smp));
	for (int i = 2; i < argc; i++) {
		const char *colon = strchr(argv[i], ':');
		unsigned long in_flight = colon ? strtoul(colon + 1, NULL, 10) : 0;

		if (!in_flight || in_flight > IN_FLIGHT_MAX)
			errx(2, "usage: gets SECONDS directed|lid:IN_FLIGHT...");
		run.directed = *argv[i] == 'd';
		printf("%.0f\n", measure(&run, in_flight, strtod(argv[1], NULL)));
	}
	return umad_close_port(run.port);
}
