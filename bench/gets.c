/*
 * NodeInfo Gets a second through libibumad, on any fabric or emulator. It asks every node, in a
 * shuffled order, and checks each answer's GUID.
 *
 * Usage: gets SECONDS ib|opa directed|lid:IN_FLIGHT...     prints a rate for each
 */
#include <err.h>
#include <infiniband/umad.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "wire/smp.h"

#define TIMEOUT_MS    5000
#define IN_FLIGHT_MAX 1024
#define HOPS_MAX      13

/* Where things are, in bits. */
static const struct format {
	uint8_t version, pkey_index;
	unsigned directed_lid_bits, lid_at, lid_width, state_at, guid_at;
} ib = { 1, 0, 32, 128, 16, 260, 96 }, opa = { MAD_OPA_VERSION, 2, 64, 0, 32, 156, 128 };

struct target {
	uint64_t guid;
	uint16_t lid;
	uint8_t hop_count, path[HOPS_MAX];
};

struct run {
	const struct format *format;
	struct target *targets;
	uint32_t count, next, sent;
	int port, agent, length;
	bool directed;
	void *request, *response;
	uint8_t *path;
	uint64_t expected[IN_FLIGHT_MAX]; /* by TID */
};

static void prepare(struct run *run, uint16_t attribute, uint8_t port)
{
	uint8_t *smp = umad_get_mad(run->request);
	bool is_opa = run->format == &opa;

	mad_init(smp, run->directed ? CLASS_SM_DIRECTED : CLASS_SM, run->format->version,
	         METHOD_GET, attribute, (is_opa && attribute == SM_ATTR_PORT_INFO) << 24 | port);
	if (run->directed)
		bits_put(smp, 256, run->format->directed_lid_bits, UINT64_MAX);
	run->path = smp + (smp_route(smp).initial_path - smp);
	run->length = is_opa ? (int)smp_data_offset(smp) + 8 : MAD_IB_SIZE;
	umad_set_addr(run->request, UINT16_MAX, 0, 0, 0);
	umad_set_pkey(run->request, run->format->pkey_index);
}

static void send_to(struct run *run, const struct target *target)
{
	uint8_t *smp = umad_get_mad(run->request);

	run->expected[++run->sent % IN_FLIGHT_MAX] = target->guid;
	mad_set_tid(smp, run->sent);
	if (run->directed) {
		smp[7] = target->hop_count;
		memcpy(run->path, target->path, HOPS_MAX);
	} else {
		umad_set_addr(run->request, target->lid, 0, 0, 0);
	}
	if (umad_send(run->port, run->agent, run->request, run->length, TIMEOUT_MS, 0) < 0)
		errx(1, "cannot send");
}

/* Returns the data. */
static const uint8_t *receive(struct run *run)
{
	const uint8_t *smp = umad_get_mad(run->response);
	int length = run->format == &opa ? MAD_MAX_SIZE : MAD_IB_SIZE;

	if (umad_recv(run->port, run->response, &length, TIMEOUT_MS) < 0 ||
	    umad_status(run->response))
		errx(1, "no answer");
	return smp + smp_data_offset(smp);
}

static const uint8_t *ask(struct run *run, const struct target *target, uint16_t attribute,
                          uint8_t port)
{
	prepare(run, attribute, port);
	send_to(run, target);
	return receive(run);
}

static int by_guid(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

static void meet(struct run *run, struct target found, void **seen)
{
	struct target *target = memcpy(&run->targets[run->count], &found, sizeof(found));

	target->guid = bits_get(ask(run, target, SM_ATTR_NODE_INFO, 0), run->format->guid_at, 64);
	if (*(struct target **)tsearch(target, seen, by_guid) != target)
		return;
	target->lid = bits_get(ask(run, target, SM_ATTR_PORT_INFO, 0), run->format->lid_at,
	                       run->format->lid_width);
	run->count++;
}

static void discover(struct run *run)
{
	struct random random = { 1 };
	void *seen = nullptr;

	run->directed = true;
	run->agent = umad_register(run->port, CLASS_SM_DIRECTED, run->format->version, 0, nullptr);
	run->targets = calloc(UINT16_MAX + 1, sizeof(*run->targets));
	meet(run, (struct target){}, &seen);
	for (struct target *near = run->targets; near < run->targets + run->count; near++) {
		const uint8_t *info = ask(run, near, SM_ATTR_NODE_INFO, 0);
		unsigned ports = info[2] == 2 || near == run->targets ? info[3] : 0;

		for (unsigned port = 1; port <= ports; port++) {
			struct target far = *near;

			far.path[++far.hop_count] = port;
			info = ask(run, near, SM_ATTR_PORT_INFO, port);
			if (bits_get(info, run->format->state_at, 4) > 1)
				meet(run, far, &seen);
		}
	}
	umad_unregister(run->port, run->agent);
	for (uint32_t i = 1; i < run->count; i++) {
		struct target *other = &run->targets[random_below(&random, i + 1)], held = *other;

		*other = run->targets[i];
		run->targets[i] = held;
	}
}

static void send_next(struct run *run)
{
	send_to(run, &run->targets[run->next]);
	run->next = run->next + 1 == run->count ? 0 : run->next + 1;
}

static void check_next(struct run *run)
{
	uint64_t guid = bits_get(receive(run), run->format->guid_at, 64);

	if (guid != run->expected[mad_tid(umad_get_mad(run->response)) % IN_FLIGHT_MAX])
		errx(1, "a wrong answer");
}

static double measure(struct run *run, unsigned in_flight, double seconds)
{
	uint64_t begun_ns = monotonic_ns(), done = in_flight - 1;

	prepare(run, SM_ATTR_NODE_INFO, 0);
	run->agent = umad_register(run->port, run->directed ? CLASS_SM_DIRECTED : CLASS_SM,
	                           run->format->version, 0, nullptr);
	for (unsigned i = 1; i < in_flight; i++)
		send_next(run);
	do {
		for (unsigned i = 0; i < 1024; i++, done++) {
			send_next(run);
			check_next(run);
		}
	} while ((double)(monotonic_ns() - begun_ns) < seconds * NS_PER_S);
	for (unsigned i = 1; i < in_flight; i++)
		check_next(run);
	umad_unregister(run->port, run->agent);
	return (double)done * NS_PER_S / (double)(monotonic_ns() - begun_ns);
}

int main(int argc, char **argv)
{
	static struct run run;

	run.format = argc > 2 && !strcmp(argv[2], "opa") ? &opa : &ib;
	run.port = umad_open_port(nullptr, 0);
	run.request = umad_alloc(1, umad_size() + MAD_MAX_SIZE);
	run.response = umad_alloc(1, umad_size() + MAD_MAX_SIZE);
	discover(&run);
	for (int i = 3; i < argc; i++) {
		const char *colon = strchr(argv[i], ':');
		unsigned long in_flight = colon ? strtoul(colon + 1, nullptr, 10) : 0;

		if (!in_flight || in_flight > IN_FLIGHT_MAX)
			errx(2, "usage: gets SECONDS ib|opa directed|lid:IN_FLIGHT...");
		run.directed = *argv[i] == 'd';
		printf("%.0f\n", measure(&run, in_flight, strtod(argv[1], nullptr)));
	}
	return umad_close_port(run.port);
}
