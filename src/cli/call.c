/* A command sends an operation to the server and waits for the answer. */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/call.h"
#include "cli/progress.h"
#include "ipc/folder.h"
#include "ipc/message.h"

#define CHECK_PERIOD_NS (250 * NS_PER_MS)
/* A busy server is worth waiting for. One that has been stopped for this long is not. */
#define STOPPED_NS (3 * NS_PER_S)

static bool is_stopped(pid_t pid)
{
	char *path = format("/proc/%d/status", pid);
	FILE *in = fopen(path, "re");
	char line[256], state = 0;

	while (in && fgets(line, sizeof(line), in) && sscanf(line, "State: %c", &state) != 1)
		;
	if (in)
		fclose(in);
	free(path);
	return state == 'T' || state == 't';
}

/* It waits a while, and shows any word of progress that comes instead. */
static bool has_answer(int socket)
{
	char text[MESSAGE_MAX_BODY + 1];
	struct message message;

	if (poll(&(struct pollfd){ socket, POLLIN }, 1, CHECK_PERIOD_NS / NS_PER_MS) <= 0)
		return false;
	if (message_peek(socket) != CALL_PROGRESS)
		return true;
	if (!message_receive(socket, &message, text, 0))
		progress_say("%s", text);
	return false;
}

bool await_server(int socket, const char *fabric_name, uint64_t patience_ns, struct error *error)
{
	uint64_t begun_ns = monotonic_ns(), running_ns = begun_ns;

	while (!has_answer(socket)) {
		pid_t server = socket_peer(socket).pid;
		uint64_t now_ns = monotonic_ns();
		bool stopped = is_stopped(server);

		running_ns = stopped ? running_ns : now_ns;
		if (patience_ns ? now_ns - begun_ns < patience_ns
		                : now_ns - running_ns < STOPPED_NS)
			continue;
		return error_set(error,
		                 stopped ? "the fabric \"%s\" does not answer: its server is "
		                           "stopped; `kill -CONT %d` lets it go on"
		                         : "the fabric \"%s\" does not answer: its server, process "
		                           "%d, is busy",
		                 fabric_name, server);
	}
	return true;
}

/* It takes over `request`, and returns 0 or -errno. */
static int post(int socket, json_t *request)
{
	struct message call = { .call = CALL_OPERATION,
		                .fds = { json_to_descriptor(request) },
		                .fd_count = 1 };
	int failure = call.fds[0] < 0 ? call.fds[0] : message_post(socket, &call);

	message_close_fds(&call);
	return failure;
}

static enum operation_outcome take_answer(int outcome, int fd, json_t **result, struct error *error)
{
	json_t *value = json_from_descriptor(fd, INT64_MAX);

	close(fd);
	if (outcome == OPERATION_DONE)
		*result = json_incref(value);
	else
		error_set(error, "%s", json_string_value(value) ?: "failed");
	json_decref(value);
	return outcome;
}

static enum operation_outcome exchange(uint64_t patience_ns, const char *fabric_name,
                                       json_t *request, json_t **result, struct error *error)
{
	int socket = folder_connect(fabric_name, error), outcome, answer_fd = -1;

	if (socket < 0) {
		json_decref(request);
		return OPERATION_FAILED;
	}
	outcome = post(socket, request);
	if (!outcome && !await_server(socket, fabric_name, patience_ns, error)) {
		close(socket);
		return OPERATION_UNANSWERED;
	}
	outcome = outcome ?: call_await(socket, CALL_OPERATION, &answer_fd, 1);
	close(socket);
	if (outcome >= 0)
		return take_answer(outcome, answer_fd, result, error);
	error_set(error, "the fabric \"%s\" did not answer: %s", fabric_name, strerror(-outcome));
	return OPERATION_FAILED;
}

enum operation_outcome request_send(uint64_t patience_ns, const char *fabric_name, json_t *request,
                                    json_t **result, struct error *error)
{
	enum operation_outcome outcome;

	progress_begin(json_string_at(request, "operation"));
	outcome = exchange(patience_ns, fabric_name, request, result, error);
	progress_end();
	return outcome;
}
