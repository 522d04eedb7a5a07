/*
 * Usage: walk WAY FOLDER...
 * This lists trees in the format of test_tree.py, by each way that libc and Linux have.
 */
#include <assert.h>
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <liburing.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *way;
static struct io_uring ring;

static bool is(const char *name)
{
	return !strcmp(way, name);
}

/* The second way enters the kernel as a program without liburing would. */
static int ring_result(void)
{
	struct io_uring_cqe *completion;
	int result;

	if (is("io_uring")) {
		io_uring_submit(&ring);
	} else {
		*ring.sq.ktail = ring.sq.sqe_head = ring.sq.sqe_tail;
		syscall(SYS_io_uring_enter, ring.ring_fd, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0);
	}
	io_uring_wait_cqe(&ring, &completion);
	result = completion->res;
	io_uring_cqe_seen(&ring, completion);
	return result;
}

static int open_at(int folder, const char *name, int flags)
{
	if (is("syscall"))
		return (int)syscall(
			SYS_openat2, folder, name,
			&(struct open_how){ flags, .resolve = folder < 0 ? 0 : RESOLVE_BENEATH },
			sizeof(struct open_how));
	if (!ring.ring_fd)
		return openat(folder, name, flags);
	io_uring_prep_openat(io_uring_get_sqe(&ring), folder, name, flags, 0);
	return ring_result();
}

static mode_t mode_at(int folder, const char *name)
{
	static struct statx extended; /* The ring keeps a pointer to it. */
	struct stat status = {};

	extended.stx_mode = 0;
	if (is("syscall")) {
		syscall(SYS_statx, folder, name, AT_SYMLINK_NOFOLLOW, STATX_MODE, &extended);
	} else if (ring.ring_fd) {
		io_uring_prep_statx(io_uring_get_sqe(&ring), folder, name, AT_SYMLINK_NOFOLLOW,
		                    STATX_MODE, &extended);
		ring_result();
	} else {
		fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW);
	}
	return extended.stx_mode | status.st_mode;
}

static void check_descriptor(int fd, const char *path)
{
	struct statvfs top, by_name, by_number;
	struct stat named, opened;

	assert(!stat(path, &named) && !fstat(fd, &opened));
	assert(named.st_dev == opened.st_dev && named.st_ino == opened.st_ino &&
	       named.st_mode == opened.st_mode && named.st_size == opened.st_size);
	assert(!statvfs("/sys", &top) && !statvfs(path, &by_name) && !fstatvfs(fd, &by_number));
	assert(top.f_fsid == by_name.f_fsid && top.f_fsid == by_number.f_fsid);
}

static void print(int folder, const char *name, const char *path, mode_t mode)
{
	volatile size_t unknown_size =
		PATH_MAX; /* This makes the compiler call the checked function. */
	unsigned char bytes[PATH_MAX];
	ssize_t size = 0;
	int fd = S_ISREG(mode) && (strstr(path, "0fab:") || strstr(path, "/virtual/net/") ||
	                           strstr(path, "/class/") || strstr(path, "/module/"))
	                 ? open_at(folder, name, O_RDONLY)
	                 : -1;

	printf("%c %s ", S_ISDIR(mode) ? 'd' : S_ISLNK(mode) ? 'l' : 'f', path);
	if (S_ISLNK(mode))
		size = readlinkat(folder, name, (char *)bytes, unknown_size);
	if (fd >= 0) {
		check_descriptor(fd, path);
		size = read(fd, bytes, sizeof(bytes));
		close(fd);
	}
	for (ssize_t i = 0; i < size; i++)
		printf("%02x", bytes[i]);
	putchar('\n');
}

static void walk(int parent, const char *name, const char *path);

static void visit(int folder, const char *path, const char *name)
{
	char whole[PATH_MAX];

	snprintf(whole, sizeof(whole), "%s/%s", path, name);
	if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
		walk(is("scandir") ? AT_FDCWD : folder, is("scandir") ? whole : name, whole);
}

static void list_by_records(int fd, const char *path)
{
	alignas(struct dirent64) char records[512];
	long size;

	while ((size = syscall(SYS_getdents64, fd, records, sizeof(records))) > 0)
		for (char *at = records; at < records + size;
		     at += ((struct dirent64 *)at)->d_reclen)
			visit(fd, path, ((struct dirent64 *)at)->d_name);
}

/* It reads each entry a second time, after going back to it. */
static void list_by_stream(int fd, const char *path)
{
	DIR *folder = fd < 0 ? nullptr : fdopendir(fd);

	assert(folder);
	for (long place; place = telldir(folder), readdir(folder);) {
		seekdir(folder, place);
		visit(fd, path, readdir(folder)->d_name);
	}
	closedir(folder);
}

static void list_by_scan(const char *path)
{
	struct dirent **entries;
	int count = scandir(path, &entries, nullptr, alphasort);

	assert(count >= 2);
	for (int i = 0; i < count; i++) {
		visit(AT_FDCWD, path, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

static void walk(int parent, const char *name, const char *path)
{
	mode_t mode = mode_at(parent, name);
	int fd = S_ISDIR(mode) ? open_at(parent, name, O_DIRECTORY) : -1;

	print(parent, name, path, mode);
	if (fd < 0)
		return;
	check_descriptor(fd, path);
	if (is("syscall"))
		list_by_records(fd, path);
	else if (is("scandir"))
		list_by_scan(path);
	else
		list_by_stream(open_at(parent, name, O_DIRECTORY), path);
	close(fd);
}

static int print_found(const char *path, const struct stat *status, int, struct FTW *place)
{
	print(AT_FDCWD, is("nftw-chdir") ? path + place->base : path, path, status->st_mode);
	return 0;
}

static void walk_by_fts(char **paths)
{
	FTS *tour = fts_open(paths, FTS_PHYSICAL | FTS_NOCHDIR, nullptr);
	const FTSENT *entry;

	while ((entry = fts_read(tour)))
		if (entry->fts_info != FTS_DP && entry->fts_info != FTS_DNR)
			print(AT_FDCWD, entry->fts_accpath, entry->fts_path,
			      entry->fts_statp->st_mode);
	fts_close(tour);
}

static int start_ring(void)
{
	struct io_uring_params parameters = {};
	int fd;

	if (is("io_uring"))
		return io_uring_queue_init(4, &ring, 0);
	fd = (int)syscall(SYS_io_uring_setup, 4, &parameters);
	if (fd < 0 || io_uring_queue_mmap(fd, &parameters, &ring))
		return -errno;
	ring.ring_fd = ring.enter_ring_fd = fd;
	for (unsigned i = 0; i < parameters.sq_entries; i++)
		ring.sq.array[i] = i;
	return 0;
}

int main(int, char **argv)
{
	int failure;

	way = argv[1];
	failure = strstr(way, "io_uring") ? start_ring() : 0;
	if (failure)
		return -failure;
	if (is("fts"))
		walk_by_fts(argv + 2);
	for (char **path = argv + 2; !is("fts") && *path; path++) {
		if (strstr(way, "nftw"))
			nftw(*path, print_found, 8,
			     FTW_PHYS | (is("nftw") ? 0 : FTW_CHDIR | FTW_DEPTH));
		else
			walk(AT_FDCWD, *path, *path);
	}
	return 0;
}
