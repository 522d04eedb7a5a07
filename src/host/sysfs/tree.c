/* These are the upper folders. As in Linux, devices are in /sys/devices, and the rest is links. */
#include <limits.h>
#include <string.h>

#include "host/net/interface.h"
#include "host/sysfs/attribute.h"
#include "model/query/hosts.h"

static unsigned none(const struct sysfs_file *)
{
	return 0;
}

static unsigned any_number(const struct sysfs_file *)
{
	return UINT_MAX;
}

/* A device's folder is in its parent's alone, but links and nodes are for all of the host's. */
static bool adopt(struct sysfs_file *file, const struct port *port)
{
	const struct node *parent = file->node,
			  *node = port ? port_node(file->fabric, port) : nullptr;

	file->node = node;
	file->port = port;
	return file->kind != SYSFS_FOLDER || parent == (sysfs_has_function(file) ? node : nullptr);
}

static unsigned count_adapters(const struct sysfs_file *file)
{
	unsigned count = 0;

	for_each_adapter_of(node, file->fabric, file->host)
		count++;
	return count;
}

static const struct port *nth_adapter(const struct sysfs_file *file)
{
	const struct node *node = node_at(file->fabric, file->host->first_adapter);

	for (unsigned i = 0; i < file->index; i++)
		node = node_at(file->fabric, node->next_adapter);
	return node_port(file->fabric, node, node_first_port_number(node));
}

static bool choose_device(struct sysfs_file *file)
{
	return adopt(file, nth_adapter(file));
}

static bool choose_verbs(struct sysfs_file *file)
{
	file->minor = UVERBS_FIRST_MINOR + file->index;
	return choose_device(file) && sysfs_has_function(file);
}

static bool choose_function(struct sysfs_file *file)
{
	const struct node *of_bus = file->node, *node;

	file->port = nth_adapter(file);
	file->node = node = port_node(file->fabric, file->port);
	return !node_is_switch(node) && (!of_bus || of_bus == node) &&
	       (!file->driver || !strcmp(file->driver->driver, node_profile(node)->pci.driver));
}

/* The first adapter with each driver stands for it, but a driver stays when the power goes. */
static bool choose_driver(struct sysfs_file *file)
{
	const struct node *chosen = port_node(file->fabric, nth_adapter(file));

	file->driver = &node_profile(chosen)->pci;
	for_each_adapter_of(node, file->fabric, file->host)
		if (!node_is_switch(node) &&
		    !strcmp(node_profile(node)->pci.driver, file->driver->driver))
			return node == chosen;
	return false;
}

/* Each end port has a umad and an issm, which are numbered across the host's adapters. */
static unsigned count_end_ports(const struct sysfs_file *file)
{
	unsigned count = 0;

	for_each_adapter_of(node, file->fabric, file->host)
		count += node_is_switch(node) ? 1 : node->port_count;
	return count;
}

static bool choose_umad(struct sysfs_file *file)
{
	unsigned left = file->minor = file->index;

	for_each_adapter_of(node, file->fabric, file->host)
		for_each_end_port_of(port, file->fabric, node)
			if (!left--)
				return adopt(file, port);
	return false;
}

static bool choose_issm(struct sysfs_file *file)
{
	bool is_chosen = choose_umad(file) && port_layer(file->port)->has_manager;

	file->minor += ISSM_FIRST_MINOR;
	return is_chosen;
}

static unsigned count_interfaces(const struct sysfs_file *file)
{
	return INTERFACE_MANAGEMENT + count_end_ports(file);
}

static bool choose_interface(struct sysfs_file *file)
{
	struct interface interface;

	file->interface = file->index + 1;
	return interface_by_index(file->fabric, file->host, file->interface, &interface) &&
	       adopt(file, interface.port);
}

static const char *label_interface(const struct sysfs_file *file, char *room)
{
	struct interface interface;

	interface_by_index(file->fabric, file->host, file->interface, &interface);
	return memcpy(room, interface.name, sizeof(interface.name));
}

static const char *label_device(const struct sysfs_file *file, char *)
{
	return file->node->device_name;
}

const char *sysfs_label_driver(const struct sysfs_file *file, char *)
{
	return file->driver->driver;
}

static const char *label_function(const struct sysfs_file *file, char *room)
{
	struct pci_address address = sysfs_pci_address(file);

	return (char *)memcpy(room, address.text, sizeof(address.text)) + strlen(PCI_DOMAIN);
}

static const char *label_bus(const struct sysfs_file *file, char *room)
{
	const char *label = label_function(file, room);

	*strrchr(room, ':') = '\0';
	return label;
}

LABELS(label_minor, "%u", file->minor);

/* This defines the `show` of a link to a folder in the device's parent. */
#define LEADS_TO(name, ...)                                                                        \
	static int name(const struct sysfs_file *file, char *text)                                 \
	{                                                                                          \
		int length = sysfs_show_parent(file, text);                                        \
                                                                                                   \
		return length + snprintf(text + length, SYSFS_TEXT_MAX - length, __VA_ARGS__);     \
	}

