/* Each driver adds files of its own to those of a device and of a port. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/scratch.h"
#include "host/sysfs/attribute.h"
#include "model/congestion.h"
#include "model/counters/counter.h"
#include "model/hardware.h"
#include "model/vl.h"

#define LIFESPAN_MS           10
#define HFI1_CRITICAL_DEGREES 110

/* These are bits of qib's status. */
#define QIB_STARTED_AND_PRESENT 0x21
#define QIB_LINK_UP             0x40
#define QIB_CONFIGURED          0x80

static bool is_hfi1(const struct sysfs_file *file)
{
	return node_has(file->node, TRAIT_HFI1);
}

static int show_hca_type(const struct sysfs_file *file, char *text)
{
	return node_has(file->node, TRAIT_MELLANOX) ? SHOW("MT%u\n", file->node->device_id)
	                                            : SHOW("%s\n", node_chip(file->node)->name);
}

SHOWS(show_revision, "%x\n", node_revision(file->node));
SHOWS(show_board_id, "%s\n", node_board_id(file->fabric, file->node));

static int show_board_version(const struct sysfs_file *file, char *text)
{
	unsigned revision = node_revision(file->node);

	return is_hfi1(file) ? SHOW("ChipABI 3.0, ChipRev 7.%u, SW Compat 3\n", revision)
	                     : SHOW("ChipABI 2.0, %s, InfiniPath1 6.%u, SW Compat 2\n",
	                            node_chip(file->node)->name, revision);
}

/* hfi1 derives the serial number from the GUID. qib has it in flash, so ours is made up. */
static int show_serial(const struct sysfs_file *file, char *text)
{
	uint64_t guid = file->node->guid;

	return is_hfi1(file)
	               ? SHOW("0x%08" PRIx64 "\n", (guid & 0xffffff) | (guid >> 11 & 0xf000000))
	               : SHOW("%s\n", node_serial_number(file->node).text);
}

/* PSM gets one context for each processor. */
SHOWS(show_contexts, "%ld\n", sysconf(_SC_NPROCESSORS_ONLN));

/* hfi1 gives the temperature, three limits, and whether each is passed. qib has no sensor. */
static int show_temperature(const struct sysfs_file *file, char *text)
{
	double degrees = (double)node_temperature(file->fabric, file->node) / EIGHTHS;

	return is_hfi1(file) ? SHOW("%.2f 0.00 %d.00 %d.00 %d %d %d\n", degrees, CHIP_HOT_DEGREES,
	                            HFI1_CRITICAL_DEGREES, degrees<0, degrees> CHIP_HOT_DEGREES,
	                            degrees > HFI1_CRITICAL_DEGREES)
	                     : -ENXIO;
}

SHOWS(show_qib_version, "1.11\n");
SHOWS(show_local_bus, "PCIe,%.0fMHz,x%u\n",
      1000 * pci_gt_per_s(node_pci_link(file->fabric, file->node).generation),
      node_pci_link(file->fabric, file->node).lanes);
SHOWS(show_heartbeat, "3\n"); /* It is enabled, and automatic. */

/* A port stays configured after its link has fallen. */
static unsigned qib_status(const struct sysfs_file *file)
{
	return QIB_STARTED_AND_PRESENT | (file->port->state == PORT_ACTIVE ? QIB_LINK_UP : 0) |
	       (port_end(file->fabric, file->port)->lid ? QIB_CONFIGURED : 0);
}

SHOWS(show_status, "0x%x\n", qib_status(file));
SHOWS(show_status_words, "Initted Present%s%s\n",
      qib_status(file) & QIB_LINK_UP ? " IB_link_up" : "",
      qib_status(file) & QIB_CONFIGURED ? " IB_configured" : "");

/* The kernel adds a file that says how long it keeps the values of a device's counters. */
static unsigned count_files(const struct counter_files *files, bool has_lifespan)
{
	return files ? files->count + has_lifespan : 0;
}

static const char *name_file(const struct counter_files *files, unsigned index)
{
	return index < files->count ? files->rows[index].name : "lifespan";
}

static int show_file(const struct counter_files *files, const struct sysfs_file *file, char *text)
{
	uint64_t *values, value;

	if (file->index == files->count)
		return SHOW("%u\n", LIFESPAN_MS);
	values = scratch_take();
	if (!values)
		return -ENOMEM;
	port_read_counters(file->fabric, file->port, nullptr, values);
	value = counter_file_value(files, file->index, values);
	scratch_give_back(values);
	return SHOW("%" PRIu64 "\n", value);
}

/* clang-format off */
/* This defines a folder's functions for the counters that are this member of a profile. */
#define COUNTER_FOLDER(member, has_lifespan) \
	static unsigned count_##member(const struct sysfs_file *file) \
		{ return count_files(node_profile(file->node)->member, has_lifespan); } \
	static const char *name_##member(const struct sysfs_file *file, char *) \
		{ return name_file(node_profile(file->node)->member, file->index); } \
	static int show_##member(const struct sysfs_file *file, char *text) \
		{ return show_file(node_profile(file->node)->member, file, text); }
