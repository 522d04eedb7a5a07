/*
 * A fabric's private folder holds its socket, its hosts' files and its manager's log. The server
 * keeps it locked, so a folder that nobody has locked was left by a crash.
 */
#pragma once

#include "base/error.h"

struct folder {
	char *path;
	int fd;       /* This descriptor holds the lock. */
	bool is_lost; /* Someone is taking the folder away, and what is left is theirs. */
};

bool fabric_name_check(const char *name, struct error *error);

/* The caller frees the path. */
char *folder_path(const char *name);

/* It makes and locks the folder, unless a fabric of that name is running. */
bool folder_claim(struct folder *folder, const char *name, struct error *error);
/* It tells whether commands can still find the server's socket in the folder. */
bool folder_is_intact(const struct folder *folder);
/* It removes the folder with all that it holds, unless another has taken its place. */
void folder_release(struct folder *folder);

/* It removes the folder if its server is gone, and returns whether it did. */
bool folder_remove_unused(const char *path);

/* It clears away what crashes left, and calls `visit`, if any, for each other fabric in order. */
void folders_sweep(void (*visit)(void *context, const char *name), void *context);

/* Both return a connection to the named fabric's server, or -1. */
int folder_connect(const char *name, struct error *error);
/* On success `folder` is that server's, unlocked. The caller ends with one of the next two. */
int folder_visit(struct folder *folder, const char *name, struct error *error);
void folder_leave(struct folder *folder);
/* It waits until the server has let go of the folder, and removes what is left. */
void folder_clear_away(struct folder *folder);

/* It follows no link, and stays on one file system. */
void remove_tree(const char *path);
