#include "preload/verbs_file.h"

#include <infiniband/verbs.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/shared.h"
#include "preload/descriptor.h"
#include "preload/libc.h"
#include "verbs/verbs.h"

/* On few processors, the program that it waits for may need this one. */
#define EMPTY_POLLS_PER_YIELD 64

static struct verbs_file {
	struct context *context; /* NULL in a child after fork */
	unsigned minor, empty_polls;
	int (*poll_cq)(struct ibv_cq *cq, int most, struct ibv_wc *completions);
} files[DESCRIPTOR_LIMIT];

static int highest;
static _Thread_local bool is_discovering __attribute__((tls_model("initial-exec")));

static void abandon_all(void)
{
	for (int fd = 0; fd <= highest; fd++) {
		if (files[fd].context)
			context_abandon(files[fd].context);
		files[fd].context = NULL;
	}
}

static void follow_forks(void)
{
	pthread_atfork(NULL, NULL, abandon_all);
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

int verbs_file_open(const struct sysfs_file *file)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int fd = memfd_create("fauxfab-uverbs", MFD_CLOEXEC);
	struct context *context;
	int failure;

	if (fd < 0)
		return -errno;
	failure = fd < DESCRIPTOR_LIMIT ? open_context(file, fd, &context) : -EMFILE;
	if (failure) {
		close(fd);
		return failure;
	}
	pthread_once(&once, follow_forks);
	files[fd] = (struct verbs_file){ context, file->index };
	highest = MAX(highest, fd);
	descriptor_remember(fd, FD_VERBS);
	return fd;
}

ssize_t verbs_file_write(int fd, const void *bytes, size_t size)
{
	int saved = errno, state;
	ssize_t result;

	if (!files[fd].context)
		return -EACCES;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	result = context_command(files[fd].context, bytes, size);
	pthread_setcancelstate(state, NULL);
	errno = saved;
	return result;
}

void verbs_file_release(int fd)
{
	struct context *context = files[fd].context;
	int state;

	files[fd].context = NULL;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	if (context)
		context_close(context);
	pthread_setcancelstate(state, NULL);
}

void verbs_file_copy(int original, int duplicate)
{
	files[duplicate] = (struct verbs_file){ .minor = files[original].minor };
	descriptor_remember(duplicate, FD_VERBS);
}

unsigned verbs_file_minor(int fd)
{
	return files[fd].minor;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
	struct verbs_file *file = &files[cq->context->cmd_fd];
	int count = file->poll_cq(cq, most, completions), saved = errno, state;
	bool has_worked;

	if (count || !file->context)
		return count;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	has_worked = context_poll(file->context);
	pthread_setcancelstate(state, NULL);
	file->empty_polls = has_worked ? 0 : file->empty_polls + 1;
	if (file->empty_polls % EMPTY_POLLS_PER_YIELD == EMPTY_POLLS_PER_YIELD - 1)
		sched_yield();
	errno = saved;
	return has_worked ? file->poll_cq(cq, most, completions) : 0;
}

/* Not REAL(), which misses a library that was loaded for a plug-in alone. */
static void *verbs_function(const char *name)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *function = dlsym(library ?: RTLD_NEXT, name);

	if (library)
		dlclose(library);
	if (!function)
		errno = ENOSYS;
	return function;
}

WRAPPER struct ibv_device **ibv_get_device_list(int *count)
{
	__typeof__(&ibv_get_device_list) real = verbs_function(__func__);
	struct ibv_device **list;

	is_discovering = true;
	list = real ? real(count) : NULL;
	is_discovering = false;
	return list;
}

int verbs_file_alias(const char *path)
{
	static const char alias[] = "rdma_device:Nrxe\n";

	if (!is_discovering || !strstr(path, "/device/modalias"))
		return -ENOENT;
	return shared_from_bytes("fauxfab-alias", alias, strlen(alias));
}

/* The provider polls without a call to the device, so it is given one. */
WRAPPER struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	__typeof__(&ibv_open_device) real = verbs_function(__func__);
	struct ibv_context *opened = real ? real(device) : NULL;

	if (opened && descriptor_known_kind(opened->cmd_fd) == FD_VERBS) {
		files[opened->cmd_fd].poll_cq = opened->ops.poll_cq;
		opened->ops.poll_cq = poll_cq;
	}
	return opened;
}
