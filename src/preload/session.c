#include "preload/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/scratch.h"
#include "base/text.h"
#include "host/attach.h"
#include "ipc/environment.h"
#include "preload/libc.h"

/* Without a fabric, RDMA paths lead into a folder that cannot exist. */
#define NOWHERE "/proc/self/fauxfab"

/* So many failures come at once, and after those one in each period. */
#define FAILURE_BURST     32
#define FAILURE_PERIOD_NS (200 * NS_PER_MS)

static pthread_once_t environment_once = PTHREAD_ONCE_INIT;
static char folder[PATH_MAX / 2] = NOWHERE;
static char root[PATH_MAX / 2 + 32];
static uint64_t host_index;

static struct session *_Atomic current;

static void read_environment(void)
{
	const char *path = getenv(ENV_FOLDER);
	const char *index = getenv(ENV_HOST);

	if (path && strlen(path) < sizeof(folder) && index &&
	    parse_number(index, 0, INT32_MAX, &host_index))
		memcpy(folder, path, strlen(path) + 1);
	snprintf(root, sizeof(root), "%s/" HOST_FOLDER_PREFIX "%u", folder, (unsigned)host_index);
}

/* This runs early, because a program may clear its environment before it needs us. */
[[gnu::constructor]] static void remember_environment(void)
{
	pthread_once(&environment_once, read_environment);
}

const char *session_root(void)
{
	remember_environment();
	return root;
}

const char *session_folder(void)
{
	remember_environment();
	return folder;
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

int session_call(enum call call, int32_t value, int *fds, unsigned fd_count, int *answer)
{
	UNNOTICED_AS(before);
	struct message message = { .call = call, .value = value };
	int fd = socket_connect(folder);

	if (fd < 0)
		return fd;
	*answer = call == CALL_OPEN_ISSM ? call_cancellably(fd, &message, before.cancel_state)
	                                 : call_first(fd, &message, fds, fd_count);
	if (*answer >= 0)
		return fd;
	close(fd);
	return *answer;
}

/* Threads that race each attach, so that there is no lock for a fork to inherit. */
[[gnu::noinline]] static void attach(void)
{
	UNNOTICED;
	struct session *session = scratch_take(), *none = nullptr;

	if (session && !host_attach(&session->fabric, session_folder(), host_index)) {
		session->host = &session->fabric.hosts[host_index];
		if (atomic_compare_exchange_strong(&current, &none, session))
			return;
		fabric_close(&session->fabric);
	}
	scratch_give_back(session);
}

struct session *session_get(void)
{
	if (unlikely(!current))
		attach();
	return current;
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
