/* An Omni-Path port remembers its first errors, and restarts its link at those that it is told. */
#include "layer/omni_path_errors.h"

#include "model/opa.h"

/* These are codes in ErrorInfo. */
enum {
	RECEIVE_BAD_LENGTH = 1,
	RECEIVE_BAD_DLID = 5,
	RELAY_BAD_DLID = 0,
	RELAY_BAD_EGRESS = 2,
	RELAY_BAD_SC = 3,
};

/* Three kinds of error have a run of bits in PortErrorAction, with one for each code. */
#define RECEIVE_ACTIONS       0x00001afeU /* hfi1 takes the other codes for reserved. */
#define CONFIGURATION_ACTIONS 0x007f0000U
#define OVERRUN_ACTIONS       0x80000000U

/* A counter comes before its parent, whose row is for errors that tell no more of themselves. */
static const struct error_kind {
	uint16_t counter;
	uint8_t latch, code, first_action;
	uint32_t actions;
} kinds[] = {
	{ CTR_PHYSICAL_ERRORS, LATCH_RECEIVE, RECEIVE_BAD_LENGTH, 0, BIT(RECEIVE_BAD_LENGTH) },
	{ CTR_MALFORMED_ERRORS, LATCH_RECEIVE, RECEIVE_BAD_DLID, 0, BIT(RECEIVE_BAD_DLID) },
	{ CTR_RCV_ERRORS, LATCH_RECEIVE, RECEIVE_BAD_LENGTH, 0, RECEIVE_ACTIONS },
	{ CTR_CONFIGURATION_ERRORS, LATCH_CONFIGURATION, 0, 16, CONFIGURATION_ACTIONS },
	{ CTR_BUFFER_OVERRUNS, LATCH_OVERRUN, 0, 31, OVERRUN_ACTIONS },
	{ CTR_XMIT_CONSTRAINT, LATCH_XMIT_CONSTRAINT },
	{ CTR_RCV_CONSTRAINT, LATCH_RCV_CONSTRAINT },
	{ CTR_DLID_ERRORS, LATCH_RELAY, RELAY_BAD_DLID },
	{ CTR_LOOPING_ERRORS, LATCH_RELAY, RELAY_BAD_EGRESS },
	{ CTR_VL_ERRORS, LATCH_RELAY, RELAY_BAD_SC },
	{ CTR_RCV_RELAY_ERRORS, LATCH_RELAY },
	{ CTR_UNCORRECTABLE_ERRORS, LATCH_UNCORRECTABLE },
};

static const struct error_kind *kind_of(enum counter counter)
{
	for (const struct error_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
		if (kind->counter == counter || kind->counter == counter_info[counter].parent)
			return kind;
	return nullptr;
}

/* The link cannot fall in the middle of counting, so a timer does that. */
static void plan_bounce(struct fabric *fabric, const struct port *port, const struct rise *rise,
                        unsigned action)
{
	struct bounce *bounce = &opa_port_edit(fabric, port)->bounce;
	uint64_t totals[CTR_COUNT];

	if (bounce->reason && !bounce->due_ns)
		return;
	port_read_totals(fabric, port, nullptr, totals);
	*bounce = (struct bounce){ rise->due_ns, totals[rise->counter] + !!rise->due_ns,
		                   rise->counter, DOWN_FIRST_ERROR + action };
	fabric_emit(fabric, port, EVENT_BOUNCE_DUE);
}

/* An error that may have several codes gets the first of them that calls for action. */
void opa_counter_rose(struct fabric *fabric, const struct port *port, const struct rise *rise)
{
	const struct error_kind *kind = kind_of(rise->counter);
	uint32_t actions = kind ? kind->actions & opa_port(fabric, port)->error_actions : 0;
	struct latched_error error = {};

	if (!kind)
		return;
	if (rise->cause)
		error = (struct latched_error){ rise->cause->slid, rise->cause->dlid,
			                        rise->cause->pkey };
	/* hfi1 checks an SMP with 16 bits of its LID. */
	if (rise->cause && packet_is_smp(rise->cause) && kind->latch == LATCH_RCV_CONSTRAINT &&
	    port_has(fabric, port, TRAIT_HFI1))
		error.slid &= UINT16_MAX;
	error.code = actions ? __builtin_ctz(actions) - kind->first_action : kind->code;
	error.is_set = true;
	if (!opa_port(fabric, port)->latches[kind->latch].is_set)
		opa_port_edit(fabric, port)->latches[kind->latch] = error;
	if (actions && port->number && port->state != PORT_DOWN)
		plan_bounce(fabric, port, rise, __builtin_ctz(actions));
}

void opa_count_drop(const struct accrual *accrual, const struct drop *drop, enum counter counter,
                    double packets)
{
	if (counter == CTR_XMIT_DISCARDS || counter_info[counter].parent == CTR_XMIT_DISCARDS)
		port_accrue(accrual, drop->port, CTR_VL_XMIT_DISCARDS + drop->vl, packets);
	if (drop->reason == DROP_DAMAGED)
		port_accrue(accrual, drop->port, CTR_LINK_INTEGRITY_ERRORS, packets);
	if (drop->reason == DROP_LOOPED_PKEY)
		port_accrue(accrual, drop->port, CTR_PKEY_VIOLATIONS, packets);
}
