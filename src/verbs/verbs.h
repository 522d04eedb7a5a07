/*
 * The kernel's uverbs device and the adapter behind it, for rdma-core's rxe provider. A context
 * lives in its program: it copies to and from that program's memory, walks each packet through the
 * image, and hands it to the receiving context.
 */
#pragma once

#include <sys/types.h>

#include "model/fabric.h"

struct context;

/*
 * Takes a connection that has answered CALL_OPEN_VERBS, with its slot and its descriptor of events.
 * `file` is the program's, an empty memfd in which the queues will lie. NULL if memory is short.
 */
struct context *context_open(const struct fabric *fabric, const struct node *node, int server,
                             unsigned slot, int events, int file);
void context_close(struct context *context);
/* In a child after fork, which has no use of it. */
void context_abandon(struct context *context);

/* A write to the device. Returns `size` or -errno. */
ssize_t context_command(struct context *context, const void *bytes, size_t size);

/* The program is polling, and may as well do the adapter's work. Returns whether there was any. */
bool context_poll(struct context *context);
