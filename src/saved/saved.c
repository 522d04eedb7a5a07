/* A file is a first line, the cabling, the state of each port, the flows and a last line. */
#include "saved/saved.h"

#include <inttypes.h>

#include "model/counters/counter.h"
#include "model/seats.h"
#include "saved/records.h"
#include "topo/hosts.h"
#include "traffic/traffic.h"

#define VERSION 1

static const struct port_record *const port_records[] = {
	device_records,     hardware_records, table_records,   omni_path_records,
	congestion_records, meter_records,    counter_records,
};

static void write_port(struct codec *codec, const struct port_record *record, struct port *port)
{
	for (; record->kind; record++) {
		if ((record->suits && !record->suits(codec->fabric, port)) ||
		    (record->is_needed && !record->is_needed(codec->fabric, port)))
			continue;
		if (record->write_all) {
			record->write_all(codec, port);
			continue;
		}
		port_record_begin(codec, record->kind, port);
		record->exchange(codec, port);
		record_end(codec);
	}
}

static void write_records(struct codec *codec, struct activity *activity)
{
	struct fabric *fabric = codec->fabric;

	record_begin(codec, SAVED_MARK);
	codec_count(codec, "version", VERSION);
	codec_count(codec, "hosts", fabric->size.hosts - fabric->size.switches);
	record_end(codec);
	cabling_write(codec);
	record_begin(codec, "fabric");
	exchange_fabric(codec, activity);
	record_end(codec);
	for_each_port(port, fabric)
		for (unsigned i = 0; port_records[i] != counter_records; i++)
			write_port(codec, port_records[i], port);
	for_each_port(port, fabric)
		write_port(codec, counter_records, port);
	array_for_each(flow, &activity->flows) {
		record_begin(codec, "flow");
		exchange_flow(codec, activity, flow);
		record_end(codec);
	}
	record_begin(codec, "end");
	record_end(codec);
}

/* Only `fauxfab ibsim` lets a topology repeat them. */
static bool has_unique_guids(const struct fabric *fabric, struct error *error)
{
	uint64_t *guids = NEW(uint64_t, fabric->size.nodes);
	bool ok = true;

	for_each_node(node, fabric)
		guids[node_index(fabric, node)] = node_true_guid(node);
	sort_numbers(guids, fabric->size.nodes);
	for (uint32_t i = 1; ok && i < fabric->size.nodes; i++)
		ok = guids[i] != guids[i - 1] ||
		     error_set(error, "two nodes have the GUID %#018" PRIx64, guids[i]);
	free(guids);
	return ok;
}

/* The built-in manager is to stand in for a real one, at the LID that the ports know. */
static void seat_real_managers(struct fabric *fabric)
{
	for_each_port(port, fabric) {
		const struct end_port *end = port_end(fabric, port);

		if (is_end_port(fabric, port) && end->capabilities & CAP_IS_SM)
			seat_add(fabric, port, end->lid == end->sm_lid, end->lid == end->sm_lid);
	}
}

bool saved_write(struct fabric *copy, struct activity *activity, int fd, struct error *error)
{
	uint64_t now_ns = copy->image->clock.base_ns;
	struct output output;
	struct codec codec = { copy, &output };
	int failure;

	if (!has_unique_guids(copy, error))
		return false;
	if (activity->manager == SAVED_WITH_REAL)
		seat_real_managers(copy);
	counters_stop(copy, now_ns);
	counters_fold(copy);
	array_for_each(flow, &activity->flows) {
		meter_stop(&flow->sent, now_ns);
		meter_stop(&flow->delivered, now_ns);
	}
	output_open(&output, fd);
	write_records(&codec, activity);
	failure = output_close(&output);
	return !failure || error_set(error, "%s", strerror(-failure));
}

/* The parts of a file come in this order. */
enum part {
	CABLING,
	HOSTS,
	MOVES,
	PORTS,
	FLOWS,
	END
};

struct loading {
	struct codec codec;
	struct activity *activity;
	enum part part;
	uint32_t hosts;
};

static void enter(struct loading *loading, enum part part, const char *kind)
{
	struct codec *codec = &loading->codec;
	const struct fabric *fabric = codec->fabric;

	codec_require(codec, part >= loading->part && (part < FLOWS || loading->part >= PORTS),
	              "\"%s\" is out of order", kind);
	if (!codec->is_bad && loading->part == CABLING && part > CABLING)
		cabling_build(codec);
	if (!codec->is_bad && loading->part <= HOSTS && part > HOSTS) {
		codec_require(codec, loading->hosts == fabric->size.hosts - fabric->size.switches,
		              "fewer hosts than the first line says");
		if (!codec->is_bad)
			hosts_finish(codec->fabric);
	}
	loading->part = part;
}

