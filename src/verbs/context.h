/* Everything inside a context is used under the context's lock. */
#pragma once

#include <infiniband/verbs.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd_ref.h"
#include "base/timer.h"
#include "net/walk.h"
#include "verbs/attention.h"
#include "verbs/pace.h"
#include "verbs/protocol.h"
#include "verbs/queue.h"
#include "verbs/verbs.h"

enum limit {
	LIMIT_OBJECTS = CENSUS_MAX,
	LIMIT_QPS = 1 << QP_INDEX_BITS,
	LIMIT_REQUESTS = 32768 - 1,
	LIMIT_COMPLETIONS = (1 << 22) - 1,
	LIMIT_SEGMENTS = 30,
	LIMIT_INLINE = 1024,
	LIMIT_FETCHES = 16,
	LIMIT_MESSAGE = 1 << 30,
	LIMIT_GROUPS = 64, /* This limit is per QP. */
};

#define DEVICE_CAPABILITIES                                                                        \
	(IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD |      \
	 IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |    \
	 IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |           \
	 IBV_DEVICE_MEM_MGT_EXTENSIONS)

/* A handle names one of these, and each kind of object starts with one. */
struct object {
	enum object_kind kind;
	uint32_t handle;
	struct object *pd;
	uint64_t user_handle;
	uint32_t events; /* This counts the asynchronous events that were posted. */
	void (*release)(struct context *context, struct object *object); /* It may be null. */
};

/* A channel is a socket from which the program reads records. Each starts with a user handle. */
struct event_channel {
	struct event_channel *next;
	struct fd_ref reader, writer; /* The program owns `reader`. */
	unsigned users, record_size;
	uint8_t *waiting; /* These records wait for room in the socket. */
	size_t waiting_bytes;
};

struct cq {
	struct object object;
	struct queue queue;
	struct event_channel *channel;
	uint32_t notifications;
	enum {
		CQ_QUIET,
		CQ_ARMED_FOR_SOLICITED,
		CQ_ARMED,
	} armed;
	bool has_overrun;
};

struct srq {
	struct object object;
	struct queue queue;
	uint32_t max_segments, limit;
};

struct ah {
	struct object object;
	struct ib_uverbs_qp_dest address;
	uint32_t max_length;
};

struct handle {
	struct object *object;
	uint32_t next_free;
	uint8_t generation; /* It makes a stale key find nothing. */
};

struct peer;
struct qp;
struct region;

struct context {
	pthread_mutex_t lock;
	const struct fabric *fabric;
	const struct node *node;
	unsigned slot;
	struct fd_ref server, file;
	uint64_t file_size;
	bool is_started; /* The program has been given `events.reader`. */
	struct random random;

	struct handle *handles;
	uint32_t handle_count, first_free;
	struct resource *resources; /* Handles index these too. */
	struct qp *qps, **qp_by_index;
	uint32_t last_qp_index;
	struct event_channel events, *channels;
	struct region **pinned; /* verbs/pin.c finds regions by their addresses here. */
	_Atomic uint64_t
		pinned_shifts; /* It has a bit for each size of them that there has been. */

	struct peer *targets, *sources;
	_Atomic unsigned source_count;
	struct peer *unpublished; /* This target has staged packets. It may be null. */
	uint32_t staged_bytes;
	struct crossings staged_hops[8]; /* Packets come in runs, so each hop has a place. */
	struct qp *ready;                /* These QPs have something to send. */
	int qps_in_line;                 /* It counts those, and the ones that wait for a target. */
	struct peer *full_target; /* It has just had no room for a reliable packet, or is null. */
	bool has_waiting_qps;     /* Some may be in a target's line. */
	uint64_t deadline_ns;     /* The engine has no earlier deadline. */
	uint64_t review_ns;       /* No QP that has nothing to send has an earlier one. */

	uint64_t now_ns; /* It is the latest reading of the clock. */
	struct link_clock port_clocks[NODE_MAX_PORTS + 1], slow_link_clocks[SLOW_LINK_CLOCKS];

	/* This thread works while the program does not poll. */
	pthread_t thread;
	struct fd_ref bell, ringer; /* These are the ends of a socket that wakes the thread. */
	bool has_thread, is_closing, is_lost;
	struct attention attention;
	uint64_t wake_ns; /* The thread sleeps until then, and is rung for anything earlier. */

	/* These are for the packet being sent, and too large for a small stack. */
	struct walk walk;
	struct walked {
		const struct qp
			*qp; /* Unless it is null, the walk is good for more such packets. */
		uint32_t sequence, length;
		uint16_t pkey;
		int8_t extra_bytes;
	} walked;
	struct {
		struct report header;
		uint8_t payload[FRAME_MAX_PAYLOAD];
	} report;
};

