/*
 * Which of the process's descriptors are ours. A program can close one and get its number again
 * without our seeing either, so the table only says where to look: before anything is done to a
 * descriptor, the kernel is asked whether it is still the same file.
 *
 * Each of ours has a label, so one that comes from dup, exec or another process is recognised at
 * its first use.
 */
#pragma once

#include "base/fd_ref.h"
#include "host/vfs/place.h"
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
	FD_DEAD,  /* It is a umad file whose fabric is gone, or is not this process's. */
	FD_VALUE, /* It is a file of sysfs. */
	FD_HELD,  /* It is issm or a description being written; the server acts at its close. */
	FD_NETLINK,
	FD_CM,
	FD_LABELLED, /* It stands for any other file of the host. */
	/* These two are not recognised after exec. */
	FD_VERBS,
	FD_RING,
};

/*
 * This memory stays mapped for good; closing only puts zeros in the area's place. So a thread that
 * is still inside a call needs no reference, and cannot crash.
 */
struct umad_memory {
	struct walk walk; /* It is too large for a small stack. The area's send lock guards it. */
	alignas(LARGEST_PAGE) struct umad_area area;
};

struct descriptor {
	_Atomic enum descriptor_kind kind;
	_Atomic bool is_far; /* No path leads from this folder into ours by a hidden way. */
	struct umad_memory *_Atomic umad;
	struct fd_ref file;
};

extern struct descriptor descriptors[DESCRIPTOR_LIMIT];

/* It returns what the descriptor was when it was last seen. */
static inline enum descriptor_kind descriptor_noted_kind(int fd)
{
	return (unsigned)fd < DESCRIPTOR_LIMIT ? descriptors[fd].kind : FD_FOREIGN;
}

/* It returns what the descriptor is at present, and keeps errno. */
enum descriptor_kind descriptor_check(int fd);

static inline bool descriptor_is(int fd, enum descriptor_kind kind)
{
	enum descriptor_kind noted = descriptor_noted_kind(fd);

	return (noted == kind || noted == FD_UNKNOWN) && descriptor_check(fd) == kind;
}

/* Call it before a close, or for a new file. It returns false if the table has no place for it. */
bool descriptor_forget(int fd);
/* The number must have been forgotten. */
void descriptor_remember(int fd, enum descriptor_kind kind);
void descriptor_note_far(int fd);

/* It takes what a call has returned for a real file, which then needs no look at its first use. */
static inline int descriptor_note_foreign(int fd)
{
	if (descriptor_forget(fd))
		descriptor_remember(fd, FD_FOREIGN);
	return fd;
}

/* It is false in a child of vfork(), which shares this table but not the descriptors. */
bool descriptors_are_own(void);

/* Both take open()'s flags, and return the descriptor or -errno. The first calls the server. */
int descriptor_open(enum call call, const struct place *place, int flags);
int descriptor_open_plain(const struct place *place, int flags);

/* A descriptor that arrives may be ours, at a number that was last seen as another's. */
ssize_t descriptor_forget_received(struct msghdr *message, ssize_t size);
