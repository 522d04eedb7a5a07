#include "base/fd_ref.h"

#include <sys/stat.h>

#include "base/direct.h"

struct fd_ref fd_ref_of(int fd)
{
	struct fd_ref ref = { .number = fd };
	struct stat status;

	if (!DIRECT(fstat, fd, &status)) {
		ref.device = status.st_dev;
		ref.inode = status.st_ino;
	}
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
