/* The latest things that happened to a fabric. */
#pragma once

#include <time.h>

#include "base/json.h"
#include "model/fabric.h"

#define JOURNAL_SIZE 1001 /* with one for a command that may yet be refused */

struct journal_entry {
	struct timespec real_time;
	uint64_t time_ns; /* of the fabric's clock */
	const char *kind;
	char *text; /* or else: */
	uint32_t port, peer;
	enum port_event event;
	bool is_manager;
};

/* All zeros is one that takes no notes yet. */
struct journal {
	struct fabric *fabric;
	struct observer observer;
	struct journal_entry *entries; /* a ring */
	uint64_t count;
	uint64_t cablings; /* grows whenever a cable moves */
};

void journal_open(struct journal *journal, struct fabric *fabric);
void journal_close(struct journal *journal);

/* Takes `text`. */
void journal_note(struct journal *journal, const char *kind, char *text);

/* The last `most` entries, oldest first. */
json_t *journal_json(const struct journal *journal, uint64_t most);
