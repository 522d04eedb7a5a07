/*
 * The ranks of a job hold their devices until all have opened theirs, so to wait for a free
 * descriptor would be to wait for ever. The server keeps its last few for calls that end at once.
 */
#pragma once

#include "server/connection.h"

/* It tells whether those are all free, and takes any open descriptor. */
bool reserve_is_whole(int fd);
/* If only those are left, this refuses the connection's first call, and returns true. */
bool reserve_refuses(struct connection *connection);
