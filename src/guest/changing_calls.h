/* These system calls would change a file, so the supervisor refuses them in sysfs. */
#pragma once

#include "host/sysfs/access.h"

/* These arguments, counted from 1, name a file. 0 stands for the working folder, or no path. */
struct file_arguments {
	uint8_t folder, path;
};

struct changing_call {
	int number;
	enum sysfs_change change;
	struct file_arguments file;
	struct file_arguments other; /* A second file must be on the same file system. */
};

extern const struct changing_call changing_calls[];
extern const unsigned changing_call_count;
