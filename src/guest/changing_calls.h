/* The system calls that would change a file, which the supervisor refuses in sysfs. */
#pragma once

#include "host/sysfs/access.h"

/* The arguments that name a file, counted from 1. 0 stands for the working folder, or no path. */
struct file_arguments {
	uint8_t folder, path;
};

struct changing_call {
	int number;
	enum sysfs_change change;
	struct file_arguments file;
	struct file_arguments
		other; /* of a call that takes two, which must be on one file system */
};

extern const struct changing_call changing_calls[];
extern const unsigned changing_call_count;
