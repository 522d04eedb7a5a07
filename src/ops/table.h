#pragma once

#include "ops/operation.h"

/* The operations stand in the order of --help. */
/* clang-format off */
#define OPERATIONS(X) \
	X(status) X(hosts) X(events) X(connections) X(trace) \
	X(link_down) X(link_up) X(link_flap) X(link_degrade) X(link_lossy) X(link_errors) \
	X(link_set) X(link_stuck) X(link_connect) X(link_loopback) X(link_management) \
	X(node_off) X(node_on) X(node_mute) X(node_slow) X(node_set) \
	X(node_guid) X(node_system_guid) X(node_lid) \
	X(mend) X(reset) X(standby) X(counter_get) X(counter_set) X(counter_add) \
	X(traffic_start) X(traffic_list) X(traffic_stop) \
	X(clock_pause) X(clock_resume) X(clock_advance) \
	X(clock) X(host) X(pick) X(settled) X(map) X(loads) X(port) X(clients) X(sample_start) X(sample_result)
/* clang-format on */

#define X(id) extern const struct operation id##_operation;
OPERATIONS(X)
#undef X

/* The list ends with null. */
extern const struct operation *const operations[];
const struct operation *operation_by_name(const char *name);
const struct operation *request_operation(const json_t *request);

enum operation_outcome {
	OPERATION_DONE,
	OPERATION_FAILED,
	OPERATION_MISUSED,
	OPERATION_UNANSWERED,
};

/*
 * A request has an "operation" and an object of "arguments". With "rehearse" they are only checked.
 * The caller has settled the sim, as far as the operation's moment needs.
 * `*result` becomes a new reference, which after a failure is the message.
 */
enum operation_outcome operation_run(struct emulator *emulator, const json_t *request,
                                     json_t **result);
