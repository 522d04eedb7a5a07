/*
 * A channel is one VL of one direction of a link. It waits for another if some route takes that
 * next. A credit loop is a set of channels that all wait for each other, and so can deadlock.
 */
#pragma once

#include "check/survey.h"

struct channel {
	uint32_t port;
	uint8_t vl;
};

struct loop {
	uint32_t size;               /* So many channels are caught in it. */
	ARRAY(struct channel) round; /* This is one short way round. */
};

struct loops {
	ARRAY(struct loop) list;
};

void loops_find(struct loops *loops, const struct survey *survey);
void loops_free(struct loops *loops);
