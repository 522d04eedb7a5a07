/*
 * On a cluster each rank has a processor to spin on. Here those that spin take equal shares with
 * the few that they wait for, and with the server. So one that has long waited in a crowd sleeps.
 */
#pragma once

#include "verbs/verbs.h"

/* From now on the program's own sched_yield() gives way too. */
void yield_intercept(unsigned slowdown);
/* A packet for the context ends a sleep. */
void yield_give_way(struct context *context);
/* The thread has got what it was waiting for. */
void yield_end_wait(void);
