#include "net/drop.h"

#include "model/clock.h"
#include "model/noise.h"

static const struct {
	enum counter counter;
	const char *explanation;
} reasons[] = {
#define X(id, counter, explanation) { CTR_##counter, explanation },
	DROP_REASONS(X)
#undef X
};

/*
 * Each packet has one bad symbol, unless the link's noise has counted that. An integrity error
 * counts whenever they pass the threshold.
 */
static void count_damage(const struct accrual *accrual, const struct port *port, double packets)
{
	port_accrue(accrual, port, CTR_SYMBOL_ERRORS,
	            packets * port_loss_by_packet(accrual->fabric, port));
	port_accrue(accrual, port, CTR_LINK_INTEGRITY_ERRORS,
	            packets / (port->phy_error_threshold + 1));
}

/* A driver that has the transports counts the packets that it throws away itself. */
static bool is_drivers_own(enum drop_reason reason)
{
	switch (reason) {
	case DROP_WRONG_QP:
	case DROP_WRONG_GID:
	case DROP_WRONG_SC:
	case DROP_BAD_PKEY:
	case DROP_LOOPED_PKEY:
	case DROP_UNKNOWN_PKEY:
	case DROP_NOT_MANAGER:
	case DROP_PERMISSIVE:
	case DROP_OVERSIZED:
		return true;
	default:
		return false;
	}
}

/* qib's PortXmitDiscards is its chip's count of packets for a VL that it lacks. */
static enum counter counter_of(const struct fabric *fabric, struct drop drop)
{
	enum counter counter = reasons[drop.reason].counter;

	return counter != CTR_NONE && counter_info[counter].parent == CTR_XMIT_DISCARDS &&
	                       port_has(fabric, drop.port, TRAIT_QIB)
	               ? CTR_NONE
	               : counter;
}

void drop_count(const struct accrual *accrual, struct drop drop, double packets)
{
	enum counter counter = counter_of(accrual->fabric, drop);

	if (is_drivers_own(drop.reason) && port_has(accrual->fabric, drop.port, TRAIT_HOST_VERBS))
		port_accrue(accrual, drop.port, CTR_DRIVER_DROPS, packets);
	if (counter == CTR_NONE)
		return;
	port_accrue(accrual, drop.port, counter, packets);
	if (port_layer(drop.port)->count_drop)
		port_layer(drop.port)->count_drop(accrual, &drop, counter, packets);
	else if (drop.reason == DROP_DAMAGED)
		count_damage(accrual, drop.port, packets);
}

void drop_count_packet(struct fabric *fabric, struct drop drop, const struct packet *packet)
{
	enum counter counter = reasons[drop.reason].counter;

	if (counter != CTR_NONE && port_layer(drop.port)->counter_rose)
		port_layer(drop.port)->counter_rose(fabric, drop.port,
		                                    &(struct rise){ counter, packet });
	drop_count(&(struct accrual){ fabric, false, fabric_time_ns(fabric) }, drop, 1);
}

const char *drop_explain(enum drop_reason reason)
{
	return reasons[reason].explanation;
}
