#include "base/fd_ref.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct fd_ref fd_ref_of(int fd)
{
	struct fd_ref ref = { .number = fd };
	struct stat status;
	int saved = errno;

	/* libc's fstat() is a call with a path, which a supervisor would have to look at. */
	if (!syscall(SYS_fstat, fd, &status)) {
		ref.device = status.st_dev;
		ref.inode = status.st_ino;
	}
	errno = saved;
	return ref;
}

int fd_ref_get(const struct fd_ref *ref)
{
	struct fd_ref now;

	if (!ref->inode)
		return -1;
	now = fd_ref_of(ref->number);
	return now.inode == ref->inode && now.device == ref->device ? ref->number : -1;
}

void fd_ref_close(struct fd_ref *ref)
{
	if (fd_ref_get(ref) >= 0)
		close(ref->number);
	*ref = (struct fd_ref){ .number = -1 };
}
