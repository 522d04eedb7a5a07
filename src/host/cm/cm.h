/*
 * The service is the kernel's rdma_cm, and the connection manager beneath it, for all hosts of a
 * fabric at once. It runs in the writer and does no I/O, so a connection outlives its program.
 */
#pragma once

#include "host/mad/service.h"
#include "ipc/cm_command.h"

struct cm_host;
struct cm_id;
struct cm_event;

struct cm_service {
	struct mad_service *mads;
	struct fabric *fabric;
	struct mad_taker taker;
	struct observer observer;
	struct cm_host **hosts; /* Each is null until it is needed. */
	struct early_request *early_requests;
	unsigned early_count;
	struct random random;
	uint32_t last_serial;
	uint64_t resend_ns; /* Unless it is 0, it replaces the seconds that Linux waits. */
	/* It takes over a sentence that says why a connection has failed. */
	void (*explain)(struct cm_service *service, char *text);
};

/* The owner of an open rdma_cm file embeds this struct, zeroed but for the first three members. */
struct cm_file {
	void (*event_came)(struct cm_file *file);
	pid_t pid;
	bool is_root;

	struct cm_host *host;
	struct cm_id *ids;
	struct cm_event *events; /* These have not been read. */
	uint32_t event_count;
};

void cm_service_init(struct cm_service *service, struct mad_service *mads,
                     void (*explain)(struct cm_service *service, char *text));
/* Every file must be closed. */
void cm_service_free(struct cm_service *service);

void cm_file_open(struct cm_file *file, struct cm_service *service, const struct host *host);
/* It destroys the file's ids, which tells their peers. */
void cm_file_close(struct cm_file *file);

/*
 * It runs a command, and returns the size of the response or -errno. It never waits. `source` is
 * the file that MIGRATE_ID names, or null if that is no such file.
 */
int cm_file_run(struct cm_file *file, const struct cm_command *command, struct cm_file *source,
                union cm_response *response);
