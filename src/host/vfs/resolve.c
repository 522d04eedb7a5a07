#include "host/vfs/place.h"

#include "base/direct.h"
#include "base/text.h"
#include "host/recent.h"

#define LINKS_MAX 40 /* This is Linux's limit. */

/* It takes a name and the slashes after it. */
static ALWAYS_INLINE bool take_name(const char **path, const char *name)
{
	const char *rest = *path;

	if (!take_text(&rest, name) || (*rest && *rest != '/'))
		return false;
	*path = rest + strspn(rest, "/");
	return true;
}

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !take_text(&text, *starts))
		starts++;
	return *starts;
}

#define STARTS_WITH(text, ...) starts_with_any(text, (const char *const[]){ __VA_ARGS__, nullptr })

[[gnu::noinline]] static bool leads_in_from_root(const char *path)
{
	while (*path == '/' || (*path == '.' && path[1] == '/'))
		path++;
	if (take_name(&path, "dev"))
		return !*path || STARTS_WITH(path, ".", "infiniband", "mst", "fwctl", "fd") ||
		       is_mstflints(path);
	if (take_name(&path, "etc"))
		return !*path || STARTS_WITH(path, ".", "host", "ucx/");
	if (STARTS_WITH(path, "run/ibacm.", "var/run/ibacm."))
		return true;
	if (!take_name(&path, "proc"))
		return take_name(&path, "sys");
	if (STARTS_WITH(path, ".", "sys", "bus", "net"))
		return true;
	path = strchrnul(path, '/');
	return STARTS_WITH(path + strspn(path, "/"), ".", "fd/", "cwd", "root", "net", "task") ||
	       !strcmp(path, "/fd");
}

/* Any ".." may reach the root. Behind a link of the user's own, only our names give a hint. */
[[gnu::noinline]] static bool leads_in_from_name(const char *name)
{
	if (take_name(&name, ".."))
		return leads_in_from_root(name);
	return take_text(&name, PCI_DOMAIN) ||
	       (take_text(&name, "infiniband") && (!*name || *name == '/' || *name == '_'));
}

#define BEGINS(text, letters) ((text)[0] == (letters)[0] && (text)[1] == (letters)[1])

/* Every call on a file comes here, so two letters of each name settle nearly all. */
bool path_may_lead_in(const char *path)
{
	const char *name = path + (*path == '/');

	if ((BEGINS(name, "sy") || BEGINS(name, "de") || BEGINS(name, "pr") || BEGINS(name, "et") ||
	     BEGINS(name, "ru") || BEGINS(name, "va") || BEGINS(name, "./") || *name == '/') &&
	    leads_in_from_root(name))
		return true;
	do {
		if ((BEGINS(name, "..") || BEGINS(name, "in") || BEGINS(name, PCI_DOMAIN)) &&
		    leads_in_from_name(name))
			return true;
		while (*name && *name != '/')
			name++;
	} while (*name++);
	return false;
}

bool folder_is_near(char *target)
{
	return label_from_link(target) || path_may_lead_in(target);
}

char *process_descriptor_target(const struct process *process, int fd, char *target, size_t size)
{
	char link[48];
	int length = process->pid ? sprintf(link, "/proc/%d", process->pid)
	                          : sprintf(link, "/proc/thread-self");

	sprintf(link + length, fd == AT_FDCWD ? "/cwd" : "/fd/%d", fd);
	target[MAX(DIRECT(readlinkat, AT_FDCWD, link, target, size - 1), 0)] = '\0';
	return target;
}

/* What is left of the path lies at the end of `ahead`, and a link is read into the room before. */
struct walker {
	struct place *place;
	char *rest;
	size_t length;  /* This is that of the place's path. */
	unsigned links; /* So many have been followed. */
};

static bool fail(struct walker *walker, int failure)
{
	walker->place->failure = failure;
	walker->place->lacks_only_last = !walker->rest[strspn(walker->rest, "/")];
	return false;
}

static void go_back(struct walker *walker, size_t length)
{
	struct place *place = walker->place;

	place->path[walker->length = length] = '\0';
	place->file = sysfs_root(place->file.fabric, place->file.host);
	if (!sysfs_descend(&place->file, place->path))
		place->file.kind = SYSFS_REAL;
}

static void go_up(struct walker *walker)
{
	const char *path = walker->place->path;

	go_back(walker, walker->length ? strrchr(path, '/') - path : 0);
}

/* It puts the text at the start of `ahead` before the rest, and returns that. */
static char *prepend(struct walker *walker)
{
	size_t length = strlen(walker->place->ahead);

	return walker->rest = memmove(walker->rest - length, walker->place->ahead, length);
}

/* The text at the start of `ahead` is the link's target. */
static bool follow(struct walker *walker)
{
	if (++walker->links > LINKS_MAX)
		return walker->place->is_detour && fail(walker, -ELOOP);
	if (*prepend(walker) == '/')
		go_back(walker, 0);
	else
		go_up(walker);
	return true;
}

static size_t room_ahead(const struct walker *walker)
{
	return MIN((size_t)(walker->rest - walker->place->ahead), PATH_MAX);
}

/* Tools pass the same folders of sysfs hundreds of times, and those never turn into links. */
static long read_real_link(const struct walker *walker)
{
	struct place *place = walker->place;
	uint64_t key = STARTS_WITH(place->path, "/sys/")
	                       ? recent_key(place->path, walker->length, REAL_SYSFS_PERIOD_NS)
	                       : 0;
	long length;

	if (key && recent_answer(key))
		return -EINVAL;
	length = DIRECT(readlinkat, AT_FDCWD, place->path, place->ahead, room_ahead(walker) - 1);
	if (key && length == -EINVAL)
		recent_note(key, true);
	return length;
}

