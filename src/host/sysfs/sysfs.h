/* A host's kernel shows these files for its adapters. Paths start with "/sys/" or "/dev/". */
#pragma once

#include "model/fabric.h"

#define SYSFS_CLASSES "/sys/class"
#define SYSFS_DEVICES SYSFS_CLASSES "/infiniband"

#define SYSFS_PATH_MAX  128
#define SYSFS_TEXT_MAX  256
#define SYSFS_VALUE_MAX 4096 /* A congestion table is no text, and needs nearly this. */

#define VERBS_ABI_VERSION    6
#define VERBS_DRIVER_VERSION 2 /* This is rxe's version. */

#define UMAD_DEVICE_MAJOR  231
#define ISSM_FIRST_MINOR   64
#define UVERBS_FIRST_MINOR 192

enum sysfs_kind {
	SYSFS_FOLDER,
	SYSFS_LINK, /* Reading it gives its target. */
	SYSFS_VALUE,
	SYSFS_DESCRIPTION, /* This value can be written. */
	SYSFS_UMAD,        /* The last three are device nodes. */
	SYSFS_ISSM,
	SYSFS_UVERBS,
};

struct sysfs_attribute;

struct sysfs_file {
	enum sysfs_kind kind;
	const struct fabric *fabric;
	const struct sysfs_attribute *attribute;
	const struct node *node;
	const struct port *port; /* A file of a whole device has its first port. */
	unsigned index; /* It indexes a table or the counters, or is a device's minor number. */
};

/* A file does not exist while its adapter is off. The other adapters keep their numbers. */
static inline bool sysfs_is_gone(const struct sysfs_file *file)
{
	return file->node && file->node->faults.is_off;
}

/* An Ethernet port's network interface is named by its place on the bus, as udev would. */
struct interface_name {
	char text[16];
};
struct interface_name sysfs_interface(const struct fabric *fabric, const struct port *port);
bool sysfs_may_be_interface(const char *name);

/* This quick test takes a path as typed, or one part of it. False means that it is not ours. */
bool sysfs_may_own(const char *path);
/* It says whether a normalised path is ours, existing or not. All real RDMA classes are ours. */
bool sysfs_owns(const char *path);

/*
 * It finds only what may change or act: no folder, link or PCI file. `path` must be normalised.
 * The file of a device that is gone is not found, but `file` describes it all the same.
 */
bool sysfs_find(const struct fabric *fabric, const struct host *host, const char *path,
                struct sysfs_file *file);

/* It writes the file's present contents and returns their length, or the -errno of a read. */
int sysfs_read(const struct sysfs_file *file, char text[SYSFS_VALUE_MAX]);

/* `visit` gets every folder and file, parents first and gone ones too, while it returns 0. */
typedef int sysfs_visitor(void *context, const char *path, const struct sysfs_file *file);
int sysfs_walk(const struct fabric *fabric, const struct host *host, sysfs_visitor *visit,
               void *context);
