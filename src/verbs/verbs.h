/*
 * A context plays the kernel's uverbs device and the adapter behind it, for rdma-core's rxe
 * provider. It lives in its program: it copies to and from that program's memory, walks each packet
 * through the image, and hands it to the receiving context.
 */
#pragma once

#include <sys/types.h>

#include "model/fabric.h"

struct context;

/*
 * It takes over a connection that has answered CALL_OPEN_VERBS with `slot` and `events`. `file` is
 * the program's, an empty memfd for the queues. It returns null if memory is short.
 */
struct context *context_open(const struct fabric *fabric, const struct node *node, int server,
                             unsigned slot, int events, int file);
void context_close(struct context *context);
/* A child calls this after fork, since it cannot use the context. */
void context_abandon(struct context *context);

/* It handles a write to the device, and returns `size` or -errno. */
ssize_t context_command(struct context *context, const void *bytes, size_t size);

/* A program that polls does the adapter's work here. It returns whether there was any. */
bool context_poll(struct context *context);
/* After so many empty polls a program should give way, as the one that it waits for may need to
 * run. */
unsigned context_polls_per_yield(const struct context *context);
/* These give way. The second returns whether the whole time passed with no packet. */
void context_yield(struct context *context);
bool context_sleep(struct context *context, uint64_t real_ns);

/* Call it before pages are unmapped, so that the regions in them keep what they hold. */
void context_keep_pages(struct context *context, uint64_t start, uint64_t end);
/* A handler of SIGSEGV or SIGBUS calls it. It returns only if the fault is not an adapter's. */
void context_survive_fault(const void *address, const void *signal_context);
