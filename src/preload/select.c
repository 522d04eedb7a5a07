/* select and pselect become a poll when they wait for a umad file. */
#include <sys/select.h>

#include "base/scratch.h"
#include "preload/libc.h"
#include "preload/umad_file.h"
#include "preload/wait.h"

#define SETS 3

static_assert(FD_SETSIZE * sizeof(struct pollfd) <= SCRATCH_BYTES, "a whole set has room");

static const short asks[SETS] = { POLLIN, POLLOUT, POLLPRI };
static const short hears[SETS] = { POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI };

static short events_of(int fd, fd_set *sets[SETS])
{
	int events = 0;

	for (unsigned set = 0; set < SETS; set++)
		if (sets[set] && FD_ISSET(fd, sets[set]))
			events |= asks[set];
	return (short)events;
}

/* A set larger than FD_SETSIZE is left to the kernel. */
static bool has_umad(int limit, fd_set *sets[SETS])
{
	bool has_any = false;

	for (int fd = 0; limit <= FD_SETSIZE && fd < limit; fd++)
		has_any |= events_of(fd, sets) && is_umad(fd, nullptr);
	return has_any;
}

/* It leaves in the sets what is ready, and counts that. */
static int report(const struct pollfd *fds, nfds_t count, fd_set *sets[SETS])
{
	int ready = 0;

	for (const struct pollfd *entry = fds; entry < fds + count; entry++) {
		if (entry->revents & POLLNVAL)
			return (int)libc_result(-EBADF);
		for (unsigned set = 0; set < SETS; set++) {
			if (!(entry->events & asks[set]))
				continue;
			if (entry->revents & hears[set])
				ready++;
			else
				FD_CLR(entry->fd, sets[set]);
		}
	}
	return ready;
}

static int select_by_poll(int limit, fd_set *sets[SETS], uint64_t timeout_ns, const sigset_t *mask)
{
	struct pollfd *fds = scratch_take();
	nfds_t count = 0;
	int ready;

	if (!fds)
		return (int)libc_result(-ENOMEM);
	for (int fd = 0; fd < limit; fd++)
		if (events_of(fd, sets))
			fds[count++] = (struct pollfd){ .fd = fd, .events = events_of(fd, sets) };
	pthread_cleanup_push(scratch_give_back, fds);
	ready = wait_poll(fds, count, timeout_ns, mask) < 0 ? -1 : report(fds, count, sets);
	pthread_cleanup_pop(true);
	return ready;
}

WRAPPER int select(int limit, fd_set *readers, fd_set *writers, fd_set *others,
                   struct timeval *timeout)
{
	fd_set *sets[SETS] = { readers, writers, others };
	uint64_t timeout_ns, deadline_ns;
	int ready;

	if (!has_umad(limit, sets) || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0)))
		return REAL(select)(limit, readers, writers, others, timeout);
	if (!timeout || timeout->tv_sec >= INT32_MAX)
		return select_by_poll(limit, sets, WAIT_FOREVER, nullptr);

	/* Linux tells how much of the time is left. */
	timeout_ns = timeout->tv_sec * NS_PER_S + timeout->tv_usec * NS_PER_US;
	deadline_ns = monotonic_ns() + timeout_ns;
	ready = select_by_poll(limit, sets, timeout_ns, nullptr);
	timeout_ns = time_left(deadline_ns);
	*timeout = (struct timeval){ (time_t)(timeout_ns / NS_PER_S),
		                     (long)(timeout_ns % NS_PER_S / NS_PER_US) };
	return ready;
}

WRAPPER int pselect(int limit, fd_set *readers, fd_set *writers, fd_set *others,
                    const struct timespec *timeout, const sigset_t *mask)
{
	fd_set *sets[SETS] = { readers, writers, others };

	if (!has_umad(limit, sets) || timeout_is_bad(timeout))
		return REAL(pselect)(limit, readers, writers, others, timeout, mask);
	return select_by_poll(limit, sets, timeout_of(timeout), mask);
}
