/* After any change, the rates of a fabric's flows are solved again and set on the counters. */
#pragma once

#include "base/error.h"
#include "sim/timeline.h"
#include "traffic/network.h"

#define TRAFFIC_MAX_FLOWS 500000

/* A sender is a program's queue pair. Its owner embeds it, zeroed but for the callback. */
struct sender {
	/* Each solution says how much it may send, which may be infinite. */
	void (*take_share)(struct sender *sender, double bytes_per_s);
	struct sender *prev, *next;
	struct flow flow;
	struct packet packet;
};

struct traffic {
	struct fabric *fabric;
	struct timeline *timeline;
	struct observer observer;
	struct timer change;
	struct random random;
	ARRAY(struct flow) flows; /* They are sorted by id. */
	struct sender *senders;
	uint32_t last_id;
	bool is_stale;  /* The network no longer shows the fabric's paths and settings. */
	bool has_noise; /* Some port may have errors at a rate of their own. */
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

/* It adds or changes a sender, which would like to send such frames so fast. */
void traffic_set_sender(struct traffic *traffic, struct sender *sender, const struct port *from,
                        const struct frame *frame, double bytes_per_s);
void traffic_remove_sender(struct traffic *traffic, struct sender *sender);
