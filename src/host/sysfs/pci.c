/* Health checks read an adapter's PCI function under device/. Nothing in it changes. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/sysfs/attribute.h"

#define SUBSYSTEM_DEVICE 0x0001

static unsigned bus_of(const struct fabric *fabric, const struct node *node)
{
	unsigned bus = 1;

	for_each_adapter_of(other, fabric, &fabric->hosts[node->host]) {
		if (other == node)
			break;
		bus++;
	}
	return bus;
}

struct pci_address sysfs_pci_address(const struct fabric *fabric, const struct node *node)
{
	struct pci_address address;

	snprintf(address.text, sizeof(address.text), PCI_DOMAIN "%02x:00.0", bus_of(fabric, node));
	return address;
}

struct interface_name sysfs_interface(const struct fabric *fabric, const struct port *port)
{
	struct interface_name name;

	snprintf(name.text, sizeof(name.text), INTERFACE_PREFIX "%us%u",
	         bus_of(fabric, port_node(fabric, port)), port->number - 1);
	return name;
}

bool sysfs_may_be_interface(const char *name)
{
	return !strncmp(name, INTERFACE_PREFIX, strlen(INTERFACE_PREFIX));
}

static const struct pci_identity *pci_of(const struct sysfs_file *file)
{
	return &node_profile(file->node)->pci;
}

SHOWS(show_vendor, "0x%04x\n", pci_of(file)->vendor);
SHOWS(show_device, "0x%04x\n", file->node->device_id);
SHOWS(show_subsystem_device, "0x%04x\n", SUBSYSTEM_DEVICE);
SHOWS(show_class, "0x%06x\n", pci_of(file)->class);
SHOWS(show_revision, "0x%02x\n", node_profile(file->node)->revision);
SHOWS(show_link_speed, "%u.0 GT/s PCIe\n", node_chip(file->node)->pci_gt_per_s);
SHOWS(show_link_width, "%u\n", pci_of(file)->lanes);
SHOWS(show_zero, "0\n");

/* Programs pin themselves to these, so they are the real machine's. */
static int show_processors(const struct sysfs_file *, char *text)
{
	long last = sysconf(_SC_NPROCESSORS_ONLN) - 1;

	return last > 0 ? SHOW("0-%ld\n", last) : SHOW("0\n");
}

static int show_modalias(const struct sysfs_file *file, char *text)
{
	const struct pci_identity *pci = pci_of(file);

	return SHOW("pci:v%08Xd%08Xsv%08Xsd%08Xbc%02Xsc%02Xi00\n", pci->vendor,
	            file->node->device_id, pci->vendor, SUBSYSTEM_DEVICE, pci->class >> 16,
	            pci->class >> 8 & 0xff);
}

static int show_uevent(const struct sysfs_file *file, char *text)
{
	const struct pci_identity *pci = pci_of(file);
	char modalias[SYSFS_TEXT_MAX];

	show_modalias(file, modalias);
	return SHOW("DRIVER=%s\nPCI_CLASS=%X\nPCI_ID=%04X:%04X\nPCI_SUBSYS_ID=%04X:%04X\nPCI_SLOT_"
	            "NAME=%s\nMODALIAS=%s",
	            pci->driver, pci->class, pci->vendor, file->node->device_id, pci->vendor,
	            SUBSYSTEM_DEVICE, sysfs_pci_address(file->fabric, file->node).text, modalias);
}

SHOWS(show_driver, "../../../bus/pci/drivers/%s", pci_of(file)->driver);

static unsigned one_entry(const struct sysfs_file *)
{
	return 1;
}

static const char *device_name(const struct sysfs_file *file, unsigned)
{
	return file->node->device_name;
}

SHOWS(show_way_back, "../../../../class/infiniband/%s", file->node->device_name);

int sysfs_show_pci_link(const struct sysfs_file *file, char *text)
{
	return SHOW("../../../devices/" PCI_ROOT "/%s",
	            sysfs_pci_address(file->fabric, file->node).text);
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
	VALUE("max_link_speed",     show_link_speed),
	VALUE("current_link_width", show_link_width),
	VALUE("max_link_width",     show_link_width),
	VALUE("numa_node",          show_zero),
	VALUE("sriov_numvfs",       show_zero),
	VALUE("sriov_totalvfs",     show_zero),
	VALUE("local_cpulist",      show_processors),
	VALUE("modalias",           show_modalias),
	VALUE("uevent",             show_uevent),
	LINK("driver",              show_driver),
	{ "infiniband", show_way_back, one_entry, device_name, SYSFS_LINK },
	{},
};

const struct sysfs_attribute sysfs_pci_link = LINK("", sysfs_show_pci_link);
