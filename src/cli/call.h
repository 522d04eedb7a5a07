#pragma once

#include "cli/command.h"
#include "ops/table.h"

/* It waits for the socket to be readable, as request_send() does, or sets the error. */
bool await_server(int socket, const char *fabric_name, uint64_t patience_ns, struct error *error);

/*
 * It takes over `request` and sends it to the fabric's server. `*result` is a new reference. With a
 * `patience_ns` of 0 it waits for as long as the server is at work.
 */
enum operation_outcome request_send(uint64_t patience_ns, const char *fabric_name, json_t *request,
                                    json_t **result, struct error *error);

static inline json_t *request_for(const struct operation *operation, json_t *arguments)
{
	return json_pack("{s:s, s:o}", "operation", operation->name, "arguments", arguments);
}

static inline enum operation_outcome operation_call(const char *fabric_name,
                                                    const struct operation *operation,
                                                    json_t *arguments, json_t **result,
                                                    struct error *error)
{
	return request_send(0, fabric_name, request_for(operation, arguments), result, error);
}

/* It gives a command the operands and options of its operation. */
void command_take_parameters(struct command *command);
/* It prints what may follow the words of a command, for the shell's completion. */
int print_choices(int count, char **words);
int run_operation(const struct arguments *arguments);
json_t *operation_arguments(const struct arguments *arguments);
/* It has the server run an operation with a command's arguments, and returns the exit status. */
int operation_ask(const struct arguments *arguments, const struct operation *operation,
                  json_t **result);
