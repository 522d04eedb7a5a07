#include "server/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define WORDS_MAX 6

static bool is_static(Elf *elf)
{
	size_t count = 0;
	GElf_Phdr header;

	elf_getphdrnum(elf, &count);
	for (size_t i = 0; i < count; i++)
		if (gelf_getphdr(elf, (int)i, &header) && header.p_type == PT_INTERP)
			return false;
	return count;
}

static bool is_go(Elf *elf)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (strstr(elf_strptr(elf, names, header.sh_name) ?: "", ".go.build"))
			return true;
	return false;
}

/* Returns whether it is a program at all. */
static bool inspect(const char *path, bool *bypasses)
{
	struct stat status;
	Elf *elf;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, X_OK))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	*bypasses = elf && elf_kind(elf) == ELF_K_ELF && (is_static(elf) || is_go(elf));
	elf_end(elf);
	close(fd);
	return true;
}

static bool word_bypasses_libc(const char *word)
{
	bool bypasses = false, found = false;
	size_t length;

	if (strchr(word, '/'))
		return inspect(word, &bypasses) && bypasses;
	for (const char *folder = getenv("PATH"); folder && *folder && !found;
	     folder += length + !!folder[length]) {
		char *path;

		length = strcspn(folder, ":");
		path = format("%.*s%s%s", (int)length, folder, length ? "/" : "", word);
		found = inspect(path, &bypasses);
		free(path);
	}
	return bypasses;
}

bool command_bypasses_libc(char *const argv[])
{
	elf_version(EV_CURRENT);
	for (unsigned i = 0; i < WORDS_MAX && argv[i]; i++)
		if (*argv[i] != '-' && word_bypasses_libc(argv[i]))
			return true;
	return false;
}
