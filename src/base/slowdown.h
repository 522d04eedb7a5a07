/*
 * Under a slowdown, every clock of every host runs slower from one moment on. Each process works
 * that out from the real clock, so they agree without talking.
 */
#pragma once

#include <time.h>

#include "base/util.h"

#define SLOWDOWN_MAX    1000
#define SLOWDOWN_EPOCHS 5

struct slowdown {
	uint32_t factor;                     /* It is at least 1. */
	uint64_t epochs_ns[SLOWDOWN_EPOCHS]; /* The clocks showed these at that moment. */
};

/* It starts one now. */
struct slowdown slowdown_start(unsigned factor);

/* These turn a real reading of a clock into the slow one, and a slow deadline into the real one. */
uint64_t slowdown_reading(const struct slowdown *slowdown, clockid_t clock, uint64_t real_ns);
uint64_t slowdown_deadline(const struct slowdown *slowdown, clockid_t clock, uint64_t slow_ns);
/* It returns the real length of a slow span. */
uint64_t slowdown_span(const struct slowdown *slowdown, uint64_t slow_ns);

/* Programs get it in this form, which is empty for a factor of 1. */
struct slowdown_text {
	char text[24 * (1 + SLOWDOWN_EPOCHS)];
};
struct slowdown_text slowdown_text(const struct slowdown *slowdown);
/* Any other text gives a factor of 1. */
struct slowdown slowdown_parse(const char *text);
