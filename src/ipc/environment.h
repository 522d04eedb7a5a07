/* `fauxfab exec` passes these to the preload and to later fauxfab commands. */
#pragma once

#include <limits.h>

#include "base/util.h"

#define ENV_NAME       "FAUXFAB_NAME"
#define ENV_FOLDER     "FAUXFAB_FOLDER" /* It names the fabric's private folder. */
#define ENV_KEY        "FAUXFAB_KEY"    /* It opens the door of ipc/door.h. */
#define ENV_HOST       "FAUXFAB_HOST_INDEX"
#define ENV_HOSTNAME   "FAUXFAB_HOSTNAME"
#define ENV_SUPERVISED "FAUXFAB_SUPERVISED" /* It is set under a supervisor's filter. */
#define ENV_SLOWDOWN   "FAUXFAB_SLOWDOWN"   /* It is set under one, as base/slowdown.h writes it. */

/* With a slowdown, this library from the preload's folder is loaded behind that. */
#define SLOW_LIBRARY "libfauxfab-slow.so"

/* The process with this id is the real ssh, which has been found to call no emulated host. */
#define ENV_REAL_SSH "FAUXFAB_REAL_SSH"

/* ibsim names the fabric and the host in these variables. */
#define ENV_IBSIM_NAME "IBSIM_SOCKNAME"
#define ENV_IBSIM_HOST "SIM_HOST"

/* Without this option AddressSanitizer's library refuses to be loaded behind the preload. */
#define ASAN_ALLOW_PRELOAD "verify_asan_link_order=0"

/* These first words of `fauxfab` are followed by a program's path and all of its arguments. */
#define RUN_SUPERVISED "--run-supervised"
#define RUN_SSH        "--run-ssh"

enum identity_part {
	IDENTITY_FOLDER,
	IDENTITY_KEY,
	IDENTITY_HOST,
	IDENTITY_HOSTNAME,
	IDENTITY_SUPERVISED,
	IDENTITY_SLOWDOWN,
	IDENTITY_PARTS,
};

/* An identity is the variables that say where a program runs. Each is "NAME=VALUE", or empty. */
struct identity {
	char entries[IDENTITY_PARTS][PATH_MAX / 2];
};

/* It returns the part that an entry of an environment sets, or IDENTITY_PARTS. */
enum identity_part identity_part_of(const char *entry);
/* It notes one entry of an environment, if that is a part. */
void identity_take(struct identity *identity, const char *entry);
/* It notes all of this process's. */
void identity_take_own(struct identity *identity);

/* It returns "" for a part that is not set. */
const char *identity_value(const struct identity *identity, enum identity_part part);
