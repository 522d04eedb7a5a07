/* The tables that describe sysfs: sysfs_values.c has the contents, sysfs.c the paths. */
#pragma once

#include "host/sysfs.h"

struct sysfs_attribute {
	/* Within its folder. With `entries`, the name of a folder of files. */
	const char *name;
	int (*show)(const struct sysfs_file *file, char *text);
	/* Optional: how many files the folder has, and their names where those are not numbers. */
	unsigned (*entries)(const struct sysfs_file *file);
	const char *(*entry_name)(const struct sysfs_file *file,
	                          unsigned index); /* NULL skips one */
	enum sysfs_kind kind;                      /* SYSFS_FOLDER only where there is no `show` */
};

/* Each ends with a row of zeros. */
extern const struct sysfs_attribute sysfs_device_attributes[], sysfs_port_attributes[];
extern const struct sysfs_attribute sysfs_mad_class_attributes[], sysfs_mad_device_attributes[];
