#pragma once

#include "base/util.h"

/*
 * Makes an absolute path in `buffer` without ".", ".." or doubled slashes. False if it is too long.
 */
bool path_normalise(char *buffer, size_t size, const char *folder, const char *path);
