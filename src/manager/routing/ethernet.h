/*
 * An Ethernet fabric needs no manager: links come up by themselves, switches learn their distances
 * to every host, and ECN is on.
 */
#pragma once

#include "base/timer.h"
#include "model/fabric.h"

struct ethernet;

/* It returns null for a fabric that has no Ethernet adapter. */
struct ethernet *ethernet_start(struct fabric *fabric, struct timer_queue *timers);
void ethernet_stop(struct ethernet *ethernet);

/* The switches learn their distances at once, for the links that are up. */
void ethernet_learn_distances(struct fabric *fabric);
