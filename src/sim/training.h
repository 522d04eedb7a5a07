/* Gives link training its time: every link that starts to poll takes a step now and then. */
#pragma once

#include "base/timer.h"
#include "model/fabric.h"

struct training {
	struct fabric *fabric;
	struct timer_queue *timers;
	struct observer observer;
	struct timer timer;
	ARRAY(uint32_t) ports;
};

void training_init(struct training *training, struct fabric *fabric, struct timer_queue *timers);
void training_free(struct training *training);
