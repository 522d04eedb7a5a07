/* The server is one event loop, and the only writer of its fabric. */
#pragma once

#include <event2/event.h>

#include "ipc/door.h"
#include "ipc/folder.h"
#include "ops/operation.h"
#include "server/ports.h"

struct server_options {
	const char *name;
	const char *topology; /* It reads as the user gave it. */
	struct manager_options manager;
	const struct activity *activity; /* The fabric starts with it. */
	uint64_t slowdown;
	uint64_t cm_timeout_ns;    /* Unless it is 0, rdma_cm waits so long for each answer. */
	bool starts_on_first_node; /* Programs that name no host run there, switch or not. */
	/* The server stops when the other end of this socket is closed, unless it is -1. */
	int starter_fd;
	/*
	 * The server calls it once, when the fabric is ready, with a warning or "". It returns
	 * whether to go on watching `starter_fd`.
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
	struct event *listener, *door, *alarm, *starter, *folder_watch;
	uint64_t alarm_ns;
	struct connection *connections;
	struct connection *issm_users;     /* A port's first arrival holds its issm. */
	struct umad_client *busy_clients;  /* The server looks at these before it sleeps. */
	struct connection *link_listeners; /* These are sockets of route netlink. */
	struct ports ports;
	struct door_key door_key;
	struct adapter_clients *verbs_at; /* Nodes index it. It is null until a context opens. */
	struct observer verbs_observer;
	struct cm_client *cm_clients;
	struct capture *captures;
	struct tap tap;

	struct connection *queue;
	uint64_t next_yield_ns, next_progress_ns, events_served;
	bool has_yielded, is_polling;

	bool was_ready, stopping, failed;
};

/* It serves until it is told to stop. The fabric and the folder stay the caller's. */
bool server_run(struct fabric *fabric, struct folder *folder, const struct server_options *options,
                struct error *error);

/* It serves what programs have sent, or else waits for that until a time of fabric_now_ns(). */
void server_poll(struct server *server, uint64_t deadline_ns);

/* It stops the server. The caller has put the reason in the error of server_run(). */
void server_fail(struct server *server);
