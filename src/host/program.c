#include "host/program.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include "base/direct.h"
#include "base/text.h"

#define DEFAULT_SEARCH "/bin:/usr/bin"
#define SCRIPT_DEPTH   4 /* Linux follows no more interpreters than this. */
#define GO_SECTION     ".go.build"

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static int check_runnable(const char *path)
{
	struct stat status;

	return (int)(DIRECT(newfstatat, AT_FDCWD, path, &status, 0)
	                     ?: !S_ISREG(status.st_mode) ? -EACCES
	                                                 : DIRECT(faccessat, AT_FDCWD, path, X_OK));
}

int program_find(const char *name, const char **search, char path[PATH_MAX])
{
	size_t size = strlen(name) + 1, length;
	int failure = -ENOENT;

	if (size == 1 || size > PATH_MAX)
		return size == 1 ? -ENOENT : -ENAMETOOLONG;
	if (strchr(name, '/'))
		return check_runnable(memcpy(path, name, size));
	for (const char *folder = *search ?: DEFAULT_SEARCH;; folder += length + 1) {
		int result = -ENAMETOOLONG;

		length = strcspn(folder, ":");
		if (length + size + 2 <= PATH_MAX) {
			memcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : "./"), name,
			       size);
			result = check_runnable(path);
		}
		if (!result)
			*search = folder[length] ? folder + length + 1 : "/dev/null";
		failure = !result || result == -EACCES ? result : failure;
		if (!result || !folder[length])
			return failure;
	}
}

static bool read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	return DIRECT(pread64, fd, buffer, size, offset) == (long)size;
}

static bool has_interpreter(int fd, const ElfW(Ehdr) * file)
{
	ElfW(Phdr) part;

	for (unsigned i = 0; i < file->e_phnum; i++)
		if (!read_at(fd, &part, sizeof(part), file->e_phoff + i * sizeof(part)) ||
		    part.p_type == PT_INTERP)
			return true;
	return false;
}

static bool is_go(int fd, const ElfW(Ehdr) * file)
{
	ElfW(Shdr) names;
	char text[1024];

	if (!file->e_shnum ||
	    !read_at(fd, &names, sizeof(names), file->e_shoff + file->e_shstrndx * sizeof(names)))
		return false;
	names.sh_size = MIN(names.sh_size, sizeof(text));
	return read_at(fd, text, names.sh_size, names.sh_offset) &&
	       memmem(text, names.sh_size, GO_SECTION, strlen(GO_SECTION));
}

static bool bypasses_libc(const char *path, unsigned depth)
{
	int fd = (int)DIRECT(openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	union {
		ElfW(Ehdr) elf;
		char line[256];
	} start = {};
	const char *rest = start.line;
	bool bypasses;

	if (fd < 0)
		return false;
	DIRECT(pread64, fd, &start, sizeof(start) - 1, 0);
	/* The dynamic loader has no interpreter either, but loads the preload. */
	bypasses = !memcmp(&start, &__ehdr_start, EI_VERSION) &&
	           start.elf.e_machine == __ehdr_start.e_machine &&
	           (has_interpreter(fd, &start.elf) ? is_go(fd, &start.elf)
	                                            : !strstr(path, "/ld-linux"));
	DIRECT(close, fd);
	if (depth == SCRIPT_DEPTH || !take_text(&rest, "#!"))
		return bypasses;
	rest = skip_blanks(rest);
	start.line[rest - start.line + strcspn(rest, " \t\n")] = '\0';
	return bypasses_libc(rest, depth + 1);
}

bool program_bypasses_libc(const char *path)
{
	return bypasses_libc(path, 0);
}

bool program_needs_supervisor(const char *path)
{
	return !strcmp(basename(path), "gdb") || !strcmp(basename(path), "lldb") ||
	       program_bypasses_libc(path);
}

bool program_is_ssh(const char *path)
{
	return !strcmp(basename(path), "ssh");
}
