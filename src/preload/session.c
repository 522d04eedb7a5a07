#include "preload/session.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/direct.h"
#include "base/scratch.h"
#include "preload/libc.h"

/* So many failures come at once, and after those one in each period. */
#define FAILURE_BURST     32
#define FAILURE_PERIOD_NS (200 * NS_PER_MS)

static const struct session *attach(const struct process *process, bool is_needed);

static struct identity identity;
static const struct process process = { .identity = &identity, .attach = attach };
static struct session *_Atomic current;

static void read_environment(void)
{
	identity_take_own(&identity);
}

const struct process *this_process(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_environment);
	return &process;
}

/* This runs early, because a program may clear its environment before it needs us. */
[[gnu::constructor]] static void remember_environment(void)
{
	this_process();
}

static void abandon(void *fd)
{
	close(*(int *)fd);
}

/* The wait for issm may be long, so it alone can be cancelled. */
static int call_cancellably(int fd, const struct message *message, int cancel_state)
{
	int answer;

	pthread_cleanup_push(abandon, &fd);
	pthread_setcancelstate(cancel_state, nullptr);
	answer = call_first(fd, message, nullptr, 0);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
	pthread_cleanup_pop(false);
	return answer;
}

/* Libraries report only that there is no device, which would hide the cure. */
static void explain_shortage(void)
{
	static const char line[] = "fauxfab: cannot open a device, since " OUT_OF_DESCRIPTORS "\n";
	static atomic_flag has_explained;

	if (!atomic_flag_test_and_set(&has_explained))
		DIRECT(write, STDERR_FILENO, line, sizeof(line) - 1);
}

int session_call(enum call call, int32_t value, int *fds, unsigned fd_count, int *answer)
{
	UNNOTICED_AS(before);
	struct message message = { .call = call, .value = value };
	int fd = session_reach(&identity);

	if (fd < 0)
		return fd;
	if (call == CALL_OPEN_CM)
		message.fds[message.fd_count++] = fd;
	*answer = call == CALL_OPEN_ISSM ? call_cancellably(fd, &message, before.cancel_state)
	                                 : call_first(fd, &message, fds, fd_count);
	if (*answer >= 0)
		return fd;
	if (*answer == -ENFILE)
		explain_shortage();
	close(fd);
	return *answer;
}

/* Threads that race each attach, so that there is no lock for a fork to inherit. */
[[gnu::noinline]] static void try_to_attach(bool is_needed)
{
	static atomic_flag has_explained;
	UNNOTICED;
	struct session *session = scratch_take(), *none = nullptr;
	int failure = -ENOMEM;

	if (session) {
		*session = (struct session){ .identity = this_process()->identity };
		failure = session_open(session);
		session->fabric.reads_slow_clock = true;
	}
	if (!failure && atomic_compare_exchange_strong(&current, &none, session))
		return;
	if (!failure)
		fabric_close(&session->fabric);
	else if (is_needed && !atomic_flag_test_and_set(&has_explained))
		session_explain(STDERR_FILENO, &identity, failure);
	scratch_give_back(session);
}

static const struct session *attach(const struct process *, bool is_needed)
{
	if (unlikely(!current))
		try_to_attach(is_needed);
	return current;
}

const struct session *session_get(void)
{
	return attach(&process, true);
}

void session_sync(void)
{
	UNNOTICED;
	int fd = session_connect(CALL_SYNC, 0, nullptr, 0);

	if (fd >= 0)
		close(fd);
}

int session_fail(int result)
{
	static _Atomic uint64_t paid_until_ns;
	uint64_t now_ns = monotonic_ns(), due_ns = MAX(paid_until_ns, now_ns) + FAILURE_PERIOD_NS;
	int saved = errno;

	if (due_ns > now_ns + FAILURE_BURST * FAILURE_PERIOD_NS) {
		due_ns = now_ns + (FAILURE_BURST + 1) * FAILURE_PERIOD_NS;
		nanosleep(&(struct timespec){ .tv_nsec = FAILURE_PERIOD_NS }, nullptr);
	}
	paid_until_ns = due_ns;
	errno = saved;
	return result;
}
