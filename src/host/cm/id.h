/* An id is to rdma_cm what a socket is to TCP. Only this folder changes one. */
#pragma once

#include <infiniband/verbs.h>
#include <uthash.h>

#include "host/cm/address.h"
#include "host/cm/cm.h"
#include "wire/cm.h"

/* Netlink shows these values. */
enum cm_stage {
	STAGE_IDLE,
	STAGE_ADDRESS_QUERY,
	STAGE_ADDRESS_RESOLVED,
	STAGE_ROUTE_QUERY,
	STAGE_ROUTE_RESOLVED,
	STAGE_CONNECT,
	STAGE_DISCONNECT,
	STAGE_BOUND,
	STAGE_LISTEN,
	STAGE_DEVICE_REMOVED,
};

/* A step is how far the exchange of messages with the peer has got. */
enum cm_step {
	STEP_NONE, /* The exchange has not begun. */
	STEP_REQ_SENT,
	STEP_REQ_RECEIVED,
	STEP_REP_SENT,
	STEP_REP_RECEIVED,
	STEP_ESTABLISHED,
	STEP_DREQ_SENT,
	STEP_DREQ_RECEIVED,
	STEP_TIMEWAIT,
	STEP_SIDR_SENT,
	STEP_SIDR_RECEIVED,
	STEP_OVER,
};

/* A name is a number that means something on one adapter: a connection's id, or a queue pair. */
struct peer_name {
	struct {
		uint64_t guid, number;
	} key;
	UT_hash_handle hh;
};

struct exchange {
	enum cm_step step;
	uint32_t own_id, peer_id;
	UT_hash_handle hh;
	struct peer_name peer, peer_qp; /* They find requests that are repeated, or stale. */
	uint64_t tid;
	struct ib_user_mad_hdr to;

	/* The queue pair's attributes come from these. */
	uint32_t own_qp, remote_qp, own_psn, remote_psn;
	uint8_t responder_resources, initiator_depth, retry_count, rnr_retry_count, ack_timeout;

	/* This message is sent again until it is answered. */
	uint8_t pending[MAD_IB_SIZE];
	uint8_t max_retries, retries;
	bool was_put_off; /* An MRA has asked for more time. */
	uint64_t wait_ns, this_wait_ns;
};

/* The owner embeds a query to the SA, zeroed. It has a serial while it is under way. */
struct sa_query {
	void (*done)(struct sa_query *query, int failure, const uint8_t *record);
	uint32_t serial;
	UT_hash_handle hh;
};

struct cm_id {
	struct cm_file *file;
	struct cm_id *prev, *next;
	uint32_t number;
	uint64_t uid; /* A request has none, and so gets no events, until it is accepted. */
	enum cm_stage stage;
	uint16_t space;
	uint8_t qp_type;

	struct cm_event *events;
	struct cm_event *request; /* This unread event of a listener's has brought the id. */
	uint32_t events_read, backlog;

	union cm_address source, destination;
	struct bound_port *bound;
	struct cm_id *prev_bound, *next_bound;
	bool may_share_port, is_of_one_family, chose_families;
	uint8_t type_of_service;
	int16_t ack_timeout; /* It is -1 unless the program has set it. */

	const struct port *port; /* It is null until an address has chosen the adapter. */
	bool has_interface;      /* An IP address has chosen it. */
	bool has_route;          /* Before that, the path has only its GIDs and its P_Key. */
	struct path_record path;
	uint32_t qkey;

	struct timer timer;
	uint64_t deadline_ns; /* The address must be resolved by then. */
	struct sa_query query;
	struct exchange exchange;
	struct membership *memberships;
};

/* It returns a host's first id from `*number` on and moves past that, or returns null. */
const struct cm_id *cm_next_id(const struct cm_service *service, const struct host *host,
                               uint32_t *number);
