/* This is the program's side of a umad file, which `fd` must be. Results are a count or -errno. */
#pragma once

#include "preload/descriptor.h"
#include "preload/library.h"

#define LIBIBUMAD "libibumad.so"
extern struct library libibumad;

ssize_t umad_file_write(int fd, const void *buffer, size_t size);
/* It never waits: an empty file gives -EAGAIN. */
ssize_t umad_file_read(int fd, void *buffer, size_t size);
int umad_file_ioctl(int fd, unsigned long request, void *argument);

/* The answer holds for the rest of a call that has asked is_umad(). */
static inline bool was_umad(int fd)
{
	enum descriptor_kind kind = descriptor_noted_kind(fd);

	return kind == FD_UMAD || kind == FD_DEAD;
}

static inline bool is_umad(int fd, const void *caller)
{
	enum descriptor_kind kind = descriptor_noted_kind(fd);

	if (kind == FD_UNKNOWN || kind == FD_DEAD ||
	    (kind == FD_UMAD && !library_holds(&libibumad, caller)))
		kind = descriptor_check(fd);
	return kind == FD_UMAD || kind == FD_DEAD;
}

/* It returns null once the fabric or the device is gone. */
static inline struct umad_area *umad_file_area(int fd)
{
	if (descriptor_noted_kind(fd) != FD_UMAD || !fabric_is_served(&session_get()->fabric) ||
	    descriptors[fd].umad->area.is_revoked)
		return nullptr;
	return &descriptors[fd].umad->area;
}

/* It takes the server's doorbell out of the descriptor, unless a message is waiting. */
void umad_file_quiet(int fd, struct umad_area *area);
/* It returns once the descriptor shows what is waiting. */
void umad_file_flush(int fd);
