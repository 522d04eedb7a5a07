/*
 * The one table of operations. A front end turns its user's words into a name and a JSON object of
 * strings, and shows the JSON that comes back.
 */
#pragma once

#include <stdio.h>

#include "server/server.h"
#include "topo/json.h"

#define OPERATION_MAX_PARAMETERS 4
#define OPERATION_MAX_OPTIONS    12

enum parameter_kind {
	PARAMETER_REQUIRED,
	PARAMETER_OPTIONAL,
};

struct parameter {
	const char *name;
	enum parameter_kind kind;
};

/* An argument that is given by its name. */
struct option_spec {
	const char *name;
	const char *value; /* a word for it; NULL for a flag */
	const char *help;
	char letter; /* of its short form, or 0 */
};

/* One run of an operation. */
struct invocation {
	struct server *server;
	struct fabric *fabric;
	const json_t *arguments;
	struct error *error;
	bool is_usage_error; /* an argument was malformed, whatever the fabric */
};

struct operation {
	const char *name;    /* one or two words */
	const char *summary; /* NULL for one that users do not call */
	const char *example;
	struct parameter parameters[OPERATION_MAX_PARAMETERS];
	struct option_spec options[OPERATION_MAX_OPTIONS];
	/* In the server. Returns a new reference, or NULL with the error set. */
	json_t *(*run)(struct invocation *invocation);
	/* In the front end: the result as text. NULL prints nothing. */
	void (*print)(FILE *out, const json_t *result);
};

/* Ends with NULL. */
extern const struct operation *const operations[];

const struct operation *operation_by_name(const char *name);

/* Reads a request from `request_fd`, runs it, and answers on `socket`. */
void operation_serve(struct server *server, int request_fd, int socket);

enum operation_outcome {
	OPERATION_DONE,
	OPERATION_FAILED,
	OPERATION_MISUSED,
};

/*
 * Has the named fabric's server run an operation. Takes `arguments`; `*result` is a new reference.
 */
enum operation_outcome operation_call(const char *fabric_name, const char *name, json_t *arguments,
                                      json_t **result, struct error *error);

/* For operations. */

/* NULL if it was not given. */
const char *argument(const struct invocation *invocation, const char *name);
/* These set the error when they fail. */
bool argument_duration(struct invocation *invocation, const char *name, uint64_t *ns);
bool argument_number(struct invocation *invocation, const char *name, uint64_t *value);
struct port *argument_port(struct invocation *invocation, const char *name);
struct node *argument_node(struct invocation *invocation, const char *name);

/* These set a usage error, and return false. */
bool argument_refuse(struct invocation *invocation, const char *name, const char *expected);
bool invocation_misused(struct invocation *invocation, const char *message);

void print_value(FILE *out, const json_t *value);
/* Text, and spaces to fill `width`, or at least one. */
void print_padded(FILE *out, const json_t *text, int width);

extern const struct operation status_operation, host_operation;
extern const struct operation link_down_operation, link_up_operation, link_lossy_operation;
extern const struct operation link_degrade_operation, link_management_operation;
extern const struct operation node_system_guid_operation, standby_operation;
extern const struct operation counter_get_operation, counter_set_operation, counter_add_operation;
extern const struct operation traffic_start_operation, traffic_list_operation,
	traffic_stop_operation;
extern const struct operation clock_pause_operation, clock_resume_operation,
	clock_advance_operation;
extern const struct operation sample_start_operation, sample_result_operation;
