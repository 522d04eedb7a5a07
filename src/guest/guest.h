/* These functions turn this process into a program on an emulated host. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "model/fabric.h"

/* These are the exit statuses of env(1). */
#define EXIT_CANNOT_START  125
#define EXIT_CANNOT_INVOKE 126
#define EXIT_NOT_FOUND     127

struct guest {
	const char
		*name; /* It is the fabric's, or null if this process is on that fabric already. */
	char folder[PATH_MAX];
	uint32_t host;
	char hostname[HOST_NAME_MAX + 1];
	struct slowdown_text slowdown;
};

/* A null `folder` stands for the one that goes with the name. */
struct guest guest_on(const char *name, const char *folder, uint32_t host, const char *hostname,
                      const char *slowdown);
struct guest guest_of(const char *name, const char *folder, const struct fabric *fabric,
                      const struct host *host);

/* It sets up the environment, and confines this process. */
bool guest_prepare(const struct guest *guest, struct error *error);
/* Both return only if they fail, with one of the statuses above. The first searches PATH. */
int guest_exec(char *const argv[], struct error *error);
int guest_exec_path(const char *path, char *const argv[], struct error *error);

/* It bars this process and all its descendants from real RDMA devices, for good. */
bool confine(struct error *error);

/* It resolves `relative` above the program's folder, or returns null. The caller frees the path. */
char *installed_path(const char *relative);
