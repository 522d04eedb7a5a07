/* Gives the performance agents' samples their time. */
#pragma once

#include "sim/timeline.h"

struct sampling {
	struct timeline *timeline;
	struct observer observer;
	struct sample_timer *timers;
};

void sampling_init(struct sampling *sampling, struct timeline *timeline);
void sampling_free(struct sampling *sampling);
