#include "model/counters/sample.h"

#include "model/extras.h"

#define BITS_PER_STEP 10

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

void sample_step(struct fabric *fabric, const struct port *owner)
{
	struct sample *sample = &port_extras_edit(fabric, owner)->sample;
	bool is_start = sample->status == SAMPLE_WAITING;
	uint64_t totals[CTR_COUNT];

	port_read_totals(fabric, sampled_port(fabric, owner), nullptr, totals);
	for (unsigned slot = 0; slot < SAMPLE_MAX_SLOTS; slot++) {
		enum counter counter = sample_counter(sample->selectors[slot]);

		sample->results[slot] =
			counter == CTR_NONE
				? 0
				: totals[counter] - (is_start ? 0 : sample->results[slot]);
	}
	sample->status = is_start ? SAMPLE_RUNNING : SAMPLE_DONE;
}

uint64_t sample_step_ns(const struct fabric *fabric, const struct port *owner)
{
	const struct sample *sample = &port_extras(fabric, owner)->sample;
	uint32_t ticks =
		sample->status == SAMPLE_WAITING ? sample->delay_ticks : sample->interval_ticks;

	return (uint64_t)(ticks * port_tick_ns(fabric, sampled_port(fabric, owner)) + 0.5);
}
