#pragma once

#include "base/util.h"

/* It makes an absolute path without ".", ".." or "//", and returns false if that does not fit. */
bool path_normalise(char *buffer, size_t size, const char *folder, const char *path);

/* It returns the length of a leading link to a process's file, such as /proc/1/cwd, or else 0. */
size_t path_link_length(const char *path);
