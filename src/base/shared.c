#include "base/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIZE_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static int close_failed(int fd)
{
	int failure = -errno;

	close(fd);
	return failure;
}

int shared_create(const char *name, size_t size, enum shared_access for_others, void **memory)
{
	int seals = SIZE_SEALS | (for_others == SHARED_READ ? F_SEAL_FUTURE_WRITE : 0);
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)size))
		return close_failed(fd);
	*memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (*memory == MAP_FAILED)
		return close_failed(fd);
	if (fcntl(fd, F_ADD_SEALS, seals)) {
		munmap(*memory, size);
		return close_failed(fd);
	}
	/* A core dump would touch, and so allocate, every page. */
	madvise(*memory, size, MADV_DONTDUMP);
	return fd;
}

int shared_map(int fd, enum shared_access access, void **memory, size_t *size)
{
	int protection = PROT_READ | (access == SHARED_READ ? 0 : PROT_WRITE);
	int flags = access == SHARED_COPY ? MAP_PRIVATE | MAP_NORESERVE : MAP_SHARED;
	int64_t length = shared_size(fd);

	if (length < 0)
		return (int)length;
	*size = length;
	*memory = mmap(nullptr, *size, protection, flags, fd, 0);
	if (*memory == MAP_FAILED)
		return -errno;
	madvise(*memory, *size, MADV_DONTDUMP);
	return 0;
}

int shared_from_bytes(const char *name, const void *bytes, size_t size)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	for (size_t done = 0; done < size;) {
		ssize_t count = pwrite(fd, (const char *)bytes + done, size - done, (off_t)done);

		if (count < 0)
			return close_failed(fd);
		done += count;
	}
	return fcntl(fd, F_ADD_SEALS, SIZE_SEALS | F_SEAL_WRITE) ? close_failed(fd) : fd;
}

int64_t shared_size(int fd)
{
	struct stat status;

	if (fcntl(fd, F_GET_SEALS) < 0 || fstat(fd, &status))
		return -errno;
	return status.st_size;
}

int shared_read(int fd, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = pread(fd, (char *)bytes + done, size - done, (off_t)done);

		if (count <= 0)
			return count ? -errno : -EIO;
		done += count;
	}
	return 0;
}
