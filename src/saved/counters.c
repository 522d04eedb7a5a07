/*
 * These records hold the counters. Totals keep their fractions, so that a flow goes on to the very
 * same readings. What programs have tallied becomes part of them.
 */
#include "model/counters/store.h"
#include "saved/records.h"

#define SLS_MAX 32

static struct counter_name names[CTR_COUNT];
static uint16_t in_order_of_name[CTR_COUNT];

static int compare_names(const void *a, const void *b)
{
	return strcmp(names[*(const uint16_t *)a].text, names[*(const uint16_t *)b].text);
}

static int compare_with_name(const void *name, const void *counter)
{
	return strcmp(name, names[*(const uint16_t *)counter].text);
}

static void spell_names(void)
{
	if (*names->text)
		return;
	for (unsigned i = 0; i < CTR_COUNT; i++) {
		names[i] = counter_name(i);
		in_order_of_name[i] = i;
	}
	qsort(in_order_of_name, CTR_COUNT, sizeof(*in_order_of_name), compare_names);
}

const char *saved_counter_name(unsigned counter)
{
	spell_names();
	return names[counter].text;
}

/* Each field of these records is a counter. It returns CTR_NONE after the last. */
static enum counter next_counter(struct codec *codec)
{
	const char *key = codec->is_bad ? nullptr : record_leftover(codec);
	const uint16_t *found;

	spell_names();
	found = key ? bsearch(key, in_order_of_name, CTR_COUNT, sizeof(*found), compare_with_name)
	            : nullptr;
	return found ? *found : CTR_NONE;
}

static void add_to_meter(struct meter *meter, uint64_t amount)
{
	meter->start += (unsigned __int128)amount * METER_UNIT;
}

/* Only a port 0 has a direction that no other port sends in. */
static void exchange_traffic(struct codec *codec, const struct port *port, bool *is_received,
                             struct vl_meter *meter)
{
	*is_received = codec_number(codec, "is_received", *is_received, 0, !port->number);
	RANGE(meter, sl, 0, SLS_MAX - 1);
	RANGE(meter, vl, 0, PLANE_VLS - 1);
	codec_meter(codec, "words", &meter->words);
	codec_meter(codec, "packets", &meter->packets);
}

static bool has_tally(const struct fabric *, const struct port *port)
{
	return port->tally;
}

static void read_traffic(struct codec *codec, struct port *port)
{
	struct vl_meter read = {}, *meter;
	bool is_received = false;
	unsigned count = 0;

	exchange_traffic(codec, port, &is_received, &read);
	for (unsigned side = 0; side <= !port->number; side++)
		for_each_in(const struct vl_meter, each, codec->fabric,
		            codec->fabric->vl_meters[port->tally ^ side])
			count++;
	codec_require(codec, count < VL_METERS_MAX, "this port has too many pairs of SL and VL");
	if (codec->is_bad)
		return;
	meter = vl_meter_edit(codec->fabric, port->tally ^ is_received, read.sl, read.vl);
	meter->words = read.words;
	meter->packets = read.packets;
}

static void fold_tally(struct fabric *fabric, uint32_t first, unsigned plane)
{
	struct crossed crossed = tally_read(fabric, first + plane * cable_tallies(fabric->size));
	struct vl_meter *meter;

	if (!crossed.packets && !crossed.words)
		return;
	meter = vl_meter_edit(fabric, first, plane / PLANE_VLS, plane % PLANE_VLS);
	add_to_meter(&meter->words, crossed.words);
	add_to_meter(&meter->packets, crossed.packets);
}

static unsigned meter_rank(const struct vl_meter *meter)
{
	return meter->sl * PLANE_VLS + meter->vl;
}

/* The list's own order tells its history. A sorted one makes equal fabrics into equal files. */
static struct vl_meter *first_meter_from(struct fabric *fabric, uint32_t tally, unsigned rank)
{
	struct vl_meter *first = nullptr;

