#include "guest/supervisor.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/direct.h"
#include "guest/call.h"
#include "guest/filter.h"
#include "guest/kept_sockets.h"

#define LOOK_AGAIN_MS                                                                              \
	20 /* So often we look for signals, and for sockets that have been closed.                 \
	    */
#define ERESTARTSYS                                                                                \
	512 /* The kernel turns it into EINTR or a new call, as it handles a signal.               \
	     */

/* The kernel's headers lack these before 5.19 and 6.6. */
#define FILTER_WAITS_KILLABLY BIT(5)
#define SET_LISTENER_FLAGS    _IOW('!', 4, uint64_t)
#define WAKE_ON_SAME_CPU      1

static const struct handler *const tables[] = { file_handlers, change_handlers, socket_handlers };

#define for_each_handler(it)                                                                       \
	for (unsigned table_ = 0; table_ < ARRAY_SIZE(tables); table_++)                           \
		for (auto it = tables[table_]; (it)->serve; (it)++)

int supervisor_filter(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int failure = filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW)
	                     : -ENOMEM;
	int listener;

	for_each_handler(handler)
		if (!failure && (handler->number != SCMP_SYS(close) || !may_copy_sockets()))
			failure = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, handler->number,
			                           handler->only_if.op ? 2 : 1,
			                           SCMP_A5(SCMP_CMP_NE, DIRECT_MARK),
			                           handler->only_if);
	/* A signal must not restart a call that we have already made. */
	listener = failure
	                   ?: filter_load(filter,
	                                  SECCOMP_FILTER_FLAG_NEW_LISTENER | FILTER_WAITS_KILLABLY);
	if (listener == -EINVAL)
		listener = filter_load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
	seccomp_release(filter);
	DIRECT(ioctl, listener, SET_LISTENER_FLAGS, WAKE_ON_SAME_CPU);
	return listener;
}

struct view {
	struct identity identity;
	struct session session;
	bool is_attached;
	pid_t explained_to;
	struct view *next;
};

/* A program that a static one has given no identity has the supervisor's. */
static void read_identity(pid_t pid, struct identity *identity)
{
	char path[48], *entry = nullptr;
	FILE *environment;
	size_t room = 0;

	sprintf(path, "/proc/%d/environ", pid);
	environment = fopen(path, "re");
	while (environment && getdelim(&entry, &room, '\0', environment) > 0)
		identity_take(identity, entry);
	if (environment)
		fclose(environment);
	free(entry);
	if (!*identity->entries[IDENTITY_FOLDER])
		identity_take_own(identity);
}

/* Supervisors cannot be nested, so this one serves the host of any later `exec` too. */
static struct view *view_of(struct system_call *call)
{
	struct identity identity = {};
	struct view *view = call->view;

	if (view)
		return view;
	read_identity(call->process.pid, &identity);
	for (view = call->supervisor->views; view; view = view->next)
		if (!memcmp(&view->identity, &identity, sizeof(identity)))
			break;
	if (!view) {
		view = NEW(struct view, 1);
		view->identity = identity;
		view->next = call->supervisor->views;
		call->supervisor->views = view;
	}
	call->process.identity = &view->identity;
	return call->view = view;
}

const struct identity *call_identity(struct system_call *call)
{
	return &view_of(call)->identity;
}

static void explain(const struct system_call *call, struct view *view, int failure)
{
	pid_t program = call_process_id(call);
	int fd = program == view->explained_to ? -1 : call_copy_descriptor(call, STDERR_FILENO);

	if (program != view->explained_to)
		session_explain(fd < 0 ? STDERR_FILENO : fd, &view->identity, failure);
	view->explained_to = program;
	DIRECT(close, fd);
}

