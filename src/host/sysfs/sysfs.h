/*
 * The files that a host's kernel shows for its adapters. Paths start with "/sys/" or "/dev/".
 */
#pragma once

#include "model/fabric.h"

#define SYSFS_CLASSES "/sys/class"
#define SYSFS_DEVICES SYSFS_CLASSES "/infiniband"

#define SYSFS_PATH_MAX  128
#define SYSFS_VALUE_MAX 256

#define VERBS_ABI_VERSION    6
#define VERBS_DRIVER_VERSION 2 /* of rxe */

#define UMAD_DEVICE_MAJOR  231
#define ISSM_FIRST_MINOR   64
#define UVERBS_FIRST_MINOR 192

enum sysfs_kind {
	SYSFS_FOLDER,
	SYSFS_LINK, /* reading it gives its target */
	SYSFS_VALUE,
	SYSFS_DESCRIPTION, /* a value that can be written */
	SYSFS_UMAD,        /* the device nodes */
	SYSFS_ISSM,
	SYSFS_UVERBS,
};

struct sysfs_attribute;

struct sysfs_file {
	enum sysfs_kind kind;
	const struct fabric *fabric;
	const struct sysfs_attribute *attribute;
	const struct node *node;
	const struct port *port; /* for a file of a whole device, its first */
	unsigned index; /* in a table or among the counters; for a device node, its minor number */
};

/* Its adapter is off, so it does not exist for now. The others keep their numbers. */
static inline bool sysfs_is_gone(const struct sysfs_file *file)
{
	return file->node && file->node->faults.is_off;
}

/* The network interface of an Ethernet port, named by its place on the bus as udev would. */
struct interface_name {
	char text[16];
};
struct interface_name sysfs_interface(const struct fabric *fabric, const struct port *port);
bool sysfs_may_be_interface(const char *name);

/* A quick test on a path as it was typed, or on one part of it: if false, it is not ours. */
bool sysfs_may_own(const char *path);
/*
 * Whether a normalised path is ours, whether or not it exists. That takes in all real RDMA classes.
 */
bool sysfs_owns(const char *path);

/*
 * Finds what may change or has a behaviour: not folders, links or the PCI function. The path must
 * be normalised.
 */
bool sysfs_find(const struct fabric *fabric, const struct host *host, const char *path,
                struct sysfs_file *file);

/* Writes the file's present contents. Returns their length, or the -errno that reading it gives. */
int sysfs_read(const struct sysfs_file *file, char text[SYSFS_VALUE_MAX]);

/*
 * Calls `visit` for every folder and file, parents first and gone ones too, until it returns other
 * than 0.
 */
typedef int sysfs_visitor(void *context, const char *path, const struct sysfs_file *file);
int sysfs_walk(const struct fabric *fabric, const struct host *host, sysfs_visitor *visit,
               void *context);
