/* The files that the kernel gives any device get their contents here, in its formats. */
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/bits.h"
#include "base/scratch.h"
#include "host/net/interface.h"
#include "host/sysfs/attribute.h"
#include "model/counters/counter.h"
#include "model/hardware.h"
#include "model/link.h"
#include "model/tables.h"
#include "net/address.h"
#include "wire/mad.h"

#define UMAD_ABI_VERSION 5

#define GUID_FORMAT "%04x:%04x:%04x:%04x"
#define GUID_PARTS(guid)                                                                           \
	(uint16_t)((guid) >> 48), (uint16_t)((guid) >> 32), (uint16_t)((guid) >> 16),              \
		(uint16_t)(guid)

static const struct end_port *end_of(const struct sysfs_file *file)
{
	return port_end(file->fabric, file->port);
}

static int show_node_type(const struct sysfs_file *file, char *text)
{
	static const char *const names[] = { nullptr, "CA", "switch", "router" };

	return SHOW("%u: %s\n", file->node->type, names[file->node->type]);
}

SHOWS(show_node_guid, GUID_FORMAT "\n", GUID_PARTS(file->node->guid));
SHOWS(show_system_guid, GUID_FORMAT "\n", GUID_PARTS(file->node->system_guid));
SHOWS(show_description, "%.*s\n", DESCRIPTION_SIZE, file->node->description);

/* An adapter without firmware has the file all the same. */
SHOWS(show_firmware, "%s\n", node_firmware_text(file->fabric, file->node).text);

static int show_state(const struct sysfs_file *file, char *text)
{
	unsigned state = file->port->state;

	return SHOW("%u: %s\n", state, port_state_name(state));
}

static int show_phys_state(const struct sysfs_file *file, char *text)
{
	unsigned state = port_visible_phys_state(file->fabric, file->port);

	return SHOW("%u: %s\n", state, phys_state_name(state));
}

SHOWS(show_lid, "0x%x\n", port_visible_lid(file->fabric, file->port));
SHOWS(show_lmc, "%u\n", end_of(file)->lmc);
SHOWS(show_sm_lid, "0x%x\n", end_of(file)->sm_lid);
SHOWS(show_sm_sl, "%u\n", end_of(file)->sm_sl);
SHOWS(show_capabilities, "0x%08x\n", end_of(file)->capabilities);

static int show_rate(const struct sysfs_file *file, char *text)
{
	struct rate rate = rate_as_ib(file->port->rate);
	unsigned lanes = width_lanes(rate.width);
	unsigned mbps = rate_nominal_mbps(rate);

	return SHOW("%u%s Gb/sec (%uX %s)\n", mbps / 1000, mbps % 1000 ? ".5" : "", lanes,
	            speed_name(rate.speed));
}

SHOWS(show_link_layer, "%s\n", node_layer(file->node)->sysfs_name);

static unsigned gid_entries(const struct sysfs_file *file)
{
	return file->node->specs.guid_cap;
}

static int show_gid(const struct sysfs_file *file, char *text)
{
	struct gid gid = port_gid(file->fabric, file->port, file->index);

	return SHOW(GUID_FORMAT ":" GUID_FORMAT "\n", GUID_PARTS(gid.prefix), GUID_PARTS(gid.guid));
}

static int show_gid_type(const struct sysfs_file *file, char *text)
{
	if (gid_equal(port_gid(file->fabric, file->port, file->index), (struct gid){}))
		return -EINVAL;
	return SHOW("%s\n", port_gid_is_v1_twin(file->fabric, file->port, file->index)
	                            ? infiniband_layer.gid_type
	                            : node_layer(file->node)->gid_type);
}

/* Only a RoCE GID belongs to a network interface. */
static int show_gid_interface(const struct sysfs_file *file, char *text)
{
	if (!node_layer(file->node)->needs_grh ||
	    !port_gid(file->fabric, file->port, file->index).guid)
		return -EINVAL;
	return SHOW("%s\n", interface_of_port(file->fabric, file->port).name);
}

static unsigned pkey_entries(const struct sysfs_file *file)
{
	return file->node->specs.sizes.pkeys;
}

SHOWS(show_pkey, "0x%04x\n", pkey_table(file->fabric, file->port)[file->index]);

static unsigned counter_entries(const struct sysfs_file *file)
{
	/* The kernel gets these from the performance agent, which on Ethernet mlx5's driver plays.
	 */
	return node_profile(file->node)->agents || node_has(file->node, TRAIT_MLX5_ROCE)
	               ? CTR_FIRST_OPTIONAL
	               : 0;
}

static const char *counter_file(const struct sysfs_file *file, char *)
{
	return counter_info[file->index].file;
}

static_assert(CTR_COUNT * sizeof(uint64_t) <= SCRATCH_BYTES, "a port's counters have room");

