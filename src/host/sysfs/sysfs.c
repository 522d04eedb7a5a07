/* This file lays out sysfs: it finds a file by its path, and lists them all. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "host/sysfs/attribute.h"

#define MAD_DEVICES   SYSFS_DEVICES "_mad"
#define VERBS_DEVICES SYSFS_DEVICES "_verbs"
#define PCI_FUNCTIONS "/sys/devices/" PCI_ROOT
#define PCI_BUS       "/sys/bus/pci/devices"
#define DEVICE_NODES  "/dev/infiniband"

/* Each port of a host has one of each, numbered across its adapters. */
static const struct mad_device {
	const char *name;
	enum sysfs_kind kind;
	unsigned first_minor;
} mad_devices[] = {
	{ "umad", SYSFS_UMAD, 0 },
	{ "issm", SYSFS_ISSM, ISSM_FIRST_MINOR },
};

bool sysfs_may_own(const char *path)
{
	return strstr(path, "infiniband") || strstr(path, PCI_DOMAIN);
}

bool sysfs_owns(const char *path)
{
	if (take_text(&path, DEVICE_NODES))
		return !*path || *path == '/';
	return take_text(&path, SYSFS_DEVICES) || take_text(&path, PCI_FUNCTIONS) ||
	       take_text(&path, PCI_BUS "/" PCI_DOMAIN);
}

int sysfs_read(const struct sysfs_file *file, char text[SYSFS_VALUE_MAX])
{
	enum read_outcome outcome = READ_AGAIN;
	int length;

	for_each_reading(file->fabric, outcome)
		length = sysfs_is_gone(file) ? -ENODEV : file->attribute->show(file, text);
	return outcome == READ_VALID ? length : -EBUSY;
}

/* A name has one spelling, so its number has no leading zero. */
static bool take_index(const char **name, uint64_t *number)
{
	const char *start = *name;

	return take_decimal(name, number) && (*start != '0' || *name == start + 1);
}

static bool find_entry(const struct sysfs_attribute *table, const char *name,
                       struct sysfs_file *file)
{
	unsigned count = table->entries(file);
	uint64_t number;

	if (!table->entry_name) {
		if (!take_index(&name, &number) || *name || number >= count)
			return false;
		file->index = number;
		return true;
	}
	for (file->index = 0; file->index < count; file->index++) {
		const char *entry = table->entry_name(file, file->index);

		if (entry && !strcmp(entry, name))
			return true;
	}
	return false;
}

static bool device_has(const struct sysfs_attribute *attribute, const struct sysfs_file *file)
{
	return (!attribute->traits || (file->node && node_has(file->node, attribute->traits))) &&
	       (!attribute->exists || attribute->exists(file));
}

static const struct sysfs_attribute *next_row(const struct sysfs_attribute *row)
{
	return row[1].more ?: row + 1;
}

static bool find_attribute(const struct sysfs_attribute *attribute, const char *path,
                           struct sysfs_file *file)
{
	if (!take_text(&path, "/"))
		return false;
	for (; attribute->name; attribute = next_row(attribute)) {
		const char *rest = path;

		if (attribute->kind == SYSFS_FOLDER || attribute->kind == SYSFS_LINK ||
		    !take_text(&rest, attribute->name) || !device_has(attribute, file))
			continue;
		if (attribute->entries ? take_text(&rest, "/") && find_entry(attribute, rest, file)
		                       : !*rest) {
			file->attribute = attribute;
			file->kind = attribute->kind;
			return true;
		}
	}
	return false;
}

static bool find_in_device(const struct host *host, const char *path, struct sysfs_file *file)
{
	uint64_t number;

	for_each_adapter_of(node, file->fabric, host) {
		const char *rest = path;

		if (!take_text(&rest, node->device_name) || *rest != '/')
			continue;
		file->node = node;
		file->port = node_port(file->fabric, node, node_first_port_number(node));
		if (!take_text(&rest, "/ports/"))
			return find_attribute(sysfs_device_attributes, rest, file);
		if (!take_index(&rest, &number) || !node_has_port(node, number) ||
		    (number && node_is_switch(node)))
			return false;
		file->port = node_port(file->fabric, node, number);
		return find_attribute(sysfs_port_attributes, rest, file);
	}
	return false;
}