	for_each_in(struct vl_meter, meter, fabric, fabric->vl_meters[tally])
		if ((meter->words.start || meter->packets.start) && meter_rank(meter) >= rank &&
		    (!first || meter_rank(meter) < meter_rank(first)))
			first = meter;
	return first;
}

static void write_direction(struct codec *codec, const struct port *port, bool is_received)
{
	uint32_t tally = port->tally ^ is_received;

	for (struct vl_meter *meter = first_meter_from(codec->fabric, tally, 0); meter;
	     meter = first_meter_from(codec->fabric, tally, meter_rank(meter) + 1)) {
		port_record_begin(codec, "traffic", port);
		exchange_traffic(codec, port, &is_received, meter);
		record_end(codec);
	}
}

static void write_traffic(struct codec *codec, struct port *port)
{
	write_direction(codec, port, false);
	if (!port->number)
		write_direction(codec, port, true);
}

static bool has_totals(const struct fabric *fabric, const struct port *port)
{
	for_each_in(const struct cell, cell, fabric, port->counters)
		if (cell->meter.start)
			return true;
	return false;
}

static void exchange_totals(struct codec *codec, struct port *port)
{
	if (codec->output) {
		struct meter *meters[CTR_COUNT] = {};

		for_each_in(struct cell, cell, codec->fabric, port->counters)
			meters[cell->counter] = &cell->meter;
		for (unsigned counter = 0; counter < CTR_COUNT; counter++)
			if (meters[counter])
				codec_meter(codec, saved_counter_name(counter), meters[counter]);
		return;
	}
	for (enum counter counter; (counter = next_counter(codec)) != CTR_NONE;)
		codec_meter(codec, saved_counter_name(counter),
		            &cell_edit(codec->fabric, port, counter)->meter);
}

void counters_fold(struct fabric *fabric)
{
	for (unsigned plane = 0; plane < TALLY_PLANES; plane++) {
		if (plane && !(fabric->used_planes[plane / 64] >> plane % 64 & 1))
			continue;
		for (uint32_t first = 0; first < cable_tallies(fabric->size); first++)
			fold_tally(fabric, first, plane);
	}
	for_each_port(port, fabric)
		for (unsigned i = 0; port_has(fabric, port, TRAIT_ADAPTER) && i < DRIVER_COUNTERS;
		     i++)
			if (adapter_tallies(fabric, port)[i])
				add_to_meter(&cell_edit(fabric, port, CTR_FIRST_DRIVER + i)->meter,
				             adapter_tallies(fabric, port)[i]);
	fabric_clear_tallies(fabric);
}

static bool has_cells(const struct fabric *, const struct port *port)
{
	return port->counters;
}

/* A counter that reads as its total needs no value. */
static void write_values(struct codec *codec, struct port *port)
{
	uint64_t values[CTR_COUNT], totals[CTR_COUNT];

	port_read_raw_counters(codec->fabric, port, nullptr, values);
	port_read_totals(codec->fabric, port, nullptr, totals);
	if (!memcmp(values, totals, sizeof(values)))
		return;
	port_record_begin(codec, "counters", port);
	for (unsigned counter = 0; counter < CTR_COUNT; counter++)
		if (values[counter] != totals[counter])
			codec_count(codec, saved_counter_name(counter), values[counter]);
	record_end(codec);
}

static void read_values(struct codec *codec, struct port *port)
{
	uint64_t totals[CTR_COUNT];

	port_read_totals(codec->fabric, port, nullptr, totals);
	for (enum counter counter; (counter = next_counter(codec)) != CTR_NONE;)
		port_hold_counter(codec->fabric, port, counter,
		                  codec_count(codec, saved_counter_name(counter), 0), totals);
}

const struct port_record meter_records[] = {
	{ "traffic", has_tally, nullptr, read_traffic, write_traffic },
	{ "totals", nullptr, has_totals, exchange_totals },
	{},
};

const struct port_record counter_records[] = {
	{ "counters", nullptr, has_cells, read_values, write_values },
	{},
};
