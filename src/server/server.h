/* The server: one event loop, and the only writer of its fabric. */
#pragma once

#include <event2/event.h>

#include "ipc/folder.h"
#include "ops/operation.h"

struct server_options {
	const char *name;
	const char *topology; /* as the user gave it */
	struct manager_options manager;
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
	struct emulator emulator;
	struct observer observer;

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

	bool stopping, failed;
};

/* Serves until it is told to stop. The fabric and the folder stay the caller's. */
bool server_run(struct fabric *fabric, struct folder *folder, const struct server_options *options,
                struct error *error);

/* Stops the server; the error of server_run() says why. */
void server_fail(struct server *server);
