/* Turning this process into a program on an emulated host. */
#pragma once

#include "base/error.h"

/* The exit statuses of env(1). */
#define EXIT_CANNOT_START  125
#define EXIT_CANNOT_INVOKE 126
#define EXIT_NOT_FOUND     127

struct guest {
	const char *name, *folder; /* of the fabric */
	uint32_t host;
};

/* Sets up the environment, and confines this process. */
bool guest_prepare(const struct guest *guest, struct error *error);
/* Returns only if it fails, with one of the statuses above. */
int guest_exec(char *const argv[], struct error *error);

/* Bars this process and all its descendants from real RDMA devices, for good. */
bool confine(struct error *error);

/* `relative` to the folder above this program's own; NULL if it does not exist. To be freed. */
char *installed_path(const char *relative);
