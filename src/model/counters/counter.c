#include "model/counters/counter.h"

#include <string.h>

#include "model/clock.h"
#include "model/counters/store.h"
#include "model/counters/waiting.h"

uint64_t counters_room(void)
{
	return CTR_COUNT * arena_room(sizeof(struct cell)) +
	       VL_METERS_MAX * arena_room(sizeof(struct vl_meter));
}

void path_commit(const struct fabric *fabric, struct path *path)
{
	for (const struct hop *hop = path->hops; hop < path->hops + path->count; hop++)
		crossings_commit(fabric, (struct crossings){ hop->tally, 1, hop->words });
	path->count = 0;
}

static void add_to(uint64_t totals[CTR_COUNT], unsigned counter, uint64_t amount)
{
	for (; counter != CTR_NONE; counter = counter_info[counter].parent)
		totals[counter] += amount;
}

struct reading {
	const struct fabric *fabric;
	const struct port *port;
	const struct path *path;
	uint64_t now_ns;
	uint64_t *totals;
};

static void add_data(const struct reading *reading, bool received, unsigned sl, unsigned vl,
                     uint64_t words, uint64_t packets)
{
	uint64_t *totals = reading->totals;

	add_to(totals, sl_words_counter(sl, received), words);
	add_to(totals, received ? CTR_VL_RCV_PACKETS + vl : CTR_XMIT_UNICAST, packets);
	if (received)
		add_to(totals, CTR_VL_RCV_WORDS + vl, words);
	if (!received && port_layer(reading->port)->counts_by_vl) {
		totals[CTR_VL_XMIT_WORDS + vl] += words;
		totals[CTR_VL_XMIT_PACKETS + vl] += packets;
	}
}

static void add_tally(const struct reading *reading, uint32_t first, bool received, unsigned plane)
{
	uint32_t index = first + plane * cable_tallies(reading->fabric->size);
	struct crossed crossed = tally_read(reading->fabric, index);
	const struct path *path = reading->path;

	for (unsigned i = 0; path && i < path->count; i++) {
		if (path->hops[i].tally == index) {
			crossed.packets++;
			crossed.words += path->hops[i].words;
		}
	}
	add_data(reading, received, plane / PLANE_VLS, plane % PLANE_VLS, crossed.words,
	         crossed.packets);
}

static void add_direction(const struct reading *reading, uint32_t index, bool received)
{
	const struct fabric *fabric = reading->fabric;

	add_tally(reading, index, received, 0);
	for (unsigned word = 0; word < TALLY_PLANES / 64; word++)
		for (uint64_t bits = load_once(fabric->used_planes[word]); bits; bits &= bits - 1)
			add_tally(reading, index, received, 64 * word + __builtin_ctzll(bits));
	for_each_in(const struct vl_meter, meter, fabric, fabric->vl_meters[index])
		add_data(reading, received, meter->sl, meter->vl,
		         meter_read(&meter->words, reading->now_ns),
		         meter_read(&meter->packets, reading->now_ns));
}

void port_read_totals(const struct fabric *fabric, const struct port *port, const struct path *path,
                      uint64_t totals[CTR_COUNT])
{
	bool hears_itself = port->peer == port_index(fabric, port); /* A loopback plug does that. */
	uint64_t now_ns = fabric->image->has_rates ? fabric_time_ns(fabric) : 0;
	struct reading reading = { fabric, port, path, now_ns, totals };

	memset(totals, 0, CTR_COUNT * sizeof(*totals));
	add_direction(&reading, port->tally, false);
	add_direction(&reading, port->tally ^ !hears_itself, true);
	if (port_has(fabric, port, fabric->image->has_verbs ? TRAIT_ADAPTER : TRAIT_HOST_VERBS))
		for (unsigned i = 0; i < DRIVER_COUNTERS; i++)
			add_to(totals, CTR_FIRST_DRIVER + i, adapter_tallies(fabric, port)[i]);
	for_each_in(const struct cell, cell, fabric, port->counters)
		if (cell->meter.rate || cell->meter.start)
			add_to(totals, cell->counter, meter_read(&cell->meter, now_ns));
}

static void apply_cells(const struct fabric *fabric, const struct port *port,
                        uint64_t values[CTR_COUNT])
{
	for_each_in(const struct cell, cell, fabric, port->counters)
		values[cell->counter] =
			add_saturating(cell->held, values[cell->counter] - cell->seen);
}

void port_read_raw_counters(const struct fabric *fabric, const struct port *port,
                            const struct path *path, uint64_t values[CTR_COUNT])
{
	port_read_totals(fabric, port, path, values);
	apply_cells(fabric, port, values);
}

void port_read_counters(const struct fabric *fabric, const struct port *port,
                        const struct path *path, uint64_t values[CTR_COUNT])
{
	port_read_raw_counters(fabric, port, path, values);
	if (unlikely(port_waits_in_cycles(fabric, port)))
		waiting_convert(fabric, port, values);
}

void port_report_counters(const struct fabric *fabric, const struct port *port,
                          const struct path *path, uint64_t values[CTR_COUNT])
{
	const uint16_t *blank = port_profile(fabric, port)->blank_counters;

	port_read_counters(fabric, port, path, values);
	while (blank && *blank != CTR_NONE)
		values[*blank++] = 0;
}

uint64_t port_counter(const struct fabric *fabric, const struct port *port, enum counter counter)
{
	uint64_t values[CTR_COUNT];

	port_read_counters(fabric, port, nullptr, values);
	return values[counter];
}

struct cell *cell_edit(struct fabric *fabric, const struct port *port, enum counter counter)
{
	table_ref fresh;

