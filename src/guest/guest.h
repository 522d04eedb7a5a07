/* These functions turn this process into a program on an emulated host. */
#pragma once

#include "base/error.h"

/* These are the exit statuses of env(1). */
#define EXIT_CANNOT_START  125
#define EXIT_CANNOT_INVOKE 126
#define EXIT_NOT_FOUND     127

struct guest {
	const char *name, *folder; /* These are the fabric's. */
	uint32_t host;
};

/* It sets up the environment, and confines this process. */
bool guest_prepare(const struct guest *guest, struct error *error);
/* It returns only if it fails, with one of the statuses above. */
int guest_exec(char *const argv[], struct error *error);

/* It bars this process and all its descendants from real RDMA devices, for good. */
bool confine(struct error *error);

/* It resolves `relative` above the program's folder, or returns null. The caller frees the path. */
char *installed_path(const char *relative);
