/* The server: one event loop, and the only writer of its fabric. */
#pragma once

#include <event2/event.h>

#include "host/mad/service.h"
#include "ipc/folder.h"
#include "sim/journal.h"
#include "sim/sampling.h"
#include "sim/training.h"
#include "traffic/traffic.h"

struct server;
struct connection;
struct umad_client;
struct manager_program;

struct manager_status {
	const char *state;
	const char *log;      /* or NULL */
	pid_t pid;            /* or 0 */
	struct error trouble; /* why it cannot do all its work, or "" */
	bool is_starting;     /* one has a link, and has not yet said that it is a manager */
};

/* What --sm chooses. */
struct manager_kind {
	const char *name;
	/* Calls server_ready() or server_fail(), now or later. */
	void (*start)(struct server *server);
	/* These are optional. */
	void (*stop)(struct server *server);
	void (*step_aside)(struct server *server); /* a program has opened issm */
	void (*follow_power)(struct server *server, const struct node *node);
	void (*describe)(const struct server *server, struct manager_status *status);
	/* Optional: judges the --sm-arg. Without it or a program, none is taken. */
	bool (*check_arguments)(char *const *arguments, size_t count, struct error *error);
	const struct manager_program *program; /* of a real one */
	bool is_for_opa;
};

struct server_options {
	const char *name;
	const char *topology; /* as the user gave it */
	const struct manager_kind *manager;
	char **manager_arguments;
	size_t manager_argument_count;
	const char *manager_folder; /* from which their paths start; NULL for the working folder */
	uint64_t seed;
	bool starts_on_first_node; /* of programs that name no host, even if it is a switch */
	/* The server stops when the other end of this socket is closed. -1 for none. */
	int starter_fd;
	/*
	 * Called once, when the fabric is ready, with a warning or "". Returns whether to go on
	 * watching `starter_fd`.
	 */
	bool (*on_ready)(const struct server_options *options, const char *warning);
};

struct server {
	const struct server_options *options;
	struct fabric *fabric;
	struct folder *folder;
	struct mad_service service;
	struct training training;
	struct timeline timeline;
	struct sampling sampling;
	struct traffic traffic;
	void *manager; /* its own state */
	struct ethernet *ethernet;
	struct flap *flaps;
	struct journal journal;

	struct event_base *events;
	struct event *listener, *alarm, *starter, *folder_watch;
	uint64_t alarm_ns;
	struct connection *connections;
	struct connection *issm_users;    /* in order of arrival; the first for a port holds it */
	struct umad_client *busy_clients; /* those to look at before sleeping */
	bool *has_host_folder;
	struct adapter_clients *verbs_at; /* by node; NULL until a context is opened */
	struct observer verbs_observer;
	struct capture *captures;
	struct tap tap;

	struct error *error;
	struct error warning; /* for whoever has started it */
	bool stopping, failed;
};

/* Serves until it is told to stop. The fabric and the folder stay the caller's. */
bool server_run(struct fabric *fabric, struct folder *folder, const struct server_options *options,
                struct error *error);

/* All zeros for a kind of manager that has nothing to say. */
struct manager_status server_manager_status(const struct server *server);

void server_ready(struct server *server);
/* Stops the server; `server->error` says why. */
void server_fail(struct server *server);

/* NULL for an unknown name. */
const struct manager_kind *manager_by_name(const char *name);
extern const struct manager_kind builtin_manager, opensm_manager, opafm_manager, no_manager;
