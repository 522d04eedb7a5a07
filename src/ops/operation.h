/*
 * The one table of operations. A front end turns its user's words into a name and a JSON object of
 * strings, and shows the JSON that comes back.
 */
#pragma once

#include <stdio.h>

#include "server/server.h"
#include "topo/json.h"

#define OPERATION_MAX_PARAMETERS 4
#define OPERATION_MAX_OPTIONS    17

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
	bool is_rehearsal;   /* only the arguments are judged; see may_act() */
};

struct operation {
	const char *name;    /* one or two words */
	const char *summary; /* NULL for one that users do not call */
	const char *example;
	struct parameter parameters[OPERATION_MAX_PARAMETERS];
	struct option_spec options[OPERATION_MAX_OPTIONS];
	bool only_looks;
	/* In the server. Returns a new reference, or NULL with the error set. */
	json_t *(*run)(struct invocation *invocation);
	/* In the front end: the result as text. NULL prints nothing. */
	void (*print)(FILE *out, const json_t *result);
	/* Optional: whether the result makes the command fail, though it is shown. */
	bool (*is_bad_news)(const json_t *result);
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
	OPERATION_UNANSWERED,
};

/*
 * Has the named fabric's server run an operation. Takes `arguments`; `*result` is a new reference.
 * With a `patience_ns` of 0 it waits for as long as the server is at work.
 */
enum operation_outcome operation_call_within(uint64_t patience_ns, const char *fabric_name,
                                             const char *name, json_t *arguments, json_t **result,
                                             struct error *error);

static inline enum operation_outcome operation_call(const char *fabric_name, const char *name,
                                                    json_t *arguments, json_t **result,
                                                    struct error *error)
{
	return operation_call_within(0, fabric_name, name, arguments, result, error);
}

/* Requests and results travel in descriptors. The first takes `value`, and may return -errno. */
int json_to_descriptor(json_t *value);
json_t *json_from_descriptor(int fd, int64_t max_bytes);

/* Among the arguments, this asks for a rehearsal. */
#define ARGUMENT_REHEARSE "?"

/* For operations. */

/* Stands between an operation's reading of its arguments, which went `ok`, and its first effect. */
static inline bool may_act(const struct invocation *invocation, bool ok)
{
	return ok && !invocation->is_rehearsal;
}

/* NULL if it was not given. */
const char *argument(const struct invocation *invocation, const char *name);
/* These set the error when they fail. */
bool argument_duration(struct invocation *invocation, const char *name, uint64_t *ns);
bool argument_number(struct invocation *invocation, const char *name, uint64_t *value);
bool argument_percent(struct invocation *invocation, const char *name, double *fraction);
struct port *argument_port(struct invocation *invocation, const char *name);
struct node *argument_node(struct invocation *invocation, const char *name);

/* These set a usage error, and return false. */
bool argument_refuse(struct invocation *invocation, const char *name, const char *expected);
bool invocation_misused(struct invocation *invocation, const char *message);

void print_value(FILE *out, const json_t *value);
/* Text, and spaces to fill `width`, or at least one. */
void print_padded(FILE *out, const json_t *text, int width);

/* operation_traffic.c: reads whichever of a flow's settings are given. */
bool argument_flow_settings(struct invocation *invocation, struct flow_settings *settings);
bool flow_ends_fit(struct invocation *invocation, const struct flow *flow);
/* operation_counter.c: the main ones, and all that are not 0. */
json_t *counters_json(const uint64_t values[CTR_COUNT]);

/* In the order of --help. */
/* clang-format off */
#define OPERATIONS(X) \
	X(status) X(events) X(trace) \
	X(link_down) X(link_up) X(link_flap) X(link_degrade) X(link_lossy) X(link_errors) \
	X(link_stuck) X(link_connect) X(link_loopback) X(link_management) \
	X(node_off) X(node_on) X(node_mute) X(node_slow) X(node_guid) X(node_system_guid) X(node_lid) \
	X(mend) X(standby) X(counter_get) X(counter_set) X(counter_add) \
	X(traffic_start) X(traffic_list) X(traffic_stop) \
	X(clock_pause) X(clock_resume) X(clock_advance) \
	X(clock) X(host) X(pick) X(settled) X(map) X(loads) X(port) X(clients) X(sample_start) X(sample_result)
/* clang-format on */

#define X(id) extern const struct operation id##_operation;
OPERATIONS(X)
#undef X