LEADS_TO(to_device, "/infiniband/%s", file->node->device_name);
LEADS_TO(to_umad, "/infiniband_mad/umad%u", file->index);
LEADS_TO(to_issm, "/infiniband_mad/issm%u", file->index);
LEADS_TO(to_verbs, "/infiniband_verbs/uverbs%u", file->index);
LEADS_TO(to_interface, "/net/%s", label_interface(file, (char[SYSFS_NAME_MAX]){}));
SHOWS(to_cm, "/sys/devices/virtual/misc/rdma_cm");
SHOWS(to_module, "/sys/module/%s", file->driver->driver);

/* clang-format off */
#define DEVICES    .count = count_adapters,   .choose = choose_device,    .label = label_device
#define FUNCTIONS  .count = count_adapters,   .choose = choose_function,  .label = label_function
#define BUSES      .count = count_adapters,   .choose = choose_function,  .label = label_bus
#define DRIVERS    .count = count_adapters,   .choose = choose_driver,    .label = sysfs_label_driver
#define INTERFACES .count = count_interfaces, .choose = choose_interface, .label = label_interface
#define UMADS      .count = count_end_ports,  .choose = choose_umad
#define ISSMS      .count = count_end_ports,  .choose = choose_issm
#define VERBS      .count = count_adapters,   .choose = choose_verbs

#define CLASS(name, ...) FOLDER(name, ROWS(__VA_ARGS__), .is_never_empty = true)
#define HIDDEN(prefix)   FOLDER(prefix, nullptr, .count = none)

const struct sysfs_attribute sysfs_class_folders[] = {
	CLASS("infiniband",       FOLDER("",       sysfs_device_attributes,       DEVICES)),
	CLASS("infiniband_mad",   FOLDER("umad",   sysfs_mad_device_attributes,   UMADS),
	                          FOLDER("issm",   sysfs_mad_device_attributes,   ISSMS)),
	CLASS("infiniband_verbs", FOLDER("uverbs", sysfs_verbs_device_attributes, VERBS)),
	CLASS("net",              FOLDER("",       sysfs_interface_attributes,    INTERFACES)),
	{},
};

static const struct sysfs_attribute classes[] = {
	FOLDER("infiniband",       ROWS(LINK("", to_device, DEVICES))),
	FOLDER("infiniband_mad",   ROWS(LINK("umad", to_umad, UMADS), LINK("issm", to_issm, ISSMS),
	                                { .more = sysfs_mad_class_attributes })),
	FOLDER("infiniband_verbs", ROWS(LINK("uverbs", to_verbs, VERBS),
	                                { .more = sysfs_verbs_class_attributes })),
	FOLDER("net",              ROWS(LINK("", to_interface, INTERFACES))),
	SHARED("misc",             ROWS(LINK("rdma_cm", to_cm))),
	{},
};

/* Each adapter has a root bus of its own, since hwloc gives all of one the same processors. */
static const struct sysfs_attribute devices[] = {
	FOLDER("pci" PCI_DOMAIN, ROWS(FOLDER(PCI_DOMAIN, sysfs_pci_attributes, FUNCTIONS)), BUSES),
	SHARED("virtual", ROWS(SHARED("misc", ROWS(FOLDER("rdma_cm", sysfs_cm_attributes))),
	                       { .more = sysfs_class_folders })),
	{},
};

static const struct sysfs_attribute pci_bus[] = {
	SHARED("devices", ROWS(LINK(PCI_DOMAIN, sysfs_show_parent, FUNCTIONS))),
	SHARED("drivers", ROWS(FOLDER("", ROWS(LINK(PCI_DOMAIN, sysfs_show_parent, FUNCTIONS),
	                                       LINK("module", to_module)), DRIVERS))),
	{},
};

static const struct sysfs_attribute device_numbers[] = {
	LINK("231:", to_umad,  UMADS, .label = label_minor),
	LINK("231:", to_issm,  ISSMS, .label = label_minor),
	LINK("231:", to_verbs, VERBS, .label = label_minor),
	{},
};

static const struct sysfs_attribute sys[] = {
	SHARED("class",   classes),
	SHARED("devices", devices),
	SHARED("bus",     ROWS(SHARED("pci", pci_bus))),
	SHARED("module",  ROWS(FOLDER("", sysfs_module_attributes, DRIVERS))),
	SHARED("dev",     ROWS(SHARED("char", device_numbers))),
	{},
};

/* Vendors' tools reach real adapters through /dev/mst, /dev/fwctl and /proc/bus/pci too. */
static const struct sysfs_attribute dev[] = {
	FOLDER("infiniband", ROWS({ "umad",   SYSFS_UMAD,   UMADS },
	                          { "issm",   SYSFS_ISSM,   ISSMS },
	                          { "uverbs", SYSFS_UVERBS, VERBS },
	                          { "rdma_cm", SYSFS_RDMA_CM })),
	HIDDEN("mst"),
	HIDDEN("fwctl"),
	{},
};

static const struct sysfs_attribute proc[] = {
	SHARED("sys", ROWS(SHARED("kernel", sysfs_kernel_files))),
	SHARED("bus", ROWS(HIDDEN("pci"))),
	SHARED("",    ROWS(SHARED("net", sysfs_net_files)), .count = any_number),
	{},
};

/* path_may_lead_in() must know of all that is here. */
const struct sysfs_attribute sysfs_top[] = {
	SHARED("sys",  sys),
	SHARED("dev",  dev),
	SHARED("proc", proc),
	SHARED("etc",  sysfs_etc_files),
	SHARED("run",  ROWS(HIDDEN("ibacm."))),
	{},
};
