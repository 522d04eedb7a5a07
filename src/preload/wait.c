/*
 * poll, select and epoll. A message that is waiting costs no system call. A reader with nothing
 * else to wait for naps on a futex, which a thread of its own process can wake without the server;
 * after that, and for everyone else, the server keeps the descriptor itself readable.
 */
#include "preload/wait.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "base/clock.h"
#include "preload/libc.h"
#include "preload/umad_file.h"

/* Also the longest that a napper takes to notice a cancellation or the server's death. */
#define NAP_NS (10 * NS_PER_MS)

#define READABLE (POLLIN | POLLRDNORM)
#define WRITABLE (POLLOUT | POLLWRNORM)

static short umad_events(const struct pollfd *entry)
{
	const struct umad_area *area = umad_file_area(entry->fd);

	if (!area)
		return POLLERR;
	return (short)(entry->events & (WRITABLE | (umad_area_has_message(area) ? READABLE : 0)));
}

static bool any_umad_ready(const struct pollfd *fds, nfds_t count)
{
	for (nfds_t i = 0; i < count; i++)
		if (descriptor_is_umad(fds[i].fd) && umad_events(&fds[i]))
			return true;
	return false;
}

struct watch {
	const struct pollfd *fds;
	nfds_t count;
};

static void watch_change(const struct watch *watch, int change)
{
	for (const struct pollfd *entry = watch->fds; entry < watch->fds + watch->count; entry++) {
		struct umad_area *area =
			descriptor_is_umad(entry->fd) ? umad_file_area(entry->fd) : NULL;

		if (area && (change > 0 || area->watchers)) {
			area->watchers += change;
			umad_file_quiet(entry->fd, area);
		}
	}
}

static void watch_end(void *watch)
{
	watch_change(watch, -1);
}

static int sleep_watching(struct pollfd *fds, nfds_t count, uint64_t timeout_ns,
                          const sigset_t *mask)
{
	struct watch watch = { fds, count };
	struct timespec limit;
	int result;

	watch_change(&watch, +1);
	pthread_cleanup_push(watch_end, &watch);
	if (any_umad_ready(fds, count))
		timeout_ns = 0;
	limit = timespec_from_ns(timeout_ns);
	result = REAL(ppoll)(fds, count, timeout_ns == WAIT_FOREVER ? NULL : &limit, mask);
	pthread_cleanup_pop(true);
	return result;
}

/* Puts the truth in place of what the kernel said of our sockets, and counts. */
static int correct(struct pollfd *fds, nfds_t count)
{
	int ready = 0;

	for (struct pollfd *entry = fds; entry < fds + count; entry++) {
		if (descriptor_is_umad(entry->fd) && !(entry->revents & POLLNVAL))
			entry->revents =
				(short)(entry->revents & (POLLHUP | POLLERR) ? POLLERR
			                                                     : umad_events(entry));
		ready += entry->revents != 0;
	}
	return ready;
}

static uint64_t time_left(uint64_t deadline_ns)
{
	uint64_t now_ns;

	if (deadline_ns == WAIT_FOREVER)
		return WAIT_FOREVER;
	now_ns = monotonic_ns();
	return deadline_ns - MIN(now_ns, deadline_ns);
}

/* Returns 1 or -1 if the wait is over, 0 if it is time to sleep properly. */
static int nap(struct pollfd *entry, uint64_t deadline_ns)
{
	struct umad_area *area;

	while ((area = umad_file_area(entry->fd))) {
		int result = umad_area_nap(area, MIN(time_left(deadline_ns), NAP_NS));

		entry->revents = umad_events(entry);
		if (entry->revents)
			return 1;
		if (result)
			return result == -EINTR ? -1 : 0;
	}
	return 0;
}

int wait_poll(struct pollfd *fds, nfds_t count, uint64_t timeout_ns, const sigset_t *mask)
{
	uint64_t deadline_ns = WAIT_FOREVER;
	int ready;

	if (count == 1) {
		pthread_testcancel();
		fds->revents = umad_events(fds);
		if (fds->revents || !timeout_ns)
			return fds->revents != 0;
	}
	if (timeout_ns != WAIT_FOREVER)
		deadline_ns = add_saturating(monotonic_ns(), timeout_ns);
	if (count == 1 && fds->events & READABLE && !mask && (ready = nap(fds, deadline_ns)))
		return ready;

	do {
		timeout_ns = time_left(deadline_ns);
		if (sleep_watching(fds, count, timeout_ns, mask) < 0)
			return -1;
		ready = correct(fds, count);
	} while (!ready && timeout_ns);
	return ready;
}

static bool has_umad(const struct pollfd *fds, nfds_t count)
{
	for (nfds_t i = 0; i < count; i++)
		if (descriptor_is_umad(fds[i].fd))
			return true;
	return false;
}

static uint64_t timeout_of(const struct timespec *timeout)
{
	return timeout && timeout->tv_sec < INT32_MAX ? timespec_to_ns(*timeout) : WAIT_FOREVER;
}

