/*
 * This is the tree of files in which a host differs from the real machine. Nearly all of it is in
 * /sys. It exists only as tables, which are read against the image.
 */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "ipc/label.h"
#include "model/fabric.h"

#define SYSFS_PATH_MAX  LABEL_MAX
#define SYSFS_NAME_MAX  64
#define SYSFS_TEXT_MAX  256
#define SYSFS_VALUE_MAX 4096 /* A congestion table is no text, and needs nearly this. */

/* Adapters are in a PCI domain that no real machine has. */
#define PCI_DOMAIN "0fab:"

#define VERBS_ABI_VERSION    6
#define VERBS_DRIVER_VERSION 2 /* This is rxe's version. */

#define CM_ABI_VERSION     4
#define CM_DEVICE_MAJOR    10
#define CM_DEVICE_MINOR    121
#define UMAD_DEVICE_MAJOR  231
#define ISSM_FIRST_MINOR   64
#define UVERBS_FIRST_MINOR 192

enum sysfs_kind {
	SYSFS_REAL,   /* The tree has nothing to say of this file. */
	SYSFS_SHARED, /* This folder of the real machine has entries of ours among its own. */
	SYSFS_FOLDER,
	SYSFS_LINK,
	SYSFS_TEXT, /* It stands in for a real file of /proc or /etc, and may be long. */
	SYSFS_VALUE,
	SYSFS_CONFIG,      /* Root can write this value, */
	SYSFS_DESCRIPTION, /* and anyone this one. */
	SYSFS_UMAD,        /* The last four are device nodes. */
	SYSFS_ISSM,
	SYSFS_UVERBS,
	SYSFS_RDMA_CM,
};

struct sysfs_attribute;

/* Each folder on the way to a file narrows down what the file is about. */
struct sysfs_file {
	enum sysfs_kind kind;
	const struct sysfs_attribute *attribute;
	const struct fabric *fabric; /* Shared folders can do without these two. */
	const struct host *host;
	const struct pci_identity *driver;
	const struct node *node;
	const struct port *port; /* A file of a whole device has its first port. */
	unsigned interface, minor;
	unsigned index; /* It numbers the file among its like, as in a table. */
};

/* A file does not exist while its adapter is off. The other adapters keep their numbers. */
static inline bool sysfs_is_gone(const struct sysfs_file *file)
{
	return file->node && file->node->faults.is_off;
}

static inline bool sysfs_is_value(const struct sysfs_file *file)
{
	return file->kind >= SYSFS_VALUE && file->kind <= SYSFS_DESCRIPTION;
}

static inline bool sysfs_may_write(const struct sysfs_file *file)
{
	return file->kind > SYSFS_CONFIG || (file->kind == SYSFS_CONFIG && !geteuid());
}

/* It returns the folder "/". */
struct sysfs_file sysfs_root(const struct fabric *fabric, const struct host *host);

enum sysfs_claim {
	CLAIM_NONE,
	CLAIM_SHARED,
	CLAIM_IF_FOUND, /* The real entry shows unless the host has one. */
	CLAIM_ALWAYS,   /* The real entry is hidden. */
};

/* It says whose an entry of a shared folder is. That takes no fabric. */
enum sysfs_claim sysfs_claim(const struct sysfs_file *folder, const char *name);

/* It turns a folder into its entry, gone or not, or returns false and leaves it alone. */
bool sysfs_enter(struct sysfs_file *file, const char *name);
/* It does so for each name of a path that has no link, "." or ".." in it. */
bool sysfs_descend(struct sysfs_file *file, const char *path);

/* A visitor gets gone files too. The visits end once it returns anything but 0. */
typedef int sysfs_visitor(void *context, const char *name, const struct sysfs_file *file);
int sysfs_list(const struct sysfs_file *folder, sysfs_visitor *visit, void *context);
/* It visits all that is in /sys, parents first, with whole paths for names. */
int sysfs_walk(const struct fabric *fabric, const struct host *host, sysfs_visitor *visit,
               void *context);

/* It writes a value, or a link's absolute target, and returns the length or -errno. */
int sysfs_read(const struct sysfs_file *file, char *text);
/* It does the same for the link at `path`, but with the relative target that Linux shows. */
int sysfs_read_link(const struct sysfs_file *file, const char *path, char text[SYSFS_TEXT_MAX]);
void sysfs_print(const struct sysfs_file *file, FILE *out);
/* It returns the name of a file that is alone of its kind, or else what its like start with. */
const char *sysfs_name(const struct sysfs_file *file);