#define COUNTERS_IN(name, member) TABLE(name, show_##member, count_##member, .label = name_##member)

COUNTER_FOLDER(hw_counters, true)
COUNTER_FOLDER(device_hw_counters, true)
COUNTER_FOLDER(diag_counters, false)
/* clang-format on */

static unsigned sl_entries(const struct sysfs_file *file)
{
	return port_layer(file->port)->sl_count;
}

static unsigned vl_entries(const struct sysfs_file *)
{
	return VL_MANAGEMENT + 1;
}

SHOWS(show_sl_to_vl, "%u\n", port_first_vl(file->fabric, file->port, file->index));
SHOWS(show_sl_to_sc, "%u\n",
      opa_port(file->fabric, file->port)->maps[MAP_SL_TO_SC].to[file->index]);
SHOWS(show_sc_to_vl, "%u\n",
      opa_port(file->fabric, file->port)->maps[MAP_SC_TO_VL].to[file->index]);

static int show_vl_mtu(const struct sysfs_file *file, char *text)
{
	enum mtu mtu = port_mtu(file->fabric, file->port, file->index);

	return SHOW("%u\n", mtu ? mtu_bytes(mtu) : 0);
}

/* The congestion files are the driver's own structs, packed and in the machine's byte order. */
#define APPEND(at, type, value) ((at) = mempcpy(at, &(type){ value }, sizeof(type)))

static int show_congestion_settings(const struct sysfs_file *file, char *bytes)
{
	const struct reactions *has =
		&congestion_of(file->fabric, file->port)->of_adapter.reactions;
	char *at = bytes;

	if (is_hfi1(file))
		APPEND(at, uint32_t, has->setting.control_map);
	APPEND(at, uint16_t, has->setting.port_control);
	if (!is_hfi1(file))
		APPEND(at, uint16_t, has->setting.control_map);
	for (unsigned sl = 0; sl < sl_entries(file); sl++) {
		APPEND(at, uint8_t, has->by_sl[sl].increase);
		if (is_hfi1(file))
			APPEND(at, uint8_t, 0);
		APPEND(at, uint16_t, has->by_sl[sl].timer);
		APPEND(at, uint8_t, has->by_sl[sl].trigger);
		APPEND(at, uint8_t, has->by_sl[sl].min);
	}
	return (int)(at - bytes);
}

static int show_congestion_table(const struct sysfs_file *file, char *bytes)
{
	const struct adapter_congestion *has = &congestion_of(file->fabric, file->port)->of_adapter;
	size_t size = MIN(has->received, ARRAY_SIZE(has->table)) * sizeof(*has->table);
	char *at = bytes;

	static_assert(sizeof(has->limit) + sizeof(has->table) <= SYSFS_VALUE_MAX, "it has room");
	APPEND(at, uint16_t, has->limit);
	memcpy(at, has->table, size);
	return (int)(at + size - bytes);
}

SHOWS(show_prescan, "off\n");

/* clang-format off */
#define BOTH (TRAIT_QIB | TRAIT_HFI1)

const struct sysfs_attribute sysfs_driver_attributes[] = {
	WITH("hca_type",      show_hca_type,      TRAIT_TYPE_FILE),
	WITH("hw_rev",        show_revision,      TRAIT_BOARD_FILES | TRAIT_SWITCH),
	WITH("board_id",      show_board_id,      TRAIT_BOARD_FILES),
	WITH("boardversion",  show_board_version, BOTH),
	WITH("serial",        show_serial,        BOTH),
	WITH("nctxts",        show_contexts,      BOTH),
	WITH("nfreectxts",    show_contexts,      BOTH),
	WITH("tempsense",     show_temperature,   BOTH),
	WITH("version",       show_qib_version,   TRAIT_QIB),
	WITH("localbus_info", show_local_bus,     TRAIT_QIB),
	COUNTERS_IN("hw_counters", device_hw_counters),
	{},
};

const struct sysfs_attribute sysfs_driver_port_attributes[] = {
	COUNTERS_IN("hw_counters",   hw_counters),
	COUNTERS_IN("diag_counters", diag_counters),
	TABLE("sl2vl",  show_sl_to_vl, sl_entries, .traits = TRAIT_QIB),
	TABLE("sl2sc",  show_sl_to_sc, sl_entries, .traits = TRAIT_HFI1),
	TABLE("sc2vl",  show_sc_to_vl, sl_entries, .traits = TRAIT_HFI1),
	TABLE("vl2mtu", show_vl_mtu,   vl_entries, .traits = TRAIT_HFI1),
	FOLDER("CCMgtA",      ROWS(VALUE("cc_setting_bin", show_congestion_settings),
	                           VALUE("cc_table_bin",   show_congestion_table),
	                           WITH("cc_prescan",      show_prescan, TRAIT_HFI1)), .traits = BOTH),
	FOLDER("linkcontrol", ROWS(VALUE("hrtbt_enable",   show_heartbeat),
	                           VALUE("status",         show_status),
	                           VALUE("status_str",     show_status_words)), .traits = TRAIT_QIB),
	{},
};