static inline uint64_t context_read_clock(struct context *context)
{
	return context->now_ns = monotonic_ns();
}

static inline uint64_t context_real_span(const struct context *context, uint64_t real_ns)
{
	return fabric_real_span(context->fabric, real_ns);
}

static inline size_t receive_request_size(unsigned segments)
{
	return sizeof(struct rxe_recv_wqe) + segments * sizeof(struct rxe_sge);
}

static inline unsigned completion_vectors(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN);
}

/* It returns a zeroed object with a handle, or null. The object is a user of `pd`, if given. */
void *object_new(struct context *context, enum object_kind kind, size_t size, struct object *pd);
/* It returns 0, -EINVAL for null, or -EBUSY if the object has users. */
int object_destroy(struct context *context, struct object *object);

/* It maps a new stretch of zeros in the context's file, or returns null with errno set. */
void *context_map(struct context *context, size_t bytes, uint64_t *offset);

static inline struct resource *object_resource(const struct context *context,
                                               const struct object *object)
{
	return &context->resources[object->handle];
}

static inline void object_use(const struct context *context, const struct object *object,
                              int change)
{
	object_resource(context, object)->users += change;
}

static inline bool object_is_used(const struct context *context, const struct object *object)
{
	return object_resource(context, object)->users;
}

static inline void *object_find(const struct context *context, enum object_kind kind,
                                uint32_t handle)
{
	struct object *object =
		handle < context->handle_count ? context->handles[handle].object : nullptr;

	return object && object->kind == kind ? object : nullptr;
}

/* A span is a stretch of the program's memory whose keys have been checked. */
struct span {
	unsigned count;
	struct part {
		uint8_t *start;
		size_t length;
		const struct remnant *remnants; /* These stand in for what has been unmapped. */
	} parts[LIMIT_SEGMENTS];
};

/* A claim says who wants what of some memory. Only a peer's request has the number of a QP. */
struct claim {
	const struct object *pd;
	unsigned access;
	uint32_t qp;
};

/* It returns the region or window of a key, or null if that does not allow the claim. */
const struct region *region_granting(const struct context *context, struct claim claim,
                                     uint32_t key);
/* It takes `length` bytes from `offset` in a list, and returns false if a key forbids that. */
bool span_of_list(const struct context *context, struct claim claim, const struct rxe_sge *list,
                  unsigned count, uint64_t offset, uint32_t length, struct span *span);
uint64_t list_length(const struct rxe_sge *list, unsigned count);
void span_read(const struct span *span, uint8_t *bytes);
void span_write(const struct span *span, const uint8_t *bytes);
/* The span is one aligned word, whose old value it returns. */
uint64_t span_apply_atomic(const struct span *span, const struct frame *request);

void event_post(struct context *context, struct object *object, enum ibv_event_type type);
/* It takes back an object's unread events, and returns how many the program has read. */
uint32_t events_withdraw(struct context *context, struct object *object);
void channel_post(struct context *context, struct event_channel *channel, const void *record);
/* It returns how many records it took back. */
uint32_t channel_withdraw(struct event_channel *channel, uint64_t user_handle);
/* It tries again to send the records that found no room. */
void channels_flush(struct context *context);
void channel_close(struct event_channel *channel);

void cq_post(struct context *context, struct cq *cq, const struct ib_uverbs_wc *completion,
             bool is_solicited);

/* It returns 0 or -errno. */
int address_check(const struct context *context, const struct ib_uverbs_qp_dest *address);
/* It returns the largest MTU that the adapter lets a packet to this address have. */
enum mtu address_mtu(const struct context *context, const struct ib_uverbs_qp_dest *address);
void address_apply(const struct context *context, const struct ib_uverbs_qp_dest *address,
                   const struct port *port, struct packet *packet);

/* It starts the thread unless that already runs, and returns 0 or -errno. */
int engine_start(struct context *context);
void engine_stop(struct context *context);
/* It gives each ready QP a turn to send. */
void engine_send(struct context *context);
/* It takes the packets that have come, which a real adapter would have done by now. */
void engine_catch_up(struct context *context);
/* It makes sure that the engine runs at this time. */
void engine_wake_at(struct context *context, uint64_t deadline_ns);
/* It does the same, and has the engine then look at the timers of all QPs. */
void engine_review_at(struct context *context, uint64_t deadline_ns);
/* The thread takes over, because the program will wait rather than poll. */
void engine_take_over(struct context *context);
