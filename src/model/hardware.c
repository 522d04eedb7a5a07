#include "model/hardware.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/clock.h"
#include "model/extras.h"
#include "model/power.h"

#define USUAL_DEGREES 50

/* Headers, acknowledgements and credits leave this share of a PCI Express link for data. */
#define PCI_EFFICIENCY 0.85

static const struct port *first_port(const struct fabric *fabric, const struct node *node)
{
	return node_port(fabric, node, node_first_port_number(node));
}

const struct hardware *node_hardware(const struct fabric *fabric, const struct node *node)
{
	return &port_extras(fabric, first_port(fabric, node))->hardware;
}

struct hardware *node_hardware_edit(struct fabric *fabric, const struct node *node)
{
	fabric_image(fabric)->has_node_faults = true;
	return &port_extras_edit(fabric, first_port(fabric, node))->hardware;
}

static const struct hardware_faults *faults_of(const struct fabric *fabric, const struct node *node)
{
	return &node_hardware(fabric, node)->faults;
}

bool hardware_has_faults(const struct hardware_faults *faults)
{
	return *faults->firmware || *faults->psid || faults->slot.lanes ||
	       faults->slot.generation || faults->has_numa_node || faults->has_temperature ||
	       faults->odd_fans || faults->supplies[0] || faults->supplies[1];
}

const uint16_t *node_firmware(const struct fabric *fabric, const struct node *node)
{
	const uint16_t *other = faults_of(fabric, node)->firmware;

	return *other ? other : node->specs.firmware;
}

struct version node_firmware_text(const struct fabric *fabric, const struct node *node)
{
	const uint16_t *parts = node_firmware(fabric, node);
	struct version version = { "" };

	if (parts[0])
		snprintf(version.text, sizeof(version.text), "%u.%u.%0*u", parts[0], parts[1],
		         node_has(node, TRAIT_HFI1) ? 1 : 4, parts[2]);
	return version;
}

const char *node_board_id(const struct fabric *fabric, const struct node *node)
{
	const char *other = faults_of(fabric, node)->psid;

	return *other ? other : *node->specs.psid ? node->specs.psid : node_chip(node)->board_id;
}

struct serial_number node_serial_number(const struct node *node)
{
	struct serial_number serial;

	sprintf(serial.text, "FF%010" PRIX64, node_true_guid(node) & 0xffffffffff);
	return serial;
}

uint32_t node_uptime_s(const struct fabric *fabric, const struct node *node)
{
	const struct hardware *hardware = node_hardware(fabric, node);

	return hardware->earlier_s + (fabric_time_ns(fabric) - hardware->booted_ns) / NS_PER_S;
}

int node_temperature(const struct fabric *fabric, const struct node *node)
{
	const struct hardware *hardware = node_hardware(fabric, node);

	return hardware->faults.has_temperature ? hardware->faults.temperature
	                                        : hardware->temperature ?: USUAL_DEGREES * EIGHTHS;
}

int node_hottest(const struct fabric *fabric, const struct node *node)
{
	return MAX(node_temperature(fabric, node), node_hardware(fabric, node)->hottest);
}

unsigned node_fan_rpm(const struct fabric *fabric, const struct node *node, unsigned fan)
{
	const struct hardware_faults *faults = faults_of(fabric, node);

	return faults->odd_fans & BIT(fan) ? faults->fan_rpm[fan] : FAN_USUAL_RPM;
}

struct pci_link node_pci_capability(const struct node *node)
{
	return (struct pci_link){ node_profile(node)->pci.lanes, node_chip(node)->pci_generation };
}

struct pci_link node_pci_link(const struct fabric *fabric, const struct node *node)
{
	struct pci_link best = node_pci_capability(node), slot = faults_of(fabric, node)->slot;

	return (struct pci_link){ slot.lanes ?: best.lanes, slot.generation ?: best.generation };
}

double pci_gt_per_s(unsigned generation)
{
	return generation < 3 ? 2.5 * generation : BIT(generation);
}

/* An adapter's own slot is taken to be fast enough for it. */
static double cap_by_slot(const struct fabric *fabric, const struct port *port, double bytes_per_s)
{
	const struct node *node = port_node(fabric, port);
	struct pci_link slot = faults_of(fabric, node)->slot;
	double coding;

	if (!slot.lanes && !slot.generation)
		return bytes_per_s;
	slot = node_pci_link(fabric, node);
	coding = slot.generation < 3 ? 8.0 / 10 : 128.0 / 130;
	return MIN(bytes_per_s,
	           slot.lanes * pci_gt_per_s(slot.generation) * 1e9 / 8 * coding * PCI_EFFICIENCY);
}

double port_bytes_per_s(const struct fabric *fabric, const struct port *port)
{
	double line = rate_bytes_per_s(port->rate);

	if (likely(!fabric->image->has_node_faults))
		return line;
	return cap_by_slot(fabric, port,
	                   cap_by_slot(fabric, port_peer(fabric, port) ?: port, line));
}

struct mailbox *node_mailbox_edit(struct fabric *fabric, const struct node *node)
{
	return arena_need(fabric,
	                  &port_extras_edit(fabric, first_port(fabric, node))->hardware.mailbox,
	                  sizeof(struct mailbox));
}

void hardware_boot(struct fabric *fabric, const struct node *node)
{
	struct hardware *hardware = node_hardware_edit(fabric, node);

	hardware->booted_ns = fabric_time_ns(fabric);
	hardware->earlier_s = 0;
	hardware->hottest = 0;
	if (hardware->mailbox)
		*node_mailbox_edit(fabric, node) = (struct mailbox){};
}

static bool has_supply(const struct hardware_faults *faults)
{
	return faults->supplies[0] == SUPPLY_OK || faults->supplies[1] == SUPPLY_OK;
}

void node_set_hardware_faults(struct fabric *fabric, struct node *node,
                              struct hardware_faults faults)
{
	struct hardware *hardware = node_hardware_edit(fabric, node);
	bool had_supply = has_supply(&hardware->faults);

	hardware->hottest = (int16_t)node_hottest(fabric, node);
	hardware->faults = faults;
	if (has_supply(&faults) != had_supply)
		node_set_power(fabric, node, !had_supply);
	fabric_emit(fabric, first_port(fabric, node), EVENT_SETTING_CHANGE);
}
