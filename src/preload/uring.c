/*
 * The requests of io_uring pass every wrapper by. So just before they are submitted, those that
 * concern the host are carried out here, and turned into messages that bring the ring their result.
 */
#include "preload/uring.h"

#include <liburing.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/direct.h"
#include "host/net/socket.h"
#include "preload/libc.h"
#include "preload/library.h"
#include "preload/path.h"
#include "preload/raw_calls.h"
#include "preload/reread.h"

#define SETUP_NO_MMAP    BIT(14) /* The kernel's headers lack these before 6.6. */
#define SETUP_NO_SQARRAY BIT(16)

static bool opens_ours(const struct io_uring_sqe *request, const struct open_how *how)
{
	REDIRECT to = path_redirect_how(request->fd, pointer_from(request->addr), how);

	return to.ours || to.path != pointer_from(request->addr);
}

/* A file that goes in the ring's own table needs a slot that the program has chosen. */
static int open_for(int ring_fd, const struct io_uring_sqe *request, const struct open_how *how)
{
	int fd = open_by_how(request->fd, pointer_from(request->addr), how), result;
	struct io_uring_files_update update = { request->file_index - 1, .fds = (uintptr_t)&fd };

	if (fd < 0 || !request->file_index)
		return fd < 0 ? -errno : fd;
	result = (int)DIRECT(io_uring_register, ring_fd, IORING_REGISTER_FILES_UPDATE, &update, 1);
	close(fd);
	return MIN(result, 0);
}

static bool stats_ours(const struct io_uring_sqe *request)
{
	REDIRECT to = path_redirect_at(request->fd, pointer_from(request->addr),
	                               (int)request->statx_flags);

	return to.ours || to.path != pointer_from(request->addr);
}

#define OUTCOME(call) ((*result = (int)(call)) < 0 ? *result = -errno : 0, true)

/* It returns whether it has carried the request out. */
static bool carry_out(int ring_fd, const struct io_uring_sqe *request, int *result)
{
	struct open_how plain = { request->open_flags, request->len };
	const struct open_how *how =
		request->opcode == IORING_OP_OPENAT2 ? pointer_from(request->addr2) : &plain;
	void *first = pointer_from(request->addr);
	const struct msghdr *message = first;

	switch (request->opcode) {
	case IORING_OP_OPENAT:
	case IORING_OP_OPENAT2:
		return how && opens_ours(request, how) &&
		       (*result = open_for(ring_fd, request, how), true);
	case IORING_OP_STATX:
		return stats_ours(request) &&
		       OUTCOME(statx(request->fd, first, request->statx_flags, request->len,
		                     pointer_from(request->addr2)));
	case IORING_OP_READ:
	case IORING_OP_READV:
		*result = reread_at(request->fd, (off_t)request->off);
		return *result;
	case IORING_OP_CLOSE:
		if (!request->file_index)
			descriptor_forget(request->fd);
		return false;
	case IORING_OP_CONNECT:
		return socket_is_for_fabric(first, request->off) &&
		       OUTCOME(connect(request->fd, (const struct sockaddr *)first, request->off));
	case IORING_OP_SENDMSG:
		return message && socket_is_for_fabric(message->msg_name, message->msg_namelen) &&
		       OUTCOME(sendmsg(request->fd, message, request->msg_flags));
	default:
		return false;
	}
}

static void review(int ring_fd, struct io_uring_sqe *request)
{
	int saved = errno, result;

	if (!(request->flags & IOSQE_FIXED_FILE) && carry_out(ring_fd, request, &result)) {
		bool is_silent = request->flags & IOSQE_CQE_SKIP_SUCCESS && result >= 0;

		*request = (struct io_uring_sqe){ is_silent ? IORING_OP_NOP : IORING_OP_MSG_RING,
			                          request->flags | IOSQE_CQE_SKIP_SUCCESS,
			                          .fd = ring_fd,
			                          .off = request->user_data,
			                          .len = result,
			                          .user_data = request->user_data };
	}
	errno = saved;
}

static size_t request_stride(unsigned flags)
{
	return flags & IORING_SETUP_SQE128 ? 2 : 1;
}

