/* The engine's thread calls these, as a program that polls does. */
#pragma once

#include "verbs/peer.h"

/* After a burst the next is likely, and waking costs more than this. */
#define LINGER_NS     (30 * NS_PER_US)
#define BATCH_PACKETS 32

/* It returns whether any QP could have sent more. */
bool engine_send_a_turn(struct context *context);
/* It stops after a whole ring, so that no sender can keep it here. */
void engine_drain(struct context *context, struct peer *source);
/* Each QP that still waits sets the deadline anew. */
void engine_meet_deadlines(struct context *context);
/* It returns the number of packets that arrived, or BATCH_PACKETS if there is more to send. */
unsigned engine_work(struct context *context);
