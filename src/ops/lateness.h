/* Programs' packets are late when the machine copies them more slowly than their links would. */
#pragma once

#include "base/util.h"

/* It sums up the latest run of reports. It starts as zeros. */
struct lateness {
	double sum;
	uint64_t count, last_ns;
};

/* Packets have taken so many times as long as on hardware. */
void lateness_note(struct lateness *lateness, double factor);
/* It returns a slowdown at which the machine would keep up, or 0 if it has of late. */
unsigned lateness_advice(const struct lateness *lateness, unsigned slowdown);
