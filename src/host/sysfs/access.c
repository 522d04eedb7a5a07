#include "host/sysfs/access.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "ipc/environment.h"

static bool parent_exists(const char *real)
{
	char *parent = strndupa(real, strrchr(real, '/') - real);

	return !access(parent, F_OK);
}

int sysfs_refuse(const char *real, enum sysfs_change change)
{
	/* Others are stopped by the folder's mode. Root finds that sysfs lacks the operation. */
	int for_entry = geteuid() || change == CHANGE_CREATE ? -EACCES : -EPERM;
	bool adds = change == CHANGE_CREATE || change == CHANGE_ADD;
	int missing = faccessat(AT_FDCWD, real, F_OK, AT_SYMLINK_NOFOLLOW) ? -errno : 0;

	if (missing)
		return adds && missing == -ENOENT && parent_exists(real) ? for_entry : missing;
	if (adds)
		return -EEXIST;
	return change == CHANGE_REMOVE ? for_entry : change == CHANGE_SIZE ? -EACCES : -EPERM;
}

int sysfs_judge_open(const char *real, const struct sysfs_file *file, int flags)
{
	struct stat status = { .st_mode = S_IFREG };

	if (!open_would_change(flags))
		return flags;
	if (!file && stat(real, &status))
		return flags & O_CREAT ? sysfs_refuse(real, CHANGE_CREATE) : -errno;
	if (flags & O_CREAT && flags & O_EXCL)
		return -EEXIST;
	if (S_ISDIR(status.st_mode))
		return (flags & O_TMPFILE) == O_TMPFILE ? -EOPNOTSUPP : -EISDIR;
	if (flags & O_DIRECTORY)
		return -ENOTDIR;
	if (flags & O_ACCMODE && (!file || file->kind == SYSFS_VALUE))
		return -EACCES;
	return flags & ~(O_CREAT | O_TRUNC);
}

const char *sysfs_path_of(const char *fabric_folder, const char *real)
{
	return take_text(&real, fabric_folder) && take_text(&real, "/" HOST_FOLDER_PREFIX) &&
	                       take_decimal(&real, &(uint64_t){ 0 }) && *real == '/'
	               ? real
	               : nullptr;
}
