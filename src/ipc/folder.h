/*
 * A fabric's private folder, which holds its socket, its hosts' files and its manager's log. The
 * server keeps it locked, so a folder that nobody has locked was left by a crash.
 */
#pragma once

#include "base/error.h"

struct folder {
	char *path;
	int fd;       /* holds the lock */
	bool is_lost; /* someone is taking it away, and what is left of it is theirs */
};

bool fabric_name_check(const char *name, struct error *error);

/* The caller frees it. */
char *folder_path(const char *name);

/* Makes and locks the folder, unless a fabric of that name is running. */
bool folder_claim(struct folder *folder, const char *name, struct error *error);
/* Whether commands can still find the server's socket in it. */
bool folder_is_intact(const struct folder *folder);
/* Removes it with all that it holds, unless another has taken its place. */
void folder_release(struct folder *folder);

/* Removes the folder if its server is gone. Returns whether it did. */
bool folder_remove_unused(const char *path);

/* Clears away what crashes left, and calls `visit` (or NULL) for each other fabric, in order. */
void folders_sweep(void (*visit)(void *context, const char *name), void *context);

/* A connection to the named fabric's server, or -1. */
int folder_connect(const char *name, struct error *error);
/* The same. On success `folder` is that very server's, without the lock, for one of these two. */
int folder_visit(struct folder *folder, const char *name, struct error *error);
void folder_leave(struct folder *folder);
/* Waits until its server has let go of it, and removes what is left. */
void folder_clear_away(struct folder *folder);

/* Follows no link, and stays on one file system. */
void remove_tree(const char *path);
