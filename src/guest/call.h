/* A call is a system call of a supervised program, which waits for its answer. */
#pragma once

#include <seccomp.h>

#include "guest/supervisor.h"
#include "host/vfs/open.h"

/* A handler returns the call's result, -errno, or one of these. */
#define PASS_ON  INT64_MIN       /* The kernel is to make the call as it is. */
#define ANSWERED (INT64_MIN + 1) /* A descriptor was handed over as the answer. */
#define WAITS    (INT64_MIN + 2) /* It is to be tried again once `socket` is readable. */

struct system_call {
	struct process process;
	struct supervisor *supervisor;
	struct seccomp_notif notice;
	const struct handler *handler;
	const __u64 *arguments;
	struct view *view;
	int socket; /* Unless it is -1, this is our copy of the socket that the call is about. */
	struct place place;
};

/* These arguments, counted from 1, name a file. 0 stands for the working folder, or no path. */
struct file_arguments {
	uint8_t folder, path;
	uint8_t flags; /* It has the flags that start with AT_, or else `fixed_flags` does. */
	int fixed_flags;
};

struct handler {
	int number;
	int64_t (*serve)(struct system_call *call);
	struct file_arguments file;
	struct scmp_arg_cmp only_if; /* Unless it is empty, the filter lets all other calls pass. */
	enum file_change change;
	struct file_arguments other; /* A second file must be on the same file system. */
};

/* Each table ends with a row that has no `serve`. */
extern const struct handler file_handlers[], change_handlers[], socket_handlers[];

const struct identity *call_identity(struct system_call *call);

/* These return 0 or -EFAULT. */
int call_copy_in(const struct system_call *call, uint64_t address, void *bytes, size_t size);
int call_copy_out(const struct system_call *call, uint64_t address, const void *bytes, size_t size);

/* It reads a number from a line of /proc/PID/`file`, or returns 0. */
uint64_t call_read_proc(const struct system_call *call, const char *file, const char *key,
                        int base);
pid_t call_process_id(const struct system_call *call);
/* It returns a copy of the program's descriptor, or -errno. */
int call_copy_descriptor(const struct system_call *call, int fd);

/* These close `fd`, which may be -errno instead. The first makes it the call's result. */
int64_t call_give(const struct system_call *call, int fd, bool closes_at_exec);
/* These two return its number in the program, or -errno. */
int call_add_descriptor(const struct system_call *call, int fd, bool closes_at_exec);
int call_replace(const struct system_call *call, int number, int fd, bool closes_at_exec);

/* It resolves the call's file if that may concern us, and returns whether it has. */
bool call_resolve(struct system_call *call, struct file_arguments file, const struct open_how *how);