/* glibc declares the array write-only, which it is not. */
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
WRAPPER int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	if (!has_umad(fds, count))
		return REAL(poll)(fds, count, timeout_ms);
	return wait_poll(fds, count, timeout_ms < 0 ? WAIT_FOREVER : timeout_ms * NS_PER_MS, NULL);
}

WRAPPER int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask)
{
	if (!has_umad(fds, count))
		return REAL(ppoll)(fds, count, timeout, mask);
	return wait_poll(fds, count, timeout_of(timeout), mask);
}
#pragma GCC diagnostic pop

WRAPPER int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t room)
{
	if (count > room / sizeof(*fds))
		return REAL(__poll_chk)(fds, count, timeout_ms, room);
	return poll(fds, count, timeout_ms);
}

WRAPPER int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                        const sigset_t *mask, size_t room)
{
	if (count > room / sizeof(*fds))
		return REAL(__ppoll_chk)(fds, count, timeout, mask, room);
	return ppoll(fds, count, timeout, mask);
}

#define SELECT_SETS 3

static const short select_asks[SELECT_SETS] = { POLLIN, POLLOUT, POLLPRI };
static const short select_hears[SELECT_SETS] = { POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR,
	                                         POLLPRI };

/* Fills `fds`, and returns how many it needs. Beyond FD_SETSIZE it is left to the kernel. */
static nfds_t select_to_poll(int limit, fd_set *sets[SELECT_SETS], struct pollfd fds[FD_SETSIZE])
{
	nfds_t count = 0;

	for (int fd = 0; limit <= FD_SETSIZE && fd < limit; fd++) {
		int events = 0;

		for (unsigned set = 0; set < SELECT_SETS; set++)
			if (sets[set] && FD_ISSET(fd, sets[set]))
				events |= select_asks[set];
		if (events)
			fds[count++] = (struct pollfd){ .fd = fd, .events = (short)events };
	}
	return count;
}

static int select_by_poll(struct pollfd *fds, nfds_t count, fd_set *sets[SELECT_SETS],
                          uint64_t timeout_ns, const sigset_t *mask)
{
	int ready = 0;

	if (wait_poll(fds, count, timeout_ns, mask) < 0)
		return -1;
	for (const struct pollfd *entry = fds; entry < fds + count; entry++) {
		if (entry->revents & POLLNVAL)
			return (int)libc_result(-EBADF);
		for (unsigned set = 0; set < SELECT_SETS; set++) {
			if (!(entry->events & select_asks[set]))
				continue;
			if (entry->revents & select_hears[set])
				ready++;
			else
				FD_CLR(entry->fd, sets[set]);
		}
	}
	return ready;
}

WRAPPER int select(int limit, fd_set *readers, fd_set *writers, fd_set *others,
                   struct timeval *timeout)
{
	fd_set *sets[SELECT_SETS] = { readers, writers, others };
	struct pollfd fds[FD_SETSIZE];
	nfds_t count = select_to_poll(limit, sets, fds);
	uint64_t timeout_ns, deadline_ns;
	int ready;

	if (!has_umad(fds, count))
		return REAL(select)(limit, readers, writers, others, timeout);
	if (!timeout || timeout->tv_sec >= INT32_MAX)
		return select_by_poll(fds, count, sets, WAIT_FOREVER, NULL);

	/* Linux tells how much of the time is left. */
	timeout_ns = timeout->tv_sec * NS_PER_S + timeout->tv_usec * NS_PER_US;
	deadline_ns = monotonic_ns() + timeout_ns;
	ready = select_by_poll(fds, count, sets, timeout_ns, NULL);
	timeout_ns = time_left(deadline_ns);
	*timeout = (struct timeval){ (time_t)(timeout_ns / NS_PER_S),
		                     (long)(timeout_ns % NS_PER_S / NS_PER_US) };
	return ready;
}

WRAPPER int pselect(int limit, fd_set *readers, fd_set *writers, fd_set *others,
                    const struct timespec *timeout, const sigset_t *mask)
{
	fd_set *sets[SELECT_SETS] = { readers, writers, others };
	struct pollfd fds[FD_SETSIZE];
	nfds_t count = select_to_poll(limit, sets, fds);

	if (!has_umad(fds, count))
		return REAL(pselect)(limit, readers, writers, others, timeout, mask);
	return select_by_poll(fds, count, sets, timeout_of(timeout), mask);
}

/* An epoll set may sleep at any time, so it counts as a watcher for as long as it has the file. */
WRAPPER int epoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
	int result = REAL(epoll_ctl)(set, operation, fd, event);
	struct watch watch = { &(struct pollfd){ .fd = fd }, 1 };

	if (result || operation == EPOLL_CTL_MOD || !descriptor_is_umad(fd))
		return result;
	watch_change(&watch, operation == EPOLL_CTL_ADD ? +1 : -1);
	if (operation == EPOLL_CTL_ADD && umad_file_area(fd) &&
	    umad_area_has_message(umad_file_area(fd)))
		call_later(fd, &(struct message){ .call = CALL_FLUSH }, NULL, 0);
	return 0;
}
