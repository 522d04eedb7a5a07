/*
 * A message that is waiting costs poll no system call. A reader with nothing else to wait for spins
 * while the server has its request, and then naps on a futex, which a thread of its own process can
 * wake without the server. After that, and for everyone else, the server keeps the descriptor
 * itself readable.
 */
#include "preload/wait.h"

#include <stdlib.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/spin.h"
#include "preload/libc.h"
#include "preload/umad_file.h"

/* This is also the longest that a napping reader takes to notice the server's death. */
#define NAP_NS (10 * NS_PER_MS)
/* This outlasts the server's waking, or two that sleep in turn would go on doing so. */
#define SPIN_NS (50 * NS_PER_US)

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
		if (was_umad(fds[i].fd) && umad_events(&fds[i]))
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
		struct umad_area *area = umad_file_area(entry->fd);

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
	result = REAL(ppoll)(fds, count, timeout_ns == WAIT_FOREVER ? nullptr : &limit, mask);
	pthread_cleanup_pop(true);
	return result;
}

/* It corrects what the kernel said of our sockets, and counts the entries that are ready. */
static int correct(struct pollfd *fds, nfds_t count)
{
	int ready = 0;

	for (struct pollfd *entry = fds; entry < fds + count; entry++) {
		if (was_umad(entry->fd) && !(entry->revents & POLLNVAL))
			entry->revents =
				(short)(entry->revents & (POLLHUP | POLLERR) ? POLLERR
			                                                     : umad_events(entry));
		ready += entry->revents != 0;
	}
	return ready;
}

/*
 * A cancellation must end the thread right here, as in libc's poll(). Otherwise its signal would
 * show as EINTR, and OpenSM would be cancelled while it logs that, with the log's lock held.
 */
static int nap_cancellably(struct umad_area *area, uint64_t limit_ns)
{
	int type, result;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type); /* NOLINT(cert-pos47-c) */
	result = umad_area_nap(area, limit_ns);
	pthread_setcanceltype(type, nullptr);
	return result;
}

/* The server answers for a device or its own SA before it takes the request out of the ring. */
static bool is_being_served(const struct umad_area *area)
{
	return !ring_is_empty(&area->requests) && !umad_area_has_message(area);
}

static void spin(const struct umad_area *area, uint64_t deadline_ns)
{
	[[gnu::tls_model("initial-exec")]] static thread_local struct spinner spinner;
	uint64_t until_ns;

	if (!is_being_served(area) || !spinner_agrees(&spinner))
		return;
	until_ns = monotonic_ns() + fabric_real_span(&session_get()->fabric, SPIN_NS);
	while (is_being_served(area) && monotonic_ns() < MIN(until_ns, deadline_ns))
		cpu_relax();
	spinner_note(&spinner, umad_area_has_message(area));
}

/* It returns 1 or -1 if the wait is over, and 0 if it is time to sleep properly. */
static int nap(struct pollfd *entry, uint64_t deadline_ns)
{
	struct umad_area *area;

	while ((area = umad_file_area(entry->fd))) {
		int result;

		spin(area, deadline_ns);
		result = nap_cancellably(area, MIN(time_left(deadline_ns), NAP_NS));
		entry->revents = umad_events(entry);
		if (entry->revents)
			return 1;
		if (result)
			return result == -EINTR ? -1 : 0;
	}
	return 0;
}

static int await_events(struct pollfd *fds, nfds_t count, uint64_t timeout_ns, const sigset_t *mask)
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

/* It tells whether a wait has found nothing but devices that are gone. */
static bool has_only_losses(const struct pollfd *fds, nfds_t count)
{
	for (nfds_t i = 0; i < count; i++)
		if (fds[i].revents && (fds[i].revents != POLLERR || !was_umad(fds[i].fd)))
			return false;
	return true;
}

int wait_poll(struct pollfd *fds, nfds_t count, uint64_t timeout_ns, const sigset_t *mask)
{
	int ready = await_events(fds, count, timeout_ns, mask);

	return ready > 0 && has_only_losses(fds, count) ? session_fail(ready) : ready;
}

/* It asks about each descriptor, so that was_umad() holds for the rest of the call. */
static bool has_umad(const struct pollfd *fds, nfds_t count, const void *caller)
{
	bool has_any = false;

	for (nfds_t i = 0; i < count; i++)
		has_any |= is_umad(fds[i].fd, caller);
	return has_any;
}

/* glibc declares the array write-only, which it is not. */
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
static int poll_for(const void *caller, struct pollfd *fds, nfds_t count, int timeout_ms)
{
	if (!has_umad(fds, count, caller))
		return REAL(poll)(fds, count, timeout_ms);
	return wait_poll(fds, count, timeout_ms < 0 ? WAIT_FOREVER : timeout_ms * NS_PER_MS,
	                 nullptr);
}

WRAPPER int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	return poll_for(CALLER, fds, count, timeout_ms);
}

WRAPPER int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                  const sigset_t *mask)
{
	if (!has_umad(fds, count, nullptr) || timeout_is_bad(timeout))
		return REAL(ppoll)(fds, count, timeout, mask);
	return wait_poll(fds, count, timeout_of(timeout), mask);
}
#pragma GCC diagnostic pop

WRAPPER int __poll_chk(struct pollfd *fds, nfds_t count, int timeout_ms, size_t room)
{
	if (count > room / sizeof(*fds))
		return REAL(__poll_chk)(fds, count, timeout_ms, room);
	return poll_for(CALLER, fds, count, timeout_ms);
}

WRAPPER int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                        const sigset_t *mask, size_t room)
{
	if (count > room / sizeof(*fds))
		return REAL(__ppoll_chk)(fds, count, timeout, mask, room);
	return ppoll(fds, count, timeout, mask);
}

/* An epoll set may sleep at any time, so it counts as a watcher for as long as it has the file. */
WRAPPER int epoll_ctl(int set, int operation, int fd, struct epoll_event *event)
{
	int result = REAL(epoll_ctl)(set, operation, fd, event);
	struct watch watch = { &(struct pollfd){ .fd = fd }, 1 };

	if (result || operation == EPOLL_CTL_MOD || !is_umad(fd, nullptr))
		return result;
	watch_change(&watch, operation == EPOLL_CTL_ADD ? +1 : -1);
	if (operation == EPOLL_CTL_ADD && umad_file_area(fd) &&
	    umad_area_has_message(umad_file_area(fd)))
		umad_file_flush(fd);
	return 0;
}
