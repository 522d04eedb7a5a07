/*
 * A program that another starts stays on its host, whatever environment it is given. One that needs
 * a supervisor, and ssh, are started by way of the fauxfab command.
 *
 * All of this runs in children of vfork() too, so its memory is on the stack.
 */
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/direct.h"
#include "base/text.h"
#include "host/program.h"
#include "preload/libc.h"
#include "preload/session.h"

#define COMMAND_FROM_PRELOAD "/../../bin/fauxfab"

static char command_path[PATH_MAX];

/* These variables are lists, and need an item each to load this library. */
static struct list_item {
	const char *prefix;
	char item[PATH_MAX];
} lists[] = { { "LD_PRELOAD=" }, { "LD_LIBRARY_PATH=" } };

static void find_own_files(void)
{
	const char *path, *name, *first;
	Dl_info own;

	if (!dladdr(lists, &own) || !(name = strrchr(path = own.dli_fname, '/')))
		return;
	snprintf(command_path, PATH_MAX, "%.*s" COMMAND_FROM_PRELOAD, (int)(name - path), path);
	/* LD_PRELOAD splits at spaces, and has no way to quote them. */
	first = strchr(path, ' ') ? name + 1 : path;
	if (*this_process()->identity->entries[IDENTITY_SLOWDOWN])
		snprintf(lists[0].item, PATH_MAX, "%s:%.*s" SLOW_LIBRARY, first,
		         (int)(name + 1 - first), first);
	else
		snprintf(lists[0].item, PATH_MAX, "%s", first);
	snprintf(lists[1].item, PATH_MAX, "%.*s", strchr(path, ' ') ? (int)(name - path) : 0, path);
}

static size_t count_words(char *const *words)
{
	size_t count = 0;

	while (words && words[count])
		count++;
	return count;
}

static const char *find_value(char *const *entries, const char *prefix)
{
	const char *found = nullptr;

	/* The dynamic loader heeds the last. */
	for (const char *entry; entries && (entry = *entries); entries++)
		if (take_text(&entry, prefix))
			found = entry;
	return found;
}

static bool list_has(const char *list, const char *item)
{
	for (const char *at = list; (at = strstr(at, item)); at++)
		if ((at == list || strchr(": ", at[-1])) && strchr(": ", at[strlen(item)]))
			return true;
	return false;
}

/* After chroot() our files may be out of reach. */
static bool can_keep_host(void)
{
	return *this_process()->identity->entries[IDENTITY_FOLDER] &&
	       !DIRECT(faccessat, AT_FDCWD, command_path, X_OK);
}

/* It returns the word by which the command starts the program, or null if that needs no help. */
static const char *way_for(const char *path)
{
	if (program_is_ssh(path))
		return RUN_SSH;
	return !*this_process()->identity->entries[IDENTITY_SUPERVISED] &&
	                       program_needs_supervisor(path)
	               ? RUN_SUPERVISED
	               : nullptr;
}

struct launch {
	const char *name;
	bool searches;
	char *const *words, *const *environment;
	/* It makes libc's call with the members above. */
	int (*start)(const struct launch *launch);
	int fd, flags; /* These three are the arguments of execveat(). */
	const char *at;
	pid_t *pid;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attributes;
};

static int start_program(struct launch *launch)
{
	const char *search = launch->searches ? getenv("PATH") : "", *way;
	size_t count = count_words(launch->words);
	char path[PATH_MAX];
	const char **words;

	if (!launch->name || program_find(launch->name, &search, path) || !(way = way_for(path)))
		return launch->start(launch);
	words = alloca((count + 4) * sizeof(*words));
	words[0] = launch->name = command_path;
	words[1] = way;
	words[2] = path;
	for (size_t i = 0; i <= count; i++)
		words[3 + i] = i < count ? launch->words[i] : nullptr;
	launch->words = (char *const *)words;
	return launch->start(launch);
}

static int launch_on_host(struct launch launch)
{
	const struct identity *identity = this_process()->identity;
	size_t count = count_words(launch.environment), kept = 0;
	const char **entries =
		alloca((count + IDENTITY_PARTS + ARRAY_SIZE(lists) + 1) * sizeof(*entries));

	if (!can_keep_host())
		return launch.start(&launch);
	for (size_t i = 0; i < count; i++)
		if (identity_part_of(launch.environment[i]) == IDENTITY_PARTS)
			entries[kept++] = launch.environment[i];
	for (unsigned part = 0; part < IDENTITY_PARTS; part++)
		if (*identity->entries[part])
			entries[kept++] = identity->entries[part];
	for (const struct list_item *list = lists; list < lists + ARRAY_SIZE(lists); list++) {
		const char *before = find_value(launch.environment, list->prefix);
		size_t at = 0;
		char *after;

		if (!*list->item || (before && list_has(before, list->item)))
			continue;
		while (at < kept && entries[at] + strlen(list->prefix) != before)
			at++;
		before = before ?: "";
		after = alloca(strlen(list->prefix) + strlen(before) + strlen(list->item) + 2);
		stpcpy(stpcpy(stpcpy(stpcpy(after, list->prefix), before), *before ? ":" : ""),
		       list->item);
		entries[at] = after;
		kept += at == kept;
	}
	entries[kept] = nullptr;
	launch.environment = (char *const *)entries;
	return start_program(&launch);
}

