#include "preload/path.h"

#include "preload/descriptor.h"
#include "preload/libc.h"

static_assert(sizeof(struct place) <= SCRATCH_BYTES, "a place has room");

/* The working folder is far if the two are equal. */
static _Atomic unsigned moves = 1, far_after_move;

void path_forget_folder(void)
{
	moves++;
}

[[gnu::noinline]] static bool look_at_folder(int fd)
{
	char *target = scratch_take();
	unsigned move = moves;
	bool is_near = !target || folder_is_near(process_descriptor_target(this_process(), fd,
	                                                                   target, PATH_MAX));

	if (!is_near && fd == AT_FDCWD && descriptors_are_own())
		far_after_move = move;
	if (!is_near && *target && (unsigned)fd < DESCRIPTOR_LIMIT)
		descriptor_note_far(fd);
	scratch_give_back(target);
	return is_near;
}

/* The kernel is asked once about each folder, so a program's own files cost no further call. */
static bool is_near(int fd)
{
	bool is_far = fd == AT_FDCWD ? load_once(far_after_move) == load_once(moves)
	                             : (unsigned)fd < DESCRIPTOR_LIMIT &&
	                                       load_once(descriptors[fd].is_far);

	return !is_far && look_at_folder(fd);
}

static bool is_empty(const char *path)
{
	return is_null(path) || !*path;
}

bool path_is_plain(int folder_fd, const char *path)
{
	return !is_empty(path) && !path_may_lead_in(path) && (*path == '/' || !is_near(folder_fd));
}

static bool needs_resolving(int folder_fd, const char *path)
{
	return !is_empty(path) && !path_is_plain(folder_fd, path);
}

[[gnu::noinline]] static struct redirect resolve(int folder_fd, const char *path,
                                                 const struct open_how *how)
{
	struct place *place = scratch_take();

	if (!place)
		return (struct redirect){ "" }; /* It must not lead to a real device. */
	place_resolve_how(place, this_process(), folder_fd, path, how);
	return (struct redirect){ place->is_detour ? place->path : path,
		                  place_is_ours(place) ? place : nullptr, place };
}

struct redirect path_redirect_how(int folder_fd, const char *path, const struct open_how *how)
{
	/* Such a path starts from the folder, even with a slash in front. */
	bool is_rooted = how->resolve & RESOLVE_IN_ROOT && !is_empty(path) && is_near(folder_fd);

	return is_rooted || needs_resolving(folder_fd, path) ? resolve(folder_fd, path, how)
	                                                     : (struct redirect){ path };
}

struct redirect path_redirect(int folder_fd, const char *path, bool follows)
{
	if (likely(!needs_resolving(folder_fd, path)))
		return (struct redirect){ path };
	return resolve(folder_fd, path, &(struct open_how){ .flags = follows ? 0 : O_NOFOLLOW });
}

struct redirect folder_redirect(int fd)
{
	return is_near(fd) ? resolve(fd, "", &(struct open_how){}) : (struct redirect){};
}

struct redirect descriptor_redirect(int fd)
{
	struct place *place = nullptr;
	char label[LABEL_MAX];

	if (fd == AT_FDCWD)
		return folder_redirect(fd);
	if (descriptor_check(fd) != FD_FOREIGN)
		place = resolve(fd, label_from_socket(fd, label) && *label == '/' ? label : "",
		                &(struct open_how){})
		                .place;
	/* The stand-in for a file that has gone is all that is left of it. */
	return (struct redirect){
		nullptr, place && !place->failure && place_is_ours(place) ? place : nullptr, place
	};
}

struct redirect path_redirect_at(int folder_fd, const char *path, int flags)
{
	struct redirect redirect;

	if (likely(!(flags & AT_EMPTY_PATH) || !is_empty(path)))
		return path_redirect(folder_fd, path, !(flags & AT_SYMLINK_NOFOLLOW));
	redirect = descriptor_redirect(folder_fd);
	redirect.path = path;
	return redirect;
}
