/* Exporters keep a descriptor of a sysfs value and read it again, so the value is refreshed. */
#include "preload/reread.h"

#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/direct.h"
#include "host/vfs/open.h"
#include "preload/libc.h"

/* Nearly every file is read right after its opening, and needs no second look then. */
#define FRESH_NS (50 * NS_PER_US)

static struct sysfs_file values[DESCRIPTOR_LIMIT];
static uint64_t opened_ns[DESCRIPTOR_LIMIT];

void reread_note(int fd, const struct sysfs_file *file, bool is_fresh)
{
	values[fd] = *file;
	opened_ns[fd] = is_fresh ? monotonic_ns() : 0;
}

const struct sysfs_file *reread_file(int fd)
{
	return &values[fd];
}

static int refresh(int fd)
{
	UNNOTICED;

	return fabric_is_served(values[fd].fabric) ? value_refresh(fd, &values[fd]) : 0;
}

int reread_at(int fd, off_t offset)
{
	return offset || !descriptor_is(fd, FD_VALUE) ? 0 : refresh(fd);
}

int reread_here(int fd)
{
	bool is_fresh =
		descriptor_noted_kind(fd) == FD_VALUE && monotonic_ns() < opened_ns[fd] + FRESH_NS;

	return is_fresh || !descriptor_is(fd, FD_VALUE) || DIRECT(lseek, fd, 0, SEEK_CUR)
	               ? 0
	               : refresh(fd);
}

WRAPPER ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	return libc_result(reread_at(fd, offset)) ?: REAL(pread)(fd, buffer, size, offset);
}
ALSO(pread64, pread);

WRAPPER ssize_t __pread_chk(int fd, void *buffer, size_t size, off_t offset, size_t room)
{
	return libc_result(reread_at(fd, offset))
	               ?: REAL(__pread_chk)(fd, buffer, size, offset, room);
}
ALSO(__pread64_chk, __pread_chk);

WRAPPER ssize_t preadv(int fd, const struct iovec *parts, int count, off_t offset)
{
	return libc_result(reread_at(fd, offset)) ?: REAL(preadv)(fd, parts, count, offset);
}
ALSO(preadv64, preadv);

WRAPPER ssize_t preadv2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
{
	return libc_result(offset == -1 ? reread_here(fd) : reread_at(fd, offset))
	               ?: REAL(preadv2)(fd, parts, count, offset, flags);
}
ALSO(preadv64v2, preadv2);

/* What follows may be a read by stdio, or a copy in the kernel, which would pass us by. */
WRAPPER off_t lseek(int fd, off_t offset, int whence)
{
	if (whence == SEEK_SET && reread_at(fd, offset) == -EINVAL)
		return value_spoil(fd), 0;
	if (whence > SEEK_CUR && descriptor_is(fd, FD_VALUE)) {
		offset = value_seek(offset, whence);
		return offset < 0 ? libc_result(offset) : lseek(fd, offset, SEEK_SET);
	}
	return REAL(lseek)(fd, offset, whence);
}
ALSO(lseek64, lseek);

/* stdio would otherwise serve the old text from its buffer. */
static FILE *reread_stream(FILE *stream, off_t offset)
{
	int saved = errno, fd = fileno(stream);

	if (!offset && descriptor_is(fd, FD_VALUE)) {
		fflush(stream);
		refresh(fd);
	}
	errno = saved;
	return stream;
}

WRAPPER int fseeko(FILE *stream, off_t offset, int whence)
{
	return REAL(fseeko)(whence == SEEK_SET ? reread_stream(stream, offset) : stream, offset,
	                    whence);
}
ALSO(fseeko64, fseeko);
ALSO(fseek, fseeko);

WRAPPER void rewind(FILE *stream)
{
	/* NOLINTNEXTLINE(bugprone-unsafe-functions,cert-msc*): The program chose it. */
	REAL(rewind)(reread_stream(stream, 0));
}
