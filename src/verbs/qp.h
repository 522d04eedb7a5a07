#pragma once

#include "verbs/context.h"

/* This is a QP's sending half. Requests from the queue's tail up to `fresh` have their PSNs. */
struct requester {
	uint32_t next, fresh, dated, screened; /* These are indexes in the send queue. */
	uint32_t unacked_psn, next_psn, fresh_psn;
	uint32_t asked_psn; /* The packet before this was the last to ask for an acknowledgement. */
	uint8_t fetches, retries, not_ready_retries;
	bool has_gone_back; /* It has gone back to resend, and has seen no progress since. */
	bool is_draining;
	uint64_t timeout_ns; /* This is 0 unless an acknowledgement is awaited. */
	uint64_t resume_ns;  /* Nothing is sent before this time. */
	struct booking booking;
};

/* A reply stands for a read or an atomic that has yet to be answered in full. */
struct reply {
	struct rxe_sge memory;
	uint64_t result, asked_ns;
	uint32_t psn, sent;
	bool is_atomic, is_repeat;
};

/* A receive request is held here once it has left its queue. */
struct receive {
	bool is_held;
	uint32_t count;
	uint64_t id, room;
	struct rxe_sge list[LIMIT_SEGMENTS];
};

struct responder {
	uint32_t expected_psn, msn;
	uint16_t message; /* This is the kind of the message that has begun, or 0. */
	uint8_t syndrome; /* This is 0 unless an acknowledgement is due. */
	bool has_refused; /* If so, it stays silent until the expected packet comes. */
	bool is_established;
	uint32_t received;
	struct rxe_sge target; /* The current write goes here. */
	struct receive receive;
	unsigned reply_count, atomic_count;
	struct booking booking;
	struct reply replies[LIMIT_FETCHES];
	struct reply atomics[LIMIT_FETCHES]; /* The latest are kept for repeated requests. */
};

/* The index says how far congestion has slowed a QP. */
struct throttle {
	unsigned index;
	uint64_t since_ns;
};

struct group {
	struct gid gid;
	uint16_t lid;
};

struct qp {
	struct object object;
	struct qp *prev, *next, *prev_in_line, *next_in_line;
	struct qp **line; /* Unless it is null, the QP waits in this list for a turn to send. */
	uint32_t number;
	uint8_t transport;
	uint8_t remappings; /* Its SL had been given another SC so often when it began to send. */
	struct cq *send_cq, *receive_cq;
	struct srq *srq;
	struct queue sends, receives;
	struct group *groups;
	unsigned group_count;

	struct requester requester;
	struct responder responder;
	struct throttle throttle;
	struct pace pace;
	/* The QP last sent to this context, and filled the pipe up to this position. */
	struct context_address last_target;
	uint32_t last_position;
	uint64_t sent_bytes;

	struct ib_uverbs_query_qp_resp settings;
};

static inline const struct port *qp_port(const struct context *context, const struct qp *qp)
{
	return node_port(context->fabric, context->node, qp->settings.port_num ?: 1);
}

static inline void qp_count(const struct context *context, const struct qp *qp,
                            enum counter counter)
{
	adapter_count(context->fabric, qp_port(context, qp), counter);
}

static inline bool qp_receives(const struct qp *qp)
{
	return qp->settings.qp_state >= IBV_QPS_RTR && qp->settings.qp_state != IBV_QPS_ERR;
}

/* It moves the QP to the end of another line, or with null out of any. */
void qp_line_up(struct context *context, struct qp *qp, struct qp **line);
/* It puts the QP among those that engine_send() runs, unless it has a place in a line. */
void qp_make_ready(struct context *context, struct qp *qp);
/* It updates what the server can see of the QP's progress. */
void qp_publish(const struct context *context, const struct qp *qp);
/* It starts a packet from the QP to `address`, or to the QP's peer if that is null. */
void qp_start_frame(const struct context *context, const struct qp *qp,
                    const struct ib_uverbs_qp_dest *address, struct frame *frame);
uint16_t qp_pkey(const struct context *context, const struct qp *qp);

/* It moves the QP to the error state, which flushes its queues. */
void qp_fail(struct context *context, struct qp *qp);

/* It does that to a connection whose SL has been given another SC. */
void qp_notice_remapping(struct context *context, struct qp *qp);

/* Other QPs get their turn after this many packets. */
#define PACKETS_PER_TURN  64
#define PACKETS_PER_ROUND 2048

/* Turns are shorter among many QPs, or else a read would time out before its answer has had one. */
static inline unsigned packets_per_turn(const struct context *context)
{
	return likely(context->qps_in_line <= PACKETS_PER_ROUND / PACKETS_PER_TURN)
	               ? PACKETS_PER_TURN
	               : DIV_ROUND_UP(PACKETS_PER_ROUND, context->qps_in_line);
}

enum send_result {
	SEND_DONE,
	SEND_MORE,
	SEND_BLOCKED, /* The QP must wait for its time, or for room in a pipe. */
};

/*
 * A driver that has the transports refuses a bad datagram as it is posted, and those behind it.
 * This does so for the new requests, and returns 0 or -errno.
 */
int requester_screen(const struct context *context, struct qp *qp);
/* It moves the requester to the tail of the send queue, once that has been emptied. */
void requester_rewind(struct qp *qp);
enum send_result requester_send(struct context *context, struct qp *qp);
/* It completes the oldest request. */
void requester_complete(struct context *context, struct qp *qp, enum ibv_wc_status status);
/* It does the same with an error, and also stops the QP. */
void requester_fail(struct context *context, struct qp *qp, enum ibv_wc_status status);
/* It returns the packets' kind without their place in the message, or 0 for an unknown opcode. */
unsigned request_kind(const struct rxe_send_wqe *request);
void responder_take(struct context *context, struct qp *qp, const struct frame *frame);
enum send_result responder_send(struct context *context, struct qp *qp);

/* These are the requester's side of a reliable connection. */
void acknowledge_take(struct context *context, struct qp *qp, const struct frame *frame);
void acknowledge_await(struct context *context, struct qp *qp);
void acknowledge_time_out(struct context *context, struct qp *qp);

/* It makes sure that the QP holds a receive request, and returns false if none is posted. */
bool receive_hold(struct context *context, struct qp *qp);
enum ibv_wc_status receive_write(struct context *context, struct qp *qp, uint32_t offset,
                                 const uint8_t *bytes, uint32_t length);
/* It completes the held request. `frame` is the last packet, or null for an error. */
void receive_complete(struct context *context, struct qp *qp, const struct frame *frame,
                      struct ib_uverbs_wc completion);

/* It takes a packet that has reached the adapter, and trusts nothing in it. */
void arrival_take(struct context *context, const void *bytes, size_t size);

/* It marks a packet if a congested port on its path would, and returns that port or null. */
const struct port *throttle_mark(struct context *context, const struct path *path,
                                 struct frame *frame);
/* It sends a congestion notification to the sender of a marked packet. */
void throttle_notify(struct context *context, struct qp *qp, const struct delivery *delivery);
void throttle_slow_down(struct context *context, struct qp *qp, const struct frame *notification);
/* It returns the share of its port's rate that congestion control leaves the QP. */
double throttle_share(const struct context *context, struct qp *qp, unsigned sl);
