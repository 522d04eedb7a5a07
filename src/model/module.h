/*
 * A module is the plug at one end of a cable. It tells what the cable is, and measures itself. Few
 * ports store one: it is worked out from the cable, from what a twin's file said, and from faults.
 */
#pragma once

#include "base/util.h"

struct fabric;
struct port;

#define MODULE_LANES     4
#define MODULE_TEXT_SIZE 16

/* Gauges have the units of a module's own memory. */
enum gauge {
	GAUGE_TEMPERATURE,
	GAUGE_VOLTAGE,
	GAUGE_RX_POWER, /* From here on each lane has its own. */
	GAUGE_TX_BIAS,
	GAUGE_TX_POWER,
	GAUGE_COUNT,
};

#define UNITS_PER_DEGREE 256
#define UNITS_PER_VOLT   10000
#define UNITS_PER_MW     10000
#define UNITS_PER_MA     500

/* Modules list them in this order. An alarm is a mask with a bit for each that is passed. */
enum threshold {
	HIGH_ALARM,
	LOW_ALARM,
	HIGH_WARNING,
	LOW_WARNING,
	THRESHOLD_COUNT,
};

/* The last three are managed by CMIS, and the others by SFF-8636. */
enum form_factor : uint8_t {
	FORM_QSFP28,
	FORM_QSFP_PLUS,
	FORM_QSFP_DD,
	FORM_QSFP_CMIS,
	FORM_OSFP,
	FORM_COUNT,
};

/* Both standards have these codes, among others. */
enum technology : uint8_t {
	VCSEL_850_NM = 0,
	DFB_1310_NM = 4,
	DFB_1550_NM = 5,
	EML_1310_NM = 6,
	PASSIVE_COPPER = 10,
	ACTIVE_COPPER = 12,
	TECHNOLOGY_MAX = 15,
};

struct module {
	int32_t readings[GAUGE_COUNT][MODULE_LANES];
	int32_t thresholds[GAUGE_COUNT][THRESHOLD_COUNT];
	uint32_t oui, firmware;
	uint16_t length_dm;
	enum form_factor form;
	enum technology technology;
	bool is_separable; /* It is a transceiver. Otherwise both plugs are part of one cable. */
	char vendor[MODULE_TEXT_SIZE + 1], part[MODULE_TEXT_SIZE + 1], serial[MODULE_TEXT_SIZE + 1];
	char revision[3];
};

/* An empty text, or a missing flag, leaves the module's own value. */
struct module_faults {
	uint16_t rx_power[MODULE_LANES];
	uint8_t dimmed_lanes;
	bool has_temperature;
	int16_t temperature;
	char vendor[MODULE_TEXT_SIZE + 1], serial[MODULE_TEXT_SIZE + 1];
};

/* It returns false, and leaves zeros, if the port's cage is empty. */
bool port_read_module(const struct fabric *fabric, const struct port *port, struct module *module);
/* It gives the module as it is without faults, plugged in or not. */
struct module port_sound_module(const struct fabric *fabric, const struct port *port);
/* The writer gives a twin's port a module of its own, which starts as the usual one. */
struct module *port_module_edit(struct fabric *fabric, const struct port *port);

static inline bool module_is_optical(const struct module *module)
{
	return module->technology < PASSIVE_COPPER;
}

static inline bool module_has_cmis(const struct module *module)
{
	return module->form >= FORM_QSFP_DD;
}

static inline bool module_has_gauge(const struct module *module, enum gauge gauge)
{
	return gauge < GAUGE_RX_POWER ? module->technology != PASSIVE_COPPER
	                              : module_is_optical(module);
}

static inline unsigned gauge_lanes(enum gauge gauge)
{
	return gauge < GAUGE_RX_POWER ? 1 : MODULE_LANES;
}

static inline bool module_has_faults(const struct module_faults *faults)
{
	return faults->dimmed_lanes || faults->has_temperature || *faults->vendor ||
	       *faults->serial;
}

/* These return a mask of lanes: those that have passed a threshold, and those that get no light. */
unsigned module_lanes_past(const struct module *module, enum gauge gauge, enum threshold threshold);
unsigned module_dark_lanes(const struct module *module);
/* It returns a mask of the thresholds that one lane has passed. */
unsigned module_alarms(const struct module *module, enum gauge gauge, unsigned lane);

/* It returns 0 for copper. */
unsigned module_wavelength_nm(const struct module *module);
/* The standards give a length in one byte, each in its own way. */
uint8_t module_length_code(const struct module *module);
/* It fills a field of a module's memory, which has blanks in place of zeros. */
void module_put_text(void *field, size_t size, const char *text);

#define CMIS_REVISION        0x50
#define CMIS_READY           3
#define CMIS_LANES_ACTIVATED 0x4444

#define MODULE_DATE       "240101"
#define MODULE_PAGE_BYTES 128

/* It gives the lower half of the module's memory, and then the upper half with that page in it. */
void module_read_memory(const struct module *module, unsigned page,
                        uint8_t memory[2 * MODULE_PAGE_BYTES]);
