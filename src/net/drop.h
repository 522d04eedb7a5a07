/* A drop tells why and where a packet went no further. */
#pragma once

#include "model/counters/counter.h"
#include "wire/packet.h"

/* A row has an id, the counter that moves at the port of the drop, and words for a trace. */
/* clang-format off */
#define DROP_REASONS(X) \
	X(LINK_DOWN,      INACTIVE_DISCARDS,      "the link is down") \
	X(NOT_ACTIVE,     INACTIVE_DISCARDS,      "the port is not Active") \
	X(PEER_NOT_ARMED, NONE,                   "the receiving port is still in Init") \
	X(DAMAGED,        PHYSICAL_ERRORS,        "the cable damaged it") \
	X(DAMAGED_EARLIER, RCV_REMOTE_ERRORS,     "an earlier cable damaged it") \
	X(NO_ROUTE,       DLID_ERRORS,            "the switch has no route to the LID") \
	X(ROUTED_BACK,    LOOPING_ERRORS,         "the route leads back out of the same port") \
	X(LOOP,           LIFETIME_DISCARDS,      "the routes form a loop") \
	X(NO_VL,          XMIT_DISCARDS,          "the SL maps to no running VL") \
	X(NO_WEIGHT,      HEAD_OF_QUEUE_DISCARDS, "the VL has no weight in arbitration") \
	X(NO_CREDITS,     HEAD_OF_QUEUE_DISCARDS, "the VL has no buffer at the far end") \
	X(TOO_LONG,       MTU_DISCARDS,           "the packet is longer than the link's MTU") \
	X(WRONG_LID,      MALFORMED_ERRORS,       "the port does not have the LID") \
	X(SHARED_LID,     NONE,                   "this port has the receiver's LID too") \
	X(WRONG_GID,      NONE,                   "the port does not have the GID") \
	X(WRONG_QP,       NONE,                   "the port has no such queue pair") \
	X(BAD_PATH,       NONE,                   "the directed route is invalid") \
	X(NO_PKEY,        XMIT_CONSTRAINT,        "the sender has no such P_Key") \
	X(INBOUND_PKEY,   RCV_CONSTRAINT,         "the switch lets no such P_Key in") \
	X(OUTBOUND_PKEY,  XMIT_CONSTRAINT,        "the switch lets no such P_Key out") \
	X(BAD_PKEY,       PKEY_VIOLATIONS,        "the P_Key matches none of the port's") \
	X(LOOPED_PKEY,    RCV_CONSTRAINT,         "its own port has no P_Key that matches") \
	X(BAD_QKEY,       QKEY_VIOLATIONS,        "the Q_Key is not the queue pair's") \
	X(STALLED,        HEAD_OF_QUEUE_DISCARDS, "the receiver has stopped reading") \
	X(BAD_M_KEY,      NONE,                   "the M_Key is wrong") \
	X(BAD_M_KEYS,     NONE,                   "the M_Key is wrong for both ports") \
	X(BAD_CC_KEY,     NONE,                   "the CC_Key is wrong") \
	X(NOT_MANAGER,    RCV_CONSTRAINT,         "it lacks the management P_Key") \
	X(LOCAL_PKEY,     RCV_CONSTRAINT,         "a local SMP lacks a management P_Key") \
	X(REFUSED,        NONE,                   "the agent refuses it") \
	X(OVERSIZED,      NONE,                   "it is too long for a MAD") \
	X(UNKNOWN_PKEY,   NONE,                   "the port has no slot for its P_Key") \
	X(WRONG_SC,       NONE,                   "only SMPs may travel on SC 15") \
	X(PERMISSIVE,     NONE,                   "only a directed SMP may have a permissive LID") \
	X(UNANSWERED,     NONE,                   "the node does not answer") \
	X(MALFORMED,      NONE,                   "the base version or class is wrong for its QP")

enum drop_reason {
#define X(id, ...) DROP_##id,
	DROP_REASONS(X)
#undef X
	DROP_REASON_COUNT,
};
/* clang-format on */

struct drop {
	enum drop_reason reason;
	const struct port *port;
	uint8_t vl;
};

/* The writer calls this to move the counters that hardware would. */
void drop_count(const struct accrual *accrual, struct drop drop, double packets);
/* It does the same for one packet, of which an Omni-Path port may keep a note. */
void drop_count_packet(struct fabric *fabric, struct drop drop, const struct packet *packet);
const char *drop_explain(enum drop_reason reason);
