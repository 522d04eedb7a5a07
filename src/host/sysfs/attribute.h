/*
 * These tables describe sysfs. values.c, driver.c and pci.c have the contents, and sysfs.c has the
 * paths.
 */
#pragma once

#include "host/sysfs/sysfs.h"

struct sysfs_attribute {
	/* The name is relative to its folder. With `entries`, it names a folder of files. */
	const char *name;
	int (*show)(const struct sysfs_file *file, char *text);
	/* These may count a folder's files, and name them in place of numbers; null skips one. */
	unsigned (*entries)(const struct sysfs_file *file);
	const char *(*entry_name)(const struct sysfs_file *file, unsigned index);
	enum sysfs_kind kind; /* It is SYSFS_FOLDER only without a `show`. */
	bool (*exists)(const struct sysfs_file *file); /* It may be null. */
	uint64_t traits;                    /* Unless this is 0, a device needs one of them. */
	const struct sysfs_attribute *more; /* In a last row, it continues the table. */
};

/* Each table ends with a row that has no name. */
extern const struct sysfs_attribute sysfs_driver_attributes[], sysfs_driver_port_attributes[];
extern const struct sysfs_attribute sysfs_device_attributes[], sysfs_port_attributes[];
extern const struct sysfs_attribute sysfs_mad_class_attributes[], sysfs_mad_device_attributes[];
extern const struct sysfs_attribute sysfs_verbs_class_attributes[], sysfs_verbs_device_attributes[];
extern const struct sysfs_attribute sysfs_pci_attributes[];

/* Adapters are in a PCI domain that no real machine has, so their paths can be told apart. */
#define PCI_DOMAIN       "0fab:"
#define INTERFACE_PREFIX "enP4011p" /* It has that domain in decimal. */
#define PCI_ROOT         "pci" PCI_DOMAIN "00"

struct pci_address {
	char text[16];
};

struct pci_address sysfs_pci_address(const struct fabric *fabric, const struct node *node);
/* The link leads to the adapter's PCI function, from three folders below /sys. */
int sysfs_show_pci_link(const struct sysfs_file *file, char *text);
extern const struct sysfs_attribute sysfs_pci_link;

#define SHOW(...) snprintf(text, SYSFS_TEXT_MAX, __VA_ARGS__)

/* clang-format off */
/* This defines a `show` that is one format. Its arguments may use `file`. */
#define SHOWS(name, ...) \
	static int name([[maybe_unused]] const struct sysfs_file *file, char *text) { return SHOW(__VA_ARGS__); }
#define FOLDER(name_)        { .name = (name_) }
#define VALUE(name_, show_)  { .name = (name_), .show = (show_), .kind = SYSFS_VALUE }
#define WITH(name_, show_, traits_) \
	{ .name = (name_), .show = (show_), .kind = SYSFS_VALUE, .traits = (traits_) }
#define LINK(name_, show_)   { .name = (name_), .show = (show_), .kind = SYSFS_LINK }
#define TABLE(name_, show_, ...) \
	{ .name = (name_), .show = (show_), .kind = SYSFS_VALUE, .entries = __VA_ARGS__ }
/* clang-format on */
