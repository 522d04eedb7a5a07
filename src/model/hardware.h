/*
 * This is the box or card around a chip: its firmware, slot, temperature, fans and power supplies.
 * Few nodes differ from the usual, so a node keeps all this in the extras of its first port.
 */
#pragma once

#include "model/specs.h"

struct fabric;
struct node;

#define FANS           6 /* A switch has so many, numbered from 1. */
#define POWER_SUPPLIES 2 /* They are numbered from 0. */

#define FAN_USUAL_RPM 6500
#define FAN_LOW_RPM   3000 /* Beyond these, the switch reports the fan. */
#define FAN_HIGH_RPM  25000

#define PCI_GENERATION_MAX 6

/* A chip's temperature is in eighths of a degree. */
#define EIGHTHS           8
#define CHIP_WARM_DEGREES 95
#define CHIP_HOT_DEGREES  105

enum supply_state : uint8_t {
	SUPPLY_OK,
	SUPPLY_FAILED,
	SUPPLY_ABSENT,
};

struct pci_link {
	uint8_t lanes, generation;
};

/* A 0, or a missing flag, leaves the device's own value. */
struct hardware_faults {
	uint16_t firmware[3];
	char psid[PSID_SIZE + 1];
	struct pci_link slot;
	bool has_numa_node, has_temperature;
	int16_t numa_node, temperature;
	uint16_t fan_rpm[FANS];
	uint8_t odd_fans;
	enum supply_state supplies[POWER_SUPPLIES];
};

#define MAILBOX_BYTES 0x300

/* A vendor's tools give commands to the firmware here. */
struct mailbox {
	uint32_t lock, control;
	uint8_t data[MAILBOX_BYTES];
};

struct hardware {
	struct hardware_faults faults;
	uint64_t booted_ns;  /* This is on the fabric's clock. */
	uint32_t earlier_s;  /* A twin's original had been up so long by then. */
	int16_t temperature; /* It is 0 unless a twin's original has told it. */
	int16_t hottest;     /* It is the highest of the temperatures that it has had before. */
	_Atomic table_ref mailbox;
};

const struct hardware *node_hardware(const struct fabric *fabric, const struct node *node);
struct hardware *node_hardware_edit(struct fabric *fabric, const struct node *node);
bool hardware_has_faults(const struct hardware_faults *faults);

/* The version's parts are major, minor and subminor. */
const uint16_t *node_firmware(const struct fabric *fabric, const struct node *node);
/* The text is as the driver spells it, and empty if there is no firmware. */
struct version {
	char text[20];
};
struct version node_firmware_text(const struct fabric *fabric, const struct node *node);
const char *node_board_id(const struct fabric *fabric, const struct node *node);

struct serial_number {
	char text[13];
};
struct serial_number node_serial_number(const struct node *node);

uint32_t node_uptime_s(const struct fabric *fabric, const struct node *node);
int node_temperature(const struct fabric *fabric, const struct node *node);
int node_hottest(const struct fabric *fabric, const struct node *node);
/* Here fans are numbered from 0. */
unsigned node_fan_rpm(const struct fabric *fabric, const struct node *node, unsigned fan);

/* These give the best link that an adapter can have, and that which it has. */
struct pci_link node_pci_capability(const struct node *node);
struct pci_link node_pci_link(const struct fabric *fabric, const struct node *node);
double pci_gt_per_s(unsigned generation);
/* A port can send so much, as its link and a narrow slot at either end allow. */
double port_bytes_per_s(const struct fabric *fabric, const struct port *port);

/* Only the writer calls these. The first makes room for the mailbox if there is none. */
struct mailbox *node_mailbox_edit(struct fabric *fabric, const struct node *node);
void hardware_boot(struct fabric *fabric, const struct node *node);
/* A switch goes off with its last power supply, and comes on with its first. */
void node_set_hardware_faults(struct fabric *fabric, struct node *node,
                              struct hardware_faults faults);
