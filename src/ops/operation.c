/* Every operation is parsed, checked, noted and run in this one way. */
#include "ops/table.h"

#define X(id) &id##_operation,
const struct operation *const operations[] = { OPERATIONS(X) nullptr };
#undef X

const struct operation *operation_by_name(const char *name)
{
	const struct operation *const *entry = operations;

	while (*entry && strcmp((*entry)->name, name) != 0)
		entry++;
	return *entry;
}

static const struct parameter *parameter_by_name(const struct operation *operation,
                                                 const char *name)
{
	const struct parameter *parameter = operation->parameters;

	while (parameter->name && strcmp(parameter->name, name) != 0)
		parameter++;
	return parameter->name ? parameter : nullptr;
}

/* A number counts as if it had been typed. Null and false count as not given. */
static bool take_as_text(const struct operation *operation, json_t *given, json_t *texts,
                         struct error *error)
{
	const char *name;
	json_t *value;

	json_object_foreach(given, name, value) {
		char *text = json_is_string(value) ? nullptr : json_dumps(value, JSON_ENCODE_ANY);

		if (!json_is_null(value) && !json_is_false(value))
			json_object_set_new(texts, name,
			                    text ? json_string(text) : json_incref(value));
		free(text);
		if (!parameter_by_name(operation, name))
			return error_set(error, "%s takes no %s", operation->name, name);
	}
	return true;
}

static char *spell(const struct invocation *invocation, const struct operation *operation)
{
	struct error line = { "" };

	error_append(&line, "%s", operation->name);
	for (const struct parameter *parameter = operation->parameters; parameter->name;
	     parameter++) {
		const char *text = argument(invocation, parameter->name);

		if (text && parameter->help)
			error_append(&line, " --%s", parameter->name);
		if (text && parameter->type != TYPE_FLAG)
			error_append(&line, " %s", text);
	}
	return format("%s", line.message);
}

/* A rehearsal does not ask this, since an earlier step may lay the cable. */
static bool has_cables(struct invocation *invocation, const struct operation *operation,
                       const char *values)
{
	for (const struct parameter *parameter = operation->parameters; parameter->name;
	     parameter++) {
		const struct port *const *port = (const void *)(values + parameter->offset);

		if (parameter->type == TYPE_CABLE && (*port)->peer == NONE)
			return error_set(invocation->error, "%s has no cable",
			                 port_label(invocation->fabric, *port).text);
	}
	return true;
}

/* Whatever the operation sets off at once is over when this returns. */
static json_t *act(struct invocation *invocation, const struct operation *operation,
                   const struct values *given)
{
	struct sim *sim = &invocation->emulator->sim;
	uint64_t before = sim->journal.count;
	json_t *result;

	if (operation->summary)
		journal_note(&sim->journal, "command", spell(invocation, operation));
	fabric_write_begin(invocation->fabric);
	result = operation->run(invocation, given);
	fabric_write_end(invocation->fabric);
	if (!result)
		sim->journal.count = before;
	sim_settle(sim);
	if (!result || !invocation->fabric->task.is_given_up)
		return result;
	if (operation->take_back)
		operation->take_back(invocation->emulator, result);
	json_decref(result);
	journal_note(&sim->journal, "command", format("%s was interrupted", operation->name));
	return invocation_fail(invocation, "%s was interrupted", operation->name);
}

static json_t *perform(struct invocation *invocation, const struct operation *operation,
                       bool is_rehearsal)
{
	void *values = zalloc(VALUES_MAX_SIZE, 1);
	json_t *result = nullptr;

	if (parameters_parse(invocation, operation->parameters, values) &&
	    (!operation->check || operation->check(invocation, values))) {
		if (is_rehearsal)
			result = json_null();
		else if (has_cables(invocation, operation, values))
			result = operation_only_looks(operation)
			                 ? operation->run(invocation, values)
			                 : act(invocation, operation, values);
	}
	free(values);
	return result;
}

const struct operation *request_operation(const json_t *request)
{
	return operation_by_name(json_string_at(request, "operation") ?: "");
}

enum operation_outcome operation_run(struct emulator *emulator, const json_t *request,
                                     json_t **result)
{
	const struct operation *operation = request_operation(request);
	json_t *texts = json_object();
	struct error error = { "" };
	struct invocation invocation = { emulator, emulator->sim.fabric, texts, &error };

	*result = nullptr;
	if (!operation)
		error_set(&error,
		          "the server does not know that operation; is it of another version?");
	else if (take_as_text(operation, json_object_get(request, "arguments"), texts, &error))
		*result = perform(&invocation, operation,
		                  json_is_true(json_object_get(request, "rehearse")));
	json_decref(texts);
	if (*result)
		return OPERATION_DONE;
	*result = json_text(error.message);
	return invocation.is_usage_error ? OPERATION_MISUSED : OPERATION_FAILED;
}
