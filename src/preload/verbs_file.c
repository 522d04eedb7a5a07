#include "preload/verbs_file.h"

#include <infiniband/verbs.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/shared.h"
#include "preload/descriptor.h"
#include "preload/faults.h"
#include "preload/libc.h"
#include "preload/yield.h"
#include "verbs/verbs.h"

static struct verbs_file {
	struct context *context; /* It is null in a child after fork. */
	unsigned empty_polls;
	bool is_mlx5;
	int (*poll_cq)(struct ibv_cq *cq, int most, struct ibv_wc *completions);
} files[DESCRIPTOR_LIMIT];

struct library provider;

static _Atomic int highest = -1;
/* munmap() reads every context, so none may end meanwhile. */
static pthread_rwlock_t closing = PTHREAD_RWLOCK_INITIALIZER;
[[gnu::tls_model("initial-exec")]] static thread_local bool is_discovering;

static void abandon_all(void)
{
	for (int fd = 0; fd <= highest; fd++) {
		if (files[fd].context)
			context_abandon(files[fd].context);
		files[fd].context = nullptr;
	}
	closing = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

static void follow_forks(void)
{
	pthread_atfork(nullptr, nullptr, abandon_all);
}

static int open_context(const struct sysfs_file *file, int fd, struct context **context)
{
	int events, slot = 0;
	int server = session_call(CALL_OPEN_VERBS, (int32_t)port_index(file->fabric, file->port),
	                          &events, 1, &slot);

	if (server < 0)
		return server == -EPIPE || server == -ECONNREFUSED ? -ENODEV : server;
	*context = context_open(file->fabric, file->node, server, slot, events, fd);
	if (*context)
		return 0;
	close(events);
	close(server);
	return -ENOMEM;
}

int verbs_file_open(const struct place *place)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	UNNOTICED;
	const struct sysfs_file *file = &place->file;
	int fd = label_make_file(place->path, O_CLOEXEC);
	struct context *context;
	int failure;

	if (fd < 0)
		return fd;
	failure = descriptor_forget(fd) ? open_context(file, fd, &context) : -EMFILE;
	if (failure) {
		close(fd);
		return failure;
	}
	pthread_once(&once, follow_forks);
	faults_intercept();
	yield_intercept(file->fabric->image->slowdown.factor);
	files[fd] = (struct verbs_file){ context,
		                         .is_mlx5 = node_has(file->node, TRAIT_MLX5_COUNTERS) };
	highest = MAX(highest, fd);
	descriptor_remember(fd, FD_VERBS);
	return fd;
}

static ssize_t run_command(struct context *context, const void *bytes, size_t size)
{
	UNNOTICED;

	return context_command(context, bytes, size);
}

ssize_t verbs_file_write(int fd, const void *bytes, size_t size)
{
	ssize_t result = files[fd].context ? run_command(files[fd].context, bytes, size) : -EACCES;

	return result == -EIO ? session_fail(-EIO) : result;
}

void verbs_file_release(int fd, bool is_open)
{
	UNNOTICED;
	struct context *context = files[fd].context;

	pthread_rwlock_wrlock(&closing);
	files[fd].context = nullptr;
	pthread_rwlock_unlock(&closing);
	if (context && is_open)
		context_close(context);
}

void verbs_file_copy(int duplicate)
{
	files[duplicate] = (struct verbs_file){};
	descriptor_remember(duplicate, FD_VERBS);
}

static bool do_adapters_work(struct verbs_file *file)
{
	UNNOTICED;
	bool has_worked = context_poll(file->context);

	file->empty_polls = has_worked ? 0 : file->empty_polls + 1;
	if (has_worked) {
		yield_end_wait();
	} else if (file->empty_polls >= context_polls_per_yield(file->context)) {
		file->empty_polls = 0;
		yield_give_way(file->context);
	}
	return has_worked;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	struct verbs_file *file = &files[cq->context->cmd_fd];
	int count = file->poll_cq(cq, most, completions);

	if (count)
		yield_end_wait();
	if (count || !file->context)
		return count;
	return do_adapters_work(file) ? file->poll_cq(cq, most, completions) : 0;
}

[[gnu::noinline]] static void keep_pages(uint64_t start, uint64_t end)
{
	UNNOTICED;

	if (pthread_rwlock_rdlock(&closing))
		return;
	for (int fd = 0; fd <= highest; fd++)
		if (files[fd].context)
			context_keep_pages(files[fd].context, start, end);
	pthread_rwlock_unlock(&closing);
}

/* An allocator may call this before anything can be looked up. */
WRAPPER int munmap(void *memory, size_t size)
{
	uint64_t start = (uintptr_t)memory;

	if (highest >= 0 && !(start % getpagesize()) && size < INT64_MAX)
		keep_pages(start, start + ROUND_UP(size, getpagesize()));
	return libc_is_ready ? REAL(munmap)(memory, size)
	                     : (int)libc_result(DIRECT(munmap, memory, size));
}

static void *verbs_function(const char *name)
{
	return library_function("libibverbs.so.1", name);
}

WRAPPER struct ibv_device **ibv_get_device_list(int *count)
{
	typeof(&ibv_get_device_list) real = verbs_function(__func__);
	struct ibv_device **list;

	is_discovering = true;
	list = real ? real(count) : nullptr;
	is_discovering = false;
	return list;
}

bool verbs_file_hides(const struct sysfs_file *file)
{
	return is_discovering && !strcmp(sysfs_name(file), "modalias");
}

int verbs_file_alias(void)
{
	static const char alias[] = "rdma_device:Nrxe\n";

	return shared_from_bytes("fauxfab-alias", alias, strlen(alias));
}

/* The provider polls without a call to the device, so it is given one. */
WRAPPER struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	typeof(&ibv_open_device) real = verbs_function(__func__);
	struct ibv_context *opened = real ? real(device) : nullptr;

	if (opened && is_verbs(opened->cmd_fd, nullptr)) {
		library_recognise(&provider, "librxe", (void *)opened->ops.poll_cq);
		files[opened->cmd_fd].poll_cq = opened->ops.poll_cq;
		opened->ops.poll_cq = poll_cq;
	}
	return opened;
}

/* The events come from a plain socket, which is at its end for good once the device is gone. */
WRAPPER int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	typeof(&ibv_get_async_event) real = verbs_function(__func__);
	int saved = errno, result;

	errno = 0;
	result = real ? real(context, event) : -1;
	if (result && !errno)
		return (int)libc_result(session_fail(-EIO));
	errno = errno ?: saved;
	return result;
}

/* NVIDIA's description of a device starts so. The mask says which further parts are filled in. */
struct vendor_features {
	uint8_t version;
	uint64_t flags, mask;
};

/* perftest 25 asks this of every ConnectX, and stops unless it is told that there are no extras. */
WRAPPER int mlx5dv_query_device(struct ibv_context *context, struct vendor_features *features)
{
	if (!is_verbs(context->cmd_fd, nullptr) || !files[context->cmd_fd].is_mlx5)
		return EOPNOTSUPP;
	*features = (struct vendor_features){};
	return 0;
}