/* It returns false where the real kernel has to say what is wrong. */
static bool pass_real(struct walker *walker)
{
	struct place *place = walker->place;
	pid_t pid = place->process->pid;
	long length;

	if (pid &&
	    (!strcmp(place->path, "/proc/self") || !strcmp(place->path, "/proc/thread-self")))
		length = sprintf(place->ahead, "%d", pid);
	else
		length = read_real_link(walker);
	if (length < 0)
		return length == -EINVAL;
	place->ahead[length] = '\0';
	place->is_detour |= label_from_link(place->ahead);
	return follow(walker);
}

/* The name is the last of the place's path. */
static bool enter(struct walker *walker, const char *name)
{
	struct place *place = walker->place;
	struct sysfs_file *file = &place->file;
	enum sysfs_claim claim = file->kind == SYSFS_REAL     ? CLAIM_NONE
	                         : file->kind == SYSFS_SHARED ? sysfs_claim(file, name)
	                                                      : CLAIM_ALWAYS;
	const struct session *session =
		claim > CLAIM_SHARED && !file->host ? process_session(place->process) : nullptr;

	if (session) {
		file->fabric = &session->fabric;
		file->host = session->host;
	}
	if (claim != CLAIM_NONE && sysfs_enter(file, name)) {
		place->is_detour |= file->kind != SYSFS_SHARED;
		return !sysfs_is_gone(file) || fail(walker, -ENOENT);
	}
	file->kind = SYSFS_REAL;
	return (claim != CLAIM_ALWAYS && !path_is_hidden(place->path)) || fail(walker, -ENOENT);
}

/* It takes the next name, and returns whether to go on. */
static bool step(struct walker *walker, bool follows)
{
	struct place *place = walker->place;
	size_t length = strchrnul(walker->rest, '/') - walker->rest;
	char *name = place->path + walker->length + 1;

	if (walker->length + length + 2 > sizeof(place->path) ||
	    room_ahead(walker) < SYSFS_TEXT_MAX)
		return place->is_detour && fail(walker, -ENAMETOOLONG);
	*(char *)mempcpy(name, walker->rest, length) = '\0';
	walker->rest += length;
	if (!strcmp(name, "."))
		return true;
	if (!strcmp(name, ".."))
		return go_up(walker), true;
	name[-1] = '/';
	walker->length += length + 1;
	if (!enter(walker, name))
		return false;
	if (!follows && !*walker->rest)
		return true;
	if (place->file.kind == SYSFS_LINK)
		return sysfs_read(&place->file, place->ahead), follow(walker);
	return place->file.kind != SYSFS_REAL || pass_real(walker);
}

/* A shared folder that the real machine lacks, as one without PCI does, is wholly ours. */
static void finish(struct walker *walker)
{
	struct place *place = walker->place;

	snprintf(place->path + walker->length, sizeof(place->path) - walker->length, "%s",
	         walker->length || *walker->rest ? walker->rest : "/");
	if (!place->failure && place->file.kind == SYSFS_SHARED &&
	    STARTS_WITH(place->path, "/sys") &&
	    DIRECT(faccessat, AT_FDCWD, place->path, F_OK) == -ENOENT)
		place->file.kind = SYSFS_FOLDER;
}

static bool start_at(struct walker *walker, int folder_fd)
{
	struct place *place = walker->place;

	if (*walker->rest)
		*--walker->rest = '/';
	process_descriptor_target(place->process, folder_fd, place->ahead, room_ahead(walker));
	place->is_detour = label_from_link(place->ahead);
	return *place->ahead == '/' && prepend(walker);
}

static void walk(struct walker *walker, bool follows)
{
	go_back(walker, 0);
	while (*walker->rest) {
		if (*walker->rest != '/') {
			if (!step(walker, follows))
				break;
		} else if (walker->place->file.kind > SYSFS_FOLDER) {
			fail(walker, -ENOTDIR);
			break;
		} else {
			walker->rest++;
		}
	}
	finish(walker);
}

/* Where the real kernel can follow the path, it also keeps it within the limits. */
static void hold_to_limits(struct walker *walker, int folder_fd, const char *path, uint64_t limits)
{
	struct place *place = walker->place;
	const char *rest = place->path;

	if (!place->is_detour || place->failure)
		return;
	if (limits & RESOLVE_NO_SYMLINKS && walker->links)
		place->failure = -ELOOP;
	if (!(limits & (RESOLVE_BENEATH | RESOLVE_IN_ROOT)))
		return;
	label_from_link(
		process_descriptor_target(place->process, folder_fd, place->ahead, PATH_MAX));
	if (*path == '/' || !take_text(&rest, place->ahead) ||
	    (*rest && *rest != '/' && rest[-1] != '/'))
		place->failure = -EXDEV;
}

void place_resolve_how(struct place *place, const struct process *process, int folder_fd,
                       const char *path, const struct open_how *how)
{
	bool follows = *path && !(how->flags & O_NOFOLLOW) &&
	               (how->flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
	struct walker walker = { place };
	size_t size;

	memset(place, 0, offsetof(struct place, path) + 1);
	place->process = process;
	path += how->resolve & RESOLVE_IN_ROOT ? strspn(path, "/") : 0;
	size = strlen(path) + 1;
	if (size > PATH_MAX)
		return;
	walker.rest = memcpy(place->ahead + sizeof(place->ahead) - size, path, size);
	if (*path != '/' && !start_at(&walker, folder_fd))
		return;
	walk(&walker, follows);
	hold_to_limits(&walker, folder_fd, path, how->resolve);
}
