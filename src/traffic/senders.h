/* A sender is a program's queue pair, whose flow is solved with the others but counts nothing. */
#pragma once

#include "traffic/traffic.h"

/* The owner embeds it, zeroed but for the callback. */
struct sender {
	/* Each solution says how much it may send, which may be infinite. */
	void (*take_share)(struct sender *sender, double bytes_per_s);
	struct sending *sending;
};

/* Senders come and go while the solver yields, so this outlasts its own until the next solution. */
struct sending {
	struct sender *sender;
	struct sending *prev, *next;
	struct flow flow;
	struct packet packet;
};

/* It adds or changes a sender, which would like to send such frames so fast. */
void sender_set(struct traffic *traffic, struct sender *sender, const struct port *from,
                const struct frame *frame, double bytes_per_s);
void sender_remove(struct traffic *traffic, struct sender *sender);

/* Only this folder calls these. */
void senders_sweep(struct traffic *traffic);
void senders_tell_shares(struct traffic *traffic);