static int show_counter(const struct sysfs_file *file, char *text)
{
	uint64_t *values, value;

	if (muting_share(&file->node->faults.muting, CLASS_PERFORMANCE, 0) == 1)
		return file->node->faults.muting.fails_reads ? -EINVAL : SHOW("N/A (no PMA)\n");
	values = scratch_take();
	if (!values)
		return -ENOMEM;
	port_report_counters(file->fabric, file->port, nullptr, values);
	value = MIN(values[file->index], bits_max(counter_info[file->index].file_width));
	scratch_give_back(values);
	if (file->index == CTR_XMIT_WAIT &&
	    !(node_profile(file->node)->pma_capabilities & PMA_XMIT_WAIT))
		value = 0;
	return SHOW("%" PRIu64 "\n", value);
}

SHOWS(show_abi_version, "%u\n", UMAD_ABI_VERSION);
SHOWS(show_verbs_version, "%u\n", file->node ? VERBS_DRIVER_VERSION : VERBS_ABI_VERSION);
SHOWS(show_device_name, "%s\n", file->node->device_name);
SHOWS(show_port_number, "%u\n", file->port->number);
SHOWS(show_device_number, "%u:%u\n", UMAD_DEVICE_MAJOR, file->minor);
SHOWS(show_uevent, "NAME=%s\n", file->node->device_name);
SHOWS(show_node_uevent, "MAJOR=%u\nMINOR=%u\nDEVNAME=infiniband/%s%u\n", UMAD_DEVICE_MAJOR,
      file->minor,
      file->minor == file->index                      ? "umad"
      : file->minor == file->index + ISSM_FIRST_MINOR ? "issm"
                                                      : "uverbs",
      file->index);
SHOWS(show_cm_version, "%u\n", CM_ABI_VERSION);
SHOWS(show_cm_number, "%u:%u\n", CM_DEVICE_MAJOR, CM_DEVICE_MINOR);
SHOWS(to_device_class, "/sys/class/infiniband");
SHOWS(to_mad_class, "/sys/class/infiniband_mad");
SHOWS(to_verbs_class, "/sys/class/infiniband_verbs");

static unsigned port_numbers(const struct sysfs_file *file)
{
	return node_is_switch(file->node) ? 1 : 1 + file->node->port_count;
}

static bool choose_port(struct sysfs_file *file)
{
	file->port = node_port(file->fabric, file->node, file->index);
	return node_has_port(file->node, file->index);
}

/* clang-format off */
#define PARENT LINK("device", sysfs_show_parent, .exists = sysfs_has_function)

static const struct sysfs_attribute port_attributes[] = {
	TABLE("pkeys",          show_pkey, pkey_entries),
	VALUE("state",          show_state),
	VALUE("phys_state",     show_phys_state),
	VALUE("lid",            show_lid),
	VALUE("lid_mask_count", show_lmc),
	VALUE("sm_lid",         show_sm_lid),
	VALUE("sm_sl",          show_sm_sl),
	VALUE("cap_mask",       show_capabilities),
	VALUE("rate",           show_rate),
	VALUE("link_layer",     show_link_layer),
	TABLE("gids",           show_gid, gid_entries),
	FOLDER("gid_attrs",     ROWS(TABLE("types", show_gid_type, gid_entries),
	                             TABLE("ndevs", show_gid_interface, gid_entries))),
	TABLE("counters",       show_counter, counter_entries, .label = counter_file),
	{ .more = sysfs_driver_port_attributes },
};

const struct sysfs_attribute sysfs_device_attributes[] = {
	FOLDER("ports", ROWS(FOLDER("", port_attributes, .count = port_numbers, .choose = choose_port))),
	VALUE("node_type",      show_node_type),
	VALUE("node_guid",      show_node_guid),
	VALUE("sys_image_guid", show_system_guid),
	VALUE("fw_ver",         show_firmware),
	{ "node_desc", SYSFS_DESCRIPTION, .show = show_description },
	VALUE("uevent",         show_uevent),
	LINK("subsystem",       to_device_class),
	PARENT,
	{ .more = sysfs_driver_attributes },
};

const struct sysfs_attribute sysfs_mad_class_attributes[] = {
	VALUE("abi_version", show_abi_version),
	{},
};

const struct sysfs_attribute sysfs_mad_device_attributes[] = {
	VALUE("ibdev",    show_device_name),
	VALUE("port",     show_port_number),
	VALUE("dev",      show_device_number),
	VALUE("uevent",   show_node_uevent),
	LINK("subsystem", to_mad_class),
	PARENT,
	{},
};

const struct sysfs_attribute sysfs_cm_attributes[] = {
	VALUE("abi_version", show_cm_version),
	VALUE("dev",         show_cm_number),
	{},
};

const struct sysfs_attribute sysfs_verbs_class_attributes[] = {
	VALUE("abi_version", show_verbs_version),
	{},
};

const struct sysfs_attribute sysfs_verbs_device_attributes[] = {
	VALUE("abi_version", show_verbs_version),
	VALUE("ibdev",       show_device_name),
	VALUE("dev",         show_device_number),
	VALUE("uevent",      show_node_uevent),
	LINK("subsystem",    to_verbs_class),
	PARENT,
	{},
};
