/*
 * Requests a second through libibumad, on any fabric or emulator. They go to every node, or ask the
 * SA about it, in a shuffled order, and each answer is checked. `works` lists their kinds.
 *
 * Usage: gets SECONDS ib|opa WORK:IN_FLIGHT...     prints a rate for each
 */
#include <err.h>
#include <infiniband/umad.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "wire/frame.h"
#include "wire/sa.h"
#include "wire/smp.h"

#define TIMEOUT_MS    5000
#define IN_FLIGHT_MAX 1024
#define TID_SLOTS     BIT(18) /* One of OpenSM's threads may answer long after the others. */
#define HOPS_MAX      13

/* Where things are, in bits. */
static const struct format {
	uint8_t version, pkey_index;
	unsigned directed_lid_bits, lid_at, lid_width, state_at, guid_at;
} ib = { 1, 0, 32, 128, 16, 260, 96 }, opa = { MAD_OPA_VERSION, 2, 64, 0, 32, 156, 128 };

/* These are InfiniBand's, in bits: of PortInfo, NodeInfo, a P_Key table, and the SA's records. */
#define SM_LID_AT     144
#define PORT_GUID_AT  160
#define SECOND_KEY_AT 16
#define NODE_INFO_AT  32
#define DGID_AT       64
#define SGID_AT       192
#define DLID_AT       320

#define GID_PREFIX    UINT64_C(0xfe80000000000000)
#define COMPONENTS_AT 384
#define BY_LID        BIT(0)
#define BY_GIDS       (BIT(2) | BIT(3))

struct target {
	uint64_t guid, port_guid;
	uint16_t lid;
	uint8_t hop_count, path[HOPS_MAX];
};

struct run;

struct work {
	const char *name;
	uint8_t class, method;
	uint16_t attribute;
	uint64_t components;
	/* It fills the request's data, and returns what `find` must find in the answer's. */
	uint64_t (*fill)(const struct run *run, const struct target *target, uint8_t *data);
	uint64_t (*find)(const struct run *run, const uint8_t *data);
};

struct run {
	const struct format *format;
	const struct work *work;
	struct target *targets, self;
	uint32_t count, next, sent;
	int port, agent, length;
	uint16_t sm_lid;
	void *request, *response;
	uint8_t *path;
	uint64_t expected[TID_SLOTS];
};

static uint64_t ask_guid(const struct run *, const struct target *target, uint8_t *)
{
	return target->guid;
}

static uint64_t find_guid(const struct run *run, const uint8_t *info)
{
	return bits_get(info, run->format->guid_at, 64);
}

/* Each Set changes the table, as far as that can be told from 32,766 keys. */
static uint64_t set_key(const struct run *run, const struct target *, uint8_t *table)
{
	uint16_t key = 1 + run->sent % 0x7ffe;

	bits_put(table, 0, 16, UINT16_MAX);
	bits_put(table, SECOND_KEY_AT, 16, key);
	return key;
}

static uint64_t find_key(const struct run *, const uint8_t *table)
{
	return bits_get(table, SECOND_KEY_AT, 16);
}

static uint64_t ask_node(const struct run *, const struct target *target, uint8_t *record)
{
	bits_put(record, 0, 16, target->lid);
	return target->guid;
}

static uint64_t find_node(const struct run *run, const uint8_t *record)
{
	return find_guid(run, record + NODE_INFO_AT / 8);
}

static uint64_t ask_path(const struct run *run, const struct target *target, uint8_t *record)
{
	gid_put(record + DGID_AT / 8, (struct gid){ GID_PREFIX, target->port_guid });
	gid_put(record + SGID_AT / 8, (struct gid){ GID_PREFIX, run->self.port_guid });
	return target->lid;
}

static uint64_t find_path(const struct run *, const uint8_t *record)
{
	return bits_get(record, DLID_AT, 16);
}

/* Only the first two are for Omni-Path too. */
static const struct work works[] = {
	{ "directed", CLASS_SM_DIRECTED, METHOD_GET, SM_ATTR_NODE_INFO, 0, ask_guid, find_guid },
	{ "lid", CLASS_SM, METHOD_GET, SM_ATTR_NODE_INFO, 0, ask_guid, find_guid },
	{ "set", CLASS_SM_DIRECTED, METHOD_SET, SM_ATTR_PKEY_TABLE, 0, set_key, find_key },
	{ "node", CLASS_SA, SA_GET_TABLE, SA_ATTR_NODE, BY_LID, ask_node, find_node },
	{ "path", CLASS_SA, METHOD_GET, SA_ATTR_PATH, BY_GIDS, ask_path, find_path },
};

