#include "model/counter.h"

#include <string.h>
#include <strings.h>

const struct counter_info counter_info[CTR_COUNT] = {
#define X(id, name, sysfs_name, sysfs_width) { name, sysfs_name, sysfs_width },
	COUNTERS(X)
#undef X
};

struct flow_through {
	uint64_t packets, words;
};

void trail_commit(const struct fabric *fabric, struct trail *trail)
{
	for (unsigned i = 0; i < trail->count; i++) {
		struct tally *tally = &fabric->tallies[trail->hops[i].channel];
		uint64_t odd_words = (uint64_t)trail->hops[i].words - TALLY_USUAL_WORDS;

		atomic_fetch_add_explicit(&tally->packets, 1, memory_order_relaxed);
		if (odd_words)
			atomic_fetch_add_explicit(&tally->odd_words, odd_words,
			                          memory_order_relaxed);
	}
	trail->count = 0;
}

static struct flow_through channel_read(const struct fabric *fabric, uint32_t channel,
                                        const struct trail *trail)
{
	const struct tally *tally = &fabric->tallies[channel];
	struct flow_through sum;

	sum.packets = atomic_load_explicit(&tally->packets, memory_order_relaxed);
	sum.words = sum.packets * TALLY_USUAL_WORDS +
	            atomic_load_explicit(&tally->odd_words, memory_order_relaxed);
	for (unsigned i = 0; trail && i < trail->count; i++) {
		if (trail->hops[i].channel == channel) {
			sum.packets++;
			sum.words += trail->hops[i].words;
		}
	}
	return sum;
}

static void read_tallies(const struct fabric *fabric, const struct port *port,
                         const struct trail *trail, uint64_t values[CTR_COUNT])
{
	struct flow_through sent = channel_read(fabric, port->channel, trail);
	bool hears_itself = port->peer == port_index(fabric, port); /* a loopback plug */
	struct flow_through received = channel_read(fabric, port->channel ^ !hears_itself, trail);

	memset(values, 0, CTR_COUNT * sizeof(*values));
	values[CTR_XMIT_WORDS] = sent.words;
	values[CTR_XMIT_PACKETS] = values[CTR_XMIT_UNICAST] = sent.packets;
	values[CTR_RCV_WORDS] = received.words;
	values[CTR_RCV_PACKETS] = values[CTR_RCV_UNICAST] = received.packets;
}

void port_read_counters(const struct fabric *fabric, const struct port *port,
                        const struct trail *trail, uint64_t values[CTR_COUNT])
{
	struct table_ref table = port->counters;
	const struct counters *counters = arena_at(fabric, table);

	read_tallies(fabric, port, trail, values);
	if (!table.unit)
		return;
	for (unsigned i = 0; i < CTR_COUNT; i++)
		values[i] = add_saturating(counters->held[i], values[i] - counters->tally_seen[i]);
}

static struct counters *counters_edit(struct fabric *fabric, struct port *port)
{
	if (!port->counters.unit)
		port->counters = arena_take(fabric, sizeof(struct counters));
	return arena_at(fabric, port->counters);
}

void port_count(struct fabric *fabric, struct port *port, enum counter counter, uint64_t amount)
{
	uint64_t *held = &counters_edit(fabric, port)->held[counter];

	*held = add_saturating(*held, amount);
}

void port_set_counter(struct fabric *fabric, struct port *port, const struct trail *trail,
                      enum counter counter, uint64_t value)
{
	struct counters *counters = counters_edit(fabric, port);
	uint64_t tallied[CTR_COUNT];

	read_tallies(fabric, port, trail, tallied);
	counters->held[counter] = value;
	counters->tally_seen[counter] = tallied[counter];
}

int counter_by_name(const char *name)
{
	for (int i = 0; i < CTR_COUNT; i++) {
		const struct counter_info *info = &counter_info[i];

		if (!strcasecmp(name, info->name) ||
		    (info->sysfs_name && !strcasecmp(name, info->sysfs_name)))
			return i;
	}
	return -1;
}
