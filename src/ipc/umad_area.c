#include "ipc/umad_area.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

void umad_area_init(struct umad_area *area, uint64_t fabric_id, uint32_t port)
{
	pthread_mutexattr_t attributes;

	/* A process that shares the file may be killed while it holds a lock. */
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&area->send_lock, &attributes);
	pthread_mutex_init(&area->receive_lock, &attributes);
	pthread_mutexattr_destroy(&attributes);

	area->fabric_id = fabric_id;
	area->port = port;
	area->server_asleep = true;
}

int umad_area_nap(struct umad_area *area, uint64_t limit_ns)
{
	struct timespec limit = timespec_from_ns(limit_ns);

	/* Once this is set, the next sender pays for a system call. */
	if (umad_area_has_message(area))
		return 0;
	area->napping = true;
	if (umad_area_has_message(area) ||
	    !syscall(SYS_futex, &area->napping, FUTEX_WAIT, true, &limit))
		return 0;
	return errno == EAGAIN ? 0 : -errno;
}

void umad_area_wake_nappers(struct umad_area *area)
{
	if (atomic_exchange(&area->napping, false))
		syscall(SYS_futex, &area->napping, FUTEX_WAKE, INT_MAX);
}
