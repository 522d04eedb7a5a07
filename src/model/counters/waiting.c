#include "model/counters/waiting.h"

#include "model/opa.h"

static enum counter cycles_of(unsigned vl)
{
	return vl == WAITING_OF_PORT ? CTR_WAIT_CYCLES : CTR_VL_WAIT_CYCLES + vl;
}

static enum counter flits_of(unsigned vl)
{
	return vl == WAITING_OF_PORT ? CTR_XMIT_WAIT : CTR_VL_XMIT_WAIT + vl;
}

/* The driver takes a link that is down for a whole one. */
static unsigned lanes_now(const struct port *port)
{
	return width_lanes(port->state == PORT_DOWN ? WIDTH_4X : port->rate.width);
}

static uint64_t unread_cycles(const struct fabric *fabric, const struct port *port, unsigned vl,
                              const uint64_t values[CTR_COUNT])
{
	const struct cycles_read *read = arena_find(fabric, opa_port(fabric, port)->cycles_read);

	return values[cycles_of(vl)] - (read ? read->of[vl] : 0);
}

/* It returns what a reading would give now. */
static uint64_t in_flits(const struct fabric *fabric, const struct port *port, unsigned vl,
                         const uint64_t values[CTR_COUNT])
{
	unsigned __int128 cycles = unread_cycles(fabric, port, vl, values);
	/* The factor is in thousandths, as the driver rounds it. */
	unsigned factor = FLITS_PER_CYCLE * (4000 / opa_port(fabric, port)->lanes_at_last_reading) *
	                  (port->rate.speed == SPEED_12G5 ? 2 : 1);

	return add_saturating(values[flits_of(vl)],
	                      cycles ? (uint64_t)MIN(cycles * factor / 1000, UINT64_MAX) : 0);
}

void waiting_convert(const struct fabric *fabric, const struct port *port,
                     uint64_t values[CTR_COUNT])
{
	for (unsigned vl = 0; vl <= WAITING_OF_PORT; vl++)
		if (values[cycles_of(vl)])
			values[flits_of(vl)] = in_flits(fabric, port, vl, values);
}

bool waiting_is_unread(const struct fabric *fabric, const struct port *port, uint32_t vls)
{
	uint64_t values[CTR_COUNT];

	if (opa_port(fabric, port)->lanes_at_last_reading != lanes_now(port))
		return true;
	port_read_raw_counters(fabric, port, nullptr, values);
	for (unsigned vl = 0; vl <= WAITING_OF_PORT; vl++)
		if ((vl == WAITING_OF_PORT || vls & BIT(vl)) &&
		    unread_cycles(fabric, port, vl, values))
			return true;
	return false;
}

struct cycles_read *cycles_read_edit(struct fabric *fabric, const struct port *port)
{
	return arena_need(fabric, &opa_port_edit(fabric, port)->cycles_read,
	                  sizeof(struct cycles_read));
}

/* It takes the readings of a set of VLs in their order, which has the port last. */
static void read_each(struct fabric *fabric, const struct port *port, uint32_t set)
{
	uint64_t totals[CTR_COUNT], values[CTR_COUNT];

	port_read_raw_counters(fabric, port, nullptr, values);
	port_read_totals(fabric, port, nullptr, totals);
	for (; set; set &= set - 1) {
		unsigned vl = __builtin_ctz(set);

		if (unread_cycles(fabric, port, vl, values)) {
			port_hold_counter(fabric, port, flits_of(vl),
			                  in_flits(fabric, port, vl, values), totals);
			cycles_read_edit(fabric, port)->of[vl] = values[cycles_of(vl)];
		}
		opa_port_edit(fabric, port)->lanes_at_last_reading = lanes_now(port);
	}
}

void waiting_read(struct fabric *fabric, const struct port *port, uint32_t vls)
{
	read_each(fabric, port, BIT(WAITING_OF_PORT));
	read_each(fabric, port, vls & (BIT(WAITING_OF_PORT) - 1));
}

void waiting_follow_width(struct fabric *fabric, const struct port *port)
{
	if (port_waits_in_cycles(fabric, port))
		read_each(fabric, port, BIT(WAITING_OF_PORT + 1) - 1);
}

void waiting_prepare_to_set(struct fabric *fabric, const struct port *port,
                            const uint16_t *counters, unsigned count, uint64_t value)
{
	for (const uint16_t *counter = counters; counter < counters + count; counter++) {
		for (unsigned vl = 0; vl <= WAITING_OF_PORT; vl++) {
			if (*counter == flits_of(vl) || *counter == cycles_of(vl))
				read_each(fabric, port, BIT(vl));
			/* Cycles that are set lower count as having started again. */
			if (*counter == cycles_of(vl) &&
			    value < cycles_read_edit(fabric, port)->of[vl])
				cycles_read_edit(fabric, port)->of[vl] = 0;
		}
	}
}
