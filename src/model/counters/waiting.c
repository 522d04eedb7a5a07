#include "model/counters/waiting.h"

#include "model/opa.h"

static uint64_t to_flits(const struct fabric *fabric, const struct port *port, uint64_t cycles)
{
	/* The factor is in thousandths, as the driver rounds it. */
	unsigned factor = FLITS_PER_CYCLE * (4000 / opa_port(fabric, port)->lanes_at_last_reading) *
	                  (port->rate.speed == SPEED_12G5 ? 2 : 1);

	return (uint64_t)MIN((unsigned __int128)cycles * factor / 1000, UINT64_MAX);
}

void waiting_convert(const struct fabric *fabric, const struct port *port,
                     uint64_t values[CTR_COUNT])
{
	if (!values[CTR_WAIT_CYCLES])
		return;
	values[CTR_XMIT_WAIT] = add_saturating(values[CTR_XMIT_WAIT],
	                                       to_flits(fabric, port, values[CTR_WAIT_CYCLES]));
	for (unsigned vl = 0; vl < 16; vl++)
		values[CTR_VL_XMIT_WAIT + vl] =
			add_saturating(values[CTR_VL_XMIT_WAIT + vl],
		                       to_flits(fabric, port, values[CTR_VL_WAIT_CYCLES + vl]));
}

bool waiting_needs_folding(const struct fabric *fabric, const struct port *port)
{
	return port_waits_in_cycles(fabric, port) &&
	       opa_port(fabric, port)->lanes_at_last_reading != width_lanes(port->rate.width);
}

uint64_t waiting_cycles(const uint64_t values[CTR_COUNT])
{
	uint64_t sum = values[CTR_PAST_WAIT_CYCLES];

	for (unsigned vl = 0; vl < 16; vl++)
		sum = add_saturating(sum, values[CTR_VL_WAIT_CYCLES + vl]);
	return sum;
}

void waiting_fold(struct fabric *fabric, const struct port *port)
{
	uint64_t totals[CTR_COUNT], values[CTR_COUNT];

	port_read_counters(fabric, port, nullptr, values);
	port_read_totals(fabric, port, nullptr, totals);
	if (!values[CTR_WAIT_CYCLES])
		return;
	port_hold_counter(fabric, port, CTR_PAST_WAIT_CYCLES, waiting_cycles(values), totals);
	port_hold_counter(fabric, port, CTR_XMIT_WAIT, values[CTR_XMIT_WAIT], totals);
	port_hold_counter(fabric, port, CTR_WAIT_CYCLES, 0, totals);
	for (unsigned vl = 0; vl < 16; vl++) {
		if (!values[CTR_VL_WAIT_CYCLES + vl])
			continue;
		port_hold_counter(fabric, port, CTR_VL_XMIT_WAIT + vl,
		                  values[CTR_VL_XMIT_WAIT + vl], totals);
		port_hold_counter(fabric, port, CTR_VL_WAIT_CYCLES + vl, 0, totals);
	}
}