	for_each_in(struct cell, cell, fabric, port->counters)
		if (cell->counter == counter)
			return cell;
	fresh = arena_take(fabric, sizeof(struct cell));
	*(struct cell *)arena_at(fabric, fresh) =
		(struct cell){ .next = port->counters, .counter = counter };
	port_edit(fabric, port)->counters = fresh;
	return arena_at(fabric, fresh);
}

static void announce_rise(struct fabric *fabric, const struct port *port, struct rise rise)
{
	if (port_layer(port)->counter_rose)
		port_layer(port)->counter_rose(fabric, port, &rise);
}

void port_count_alone(struct fabric *fabric, const struct port *port, enum counter counter,
                      uint64_t amount)
{
	struct cell *cell = cell_edit(fabric, port, counter);

	cell->held = add_saturating(cell->held, amount);
}

void port_count(struct fabric *fabric, const struct port *port, enum counter counter,
                uint64_t amount)
{
	if (!amount)
		return;
	for (unsigned each = counter; each != CTR_NONE; each = counter_info[each].parent)
		port_count_alone(fabric, port, each, amount);
	announce_rise(fabric, port, (struct rise){ counter });
}

void port_hold_counter(struct fabric *fabric, const struct port *port, enum counter counter,
                       uint64_t value, const uint64_t totals[CTR_COUNT])
{
	struct cell *cell = cell_edit(fabric, port, counter);

	cell->held = value;
	cell->seen = totals[counter];
}

void port_hold_counters(struct fabric *fabric, const struct port *port,
                        const uint64_t values[CTR_COUNT])
{
	uint64_t totals[CTR_COUNT], now[CTR_COUNT];

	port_read_totals(fabric, port, nullptr, totals);
	apply_cells(fabric, port, memcpy(now, totals, sizeof(now)));
	for (unsigned counter = 0; counter < CTR_COUNT; counter++)
		if (now[counter] != values[counter])
			port_hold_counter(fabric, port, counter, values[counter], totals);
}

void port_clear_all_counters(struct fabric *fabric, const struct port *port)
{
	port_hold_counters(fabric, port, (uint64_t[CTR_COUNT]){});
}

void port_set_counters(struct fabric *fabric, const struct port *port, const struct path *path,
                       const uint16_t *counters, unsigned count, uint64_t value)
{
	uint64_t totals[CTR_COUNT], values[CTR_COUNT];

	if (port_waits_in_cycles(fabric, port))
		waiting_prepare_to_set(fabric, port, counters, count, value);
	port_read_raw_counters(fabric, port, path, values);
	port_read_totals(fabric, port, path, totals);
	for (const uint16_t *counter = counters; counter < counters + count; counter++) {
		if (value != values[*counter])
			port_hold_counter(fabric, port, *counter, value, totals);
		if (value > values[*counter])
			announce_rise(fabric, port, (struct rise){ *counter });
	}
}

void port_accrue(const struct accrual *accrual, const struct port *port, enum counter counter,
                 double amount)
{
	struct meter *meter =
		amount > 0 ? &cell_edit(accrual->fabric, port, counter)->meter : nullptr;
	uint64_t before = meter ? meter_read(meter, accrual->now_ns) : 0;

	if (!meter)
		return;
	meter_accrue(meter, accrual, amount);
	fabric_image(accrual->fabric)->has_rates |= accrual->is_rate;
	if (accrual->is_undone)
		return;
	if (accrual->is_rate)
		announce_rise(
			accrual->fabric, port,
			(struct rise){ counter, .due_ns = meter_next_ns(meter, accrual->now_ns) });
	else if (meter_read(meter, accrual->now_ns) != before)
		announce_rise(accrual->fabric, port, (struct rise){ counter });
}

struct vl_meter *vl_meter_edit(struct fabric *fabric, uint32_t index, unsigned sl, unsigned vl)
{
	_Atomic table_ref *first = AS_SEEN_BY(fabric, _Atomic table_ref, &fabric->vl_meters[index]);
	table_ref fresh;

	for_each_in(struct vl_meter, meter, fabric, *first)
		if (meter->sl == sl && meter->vl == vl)
			return meter;
	fresh = arena_take(fabric, sizeof(struct vl_meter));
	*(struct vl_meter *)arena_at(fabric, fresh) =
		(struct vl_meter){ .next = *first, .sl = sl, .vl = vl };
	*first = fresh;
	return arena_at(fabric, fresh);
}

void tally_accrue(const struct accrual *accrual, uint32_t index, unsigned sl, unsigned vl,
                  double words, double packets)
{
	struct vl_meter *meter = vl_meter_edit(accrual->fabric, index, sl, vl);

	meter_accrue(&meter->words, accrual, words);
	meter_accrue(&meter->packets, accrual, packets);
	fabric_image(accrual->fabric)->has_rates |= accrual->is_rate;
}

void tally_forget_flows(struct fabric *fabric, uint32_t tally)
{
	for_each_in(struct vl_meter, meter, fabric, fabric->vl_meters[tally])
		meter->words = meter->packets = (struct meter){};
}

void counters_stop(struct fabric *fabric, uint64_t now_ns)
{
	if (!fabric->image->has_rates)
		return;
	fabric_image(fabric)->has_rates = false;
	for (uint32_t index = 0; index < cable_tallies(fabric->size); index++) {
		for_each_in(struct vl_meter, meter, fabric, fabric->vl_meters[index]) {
			meter_stop(&meter->words, now_ns);
			meter_stop(&meter->packets, now_ns);
		}
	}
	for_each_port(port, fabric)
		for_each_in(struct cell, cell, fabric, port->counters)
			meter_stop(&cell->meter, now_ns);
}
