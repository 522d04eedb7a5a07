/* ibsim's console commands, in terms of our operations. */
#pragma once

#include "cli/command.h"
#include "model/query/lookup.h"

struct console {
	const char *fabric_name;
	const struct fabric *fabric; /* only to look at */
	FILE *out;
	unsigned depth; /* of command files */
	uint64_t verbosity;
	bool has_quit;
};

/* Returns false, with the error set, for a line that is unknown or fails. */
bool console_run(struct console *console, const char *line, struct error *error);
/* The same, but a failure is only printed. */
void console_take(struct console *console, const char *line);

/* Dumps one node, or with NULL all. Returns false if the image could not be read. */
bool console_dump(const struct console *console, const struct node *only);
/* A node's id, safe to print. */
struct label console_id(const struct fabric *fabric, const struct node *node);
