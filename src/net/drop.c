#include "net/drop.h"

#include "model/link.h"

static const struct {
	enum counter counter;
	const char *explanation;
} reasons[] = {
#define X(id, counter, explanation) { CTR_##counter, explanation },
	DROP_REASONS(X)
#undef X
};

/* The receiver finds a bad symbol in each. Each time they pass its threshold, it tells. */
static void count_damage(const struct accrual *accrual, struct port *port, double packets)
{
	port_accrue(accrual, port, CTR_SYMBOL_ERRORS, packets);
	port_accrue(accrual, port, CTR_LINK_INTEGRITY_ERRORS,
	            packets / (port->phy_error_threshold + 1));
	if (port_fec_mode(port) != FEC_NONE)
		port_accrue(accrual, port, CTR_LANE_FEC_UNCORRECTED, packets);
}

void drop_count(const struct accrual *accrual, struct drop drop, double packets)
{
	if (reasons[drop.reason].counter != CTR_NONE)
		port_accrue(accrual, drop.port, reasons[drop.reason].counter, packets);
	if (drop.reason == DROP_DAMAGED)
		count_damage(accrual, drop.port, packets);
}

const char *drop_explain(enum drop_reason reason)
{
	return reasons[reason].explanation;
}
