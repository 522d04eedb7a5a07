/*
 * Calls that may take long, or that must not meet a task half done, wait in a queue. The server
 * runs them in order, outside its event loop, so that their tasks can yield to that loop.
 */
#pragma once

#include "server/connection.h"

/* The connection is closed after `serve`, unless that has made it one that lasts. */
void queue_add(struct connection *connection, enum moment moment,
               void (*serve)(struct connection *connection));
void queue_remove(struct connection *connection);

/* It does what is due, runs the first call that waits, and returns whether there are more. */
bool queue_run(struct server *server);
void queue_yield(struct task *task, bool is_at_rest);
