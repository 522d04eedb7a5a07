/*
 * This is the one model of bit errors, which docs/optics.md explains. Errors come in short bursts,
 * at random. A block of the link's code fails when it has more bursts than FEC corrects, and is bad
 * when it fails on every try. Each fault that makes noise states one of these figures, and the
 * others follow.
 */
#pragma once

#include "model/link.h"

#define BER_MAX 0.5

/* The rates are errors for each bit that the port receives. */
struct noise {
	double lane_ber[MODULE_LANES]; /* A wider link repeats them. */
	double raw_ber, effective_ber, symbol_ber;
	double bits_per_s;
};

/* A link that is down has zeros. */
struct noise port_noise(const struct fabric *fabric, const struct port *port);
/* It returns the share of arriving packets that are damaged. */
double port_loss(const struct fabric *fabric, const struct port *port);
/* It returns how much of that is due to `link lossy`, whose symbol errors come with packets. */
double port_loss_by_packet(const struct fabric *fabric, const struct port *port);
/* It tells whether the port hears too little for a link of that rate and code. */
bool port_is_deaf(const struct fabric *fabric, const struct port *port, struct rate rate,
                  enum fec_mode fec);

static inline bool faults_spoil_bits(const struct port_faults *faults)
{
	return faults->ber > 0 || faults->module.dimmed_lanes;
}

static inline bool faults_make_noise(const struct port_faults *faults)
{
	return faults_spoil_bits(faults) || faults->loss > 0 || faults->errors_per_s > 0;
}

/* Each lane's raw errors go to a counter from this one on. FEC counts those that it corrects. */
static inline enum counter port_raw_error_counter(const struct port *port)
{
	return port_fec_mode(port) == FEC_NONE ? CTR_LANE_ERRORS : CTR_LANE_FEC_SYMBOLS;
}

/* It sets the counters going that noise moves, whatever is sent. */
void noise_accrue(const struct accrual *accrual, const struct port *port);
/* The writer calls this when a link has a new rate, or a new fault that makes noise. */
void link_note_loss(struct fabric *fabric, struct port *port);
