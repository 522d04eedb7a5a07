/* These answer the calls that only look at one of our files. */
#include <sys/sysmacros.h>

#include "base/direct.h"
#include "base/text.h"
#include "host/vfs/open.h"

/* Our inodes lie above the real ones of the same device, and still fit in a double. */
uint64_t path_inode(const char *path)
{
	uint64_t hash = 0;

	while (*path)
		hash = hash * 131 + (uint8_t)*path++;
	return random_mix(hash) >> 12 | UINT64_C(1) << 52;
}

mode_t file_mode(const struct sysfs_file *file)
{
	switch (file->kind) {
	case SYSFS_REAL:
	case SYSFS_SHARED:
	case SYSFS_FOLDER:
		return S_IFDIR | 0755;
	case SYSFS_LINK:
		return S_IFLNK | 0777;
	case SYSFS_TEXT:
	case SYSFS_VALUE:
		return S_IFREG | 0444;
	case SYSFS_CONFIG:
	case SYSFS_DESCRIPTION:
		return S_IFREG | 0644;
	case SYSFS_UVERBS:
	case SYSFS_RDMA_CM:
		return S_IFCHR | 0666;
	default:
		return S_IFCHR | 0600;
	}
}

const char *place_top(const struct place *place)
{
	static const char *const tops[] = { "/dev", "/etc", "/proc", "/run" };

	for (unsigned i = 0; i < ARRAY_SIZE(tops); i++)
		if (take_text(&(const char *){ place->path }, tops[i]))
			return tops[i];
	return "/sys";
}

static int count_folder(void *count, const char *, const struct sysfs_file *file)
{
	*(nlink_t *)count += file->kind <= SYSFS_FOLDER && !sysfs_is_gone(file);
	return 0;
}

/* Linux gives a value the size of a page, and a file of /proc none. */
static off_t size_of(const struct place *place)
{
	struct stat status = {};
	int fd;

	if (place->file.kind != SYSFS_TEXT || strcmp(place_top(place), "/etc") != 0)
		return sysfs_is_value(&place->file) ? SYSFS_VALUE_MAX : 0;
	fd = place_open(place, O_CLOEXEC);
	DIRECT(fstat, fd, &status);
	DIRECT(close, fd);
	return status.st_size;
}

int place_stat(const struct place *place, struct stat *status)
{
	const struct sysfs_file *file = &place->file;
	struct stat top = {};

	if (place->failure)
		return place->failure;
	DIRECT(newfstatat, AT_FDCWD, place_top(place), &top, 0);
	*status = (struct stat){
		.st_dev = top.st_dev,
		.st_ino = path_inode(place->path),
		.st_mode = file_mode(file),
		.st_nlink = file->kind == SYSFS_FOLDER ? 2 : 1,
		/* What can be written belongs to whoever asks, since no root is needed here. */
		.st_uid = file->kind >= SYSFS_DESCRIPTION ? geteuid() : 0,
		.st_rdev = file->kind == SYSFS_RDMA_CM ? makedev(CM_DEVICE_MAJOR, CM_DEVICE_MINOR)
		           : file->kind >= SYSFS_UMAD  ? makedev(UMAD_DEVICE_MAJOR, file->minor)
		                                       : 0,
		.st_size = size_of(place),
		.st_blksize = SYSFS_VALUE_MAX,
		.st_atim = top.st_mtim,
		.st_mtim = top.st_mtim,
		.st_ctim = top.st_mtim,
	};
	if (file->kind == SYSFS_FOLDER)
		sysfs_list(file, count_folder, &status->st_nlink);
	return 0;
}

int place_statx(const struct place *place, struct statx *status)
{
	struct statx top = {};
	struct stat plain;
	int failure = place_stat(place, &plain);

	if (failure)
		return failure;
	DIRECT(statx, AT_FDCWD, place_top(place), 0, STATX_MNT_ID, &top);
	*status = (struct statx){
		.stx_mask = STATX_BASIC_STATS | (top.stx_mask & STATX_MNT_ID),
		.stx_blksize = plain.st_blksize,
		.stx_nlink = plain.st_nlink,
		.stx_uid = plain.st_uid,
		.stx_mode = plain.st_mode,
		.stx_ino = plain.st_ino,
		.stx_size = plain.st_size,
		.stx_mtime = { plain.st_mtim.tv_sec, plain.st_mtim.tv_nsec },
		.stx_rdev_major = major(plain.st_rdev),
		.stx_rdev_minor = minor(plain.st_rdev),
		.stx_dev_major = major(plain.st_dev),
		.stx_dev_minor = minor(plain.st_dev),
		.stx_mnt_id = top.stx_mnt_id,
	};
	status->stx_atime = status->stx_ctime = status->stx_mtime;
	return 0;
}

int place_access(const struct place *place, int mode)
{
	mode_t granted = file_mode(&place->file) >> 6;

	if (!sysfs_may_write(&place->file))
		granted &= ~W_OK;
	return place->failure ?: mode & ~granted & (R_OK | W_OK | X_OK) ? -EACCES : 0;
}

bool place_is_process_link(const struct place *place)
{
	const char *path = place->path;

	return take_text(&path, "/proc/") && (strstr(path, "/fd/") || strstr(path, "/cwd"));
}

ssize_t place_readlink(struct place *place, char *target, size_t size)
{
	char *text = place->ahead;
	long length = -EINVAL;

	if (place->failure || !size)
		return place->failure ?: -EINVAL;
	if (place->file.kind == SYSFS_LINK)
		length = sysfs_read_link(&place->file, place->path, text);
	else if (!place_is_ours(place))
		length = DIRECT(readlinkat, AT_FDCWD, place->path, text, PATH_MAX);
	if (length < 0)
		return length;
	text[length] = '\0';
	label_from_link(text);
	size = MIN(size, strlen(text));
	memcpy(target, text, size);
	return (ssize_t)size;
}
