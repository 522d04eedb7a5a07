/* --sm chooses a kind of manager: the built-in one, a real one, or none. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "sim/sim.h"

struct management;

struct manager_status {
	const char *state;
	const char *log;      /* or NULL */
	pid_t pid;            /* or 0 */
	struct error trouble; /* why it cannot do all its work, or "" */
	bool is_starting;     /* one has a link, and has not yet said that it is a manager */
};

struct manager_kind {
	const char *name;
	/* It calls `management->started`, now or later. The others are optional. */
	void (*start)(struct management *management);
	void (*stop)(struct management *management);
	void (*step_aside)(struct management *management); /* A program has opened issm. */
	void (*reap)(struct management *management);       /* A child process has ended. */
	void (*describe)(const struct management *management, struct manager_status *status);
	/* It judges the --sm-arg. A kind without it or a program takes none. */
	bool (*check_arguments)(char *const *arguments, size_t count, struct error *error);
	const struct manager_program *program; /* A real one has it. */
};

struct manager_options {
	const struct manager_kind *kind;
	char **arguments;
	size_t argument_count;
	const char *folder; /* Their paths start there, or with NULL in the working folder. */
};

/* Its owner fills in all but the last two. */
struct management {
	struct manager_options options;
	struct sim *sim;
	const char *fabric_name, *fabric_folder;
	/* It hears that the fabric is up, or else that `error` says why not. */
	void (*started)(struct management *management, bool is_up);
	struct error *error;
	struct error warning;
	void *state; /* The kind owns it. */
};

/* Gives all zeros for a kind that has nothing to say. */
struct manager_status management_status(const struct management *management);

/* Gives NULL for an unknown name. */
const struct manager_kind *manager_by_name(const char *name);
extern const struct manager_kind builtin_manager, opensm_manager, opafm_manager, no_manager;
