/* A journal keeps the latest things that happened to a fabric. */
#pragma once

#include <time.h>

#include "base/json.h"
#include "model/fabric.h"

#define JOURNAL_SIZE 1001 /* One entry is spare, for a command that may yet be refused. */

struct journal_entry {
	struct timespec real_time;
	uint64_t time_ns; /* This is on the fabric's clock. */
	const char *kind;
	char *text; /* If it is null, the members below describe the event. */
	uint32_t port, peer;
	enum port_event event;
	bool is_manager;
};

/* A journal of all zeros takes no notes until it is opened. */
struct journal {
	struct fabric *fabric;
	struct observer observer;
	struct journal_entry *entries; /* They form a ring. */
	uint64_t count;
	uint64_t cablings; /* It grows whenever a cable moves. */
};

void journal_open(struct journal *journal, struct fabric *fabric);
void journal_close(struct journal *journal);

/* The journal takes ownership of `text`. */
void journal_note(struct journal *journal, const char *kind, char *text);
/* It does the same for a program's connection, unless the latest entry says just that. */
void journal_note_failure(struct journal *journal, char *text);

/* It returns the last `most` entries, oldest first. */
json_t *journal_json(const struct journal *journal, uint64_t most);
