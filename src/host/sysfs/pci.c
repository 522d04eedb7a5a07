/* These are the files of an adapter's PCI function, and of its driver's module. */
#include <string.h>

#include "base/direct.h"
#include "base/text.h"
#include "host/sysfs/attribute.h"
#include "model/hardware.h"
#include "model/query/hosts.h"

#define REAL_NODES   "/sys/devices/system/node"
#define FIRST_IRQ    16
#define SPEED_FORMAT "%.1f GT/s PCIe\n"

bool sysfs_has_function(const struct sysfs_file *file)
{
	return file->node && !node_is_switch(file->node);
}

/* Every path to a device has the address in it twice, so these do without printf(). */
struct pci_address sysfs_pci_address(const struct sysfs_file *file)
{
	unsigned bus = adapter_pci_bus(file->fabric, file->node);
	struct pci_address address = { PCI_DOMAIN "bb:00.0" };

	for (unsigned i = 0; i < 2; i++)
		address.text[strlen(PCI_DOMAIN) + i] = "0123456789abcdef"[i ? bus % 16 : bus / 16];
	return address;
}

int sysfs_show_parent(const struct sysfs_file *file, char *text)
{
	char *end = stpcpy(text,
	                   sysfs_has_function(file) ? "/sys/devices/pci" : "/sys/devices/virtual");

	if (sysfs_has_function(file)) {
		struct pci_address address = sysfs_pci_address(file);

		end = mempcpy(end, address.text, strlen(PCI_DOMAIN "bb"));
		end = stpcpy(stpcpy(end, "/"), address.text);
	}
	return (int)(end - text);
}

static const struct pci_identity *pci_of(const struct sysfs_file *file)
{
	return &node_profile(file->node)->pci;
}

SHOWS(show_vendor, "0x%04x\n", pci_of(file)->vendor);
SHOWS(show_device, "0x%04x\n", file->node->device_id);
SHOWS(show_subsystem_device, "0x%04x\n", PCI_SUBSYSTEM_DEVICE);
SHOWS(show_class, "0x%06x\n", pci_of(file)->class);
SHOWS(show_revision, "0x%02x\n", node_profile(file->node)->revision);
SHOWS(show_link_speed, SPEED_FORMAT,
      pci_gt_per_s(node_pci_link(file->fabric, file->node).generation));
SHOWS(show_link_width, "%u\n", node_pci_link(file->fabric, file->node).lanes);
SHOWS(show_best_speed, SPEED_FORMAT, pci_gt_per_s(node_pci_capability(file->node).generation));
SHOWS(show_best_width, "%u\n", node_pci_capability(file->node).lanes);
SHOWS(show_irq, "%u\n", FIRST_IRQ + adapter_ordinal(file->fabric, file->node));
SHOWS(show_zero, "0\n");
SHOWS(show_one, "1\n");
SHOWS(show_power_state, "D0\n");

/* It returns the size of a list such as "0-3,8", and sets `member` to the one at `place`. */
static unsigned list_pick(const char *list, unsigned place, int *member)
{
	unsigned count = 0;
	uint64_t first, last;

	for (; take_decimal(&list, &first); take_text(&list, ",")) {
		if (!take_text(&list, "-") || !take_decimal(&list, &last))
			last = first;
		if (place >= count && place <= count + last - first)
			*member = (int)(first + place - count);
		count += last - first + 1;
	}
	return count;
}

/*
 * Programs pin themselves by this, so it is a node of the real machine that has processors, or -1.
 * Neighbouring adapters share one, and each kind of fabric is spread over all.
 */
static int numa_node_of(const struct sysfs_file *file, char *room)
{
	const struct hardware_faults *faults = &node_hardware(file->fabric, file->node)->faults;
	const char *nodes = direct_read_text(REAL_NODES "/has_cpu", room, SYSFS_VALUE_MAX);
	unsigned place = 0, count = 0;
	int chosen = -1;

	if (faults->has_numa_node)
		return faults->numa_node;
	for_each_adapter_of(node, file->fabric, file->host) {
		place = node == file->node ? count : place;
		count += node_layer(node) == node_layer(file->node);
	}
	list_pick(nodes, place * list_pick(nodes, 0, &chosen) / MAX(count, 1U), &chosen);
	return chosen;
}

SHOWS(show_numa_node, "%d\n", numa_node_of(file, text));