/* This is our own view of a ring that was set up through syscall(). */
static struct view {
	struct io_uring_params parameters;
	char *ring;
	struct io_uring_sqe *requests;
	size_t ring_bytes, request_bytes;
} *views[DESCRIPTOR_LIMIT];

static void *map(int fd, size_t size, off_t offset)
{
	return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
}

static void watch(int fd, const struct io_uring_params *parameters)
{
	UNNOTICED;
	struct view *view = descriptor_forget(fd) ? malloc(sizeof(*view)) : nullptr;

	if (!view)
		return;
	view->parameters = *parameters;
	view->ring_bytes = MAX(parameters->sq_off.array + parameters->sq_entries * sizeof(unsigned),
	                       parameters->cq_off.cqes);
	view->request_bytes = parameters->sq_entries * request_stride(parameters->flags) *
	                      sizeof(*view->requests);
	view->ring = map(fd, view->ring_bytes, IORING_OFF_SQ_RING);
	view->requests = map(fd, view->request_bytes, IORING_OFF_SQES);
	views[fd] = view;
	if (view->ring == MAP_FAILED || view->requests == MAP_FAILED)
		uring_release(fd);
	else
		descriptor_remember(fd, FD_RING);
}

void uring_release(int fd)
{
	UNNOTICED;

	munmap(views[fd]->ring, views[fd]->ring_bytes);
	munmap(views[fd]->requests, views[fd]->request_bytes);
	free(views[fd]);
}

int uring_setup(unsigned entries, struct io_uring_params *parameters)
{
	/* A kernel thread would take requests unseen. Linux refused one to most users until 5.11.
	 */
	int fd = parameters && parameters->flags & IORING_SETUP_SQPOLL
	                 ? -EPERM
	                 : (int)DIRECT(io_uring_setup, entries, parameters);

	if (fd >= 0 && parameters && !(parameters->flags & SETUP_NO_MMAP))
		watch(fd, parameters);
	return (int)libc_result(fd);
}

static unsigned ring_word(const struct view *view, size_t offset)
{
	return load_once(*(_Atomic unsigned *)(view->ring + offset));
}

void uring_before_enter(int fd, unsigned flags)
{
	const struct view *view;
	const struct io_uring_params *ring;

	if (flags & IORING_ENTER_REGISTERED_RING || descriptor_noted_kind(fd) != FD_RING)
		return;
	view = views[fd];
	ring = &view->parameters;
	for (unsigned at = ring_word(view, ring->sq_off.head),
	              end = ring_word(view, ring->sq_off.tail);
	     at != end && end - at <= ring->sq_entries; at++) {
		unsigned index = at % ring->sq_entries;

		if (!(ring->flags & SETUP_NO_SQARRAY))
			index = ring_word(view, ring->sq_off.array + index * sizeof(unsigned));
		if (index < ring->sq_entries)
			review(fd, view->requests + index * request_stride(ring->flags));
	}
}

static void before_submit(struct io_uring *ring)
{
	for (unsigned at = ring->sq.sqe_head; at != ring->sq.sqe_tail; at++)
		review(ring->ring_fd,
		       ring->sq.sqes + (at & *ring->sq.kring_mask) * request_stride(ring->flags));
}

/* liburing makes its system calls by itself. */
#define SUBMITS(name, parameters, ...)                                                             \
	WRAPPER int name parameters                                                                \
	{                                                                                          \
		static typeof(&name) _Atomic real;                                                 \
                                                                                                   \
		if (!real)                                                                         \
			real = library_function("liburing.so.2", #name);                           \
		before_submit(ring);                                                               \
		return real ? real(__VA_ARGS__) : -ENOSYS;                                         \
	}

SUBMITS(io_uring_submit, (struct io_uring * ring), ring);
SUBMITS(io_uring_submit_and_get_events, (struct io_uring * ring), ring);
SUBMITS(io_uring_submit_and_wait, (struct io_uring * ring, unsigned count), ring, count);
SUBMITS(io_uring_submit_and_wait_timeout,
        (struct io_uring * ring, struct io_uring_cqe **first, unsigned count,
         struct __kernel_timespec *timeout, sigset_t *mask),
        ring, first, count, timeout, mask);
