#include "preload/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "host/attach.h"
#include "ipc/environment.h"

/* Without a fabric, RDMA paths lead into a folder that cannot exist. */
#define NOWHERE "/proc/self/fauxfab"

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

/* Early, because a program may clear its environment before it needs us. */
__attribute__((constructor)) static void remember_environment(void)
{
	pthread_once(&environment_once, read_environment);
}

const char *session_root(void)
{
	remember_environment();
	return root;
}

int session_call(enum call call, int32_t value, int *fds, unsigned fd_count, int *answer)
{
	int fd = socket_connect(folder);

	if (fd < 0)
		return fd;
	*answer = call_first(fd, &(struct message){ .call = call, .value = value }, fds, fd_count);
	if (*answer >= 0)
		return fd;
	close(fd);
	return *answer;
}

static struct session *attach(void)
{
	struct session *session = malloc(sizeof(*session));

	remember_environment();
	if (!session || host_attach(&session->fabric, folder, host_index)) {
		free(session);
		return NULL;
	}
	session->host = &session->fabric.hosts[host_index];
	return session;
}

/* Threads that race each attach, so that there is no lock for a fork to inherit. */
struct session *session_get(void)
{
	struct session *session = current;
	struct session *winner = NULL;
	int saved;

	if (likely(session))
		return session;
	saved = errno;
	session = attach();
	if (session && !atomic_compare_exchange_strong(&current, &winner, session)) {
		fabric_close(&session->fabric);
		free(session);
	}
	errno = saved;
	return current;
}

void session_sync(void)
{
	int saved = errno;
	int fd = session_connect(CALL_SYNC, 0, NULL, 0);

	if (fd >= 0)
		close(fd);
	errno = saved;
}