static int show_node_file(const struct sysfs_file *file, const char *name, char *text)
{
	char path[SYSFS_PATH_MAX];

	snprintf(path, sizeof(path), REAL_NODES "/node%d/%s", numa_node_of(file, text), name);
	return (int)strlen(direct_read_text(path, text, SYSFS_VALUE_MAX));
}

/* A kernel without NUMA has no nodes, and all its processors are near. */
static int show_processor_list(const struct sysfs_file *file, char *text)
{
	return show_node_file(file, "cpulist", text)
	               ?: (int)strlen(direct_read_text("/sys/devices/system/cpu/online", text,
	                                               SYSFS_VALUE_MAX));
}

static int show_processor_mask(const struct sysfs_file *file, char *text)
{
	return show_node_file(file, "cpumap", text)
	               ?: SHOW("%x\n", UINT32_MAX >> (32 - MIN(sysconf(_SC_NPROCESSORS_ONLN), 32)));
}

static int show_modalias(const struct sysfs_file *file, char *text)
{
	const struct pci_identity *pci = pci_of(file);

	return SHOW("pci:v%08Xd%08Xsv%08Xsd%08Xbc%02Xsc%02Xi00\n", pci->vendor,
	            file->node->device_id, pci->vendor, PCI_SUBSYSTEM_DEVICE, pci->class >> 16,
	            pci->class >> 8 & 0xff);
}

static int show_uevent(const struct sysfs_file *file, char *text)
{
	const struct pci_identity *pci = pci_of(file);
	char modalias[SYSFS_TEXT_MAX];

	show_modalias(file, modalias);
	return SHOW("DRIVER=%s\nPCI_CLASS=%X\nPCI_ID=%04X:%04X\nPCI_SUBSYS_ID=%04X:%04X\n"
	            "PCI_SLOT_NAME=%s\nMODALIAS=%s",
	            pci->driver, pci->class, pci->vendor, file->node->device_id, pci->vendor,
	            PCI_SUBSYSTEM_DEVICE, sysfs_pci_address(file).text, modalias);
}

SHOWS(to_bus, "/sys/bus/pci");
SHOWS(to_driver, "/sys/bus/pci/drivers/%s", (file->driver ?: pci_of(file))->driver);
SHOWS(show_live, "live\n");
SHOWS(show_version, "%s\n", file->driver->version);

static bool has_version(const struct sysfs_file *file)
{
	return file->driver->version;
}

static unsigned one(const struct sysfs_file *)
{
	return 1;
}

/* clang-format off */
const struct sysfs_attribute sysfs_pci_attributes[] = {
	VALUE("vendor",             show_vendor),
	VALUE("subsystem_vendor",   show_vendor),
	VALUE("device",             show_device),
	VALUE("subsystem_device",   show_subsystem_device),
	VALUE("class",              show_class),
	VALUE("revision",           show_revision),
	VALUE("current_link_speed", show_link_speed),
	VALUE("max_link_speed",     show_best_speed),
	VALUE("current_link_width", show_link_width),
	VALUE("max_link_width",     show_best_width),
	{ "config", SYSFS_CONFIG, .show = sysfs_show_pci_config },
	VALUE("resource",           sysfs_show_pci_resources),
	VALUE("vpd",                sysfs_show_pci_vpd),
	VALUE("irq",                show_irq),
	VALUE("enable",             show_one),
	VALUE("power_state",        show_power_state),
	VALUE("numa_node",          show_numa_node),
	VALUE("local_cpulist",      show_processor_list),
	VALUE("local_cpus",         show_processor_mask),
	VALUE("sriov_numvfs",       show_zero),
	VALUE("sriov_totalvfs",     show_zero),
	VALUE("modalias",           show_modalias),
	VALUE("uevent",             show_uevent),
	LINK("driver",              to_driver),
	LINK("subsystem",           to_bus),
	{ .more = sysfs_class_folders },
};

const struct sysfs_attribute sysfs_module_attributes[] = {
	VALUE("version",   show_version, .exists = has_version),
	VALUE("initstate", show_live),
	VALUE("refcnt",    show_zero),
	FOLDER("holders",  nullptr),
	FOLDER("drivers",  ROWS(LINK("pci:", to_driver, .count = one, .label = sysfs_label_driver))),
	{},
};
