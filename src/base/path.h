#pragma once

#include "base/util.h"

/*
 * Makes an absolute path in `buffer` without ".", ".." or doubled slashes. False if it is too long.
 */
bool path_normalise(char *buffer, size_t size, const char *folder, const char *path);

/* The length of a link to a process's file at the start of a path, such as /proc/1/cwd; else 0. */
size_t path_link_length(const char *path);