static const struct port_record *port_record_named(const char *kind)
{
	for (unsigned i = 0; i < ARRAY_SIZE(port_records); i++)
		for (const struct port_record *record = port_records[i]; record->kind; record++)
			if (*kind == *record->kind && !strcmp(kind, record->kind))
				return record;
	return nullptr;
}

static void read_port(struct codec *codec, const struct port_record *record)
{
	uint32_t index = codec_port(codec, "at", NONE);

	codec_require(codec,
	              index != NONE && (!record->suits ||
	                                record->suits(codec->fabric, &codec->fabric->ports[index])),
	              "\"%s\" needs a port that can have that", record->kind);
	if (!codec->is_bad)
		record->exchange(codec, port_at(codec->fabric, index));
}

static void read_flow(struct codec *codec, struct activity *activity)
{
	struct flow *flow = array_push(&activity->flows);

	*flow = (struct flow){};
	exchange_flow(codec, activity, flow);
	codec_require(codec, activity->flows.count <= TRAFFIC_MAX_FLOWS, "more than %d flows",
	              TRAFFIC_MAX_FLOWS);
}

enum own_kind {
	NODE,
	CABLE,
	HOST,
	MOVE,
	FABRIC,
	FLOW,
	LAST,
	OF_PORT
};

static void read_record(struct loading *loading, const char *kind)
{
	static const struct {
		const char *name;
		enum part part;
	} kinds[] = {
		{ "node", CABLING }, { "cable", CABLING }, { "host", HOSTS }, { "move", MOVES },
		{ "fabric", PORTS }, { "flow", FLOWS },    { "end", END },    { nullptr, PORTS },
	};
	const struct port_record *record = port_record_named(kind);
	struct codec *codec = &loading->codec;
	enum own_kind own = record ? OF_PORT : NODE;

	while (own < OF_PORT && strcmp(kind, kinds[own].name) != 0)
		own++;
	codec_require(codec, record || own < OF_PORT, "no record is called \"%.40s\"", kind);
	codec_require(codec, own != FABRIC || loading->part < PORTS, "\"fabric\" is out of order");
	enter(loading, kinds[own].part, kind);
	if (codec->is_bad)
		return;
	switch (own) {
	case NODE:
		node_read(codec);
		break;
	case CABLE:
		cable_read(codec);
		break;
	case HOST:
		host_read(codec, loading->hosts++);
		break;
	case MOVE:
		move_read(codec);
		break;
	case FABRIC:
		exchange_fabric(codec, loading->activity);
		break;
	case FLOW:
		read_flow(codec, loading->activity);
		break;
	case LAST:
		saved_verify(codec);
		break;
	default:
		read_port(codec, record);
	}
}

static void read_first(struct codec *codec, const char *kind)
{
	struct draft *draft = codec->source->draft;
	uint64_t version;

	if (strcmp(kind, SAVED_MARK) != 0) {
		codec->is_bad = !draft_fail(draft, (struct place){ codec->source->place.file },
		                            "is compressed, and no saved fabric; unpack it");
		return;
	}
	version = codec_count(codec, "version", 0);
	codec_require(codec, version == VERSION,
	              "this is version %" PRIu64 " of the format, and needs a later fauxfab",
	              version);
	codec_require(codec,
	              draft->options->profile == PROFILE_FROM_IDS && !draft->options->with_roce,
	              "a saved fabric has its devices; leave out --device and --with-roce");
	draft->saved_hosts = codec_number(codec, "hosts", 0, 0, TOPO_MAX_NODES);
	draft->is_saved = true;
}

/* A damaged or cut file should be called that, whatever nonsense it gave first. */
static void read_lines(struct loading *loading, struct input *input)
{
	struct codec *codec = &loading->codec;

	for (char *line; (line = input_line(input));) {
		if (codec->is_bad || !*line || *line == '#')
			continue;
		if (codec->source->draft->is_saved)
			read_record(loading, record_split(codec, line));
		else
			read_first(codec, strchr(line, ' ') && !strncmp(line, SAVED_MARK,
			                                                strlen(SAVED_MARK))
			                          ? record_split(codec, line)
			                          : "");
		codec_require(codec, !record_leftover(codec), "this record has no field \"%.40s\"",
		              record_leftover(codec));
	}
	codec->is_bad |= input->has_failed;
	codec_require(codec, loading->part == END, "there is no \"end\"; is the file cut short?");
}

static bool load(struct topo_loader *loader, struct source *source)
{
	struct saved_loader *saved = container_of(loader, struct saved_loader, loader);
	struct loading loading = { { source->draft->fabric, .source = source }, &saved->activity };
	struct input input;

	input_open(&input, source);
	read_lines(&loading, &input);
	input_close(&input);
	hash_free_all(loading.codec.nodes, free);
	saved->has_loaded = !loading.codec.is_bad;
	return saved->has_loaded;
}

void saved_loader_init(struct saved_loader *saved, struct topo_options *options)
{
	*saved = (struct saved_loader){ { load } };
	options->saved = &saved->loader;
}
