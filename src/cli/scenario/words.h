#pragma once

#include "base/error.h"
#include "base/memory.h"

struct variable {
	const char *name, *value;
	const struct variable *outer;
};

/* It returns the length of the name that starts `text`. */
size_t variable_name_length(const char *text);

struct words {
	ARRAY(char *) list; /* null follows the last word. */
	char *storage;
};

/*
 * It splits at blanks, with quotes as in a shell, and replaces $name and ${name}. A value is never
 * split or read again. Unless `splits`, all is one word and quotes are text. The caller frees
 * `words` whatever this returns.
 */
bool words_read(struct words *words, const char *line, bool splits,
                const struct variable *variables, struct error *error);
void words_free(struct words *words);
