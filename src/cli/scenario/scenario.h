/* A scenario file is read into a tree of steps. docs/scenarios.md has the format. */
#pragma once

#include <yaml.h>

#include "base/error.h"
#include "base/memory.h"

#define SCENARIO_VERSION 1
#define NO_TIME          UINT64_MAX

enum action {
	ACTION_NONE,
	ACTION_DO,
	ACTION_RUN,
	ACTION_WAIT,
	ACTION_SETTLE,
	ACTION_STEPS,
	ACTION_ONE_OF,
};

struct pick {
	const char *name;
	const char *kind; /* If it is null, the pick is among `choices`. */
	ARRAY(const char *) choices;
};

/* Its texts belong to the scenario's document. */
struct step {
	enum action action;
	size_t line;
	const char *text, *host, *expect;
	uint64_t at_ns, within_ns; /* They may be NO_TIME. */
	uint64_t wait_ns, every_ns, repeat;
	bool should_fail;
	ARRAY(struct pick) picks;
	ARRAY(struct step) steps;
};

struct scenario {
	const char *path;
	yaml_document_t document;
	const char *fabric, *seed; /* They may be null. */
	size_t fabric_line, step_count;
	struct step all;
};

/* `path` may be "-". The scenario must be freed whatever these return. */
bool scenario_load(struct scenario *scenario, const char *path, struct error *error);
bool scenario_parse(struct scenario *scenario, const char *name, const char *text, size_t size,
                    struct error *error);
void scenario_free(struct scenario *scenario);
