/*
 * Walking every pair would take minutes on a large fabric. So each hop is walked once, and kept as
 * a step. A stop is a switch as packets of one class meet it: those that each output puts on the
 * same VL, with the same tag. Nearly always a switch is one stop.
 */
#pragma once

#include "base/memory.h"
#include "net/drop.h"

#define STEP_ENDS  BIT(31) /* With this bit, the rest of a step's `to` indexes an end port. */
#define STEP_DROPS UINT32_MAX

struct step {
	uint32_t to;         /* It indexes the stops. */
	uint32_t first_turn; /* It has a turn for each step of the next stop. */
};

/* This part of a step is seldom needed. */
struct step_detail {
	uint32_t port; /* The packet leaves by it. */
	uint32_t drop_port;
	uint8_t vl, reason;
};

struct stop {
	uint32_t node;       /* It is NONE for a cable between two adapters. */
	uint32_t first_step; /* There is one for each port, port 0 too, and a last for no route. */
	uint32_t next;       /* It is the same switch's next stop, or NONE. */
	uint8_t last_step, input, tag;
};

struct steps {
	const struct fabric *fabric;
	unsigned sl;
	ARRAY(struct stop) stops;
	ARRAY(struct step) list;
	ARRAY(struct step_detail) details;
	uint32_t *first_stop; /* Nodes index it. */
	size_t turn_count;
};

void steps_init(struct steps *steps, const struct fabric *fabric, unsigned sl);
/* It returns the stop at which an adapter's packets start, or NONE with the drop set. */
uint32_t steps_enter(struct steps *steps, const struct port *source, struct drop *drop);
/* It finds every step that can follow from those stops. */
void steps_complete(struct steps *steps);
void steps_free(struct steps *steps);

#define for_each_stop_of(it, steps, node)                                                          \
	for (uint32_t it = (steps)->first_stop[node]; (it) != NONE;                                \
	     (it) = (steps)->stops.items[it].next)
