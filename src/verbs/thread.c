/*
 * A context's thread runs the engine when the program does not. While that polls, the thread only
 * naps; otherwise senders ring it.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "base/direct.h"
#include "ipc/message.h"
#include "verbs/engine.h"

/* No sleep is longer, so that the thread can be ended even if the program has closed its bell. */
#define SLEEP_NS       NS_PER_S
#define BURST_PACKETS  4
#define NAPS_PER_WATCH 16
/* From Linux 6.12 on, a thread that asks for short turns gets a processor as soon as it wakes. */
#define TURN_NS (100 * NS_PER_US)

static void lose_device(struct context *context)
{
	struct qp *qp;

	if (context->is_lost)
		return;
	context->is_lost = true;
	event_post(context, nullptr, IBV_EVENT_DEVICE_FATAL);
	DL_FOREACH(context->qps, qp)
		qp_fail(context, qp);
}

static void add_source(struct context *context, struct peer *source)
{
	LL_PREPEND(context->sources, source);
	context->source_count++;
}

static void hear_server(struct context *context)
{
	uint64_t body[MESSAGE_MAX_BODY / 8 + 1];
	struct message message;
	int failure;

	while (!(failure = message_receive(fd_ref_get(&context->server), &message, body,
	                                   MSG_DONTWAIT))) {
		struct peer *source = message.fd_count == 2 ? peer_new(message.fds) : nullptr;

		if (source)
			add_source(context, source);
		else if (message.fd_count != 2)
			message_close_fds(&message);
		if (message.call == CALL_SHARE)
			demand_take_share(context, body);
		if (message.call == CALL_DELIVER)
			arrival_take(context, body, message.body_size);
		for (struct qp *qp = context->qps; qp && message.call == CALL_RECHECK;
		     qp = qp->next)
			qp_notice_remapping(context, qp);
	}
	if (failure == -EPIPE || failure == -EBADF)
		lose_device(context);
}

/* It empties the doorbell's socket, and returns whether either end is gone. */
static bool is_broken(const struct fd_ref *socket)
{
	char rings[64];
	/* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): It does not wait. */
	ssize_t size = recv(fd_ref_get(socket), rings, sizeof(rings), MSG_DONTWAIT);

	return !size || (size < 0 && errno != EAGAIN);
}

/* Without its bell the thread cannot do an adapter's work. */
static void hear_bell(struct context *context)
{
	if (!is_broken(&context->bell))
		return;
	fd_ref_close(&context->bell);
	lose_device(context);
}

struct watches {
	struct pollfd *fds;
	struct peer **peers;
	size_t count, room;
	unsigned naps;
};

static void watch(struct watches *watches, int fd, struct peer *peer)
{
	if (watches->count == watches->room) {
		size_t room = 2 * watches->room + 16;
		void *fds = reallocarray(watches->fds, room, sizeof(*watches->fds));
		void *peers = reallocarray(watches->peers, room, sizeof(struct peer *));

		watches->fds = fds ?: watches->fds;
		watches->peers = peers ?: watches->peers;
		if (!fds || !peers)
			return;
		watches->room = room;
	}
	watches->fds[watches->count] = (struct pollfd){ .fd = fd, .events = POLLIN };
	watches->peers[watches->count++] = peer;
}

/* A program that polls finds room by itself, so then targets are watched only to see them go. */
static void choose_watches(struct context *context, struct watches *watches)
{
	struct peer *peer;

	watches->count = 0;
	watch(watches, context->bell.number, nullptr);
	watch(watches, context->is_lost ? -1 : context->server.number, nullptr);
	watches->naps = context->attention.is_napping ? watches->naps + 1 : 0;
	for (peer = context->targets; peer && watches->naps % NAPS_PER_WATCH < 2;
	     peer = peer->hh.next)
		watch(watches, peer->socket.number, peer);
	LL_FOREACH(context->sources, peer)
		watch(watches, peer->socket.number, peer);
}

/* Only the thread forgets peers, so those that it watches are still there. */
static void forget(struct context *context, struct peer *peer)
{
	peer_publish(context);
	if (peer->hh.tbl) {
		while (peer->waiting)
			qp_line_up(context, peer->waiting, &context->ready);
		HASH_DELETE(hh, context->targets, peer);
	} else {
		engine_drain(context, peer);
		LL_DELETE(context->sources, peer);
		context->source_count--;
	}
	peer_free(peer);
}

