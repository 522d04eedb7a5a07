/* A performance agent has a sampler. A switch has one for all its ports. */
#pragma once

#include "model/counters/counter.h"

#define SAMPLE_MAX_SLOTS 15

enum sample_status {
	SAMPLE_DONE,
	SAMPLE_WAITING,
	SAMPLE_RUNNING,
	SAMPLE_UNREAD, /* It is done, and a driver that borrows the sampler has yet to notice. */
};

/* These codes say what a slot counts. A slot with any other code reads 0. */
enum sample_selector {
	SAMPLE_XMIT_WORDS = 1,
	SAMPLE_RCV_WORDS,
	SAMPLE_XMIT_PACKETS,
	SAMPLE_RCV_PACKETS,
	SAMPLE_XMIT_WAIT,
	SAMPLE_SELECTORS,
};

enum counter sample_counter(unsigned selector);

struct sample {
	/* Both are by selector. While it runs, the first are the totals at its start. */
	uint64_t counts[SAMPLE_SELECTORS], results[SAMPLE_SELECTORS];
	uint64_t step_ns; /* Its status next changes then. */
	uint32_t delay_ticks, interval_ticks;
	uint16_t tag, selectors[SAMPLE_MAX_SLOTS];
	uint8_t status, port_number;
};

static inline bool sample_is_in_progress(const struct sample *sample)
{
	return sample->status == SAMPLE_WAITING || sample->status == SAMPLE_RUNNING;
}

/* The unit of waiting and of samples is (code + 1) times ten bit times of a lane. */
unsigned port_tick_code(const struct fabric *fabric, const struct port *port);
double port_tick_ns(const struct fabric *fabric, const struct port *port);

/* The writer calls this to move the sampler of end port `owner` to its next status. */
void sample_step(struct fabric *fabric, const struct port *owner);
/* It returns how long the sampler's present status lasts. */
uint64_t sample_step_ns(const struct fabric *fabric, const struct port *owner);