static uint8_t class_version(const struct run *run)
{
	return run->work->class == CLASS_SA ? SA_CLASS_VERSION : run->format->version;
}

static void start(struct run *run, const struct work *work)
{
	run->work = work;
	run->agent = umad_register(run->port, work->class, class_version(run),
	                           work->class == CLASS_SA, nullptr);
}

static uint8_t *data_of(const struct run *run, void *umad)
{
	uint8_t *mad = umad_get_mad(umad);

	return mad + (run->work->class == CLASS_SA ? SA_DATA_OFFSET : smp_data_offset(mad));
}

static void prepare(struct run *run, uint16_t attribute, uint8_t port)
{
	const struct work *work = run->work;
	uint8_t *mad = umad_get_mad(run->request);
	bool is_opa = run->format == &opa;

	mad_init(mad, work->class, class_version(run), work->method, attribute,
	         (is_opa && attribute == SM_ATTR_PORT_INFO) << 24 | port);
	run->length = is_opa ? (int)smp_data_offset(mad) + 8 : MAD_IB_SIZE;
	umad_set_pkey(run->request, run->format->pkey_index);
	if (work->class == CLASS_SA) {
		bits_put(mad, COMPONENTS_AT, 64, work->components);
		umad_set_addr(run->request, run->sm_lid, QP_GSI, 0, (int)QKEY_GSI);
	} else if (work->class == CLASS_SM_DIRECTED) {
		bits_put(mad, 256, run->format->directed_lid_bits, UINT64_MAX);
		run->path = mad + (smp_route(mad).initial_path - mad);
		umad_set_addr(run->request, UINT16_MAX, 0, 0, 0);
	}
}

static void send_to(struct run *run, const struct target *target)
{
	uint8_t *mad = umad_get_mad(run->request);

	mad_set_tid(mad, ++run->sent);
	run->expected[run->sent % TID_SLOTS] =
		run->work->fill(run, target, data_of(run, run->request));
	if (run->work->class == CLASS_SM_DIRECTED) {
		mad[7] = target->hop_count;
		memcpy(run->path, target->path, HOPS_MAX);
	} else if (run->work->class == CLASS_SM) {
		umad_set_addr(run->request, target->lid, 0, 0, 0);
	}
	if (umad_send(run->port, run->agent, run->request, run->length, TIMEOUT_MS, 0) < 0)
		errx(1, "cannot send");
}

/* Returns the data. */
static const uint8_t *receive(struct run *run)
{
	int length = run->format == &opa ? MAD_MAX_SIZE : MAD_IB_SIZE;

	if (umad_recv(run->port, run->response, &length, TIMEOUT_MS) < 0 ||
	    umad_status(run->response))
		errx(1, "no answer");
	return data_of(run, run->response);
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
	const uint8_t *info = ask(run, target, SM_ATTR_NODE_INFO, 0);

	target->guid = find_guid(run, info);
	target->port_guid = bits_get(info, PORT_GUID_AT, 64);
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

	start(run, works);
	run->targets = calloc(UINT16_MAX + 1, sizeof(*run->targets));
	meet(run, (struct target){}, &seen);
	run->self = *run->targets;
	run->sm_lid = bits_get(ask(run, &run->self, SM_ATTR_PORT_INFO, 0), SM_LID_AT, 16);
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
	uint64_t found = run->work->find(run, receive(run));

	if (found != run->expected[mad_tid(umad_get_mad(run->response)) % TID_SLOTS])
		errx(1, "a wrong answer");
}

static double measure(struct run *run, const struct work *work, unsigned in_flight, double seconds)
{
	uint64_t begun_ns = monotonic_ns(), done = in_flight - 1;

	start(run, work);
	prepare(run, work->attribute, 0);
	for (unsigned i = 1; i < in_flight; i++)
		send_next(run);
	do {
		for (unsigned i = 0; i < 128; i++, done++) {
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
		const struct work *work = works;

		while (colon && work < works + ARRAY_SIZE(works) &&
		       strncmp(work->name, argv[i], colon - argv[i]) != 0)
			work++;
		if (!in_flight || in_flight > IN_FLIGHT_MAX || work == works + ARRAY_SIZE(works))
			errx(2,
			     "usage: gets SECONDS ib|opa directed|lid|set|node|path:IN_FLIGHT...");
		printf("%.0f\n", measure(&run, work, in_flight, strtod(argv[1], nullptr)));
	}
	return umad_close_port(run.port);
}