static bool take_mad_device(const struct host *host, const char **path, struct sysfs_file *file)
{
	const struct mad_device *device = mad_devices;
	uint64_t number;

	while (!take_text(path, device->name))
		if (++device == mad_devices + ARRAY_SIZE(mad_devices))
			return false;
	if (!take_index(path, &number))
		return false;
	file->kind = device->kind;
	file->index = device->first_minor + number;
	for_each_adapter_of(node, file->fabric, host) {
		for_each_end_port_of(port, file->fabric, node) {
			file->node = node;
			file->port = port;
			if (!number--)
				return device->kind != SYSFS_ISSM || node_layer(node)->has_manager;
		}
	}
	return false;
}

static bool take_verbs_device(const struct host *host, const char **path, struct sysfs_file *file)
{
	uint64_t number;

	if (!take_index(path, &number))
		return false;
	file->kind = SYSFS_UVERBS;
	file->index = UVERBS_FIRST_MINOR + number;
	for_each_adapter_of(node, file->fabric, host) {
		file->node = node;
		file->port = node_port(file->fabric, node, 1);
		if (!number--)
			return !node_is_switch(node);
	}
	return false;
}

static bool find(const struct host *host, const char *path, struct sysfs_file *file)
{
	if (take_text(&path, SYSFS_DEVICES "/"))
		return find_in_device(host, path, file);
	if (take_text(&path, DEVICE_NODES "/uverbs"))
		return take_verbs_device(host, &path, file) && !*path;
	if (take_text(&path, DEVICE_NODES "/"))
		return take_mad_device(host, &path, file) && !*path;
	if (!take_text(&path, MAD_DEVICES))
		return false;
	return find_attribute(sysfs_mad_class_attributes, path, file) ||
	       (take_text(&path, "/") && take_mad_device(host, &path, file) &&
	        find_attribute(sysfs_mad_device_attributes, path, file));
}

bool sysfs_find(const struct fabric *fabric, const struct host *host, const char *path,
                struct sysfs_file *file)
{
	*file = (struct sysfs_file){ .fabric = fabric };
	return find(host, path, file) && !sysfs_is_gone(file);
}

struct tour {
	sysfs_visitor *visit;
	void *context;
	int result; /* Once it is not 0, nothing more is visited. */
	struct sysfs_file file;
	char path[SYSFS_PATH_MAX];
};

/* It visits `rest` behind the first `keep` bytes of the last path, and returns the new length. */
static PRINTF(4, 5) size_t
	stop_at(struct tour *tour, size_t keep, enum sysfs_kind kind, const char *rest, ...)
{
	va_list arguments;

	va_start(arguments, rest);
	vsnprintf(tour->path + keep, sizeof(tour->path) - keep, rest, arguments);
	va_end(arguments);
	tour->file.kind = kind;
	if (!tour->result)
		tour->result = tour->visit(tour->context, tour->path, &tour->file);
	return strlen(tour->path);
}

static void tour_table(struct tour *tour, size_t folder, const struct sysfs_attribute *table)
{
	struct sysfs_file *file = &tour->file;

	for (file->index = 0; file->index < table->entries(file); file->index++) {
		if (!table->entry_name)
			stop_at(tour, folder, table->kind, "/%u", file->index);
		else if (table->entry_name(file, file->index))
			stop_at(tour, folder, table->kind, "/%s",
			        table->entry_name(file, file->index));
	}
}

