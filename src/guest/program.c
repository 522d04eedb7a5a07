#include "guest/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define WORDS_MAX    24
#define SCRIPT_BYTES 4096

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
	for (Elf_Scn *section = nullptr;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (strstr(elf_strptr(elf, names, header.sh_name) ?: "", ".go.build"))
			return true;
	return false;
}

static bool text_bypasses_libc(const char *text, unsigned *words_left);

/* A wrapper ends by becoming its program. */
static bool script_bypasses_libc(int fd, unsigned *words_left)
{
	char text[SCRIPT_BYTES + 1] = "";
	const char *last = nullptr;

	if (pread(fd, text, SCRIPT_BYTES, 0) < 2 || strncmp(text, "#!", 2) != 0)
		return false;
	for (const char *at = text; (at = strstr(at, "exec ")); at++)
		last = at;
	return last && text_bypasses_libc(last + strlen("exec "), words_left);
}

/* It returns whether the file is a program at all. */
static bool inspect(const char *path, bool *bypasses, unsigned *words_left)
{
	struct stat status;
	Elf *elf;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, X_OK))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
	*bypasses = elf && elf_kind(elf) == ELF_K_ELF ? is_static(elf) || is_go(elf)
	                                              : script_bypasses_libc(fd, words_left);
	elf_end(elf);
	close(fd);
	return true;
}

static bool word_bypasses_libc(const char *word, unsigned *words_left)
{
	bool bypasses = false, found = false;
	size_t length;

	if (strchr(word, '/'))
		return inspect(word, &bypasses, words_left) && bypasses;
	for (const char *folder = getenv("PATH"); folder && *folder && !found;
	     folder += length + !!folder[length]) {
		char *path;

		length = strcspn(folder, ":");
		path = format("%.*s%s%s", (int)length, folder, length ? "/" : "", word);
		found = inspect(path, &bypasses, words_left);
		free(path);
	}
	return bypasses;
}

/* The text may be a shell's command. Options and assignments name no program. */
static bool text_bypasses_libc(const char *text, unsigned *words_left)
{
	char *copy = format("%s", text), *rest = copy, *word;
	bool bypasses = false;

	while (!bypasses && *words_left && (word = strsep(&rest, " \t\n;&|()'\""))) {
		if (!*word || *word == '-' || strchr(word, '='))
			continue;
		--*words_left;
		bypasses = word_bypasses_libc(word, words_left);
	}
	free(copy);
	return bypasses;
}

bool command_bypasses_libc(char *const argv[])
{
	unsigned words_left = WORDS_MAX;

	elf_version(EV_CURRENT);
	for (; *argv && words_left; argv++)
		if (strchr(*argv, ' ') && !access(*argv, X_OK)
		            ? word_bypasses_libc(*argv, &words_left)
		            : text_bypasses_libc(*argv, &words_left))
			return true;
	return false;
}
