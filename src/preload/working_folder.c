/* In one of our folders, a program's real working folder is the removed one that stands for it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/direct.h"
#include "preload/libc.h"
#include "preload/path.h"

WRAPPER int fchdir(int fd)
{
	int result = REAL(fchdir)(fd);

	path_forget_folder();
	return result;
}

WRAPPER int chdir(const char *path)
{
	REDIRECT to = path_redirect(AT_FDCWD, path, true);
	int result, fd;

	if (to.ours) {
		fd = place_judge_open(to.ours, O_DIRECTORY) ?: place_open(to.ours, O_CLOEXEC);
		result = (int)libc_result(fd < 0 ? fd : DIRECT(fchdir, fd));
		DIRECT(close, fd);
	} else {
		result = REAL(chdir)(to.path);
	}
	path_forget_folder();
	return result;
}

WRAPPER char *getcwd(char *buffer, size_t size)
{
	REDIRECT to = folder_redirect(AT_FDCWD);
	size_t needed;

	if (!to.ours || to.ours->failure || (buffer && !size))
		return REAL(getcwd)(buffer, size);
	needed = strlen(to.ours->path) + 1;
	if (size && size < needed) {
		errno = ERANGE;
		return nullptr;
	}
	buffer = buffer ?: malloc(MAX(size, needed));
	return buffer ? memcpy(buffer, to.ours->path, needed) : nullptr;
}

WRAPPER char *__getcwd_chk(char *buffer, size_t size, size_t room)
{
	return size > room ? REAL(__getcwd_chk)(buffer, size, room) : getcwd(buffer, size);
}

WRAPPER char *get_current_dir_name(void)
{
	return REAL(get_current_dir_name)() ?: getcwd(nullptr, 0);
}
