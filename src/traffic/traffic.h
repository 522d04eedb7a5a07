/* After any change, the rates of a fabric's flows are solved again and set on the counters. */
#pragma once

#include "base/error.h"
#include "sim/timeline.h"
#include "traffic/network.h"

#define TRAFFIC_MAX_FLOWS 500000

struct traffic {
	struct fabric *fabric;
	struct timeline *timeline;
	struct observer observer;
	struct timer change, late_change;
	struct random random;
	ARRAY(struct flow) flows; /* They are sorted by id. */
	struct sending *sendings;
	uint32_t last_id;
	size_t blocked_count;
	bool *has_node_changed; /* It is null unless some node has, since the flows were walked. */
	bool has_new_flows;     /* Some may lack a stream. */
	bool must_rebuild;      /* The network is of no more use. */
	bool must_recount;      /* The counters' rates cannot be taken back one by one. */
	bool has_noise;         /* Some port may have errors at a rate of their own. */
	struct network network;
};

void traffic_init(struct traffic *traffic, struct timeline *timeline);
void traffic_free(struct traffic *traffic);

/* It starts all or none, and frees their `members`. Each needs ends, collective and settings. */
bool traffic_start(struct traffic *traffic, const struct flow *flows, size_t count,
                   struct error *error);

/* It takes copies of stopped flows, which go on from what they have sent. It must have no others.
 */
void traffic_resume(struct traffic *traffic, const struct flow *flows, size_t count,
                    uint32_t last_id);
/* It forgets every flow and the last solution, and leaves the counters alone. */
void traffic_rewind(struct traffic *traffic);

/* It removes the flows with these ids, and returns how many there were. */
size_t traffic_stop(struct traffic *traffic, uint64_t first_id, uint64_t last_id);

/* It asks for a solution, at which the clock waits. Only this folder calls it. */
void traffic_note_change(struct traffic *traffic);
