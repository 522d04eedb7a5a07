/*
 * A fabric's private folder, which holds its socket, its hosts' files and its manager's log. The
 * server keeps it locked, so a folder that nobody has locked was left by a crash.
 */
#pragma once

#include "base/error.h"

struct folder {
	char *path;
	int fd; /* holds the lock */
};

bool fabric_name_check(const char *name, struct error *error);

/* The caller frees it. */
char *folder_path(const char *name);

/* Makes and locks the folder, unless a fabric of that name is running. */
bool folder_claim(struct folder *folder, const char *name, struct error *error);
/* Removes it with all that it holds. */
void folder_release(struct folder *folder);

/* Removes the folder if its server is gone, or with `wait`, once it is. Returns whether it did. */
bool folder_remove_unused(const char *path, bool wait);

/* Clears away what crashes left, and calls `visit` (or NULL) for each other fabric, in order. */
void folders_sweep(void (*visit)(void *context, const char *name), void *context);

/* A connection to the named fabric's server, or -1. */
int folder_connect(const char *name, struct error *error);

/* Follows no link, and stays on one file system. */
void remove_tree(const char *path);
