/* ibsim's console commands are translated into our operations. */
#pragma once

#include "cli/command.h"
#include "model/query/lookup.h"

struct console {
	const char *fabric_name;
	const struct fabric *fabric; /* The console only reads it. */
	FILE *out;
	unsigned depth; /* Command files are nested this deep. */
	uint64_t verbosity;
	bool has_quit;
};

/* It returns false, with the error set, for a line that is unknown or fails. */
bool console_run(struct console *console, const char *line, struct error *error);
/* It does the same, but only prints a failure. */
void console_take(struct console *console, const char *line);

/* It dumps one node, or for null all, and returns false if the image could not be read. */
bool console_dump(const struct console *console, const struct node *only);
/* It returns a node's id in a form that is safe to print. */
struct label console_id(const struct fabric *fabric, const struct node *node);