static int start_by_exec(const struct launch *launch)
{
	return (launch->searches ? REAL(execvpe) : REAL(execve))(launch->name, launch->words,
	                                                         launch->environment);
}

static int exec(const char *name, bool searches, char *const words[], char *const environment[])
{
	return launch_on_host((struct launch){ name, searches, words, environment, start_by_exec });
}

/*
 * A Go or static program may have started the real ssh, unseen by us. If that is a script, its
 * interpreter's words come before its own.
 */
static void start_up(int count, char **words)
{
	const char *path = pointer_from(getauxval(AT_EXECFN));
	uint64_t checked;
	int first = 0;

	find_own_files();
	if (!path || !program_is_ssh(path) || !can_keep_host() ||
	    (parse_number(getenv(ENV_REAL_SSH) ?: "", 0, INT_MAX, &checked) &&
	     (pid_t)checked == getpid()))
		return;
	for (int i = 1; i < MIN(count, 3); i++)
		first = strcmp(words[i], path) ? first : i;
	exec(path, false, words + first, environ);
}

/* An ordinary constructor would lose its arguments, as the linker merges it with others. */
[[gnu::section(".init_array"), gnu::used]] static typeof(&start_up) starter = start_up;

WRAPPER int execve(const char *path, char *const words[], char *const environment[])
{
	return exec(path, false, words, environment);
}

WRAPPER int execv(const char *path, char *const words[])
{
	return exec(path, false, words, environ);
}

WRAPPER int execvpe(const char *name, char *const words[], char *const environment[])
{
	return exec(name, true, words, environment);
}

WRAPPER int execvp(const char *name, char *const words[])
{
	return exec(name, true, words, environ);
}

static int exec_list(const char *name, bool searches, bool has_environment, const char *first,
                     va_list rest)
{
	size_t count = 0;
	const char **words;
	va_list counted;

	va_copy(counted, rest);
	for (const char *word = first; word; word = va_arg(counted, const char *))
		count++;
	va_end(counted);
	words = alloca((count + 1) * sizeof(*words));
	for (size_t i = 0; i <= count; i++)
		words[i] = i ? va_arg(rest, const char *) : first;
	return exec(name, searches, (char *const *)words,
	            has_environment ? va_arg(rest, char *const *) : environ);
}

#define EXECUTES_LIST(function, searches, has_environment)                                         \
	WRAPPER int function(const char *name, const char *first, ...)                             \
	{                                                                                          \
		va_list rest;                                                                      \
		int result;                                                                        \
                                                                                                   \
		va_start(rest, first);                                                             \
		result = exec_list(name, searches, has_environment, first, rest);                  \
		va_end(rest);                                                                      \
		return result;                                                                     \
	}

EXECUTES_LIST(execl, false, false)
EXECUTES_LIST(execle, false, true)
EXECUTES_LIST(execlp, true, false)

static int start_by_descriptor(const struct launch *launch)
{
	return (int)libc_result(DIRECT(execveat, launch->fd, launch->name ?: launch->at,
	                               launch->words, launch->environment, launch->flags));
}

/* A descriptor may close at the exec, so a path from one is none to give to a supervisor. */
WRAPPER int execveat(int fd, const char *path, char *const words[], char *const environment[],
                     int flags)
{
	return launch_on_host(
		(struct launch){ *path == '/' || (*path && fd == AT_FDCWD) ? path : nullptr, false,
	                         words, environment, start_by_descriptor, fd, flags, path });
}

WRAPPER int fexecve(int fd, char *const words[], char *const environment[])
{
	return execveat(fd, "", words, environment, AT_EMPTY_PATH);
}

static int start_by_spawn(const struct launch *launch)
{
	return (launch->searches ? REAL(posix_spawnp) : REAL(posix_spawn))(
		launch->pid, launch->name, launch->actions, launch->attributes, launch->words,
		launch->environment);
}

#define SPAWNS(function, searches)                                                                 \
	WRAPPER int function(pid_t *pid, const char *name,                                         \
	                     const posix_spawn_file_actions_t *actions,                            \
	                     const posix_spawnattr_t *attributes, char *const words[],             \
	                     char *const environment[])                                            \
	{                                                                                          \
		return launch_on_host((struct launch){ name, searches, words, environment,         \
		                                       start_by_spawn, .pid = pid, actions,        \
		                                       attributes });                              \
	}

SPAWNS(posix_spawn, false)
SPAWNS(posix_spawnp, true)

static bool has_entry(char *const *entries, const char *entry)
{
	while (entries && *entries && strcmp(*entries, entry) != 0)
		entries++;
	return entries && *entries;
}

static int mend_environment(const struct launch *launch)
{
	for (char *const *entry = launch->environment; entry && *entry; entry++)
		if (!has_entry(environ, *entry))
			setenv(strndupa(*entry, strcspn(*entry, "=")), strchr(*entry, '=') + 1,
			       true);
	return 0;
}

/* libc gives these shells the process's own environment, so that is mended if it needs to be. */
static void prepare_shell(void)
{
	UNNOTICED;

	launch_on_host((struct launch){ .environment = environ, .start = mend_environment });
}

WRAPPER int system(const char *command)
{
	prepare_shell();
	return REAL(system)(command);
}

WRAPPER FILE *popen(const char *command, const char *mode)
{
	prepare_shell();
	return REAL(popen)(command, mode);
}
