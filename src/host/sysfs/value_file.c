#include "host/sysfs/value_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scratch.h"
#include "base/text.h"

#define NAME_PREFIX "fauxfab:"

static_assert(2 * SYSFS_VALUE_MAX <= SCRATCH_BYTES, "a value has room beside its last one");

static int file_of(const char *text, int length, const char *path, int flags)
{
	char name[sizeof(NAME_PREFIX) + SYSFS_PATH_MAX];
	int fd;

	if (length < 0)
		return length;
	snprintf(name, sizeof(name), NAME_PREFIX "%s", path);
	fd = memfd_create(name, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd < 0)
		return -errno;
	if (pwrite(fd, text, length, 0) == length)
		return fd;
	close(fd);
	return -ENOMEM;
}

int value_file_open(const struct sysfs_file *file, const char *path, int flags)
{
	char *text = scratch_take();
	int fd = text ? file_of(text, sysfs_read(file, text), path, flags) : -ENOMEM;

	scratch_give_back(text);
	return fd;
}

const char *value_file_path(char *link_target)
{
	const char *path = link_target;

	if (!take_text(&path, "/memfd:" NAME_PREFIX))
		return nullptr;
	*strchrnul(link_target, ' ') = '\0'; /* This cuts off " (deleted)". */
	return path;
}

static bool refresh(int fd, const struct sysfs_file *file, char *now, char *then)
{
	int length = sysfs_read(file, now);
	/* The call is raw because the preload's pread() comes here. */
	long old_length = syscall(SYS_pread64, fd, then, SYSFS_VALUE_MAX, 0);
	bool is_there = length != -ENODEV;

	length = is_there ? length : 0;
	if (length >= 0 && (old_length != length || memcmp(now, then, length) != 0) &&
	    pwrite(fd, now, length, 0) == length && length < old_length)
		(void)!ftruncate(fd, length);
	return is_there;
}

bool value_file_refresh(int fd, const struct sysfs_file *file)
{
	char *room = scratch_take();
	bool is_there = !room || refresh(fd, file, room, room + SYSFS_VALUE_MAX);

	scratch_give_back(room);
	return is_there;
}