static void respond(const struct supervisor *supervisor, uint64_t id, int64_t result)
{
	struct seccomp_notif_resp response = { id };

	if (result == PASS_ON)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		response.error = (int32_t)result;
	else
		response.val = result;
	DIRECT(ioctl, supervisor->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static bool receive(const struct supervisor *supervisor, struct seccomp_notif *notice)
{
	*notice = (struct seccomp_notif){};
	return !DIRECT(ioctl, supervisor->listener, SECCOMP_IOCTL_NOTIF_RECV, notice);
}

static struct system_call current;

/* A server that one of our programs has started waits for us too, so its calls are let pass. */
static void await_server(int connection)
{
	struct supervisor *supervisor = current.supervisor;
	struct pollfd fds[] = { { connection, POLLIN }, { supervisor->listener, POLLIN } };
	struct seccomp_notif notice;

	while (poll(fds, ARRAY_SIZE(fds), -1) > 0 && !fds[0].revents && fds[1].revents == POLLIN) {
		if (!receive(supervisor, &notice))
			continue;
		if ((pid_t)notice.pid == socket_peer(connection).pid)
			respond(supervisor, notice.id, PASS_ON);
		else
			*array_push(&supervisor->postponed) = notice;
	}
}

/* A fabric that has stopped may have been followed by another of its name. */
static const struct session *attach(const struct process *process, bool is_needed)
{
	struct system_call *call = container_of(process, struct system_call, process);
	struct view *view = view_of(call);
	struct session fresh = { .identity = &view->identity, .await = await_server };
	int failure;

	if (view->is_attached && fabric_is_served(&view->session.fabric))
		return &view->session;
	failure = session_open(&fresh);
	if (!failure) {
		if (view->is_attached)
			fabric_close(&view->session.fabric);
		view->session = fresh;
		view->is_attached = true;
	}
	if (!view->is_attached && is_needed)
		explain(call, view, failure);
	return view->is_attached ? &view->session : nullptr;
}

/* A program that waits for us is deaf to signals, so we look for them in its place. */
static int64_t reason_to_stop_waiting(const struct system_call *call, uint64_t since_ns)
{
	uint64_t unblocked = ~call_read_proc(call, "status", "\nSigBlk:", 16);
	struct timeval limit = {};

	DIRECT(getsockopt, call->socket, SOL_SOCKET, SO_RCVTIMEO, &limit,
	       &(socklen_t){ sizeof(limit) });
	if (call_read_proc(call, "status", "\nSigPnd:", 16) & unblocked)
		return -ERESTARTSYS;
	/* With more threads, the signal may be meant for another. */
	if (call_read_proc(call, "status", "\nShdPnd:", 16) & unblocked)
		return call_read_proc(call, "status", "\nThreads:", 10) == 1 ? -ERESTARTSYS
		                                                             : -EINTR;
	return timerisset(&limit) && monotonic_ns() - since_ns >=
	                                     limit.tv_sec * NS_PER_S + limit.tv_usec * NS_PER_US
	               ? -EAGAIN
	               : WAITS;
}

static void serve(struct supervisor *supervisor, const struct seccomp_notif *notice,
                  uint64_t since_ns)
{
	struct system_call *call = &current;
	int64_t result = PASS_ON;

	memset(call, 0, offsetof(struct system_call, place));
	call->process = (struct process){ (pid_t)notice->pid, .attach = attach };
	call->supervisor = supervisor;
	call->notice = *notice;
	call->arguments = call->notice.data.args;
	call->socket = -1;
	for_each_handler(handler)
		call->handler = handler->number == notice->data.nr ? handler : call->handler;
	if (call->handler)
		result = call->handler->serve(call);
	if (result == WAITS && since_ns)
		result = reason_to_stop_waiting(call, since_ns);
	if (result == WAITS) {
		*array_push(&supervisor->waiting) =
			(struct waiting_call){ *notice, call->socket, since_ns ?: monotonic_ns() };
		return;
	}
	if (call->socket >= 0)
		DIRECT(close, call->socket);
	if (result != ANSWERED)
		respond(supervisor, notice->id, result);
}

/* Those that still have to wait join the list again, no later in it than they were. */
static void retry_waiting(struct supervisor *supervisor)
{
	size_t count = supervisor->waiting.count;

	supervisor->waiting.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct waiting_call call = supervisor->waiting.items[i];

		DIRECT(close, call.socket);
		if (!DIRECT(ioctl, supervisor->listener, SECCOMP_IOCTL_NOTIF_ID_VALID,
		            &call.notice.id))
			serve(supervisor, &call.notice, call.since_ns);
	}
}

/* Serving one may postpone more. */
static void serve_postponed(struct supervisor *supervisor)
{
	for (size_t i = 0; i < supervisor->postponed.count; i++) {
		struct seccomp_notif notice = supervisor->postponed.items[i];

		serve(supervisor, &notice, 0);
	}
	supervisor->postponed.count = 0;
}

void supervisor_serve(struct supervisor *supervisor, int fd)
{
	ARRAY(struct pollfd) fds = {};
	uint64_t looked_ns = monotonic_ns();
	bool is_done = false, has_programs = supervisor->listener >= 0;

	while (!is_done && (has_programs || fd >= 0)) {
		struct seccomp_notif notice;
		int ready;

		fds.count = 0;
		*array_push(&fds) =
			(struct pollfd){ has_programs ? supervisor->listener : -1, POLLIN };
		*array_push(&fds) = (struct pollfd){ fd, POLLIN };
		array_for_each(call, &supervisor->waiting)
			*array_push(&fds) = (struct pollfd){ call->socket, POLLIN };
		ready = poll(fds.items, fds.count,
		             supervisor->waiting.count || supervisor->kept.count ? LOOK_AGAIN_MS
		                                                                 : -1);
		is_done = fds.items[1].revents;
		has_programs &= !(fds.items[0].revents & ~POLLIN);
		if (ready > !!fds.items[0].revents + is_done ||
		    monotonic_ns() - looked_ns >= LOOK_AGAIN_MS * NS_PER_MS) {
			retry_waiting(supervisor);
			kept_sockets_sweep(supervisor);
			looked_ns = monotonic_ns();
		}
		if (fds.items[0].revents & POLLIN && receive(supervisor, &notice))
			serve(supervisor, &notice, 0);
		serve_postponed(supervisor);
	}
	free(fds.items);
}
