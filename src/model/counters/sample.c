#include "model/counters/sample.h"

#include <string.h>

#include "model/clock.h"
#include "model/extras.h"

#define BITS_PER_STEP 10

#define DRIVER_PERIOD_NS NS_PER_S /* So often qib looks whether it can have its sampler back. */

enum counter sample_counter(unsigned selector)
{
	static const uint16_t counters[SAMPLE_SELECTORS] = {
		CTR_NONE,         CTR_XMIT_WORDS,  CTR_RCV_WORDS,
		CTR_XMIT_PACKETS, CTR_RCV_PACKETS, CTR_XMIT_WAIT,
	};

	return selector < SAMPLE_SELECTORS ? counters[selector] : CTR_NONE;
}

unsigned port_tick_code(const struct fabric *fabric, const struct port *port)
{
	const struct profile *profile = port_profile(fabric, port);

	if (!profile->tick_ns)
		return profile->tick_code;
	return (unsigned)(profile->tick_ns * speed_signal_gbps(port->rate.speed) / BITS_PER_STEP) -
	       1;
}

double port_tick_ns(const struct fabric *fabric, const struct port *port)
{
	if (port_layer(port)->tick_ns > 0)
		return port_layer(port)->tick_ns;
	return (port_tick_code(fabric, port) + 1) * BITS_PER_STEP /
	       speed_signal_gbps(port->rate.speed);
}

static const struct port *sampled_port(const struct fabric *fabric, const struct port *owner)
{
	return node_port(fabric, port_node(fabric, owner),
	                 port_extras(fabric, owner)->sample.port_number);
}

static void take_counts(const struct fabric *fabric, const struct port *port, struct sample *sample)
{
	uint64_t totals[CTR_COUNT];

	port_read_totals(fabric, port, nullptr, totals);
	for (unsigned selector = 1; selector < SAMPLE_SELECTORS; selector++)
		sample->counts[selector] =
			totals[sample_counter(selector)] -
			(sample->status == SAMPLE_WAITING ? 0 : sample->counts[selector]);
}

void sample_step(struct fabric *fabric, const struct port *owner)
{
	struct sample *sample = &port_extras_edit(fabric, owner)->sample;

	if (sample_is_in_progress(sample))
		take_counts(fabric, sampled_port(fabric, owner), sample);
	if (sample->status == SAMPLE_WAITING) {
		sample->status = SAMPLE_RUNNING;
	} else if (sample->status == SAMPLE_RUNNING &&
	           port_has(fabric, owner, TRAIT_BORROWS_SAMPLER)) {
		sample->status = SAMPLE_UNREAD;
	} else {
		memcpy(sample->results, sample->counts, sizeof(sample->results));
		sample->status = SAMPLE_DONE;
	}
}

uint64_t sample_step_ns(const struct fabric *fabric, const struct port *owner)
{
	const struct sample *sample = &port_extras(fabric, owner)->sample;
	uint32_t ticks =
		sample->status == SAMPLE_WAITING ? sample->delay_ticks : sample->interval_ticks;

	if (sample->status == SAMPLE_UNREAD)
		return DRIVER_PERIOD_NS - fabric_time_ns(fabric) % DRIVER_PERIOD_NS;
	return (uint64_t)(ticks * port_tick_ns(fabric, sampled_port(fabric, owner)) + 0.5);
}
