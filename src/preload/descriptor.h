/*
 * Which of the process's descriptors are ours. The table is only a cache: a socket of ours carries
 * a mark, so one that comes from dup, exec or another process is recognised at its first use.
 */
#pragma once

#include "host/sysfs.h"
#include "ipc/umad_area.h"
#include "preload/session.h"

#define DESCRIPTOR_LIMIT 65536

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

struct descriptor {
	_Atomic enum descriptor_kind kind;
	/*
	 * Once set, it stays mapped for good; closing only puts zeros in its place. So a thread
	 * that is still inside a call needs no reference, and cannot crash.
	 */
	struct umad_area *_Atomic area;
};

extern struct descriptor descriptors[DESCRIPTOR_LIMIT];

enum descriptor_kind descriptor_probe(int fd);
void descriptor_remember(int fd, enum descriptor_kind kind);

static inline enum descriptor_kind descriptor_kind(int fd)
{
	enum descriptor_kind kind;

	if ((unsigned)fd >= DESCRIPTOR_LIMIT)
		return FD_FOREIGN;
	kind = descriptors[fd].kind;
	return likely(kind) ? kind : descriptor_probe(fd);
}

/* Without a look at one that is not known. */
static inline enum descriptor_kind descriptor_known_kind(int fd)
{
	return (unsigned)fd < DESCRIPTOR_LIMIT ? descriptors[fd].kind : FD_UNKNOWN;
}

static inline bool descriptor_is_umad(int fd)
{
	enum descriptor_kind kind = descriptor_kind(fd);

	return kind == FD_UMAD || kind == FD_DEAD;
}

/* Connects to the server for a file of `port`, with the flags of open(). Returns it, or -errno. */
int descriptor_open(enum call call, const struct port *port, int flags);
int descriptor_open_value(const struct sysfs_file *file, const char *path, int flags);
