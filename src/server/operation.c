/* An operation comes and goes as JSON. A long result takes a task to write out and to free. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ops/table.h"
#include "server/queue.h"

#define REQUEST_MAX_BYTES (1 << 20)

struct output {
	struct task *task;
	FILE *file;
};

static int write_part(const char *text, size_t size, void *context)
{
	struct output *output = context;

	task_step(output->task, 1);
	return fwrite_unlocked(text, 1, size, output->file) == size ? 0 : -1;
}

static void release(struct task *task, json_t *value)
{
	const char *key;
	json_t *member;

	json_object_foreach(value, key, member)
		release(task, json_incref(member));
	for (size_t count = json_array_size(value); count--; task_step(task, EFFORT_OF_ROW))
		json_array_remove(value, count);
	json_decref(value);
}

static void serve(struct connection *connection)
{
	struct task *task = &connection->server->fabric->task;
	json_t *result;
	enum operation_outcome outcome =
		operation_run(&connection->server->emulator, connection->queued.request, &result);
	int fd = memfd_create("fauxfab-operation", MFD_CLOEXEC);
	struct output output = { task, fd < 0 ? nullptr : fdopen(fd, "w") };

	if (output.file &&
	    !json_dump_callback(result, write_part, &output, JSON_COMPACT | JSON_ENCODE_ANY) &&
	    !fflush(output.file))
		answer(connection->fd, (int32_t)outcome, fd);
	else
		answer(connection->fd, -errno, -1);
	if (output.file)
		fclose(output.file);
	else if (fd >= 0)
		close(fd);
	release(task, result);
}

void operation_enqueue(struct connection *connection, int request_fd)
{
	json_t *request = json_from_descriptor(request_fd, REQUEST_MAX_BYTES);
	const struct operation *operation = request_operation(request);

	connection->queued.request = request;
	queue_add(connection, operation ? operation->moment : AT_ANY_YIELD, serve);
}
