/*
 * Which of the process's descriptors are ours. A program can close one and get its number again
 * without our seeing either, so the table only says where to look: before anything is done to a
 * descriptor, the kernel is asked whether it is still the same file.
 *
 * A socket of ours carries a mark, so one that comes from dup, exec or another process is
 * recognised at its first use.
 */
#pragma once

#include "base/fd_ref.h"
#include "host/sysfs/sysfs.h"
#include "ipc/umad_area.h"
#include "net/walk.h"
#include "preload/session.h"

#include <sys/socket.h>

#define DESCRIPTOR_LIMIT 65536
#define LARGEST_PAGE     65536

enum descriptor_kind {
	FD_UNKNOWN,
	FD_FOREIGN,
	FD_UMAD,
	FD_DEAD,  /* a umad file of a fabric that is gone, or is not this process's */
	FD_VALUE, /* a file of sysfs */
	FD_HELD,  /* the server acts when it is closed: issm, or a description being written */
	/* These two are not recognised after exec. */
	FD_VERBS,
	FD_NETLINK,
};

/*
 * Once it is there, it stays mapped for good; closing only puts zeros in the area's place. So a
 * thread that is still inside a call needs no reference, and cannot crash.
 */
struct umad_memory {
	struct walk walk; /* too large for a small stack; the area's send lock guards it */
	struct umad_area area __attribute__((aligned(LARGEST_PAGE)));
};

struct descriptor {
	_Atomic enum descriptor_kind kind;
	struct umad_memory *_Atomic umad;
	struct fd_ref file;
};

extern struct descriptor descriptors[DESCRIPTOR_LIMIT];

/* What the number was when it was last seen. */
static inline enum descriptor_kind descriptor_noted_kind(int fd)
{
	return (unsigned)fd < DESCRIPTOR_LIMIT ? descriptors[fd].kind : FD_FOREIGN;
}

/* What it is now. Keeps errno. */
enum descriptor_kind descriptor_check(int fd);

static inline bool descriptor_is(int fd, enum descriptor_kind kind)
{
	enum descriptor_kind noted = descriptor_noted_kind(fd);

	return (noted == kind || noted == FD_UNKNOWN) && descriptor_check(fd) == kind;
}

/*
 * For a number that is about to be closed, or that stands for a new file. Returns false if the
 * table has no place for it.
 */
bool descriptor_forget(int fd);
/* The number must have been forgotten. */
void descriptor_remember(int fd, enum descriptor_kind kind);

/* Connects to the server for a file of `port`, with the flags of open(). Returns it, or -errno. */
int descriptor_open(enum call call, const struct port *port, int flags);
int descriptor_open_value(const struct sysfs_file *file, const char *path, int flags);

/* A descriptor that arrives may be ours, at a number that was last seen as another's. */
ssize_t descriptor_forget_received(struct msghdr *message, ssize_t size);