static void tour_attributes(struct tour *tour, size_t folder,
                            const struct sysfs_attribute *attribute)
{
	for (; attribute->name; attribute = next_row(attribute)) {
		tour->file.attribute = attribute;
		if (!device_has(attribute, &tour->file) ||
		    (attribute->entries && !attribute->entries(&tour->file)))
			continue;
		if (attribute->entries)
			tour_table(tour,
			           stop_at(tour, folder, SYSFS_FOLDER, "/%s", attribute->name),
			           attribute);
		else
			stop_at(tour, folder, attribute->kind, "/%s", attribute->name);
	}
}

static void tour_port(struct tour *tour, const struct port *port, unsigned mad_number)
{
	tour->file.port = port;
	tour_attributes(tour,
	                stop_at(tour, 0, SYSFS_FOLDER, SYSFS_DEVICES "/%s/ports/%u",
	                        tour->file.node->device_name, port->number),
	                sysfs_port_attributes);
	for (const struct mad_device *device = mad_devices;
	     device < mad_devices + ARRAY_SIZE(mad_devices); device++) {
		if (device->kind == SYSFS_ISSM && !port_layer(port)->has_manager)
			continue;
		tour->file.index = device->first_minor + mad_number;
		stop_at(tour, 0, device->kind, DEVICE_NODES "/%s%u", device->name, mad_number);
		tour_attributes(tour,
		                stop_at(tour, 0, SYSFS_FOLDER, MAD_DEVICES "/%s%u", device->name,
		                        mad_number),
		                sysfs_mad_device_attributes);
	}
}

static void tour_verbs(struct tour *tour, unsigned number)
{
	tour->file.index = UVERBS_FIRST_MINOR + number;
	stop_at(tour, 0, SYSFS_UVERBS, DEVICE_NODES "/uverbs%u", number);
	tour_attributes(tour, stop_at(tour, 0, SYSFS_FOLDER, VERBS_DEVICES "/uverbs%u", number),
	                sysfs_verbs_device_attributes);
}

static void tour_pci(struct tour *tour, const char *address)
{
	tour_attributes(tour, stop_at(tour, 0, SYSFS_FOLDER, PCI_FUNCTIONS "/%s", address),
	                sysfs_pci_attributes);
	tour->file.attribute = &sysfs_pci_link;
	stop_at(tour, 0, SYSFS_LINK, PCI_BUS "/%s", address);
}

int sysfs_walk(const struct fabric *fabric, const struct host *host, sysfs_visitor *visit,
               void *context)
{
	static const char *const folders[] = { "/sys",         SYSFS_CLASSES, SYSFS_DEVICES,
		                               "/sys/devices", PCI_FUNCTIONS, "/sys/bus",
		                               "/sys/bus/pci", PCI_BUS,       "/dev",
		                               DEVICE_NODES };
	struct tour tour = { .visit = visit, .context = context, .file.fabric = fabric };
	unsigned mad_number = 0, verbs_number = 0;

	for (unsigned i = 0; i < ARRAY_SIZE(folders); i++)
		stop_at(&tour, 0, SYSFS_FOLDER, "%s", folders[i]);
	tour_attributes(&tour, stop_at(&tour, 0, SYSFS_FOLDER, MAD_DEVICES),
	                sysfs_mad_class_attributes);
	tour_attributes(&tour, stop_at(&tour, 0, SYSFS_FOLDER, VERBS_DEVICES),
	                sysfs_verbs_class_attributes);
	for_each_adapter_of(node, fabric, host) {
		tour.file.node = node;
		tour.file.port = node_port(fabric, node, node_first_port_number(node));
		tour_attributes(
			&tour,
			stop_at(&tour, 0, SYSFS_FOLDER, SYSFS_DEVICES "/%s", node->device_name),
			sysfs_device_attributes);
		if (!node_is_switch(node)) {
			tour_verbs(&tour, verbs_number++);
			tour_pci(&tour, sysfs_pci_address(fabric, node).text);
		}
		for_each_end_port_of(port, fabric, node)
			tour_port(&tour, port, mad_number++);
	}
	return tour.result;
}
