/* libc's own walks through a tree would pass the wrappers by, so one that starts here is ours. */
#pragma once

/* It tells whether a walk from `path` would meet our files. */
bool walk_is_ours(const char *path);