static void sleep_and_listen(struct context *context, struct watches *watches, bool may_sleep)
{
	const struct attention *attention = &context->attention;
	uint64_t now_ns = monotonic_ns();
	uint64_t wake_ns = attention->is_napping
	                           ? now_ns + context_real_span(context, attention->nap_ns)
	                           : MIN(context->deadline_ns, now_ns + SLEEP_NS);
	struct timespec wait = timespec_from_ns(may_sleep ? MAX(wake_ns, now_ns) - now_ns : 0);

	choose_watches(context, watches);
	/* A program that polls meets the deadlines itself. */
	context->wake_ns = attention->is_napping ? 1 : wake_ns;
	pthread_mutex_unlock(&context->lock);
	ppoll(watches->fds, watches->count, &wait, nullptr);
	pthread_mutex_lock(&context->lock);
	context->wake_ns = 0;

	for (size_t i = 0; i < watches->count; i++) {
		if (!watches->fds[i].revents)
			continue;
		if (!i)
			hear_bell(context);
		else if (!watches->peers[i])
			hear_server(context);
		else if (is_broken(&watches->peers[i]->socket))
			forget(context, watches->peers[i]);
	}
}

/* It works while packets keep coming, for a nap at most, and returns whether they still come. */
static bool linger(struct context *context)
{
	uint64_t started_ns = monotonic_ns(), last_ns = started_ns, now_ns = started_ns;

	while (now_ns < last_ns + context_real_span(context, LINGER_NS) &&
	       !context->attention.was_polled) {
		if (now_ns > started_ns + context_real_span(context, NAP_NS))
			return true;
		pthread_mutex_unlock(&context->lock);
		cpu_relax();
		pthread_mutex_lock(&context->lock);
		now_ns = monotonic_ns();
		if (attention_stand_in(context))
			last_ns = now_ns;
	}
	return false;
}

/* The kernel's header for this clashes with that of libc. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t turn_ns, deadline_ns, period_ns;
};

static void ask_for_short_turns(void)
{
	struct scheduling scheduling = {};

	if (DIRECT(sched_getattr, 0, &scheduling, sizeof(scheduling), 0) ||
	    scheduling.policy != SCHED_OTHER)
		return;
	scheduling.turn_ns = TURN_NS;
	DIRECT(sched_setattr, 0, &scheduling, 0);
}

static void *run(void *argument)
{
	struct context *context = argument;
	struct attention *attention = &context->attention;
	struct watches watches = {};

	ask_for_short_turns();
	pthread_mutex_lock(&context->lock);
	while (!context->is_closing) {
		bool was_given = attention_is_given(attention);
		unsigned count = attention_stand_in(context);
		bool is_busy;

		attention->was_polled = false;
		is_busy = !was_given && count >= BURST_PACKETS && linger(context);
		if (count)
			engine_meet_deadlines(context);
		is_busy |= !attention_settle(context, was_given);
		is_busy = is_busy || (!attention->is_napping && engine_send_a_turn(context));
		sleep_and_listen(context, &watches, !is_busy);
	}
	pthread_mutex_unlock(&context->lock);
	free(watches.fds);
	free(watches.peers);
	return nullptr;
}

/* It tells the server that the context takes packets, and gets the socket for posting events. */
static bool join(struct context *context)
{
	int writer;

	if (call_later(fd_ref_get(&context->server), &(struct message){ CALL_JOIN }, &writer, 1))
		return false;
	context->events.writer = fd_ref_of(writer);
	return true;
}

static void bell_close(struct context *context)
{
	fd_ref_close(&context->bell);
	fd_ref_close(&context->ringer);
}

int engine_start(struct context *context)
{
	pthread_attr_t attributes;
	int ends[2], failure;
	sigset_t all;

	if (context->has_thread)
		return 0;
	if (!context->events.writer.inode && !join(context))
		return -EIO;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	context->bell = fd_ref_of(ends[0]);
	context->ringer = fd_ref_of(ends[1]);
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	failure = pthread_create(&context->thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	context->has_thread = !failure;
	if (failure)
		bell_close(context);
	return -failure;
}

void engine_stop(struct context *context)
{
	if (!context->has_thread)
		return;
	pthread_mutex_lock(&context->lock);
	context->is_closing = true;
	doorbell_ring(fd_ref_get(&context->ringer));
	pthread_mutex_unlock(&context->lock);
	pthread_join(context->thread, nullptr);
	context->has_thread = false;
	bell_close(context);
}
