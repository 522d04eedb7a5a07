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

#include "ipc/message.h"
#include "verbs/engine.h"

#define NAP_NS NS_PER_MS
/* No sleep is longer, so that the thread can be ended even if the program has closed its bell. */
#define SLEEP_NS      NS_PER_S
#define BURST_PACKETS 4
/* A program that polls needs no ringing, so its peers are watched only to see them go. */
#define NAPS_PER_WATCH 64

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

/* It returns false if a packet has come in the meantime. */
static bool prepare_to_sleep(struct context *context, struct watches *watches)
{
	struct peer *peer;
	bool is_idle = true;

	watches->count = 0;
	watch(watches, context->bell.number, nullptr);
	watch(watches, context->is_lost ? -1 : context->server.number, nullptr);
	watches->naps = context->is_napping ? watches->naps + 1 : 0;
	if (watches->naps > 1 && watches->naps % NAPS_PER_WATCH)
		return true;
	for (peer = context->targets; peer; peer = peer->hh.next)
		watch(watches, peer->socket.number, peer);
	LL_FOREACH(context->sources, peer) {
		watch(watches, peer->socket.number, peer);
		peer->pipe->wants_packets = !context->is_napping;
		is_idle &=
			context->is_napping || peer->is_early || ring_is_empty(&peer->pipe->ring);
	}
	return is_idle;
}

/* Only the thread forgets peers, so those that it watches are still there. */
static void forget(struct context *context, struct peer *peer)
{
	peer_publish(context);
	if (peer->hh.tbl) {
		HASH_DELETE(hh, context->targets, peer);
	} else {
		engine_drain(context, peer);
		LL_DELETE(context->sources, peer);
		context->source_count--;
	}
	peer_free(peer);
}

static void sleep_and_listen(struct context *context, struct watches *watches, bool is_busy)
{
	bool may_sleep = prepare_to_sleep(context, watches) && !is_busy;
	uint64_t now_ns = monotonic_ns();
	uint64_t wake_ns = context->is_napping ? now_ns + context_real_span(context, NAP_NS)
	                                       : MIN(context->deadline_ns, now_ns + SLEEP_NS);
	struct timespec wait = timespec_from_ns(may_sleep ? MAX(wake_ns, now_ns) - now_ns : 0);

	/* A program that polls meets the deadlines itself. */
	context->wake_ns = context->is_napping ? 1 : wake_ns;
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

	while (now_ns < last_ns + context_real_span(context, LINGER_NS) && !context->was_polled) {
		if (now_ns > started_ns + context_real_span(context, NAP_NS))
			return true;
		pthread_mutex_unlock(&context->lock);
		cpu_relax();
		pthread_mutex_lock(&context->lock);
		now_ns = monotonic_ns();
		if (engine_work(context))
			last_ns = now_ns;
	}
	return false;
}

static void *run(void *argument)
{
	struct context *context = argument;
	struct watches watches = {};

	pthread_mutex_lock(&context->lock);
	while (!context->is_closing) {
		bool was_polled = context->was_polled;
		unsigned count = engine_work(context);
		bool is_busy;

		context->was_polled = false;
		is_busy = !was_polled && count >= BURST_PACKETS && linger(context);
		/* A write shows in no completion queue, and its receiver may be watching memory. */
		context->is_napping =
			was_polled && !context->is_waited_for && !context->was_written;
		context->is_waited_for = context->was_written = false;
		if (count)
			engine_meet_deadlines(context);
		sleep_and_listen(context, &watches,
		                 is_busy || (!context->is_napping && engine_send_a_turn(context)));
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
