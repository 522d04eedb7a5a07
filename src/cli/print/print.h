#pragma once

#include "ops/table.h"

/* It prints the result as JSON, or as text if it has a printer, and returns true for bad news. */
bool print_result(FILE *out, const struct operation *operation, const json_t *result, bool as_json);
void print_json(FILE *out, const json_t *value);
void print_value(FILE *out, const json_t *value);
/* It prints text, and then spaces to fill `width`, or at least one. */
void print_padded(FILE *out, const json_t *text, int width);

typedef void printer(FILE *out, const json_t *result);
printer print_status, print_check, print_events, print_ids, print_flows, print_connections,
	print_trace;
void print_first_connections(FILE *out, const json_t *connections, size_t most);
