#include "ops/operation.h"

#include <errno.h>
#include <unistd.h>

#include "base/shared.h"
#include "base/text.h"
#include "base/units.h"
#include "model/query/lookup.h"
#include "server/connection.h"

#define REQUEST_MAX_BYTES (1 << 20)

#define X(id) &id##_operation,
const struct operation *const operations[] = { OPERATIONS(X) NULL };
#undef X

const struct operation *operation_by_name(const char *name)
{
	const struct operation *const *entry = operations;

	while (*entry && strcmp((*entry)->name, name) != 0)
		entry++;
	return *entry;
}

void print_value(FILE *out, const json_t *value)
{
	char *text;

	if (json_is_integer(value)) {
		fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
		return;
	}
	text = format("%s", json_string_value(value) ?: "-");
	fputs(text_make_printable(text, false), out);
	free(text);
}

void print_padded(FILE *out, const json_t *text, int width)
{
	print_value(out, text);
	fprintf(out, "%*s", MAX(width - (int)json_string_length(text), 1), "");
}

const char *argument(const struct invocation *invocation, const char *name)
{
	return json_string_value(json_object_get(invocation->arguments, name));
}

bool argument_refuse(struct invocation *invocation, const char *name, const char *expected)
{
	invocation->is_usage_error = true;
	return failed(error_set(invocation->error, "the %s must be %s, not \"%s\"", name, expected,
	                        argument(invocation, name)));
}

bool invocation_misused(struct invocation *invocation, const char *message)
{
	invocation->is_usage_error = true;
	return failed(error_set(invocation->error, "%s", message));
}

bool argument_number(struct invocation *invocation, const char *name, uint64_t *value)
{
	return parse_number(argument(invocation, name), 0, UINT64_MAX, value) ||
	       argument_refuse(invocation, name, "a whole number from 0 to 2^64 - 1");
}

bool argument_duration(struct invocation *invocation, const char *name, uint64_t *ns)
{
	return parse_duration(argument(invocation, name), ns) ||
	       argument_refuse(invocation, name,
	                       "a number with a unit, such as 10s, 250ms or 1h30m");
}

bool argument_percent(struct invocation *invocation, const char *name, double *fraction)
{
	return parse_percent(argument(invocation, name), fraction) ||
	       argument_refuse(invocation, name, "a number from 0 to 100");
}

struct port *argument_port(struct invocation *invocation, const char *name)
{
	return lookup_port(invocation->fabric, argument(invocation, name), invocation->error);
}

struct node *argument_node(struct invocation *invocation, const char *name)
{
	return lookup_node(invocation->fabric, argument(invocation, name), invocation->error);
}

static void settle(struct server *server)
{
	mad_service_run(&server->service);
	timeline_run(&server->timeline);
	mad_service_run(&server->service);
}

static char *spell(const struct invocation *invocation, const struct operation *operation)
{
	struct error line = { "" };

	error_append(&line, "%s", operation->name);
	for (const struct parameter *parameter = operation->parameters; parameter->name;
	     parameter++)
		if (argument(invocation, parameter->name))
			error_append(&line, " %s", argument(invocation, parameter->name));
	for (const struct option_spec *option = operation->options; option->name; option++)
		if (argument(invocation, option->name))
			error_append(&line, " --%s%s%s", option->name, option->value ? " " : "",
			             argument(invocation, option->name));
	return format("%s", line.message);
}

/* It sees all that came before, and what it sets off at once is over when it returns. */
static json_t *perform(struct invocation *invocation, const struct operation *operation)
{
	struct journal *journal = &invocation->server->journal;
	json_t *result;
	uint64_t before;

	settle(invocation->server);
	if (operation->only_looks || invocation->is_rehearsal)
		return operation->run(invocation);
	before = journal->count;
	if (operation->summary)
		journal_note(journal, "command", spell(invocation, operation));
	fabric_write_begin(invocation->fabric);
	result = operation->run(invocation);
	fabric_write_end(invocation->fabric);
	if (!result)
		journal->count = before;
	settle(invocation->server);
	return result;
}

static json_t *run(struct invocation *invocation, const char *name)
{
	const struct operation *operation = name ? operation_by_name(name) : NULL;

	if (!operation) {
		error_set(invocation->error,
		          "the server does not know that operation; is it of another version?");
		return NULL;
	}
	for (const struct parameter *parameter = operation->parameters; parameter->name;
	     parameter++) {
		if (parameter->kind == PARAMETER_REQUIRED &&
		    !argument(invocation, parameter->name)) {
			error_set(invocation->error, "%s needs a %s", name, parameter->name);
			return NULL;
		}
	}
	invocation->is_rehearsal = argument(invocation, ARGUMENT_REHEARSE);
	return perform(invocation, operation) ?: *invocation->error->message ? NULL : json_null();
}

int json_to_descriptor(json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT);
	int fd = text ? shared_from_bytes("fauxfab-operation", text, strlen(text)) : -ENOMEM;

	free(text);
	json_decref(value);
	return fd;
}

json_t *json_from_descriptor(int fd, int64_t max_bytes)
{
	int64_t size = shared_size(fd);
	json_t *value = NULL;
	char *text;

	if (size < 0 || size > max_bytes)
		return NULL;
	text = resize(NULL, size, 1);
	if (!shared_read(fd, text, size))
		value = json_loadb(text, size, 0, NULL);
	free(text);
	return value;
}

void operation_serve(struct server *server, int request_fd, int socket)
{
	json_t *request = json_from_descriptor(request_fd, REQUEST_MAX_BYTES);
	struct error error = { "" };
	struct invocation invocation = { server, server->fabric,
		                         json_object_get(request, "arguments"), &error, false };
	json_t *result = run(&invocation, json_string_value(json_object_get(request, "operation")));
	enum operation_outcome outcome = result                      ? OPERATION_DONE
	                                 : invocation.is_usage_error ? OPERATION_MISUSED
	                                                             : OPERATION_FAILED;
	int fd = json_to_descriptor(json_pack("[o]", result ? result : json_text(error.message)));

	answer(socket, fd < 0 ? fd : (int32_t)outcome, fd);
	if (fd >= 0)
		close(fd);
	json_decref(request);
}
