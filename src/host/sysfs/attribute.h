/*
 * A table describes a folder, and each of its rows an entry or a family of entries. tree.c has the
 * upper folders and sysfs.c reads the tables. The other files have the contents.
 */
#pragma once

#include "host/sysfs/sysfs.h"

struct sysfs_attribute {
	const char *name; /* In a family, each member's name starts with this. */
	enum sysfs_kind kind;
	union {
		int (*show)(const struct sysfs_file *file, char *text);
		void (*print)(const struct sysfs_file *file, FILE *out);
		const struct sysfs_attribute *inside; /* It is null for an empty folder. */
	};

	/* A family has so many members. */
	unsigned (*count)(const struct sysfs_file *file);
	/* It may narrow `file` down to the member at its `index`. False skips the member. */
	bool (*choose)(struct sysfs_file *file);
	/* It may end the member's name, in place of the index. Null skips the member. */
	const char *(*label)(const struct sysfs_file *file, char *room);

	bool (*exists)(const struct sysfs_file *file); /* It may be null. */
	uint64_t traits;                    /* Unless this is 0, a device needs one of them. */
	bool is_never_empty;                /* The folder exists only with an entry. */
	const struct sysfs_attribute *more; /* In a last row, it continues the table. */
};

/* Each table ends with a row that has no name. */
extern const struct sysfs_attribute sysfs_top[];
extern const struct sysfs_attribute sysfs_driver_attributes[], sysfs_driver_port_attributes[];
extern const struct sysfs_attribute sysfs_device_attributes[];
extern const struct sysfs_attribute sysfs_mad_class_attributes[], sysfs_mad_device_attributes[];
extern const struct sysfs_attribute sysfs_verbs_class_attributes[], sysfs_verbs_device_attributes[];
extern const struct sysfs_attribute sysfs_pci_attributes[], sysfs_module_attributes[];
extern const struct sysfs_attribute sysfs_interface_attributes[], sysfs_cm_attributes[];
extern const struct sysfs_attribute sysfs_etc_files[], sysfs_kernel_files[], sysfs_net_files[];
/* These folders hold the devices of each class that a PCI function, or "virtual", has. */
extern const struct sysfs_attribute sysfs_class_folders[];

struct pci_address {
	char text[16];
};

/* It returns the address of the function of the file's adapter. */
struct pci_address sysfs_pci_address(const struct sysfs_file *file);
/* It shows the folder of that function, or for a file that has none, that of virtual devices. */
int sysfs_show_parent(const struct sysfs_file *file, char *text);
bool sysfs_has_function(const struct sysfs_file *file);
const char *sysfs_label_driver(const struct sysfs_file *file, char *room);

int sysfs_show_pci_config(const struct sysfs_file *file, char *bytes);
int sysfs_show_pci_resources(const struct sysfs_file *file, char *text);
int sysfs_show_pci_vpd(const struct sysfs_file *file, char *bytes);

#define PCI_SUBSYSTEM_DEVICE 0x0001

#define SHOW(...) snprintf(text, SYSFS_TEXT_MAX, __VA_ARGS__)

/* clang-format off */
/* These define a `show` or a `label` that is one format. Its arguments may use `file`. */
#define SHOWS(name, ...) \
	static int name([[maybe_unused]] const struct sysfs_file *file, char *text) { return SHOW(__VA_ARGS__); }
#define LABELS(name, ...) \
	static const char *name(const struct sysfs_file *file, char *room) \
		{ return snprintf(room, SYSFS_NAME_MAX, __VA_ARGS__), room; }

/* Any further arguments of these set other members. */
#define ROWS(...)                 (const struct sysfs_attribute[]){ __VA_ARGS__, {} }
#define SHARED(name, rows, ...)   { name, SYSFS_SHARED, .inside = (rows), __VA_ARGS__ }
#define FOLDER(name, rows, ...)   { name, SYSFS_FOLDER, .inside = (rows), __VA_ARGS__ }
#define LINK(name, show_, ...)    { name, SYSFS_LINK,   .show = (show_),  __VA_ARGS__ }
#define VALUE(name, show_, ...)   { name, SYSFS_VALUE,  .show = (show_),  __VA_ARGS__ }
#define TEXT(name, print_)        { name, SYSFS_TEXT,   .print = (print_) }
#define WITH(name, show, traits_) VALUE(name, show, .traits = (traits_))
#define TABLE(name, show, ...) \
	FOLDER(name, ROWS(VALUE("", show, .count = __VA_ARGS__)), .is_never_empty = true)
/* clang-format on */
