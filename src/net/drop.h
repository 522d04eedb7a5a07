/* Why a packet went no further. */
#pragma once

#include "model/counter.h"

#define CTR_NONE CTR_COUNT

/* Identifier, the counter that it moves at the port where it happens, and words for a trace. */
/* clang-format off */
#define DROP_REASONS(X) \
	X(LINK_DOWN,        XMIT_DISCARDS,    "the link is down") \
	X(NOT_ACTIVE,       XMIT_DISCARDS,    "the port is not Active") \
	X(PEER_NOT_ARMED,   NONE,             "the receiving port is still in Init") \
	X(NO_ROUTE,         RCV_RELAY_ERRORS, "the switch has no route to the LID") \
	X(ROUTED_BACK,      RCV_RELAY_ERRORS, "the route leads back out of the same port") \
	X(LOOP,             XMIT_DISCARDS,    "the routes form a loop") \
	X(NO_VL,            XMIT_DISCARDS,    "the SL maps to no running VL") \
	X(WRONG_LID,        RCV_ERRORS,       "the port does not have the LID") \
	X(WRONG_GID,        NONE,             "the port does not have the GID") \
	X(WRONG_QP,         NONE,             "the port has no such queue pair") \
	X(BAD_PATH,         NONE,             "the directed route is invalid") \
	X(INBOUND_PKEY,     RCV_CONSTRAINT,   "the switch lets no such P_Key in") \
	X(OUTBOUND_PKEY,    XMIT_CONSTRAINT,  "the switch lets no such P_Key out") \
	X(BAD_PKEY,         NONE,             "the P_Key matches none of the port's") \
	X(BAD_M_KEY,        NONE,             "the M_Key is wrong") \
	X(MALFORMED,        NONE,             "the base version or class is wrong for the queue pair")

enum drop_reason {
#define X(id, ...) DROP_##id,
	DROP_REASONS(X)
#undef X
};
/* clang-format on */

struct drop {
	enum drop_reason reason;
	struct port *port;
};

/* Moves the counters that hardware would. For the writer. */
void drop_count(struct fabric *fabric, struct drop drop);
const char *drop_explain(enum drop_reason reason);
