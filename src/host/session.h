/* A session attaches a process to a fabric, as a reader on one of its hosts. */
#pragma once

#include "ipc/environment.h"
#include "ipc/message.h"
#include "model/fabric.h"

struct session {
	struct fabric fabric;
	const struct host *host;
	const struct identity *identity;
	/* Unless it is null, it returns once the server's answer can be read from the connection.
	 */
	void (*await)(int connection);
};

/*
 * The rules of a host's kernel run inside the program itself, or else in its supervisor. They
 * take this, to know for whom they act.
 */
struct process {
	pid_t pid; /* It is 0 for the process in which they run. */
	const struct identity *identity;
	/* It returns null without a fabric, and then tells the user why if it `is_needed`. */
	const struct session *(*attach)(const struct process *process, bool is_needed);
};

static inline const struct session *process_session(const struct process *process)
{
	return process->attach(process, true);
}

/* Both return 0 or -errno. The first maps the image of the fabric in `folder`. */
int image_attach(struct fabric *fabric, const char *folder);
/* The caller has set `identity`, which must outlast the session, and `await`. */
int session_open(struct session *session);
/* It writes to `fd` why session_open() has failed. */
void session_explain(int fd, const struct identity *identity, int failure);

/* It returns a new connection to the server, or -errno. */
int session_reach(const struct identity *identity);
/*
 * It makes a first call for the session's host, and returns the answer or -errno. On success it
 * keeps the connection in `connection`, unless that is null.
 */
int session_ask(const struct session *session, struct message *call, int *connection);

static inline uint32_t session_host_index(const struct session *session)
{
	return (uint32_t)(session->host - session->fabric.hosts);
}
