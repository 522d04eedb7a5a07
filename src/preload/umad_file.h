/* The program's side of an open umad file. `fd` must be one; results are a count or -errno. */
#pragma once

#include "preload/descriptor.h"

ssize_t umad_file_write(int fd, const void *buffer, size_t size);
/* Never waits: an empty file gives -EAGAIN. */
ssize_t umad_file_read(int fd, void *buffer, size_t size);
int umad_file_ioctl(int fd, unsigned long request, void *argument);

/* NULL once the fabric is gone. */
static inline struct umad_area *umad_file_area(int fd)
{
	if (descriptors[fd].kind != FD_UMAD || !fabric_is_served(&session_get()->fabric) ||
	    descriptors[fd].area->is_revoked)
		return NULL;
	return descriptors[fd].area;
}

/* Takes the server's doorbell out of the descriptor, unless a message is waiting. */
void umad_file_quiet(int fd, struct umad_area *area);
