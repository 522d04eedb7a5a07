/* --sm chooses a kind of manager: the built-in one, a real one, or none. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "sim/sim.h"

struct management;

struct manager_status {
	const char *state;
	const char *log;      /* It may be null. */
	pid_t pid;            /* It is 0 if no process runs. */
	struct error trouble; /* It says why the manager cannot do all its work, or is "". */
	bool is_starting;     /* One has a link, but has not yet said that it is a manager. */
};

struct manager_kind {
	const char *name;
	/* Only `start` is required. It calls `management->started`, now or later. */
	void (*start)(struct management *management);
	void (*stop)(struct management *management);
	void (*step_aside)(struct management *management); /* A program has opened issm. */
	void (*reap)(struct management *management);       /* A child process has ended. */
	void (*describe)(const struct management *management, struct manager_status *status);
	/* It checks each --sm-arg. A kind with neither this nor a program takes none. */
	bool (*check_arguments)(char *const *arguments, size_t count, struct error *error);
	const struct manager_program *program; /* Only a real manager has one. */
};

struct manager_options {
	const struct manager_kind *kind;
	char **arguments;
	size_t argument_count;
	const char *folder; /* Relative paths start there, or with null in the working folder. */
};

/* The owner fills in all members but the last three. */
struct management {
	struct manager_options options;
	struct sim *sim;
	const char *fabric_name, *fabric_folder;
	/* It hears that the fabric is up, or else that `error` says why not. */
	void (*started)(struct management *management, bool is_up);
	struct error *error;
	uint32_t first_lid; /* The built-in manager starts there, unless an argument says otherwise.
	                     */
	struct error warning;
	void *state;     /* The kind owns it. */
	bool is_stopped; /* A reset may yield between the stop and the start. */
};

/* The status is all zeros for a kind that has nothing to say. */
struct manager_status management_status(const struct management *management);

/* It returns null for an unknown name. */
const struct manager_kind *manager_by_name(const char *name);
extern const struct manager_kind builtin_manager, opensm_manager, opafm_manager, no_manager;
