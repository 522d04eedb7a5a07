#include "model/module.h"

#include <stdio.h>

#include "model/cable.h"
#include "model/extras.h"
#include "model/tables.h"

#define DARK 10 /* No receiver finds a signal in a thousandth of a milliwatt. */

/* clang-format off */
#define DEGREES(value) ((value) * UNITS_PER_DEGREE)
#define VOLTS(value)   (int32_t)((value) * UNITS_PER_VOLT + 0.5)
#define MW(value)      (int32_t)((value) * UNITS_PER_MW + 0.5)
#define MA(value)      ((value) * UNITS_PER_MA)
#define EACH(value)    { value, value, value, value }

/* Unless a twin's file says otherwise, a cable is an active optical one like this. */
static const struct module usual = {
	.readings = {
		[GAUGE_TEMPERATURE] = { DEGREES(45) },
		[GAUGE_VOLTAGE]     = { VOLTS(3.3) },
		[GAUGE_RX_POWER]    = EACH(MW(1.0)),
		[GAUGE_TX_BIAS]     = EACH(MA(7)),
		[GAUGE_TX_POWER]    = EACH(MW(1.25)),
	},
	.thresholds = {
		[GAUGE_TEMPERATURE] = { DEGREES(80), DEGREES(-10), DEGREES(70), DEGREES(0) },
		[GAUGE_VOLTAGE]     = { VOLTS(3.5),  VOLTS(3.1),   VOLTS(3.465), VOLTS(3.135) },
		[GAUGE_RX_POWER]    = { MW(3.981),   MW(0.1),      MW(2.512),    MW(0.1995) },
		[GAUGE_TX_BIAS]     = { MA(11),      MA(3),        MA(10),       MA(4) },
		[GAUGE_TX_POWER]    = { MW(3.981),   MW(0.1585),   MW(2.512),    MW(0.3162) },
	},
	.firmware = 0x01000000,
	.length_dm = 30,
	.technology = VCSEL_850_NM,
	.vendor = "fauxfab",
	.revision = "A1",
};
/* clang-format on */

static enum speed cable_speed(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port) ?: port;

	return top_bit((port->speeds_supported & peer->speeds_supported) | BIT(SPEED_SDR));
}

/* A twin's module stays with the cable that the file gave its port. */
static const struct module *own_module(const struct fabric *fabric, const struct port *port)
{
	return port->peer == port_planned_peer(fabric, port)
	               ? arena_find(fabric, port_extras(fabric, port)->module)
	               : nullptr;
}

static bool needs_gauges(const struct fabric *fabric, const struct port *port)
{
	const struct module_faults *faults = &port_faults(fabric, port)->module;

	return faults->has_temperature || faults->dimmed_lanes;
}

/* Omni-Path's usual cable is copper, until a fault needs one that can measure itself. */
struct module port_sound_module(const struct fabric *fabric, const struct port *port)
{
	const struct module *own = own_module(fabric, port);
	enum speed speed = cable_speed(fabric, port);
	struct module module = usual;

	if (own)
		return *own;
	module.form = speed == SPEED_NDR || speed == SPEED_XDR ? FORM_OSFP
	              : speed < SPEED_EDR                      ? FORM_QSFP_PLUS
	                                                       : FORM_QSFP28;
	snprintf(module.part, sizeof(module.part), "AOC-%s-3M", speed_name(speed));
	if (port->layer == LINK_OMNI_PATH && !needs_gauges(fabric, port) &&
	    !needs_gauges(fabric, port_peer(fabric, port) ?: port)) {
		module.technology = PASSIVE_COPPER;
		module.length_dm = 20;
		strcpy(module.part, "QSFP28-CU-2M");
	}
	snprintf(module.serial, sizeof(module.serial), "FF%08u",
	         MIN(port_index(fabric, port), load_once(port->peer)) + 1);
	return module;
}

struct module *port_module_edit(struct fabric *fabric, const struct port *port)
{
	struct module sound = port_sound_module(fabric, port);

	return table_edit(fabric, &port_extras_edit(fabric, port)->module, &sound, sizeof(sound));
}

static void apply_faults(struct module *module, const struct module_faults *faults)
{
	if (*faults->vendor)
		memcpy(module->vendor, faults->vendor, MODULE_TEXT_SIZE);
	if (*faults->serial)
		memcpy(module->serial, faults->serial, MODULE_TEXT_SIZE);
	if (faults->has_temperature)
		module->readings[GAUGE_TEMPERATURE][0] = faults->temperature;
	for (unsigned lane = 0; lane < MODULE_LANES; lane++)
		if (faults->dimmed_lanes & BIT(lane))
			module->readings[GAUGE_RX_POWER][lane] = faults->rx_power[lane];
}

static bool sends_light(const struct port *port)
{
	return port && port->phys_state != PHYS_DISABLED;
}

bool port_read_module(const struct fabric *fabric, const struct port *port, struct module *module)
{
	const struct port *peer = port_peer(fabric, port);

	*module = (struct module){};
	if (!port_has_cable(fabric, port) && (peer || !own_module(fabric, port)))
		return false;
	*module = port_sound_module(fabric, port);
	apply_faults(module, &port_faults(fabric, port)->module);
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		bool is_dark = gauge == GAUGE_RX_POWER
		                       ? peer && !sends_light(peer)
		                       : gauge > GAUGE_RX_POWER && !sends_light(port);

		if (is_dark || !module_has_gauge(module, gauge))
			memset(module->readings[gauge], 0, sizeof(module->readings[gauge]));
		if (!module_has_gauge(module, gauge))
			memset(module->thresholds[gauge], 0, sizeof(module->thresholds[gauge]));
	}
	return true;
}

unsigned module_alarms(const struct module *module, enum gauge gauge, unsigned lane)
{
	const int32_t *at = module->thresholds[gauge];
	int32_t value = module->readings[gauge][lane];

	return (value > at[HIGH_ALARM]) << HIGH_ALARM | (value < at[LOW_ALARM]) << LOW_ALARM |
	       (value > at[HIGH_WARNING]) << HIGH_WARNING |
	       (value < at[LOW_WARNING]) << LOW_WARNING;
}

unsigned module_lanes_past(const struct module *module, enum gauge gauge, enum threshold threshold)
{
	unsigned lanes = 0;

	for (unsigned lane = 0; lane < gauge_lanes(gauge); lane++)
		lanes |= (module_alarms(module, gauge, lane) >> threshold & 1) << lane;
	return lanes;
}

unsigned module_dark_lanes(const struct module *module)
{
	unsigned lanes = 0;

	for (unsigned lane = 0; module_is_optical(module) && lane < MODULE_LANES; lane++)
		lanes |= (module->readings[GAUGE_RX_POWER][lane] <= DARK) << lane;
	return lanes;
}

unsigned module_wavelength_nm(const struct module *module)
{
	static const uint16_t of_technology[PASSIVE_COPPER] = { 850,  1310, 1550, 1310, 1310,
		                                                1550, 1310, 1550, 0,    1490 };

	return module_is_optical(module) ? of_technology[module->technology] : 0;
}

/* CMIS has six bits for a number, and two for its power of ten from 0.1 m on. */
uint8_t module_length_code(const struct module *module)
{
	unsigned number = module->length_dm, power = 0;

	if (!module_has_cmis(module))
		return MIN((number + 5) / 10, UINT8_MAX);
	for (; power < 3 && (number > 63 || (!power && number && !(number % 10))); power++)
		number = (number + 5) / 10;
	return power << 6 | MIN(number, 63);
}

void module_put_text(void *field, size_t size, const char *text)
{
	memcpy(memset(field, ' ', size), text, MIN(strlen(text), size));
}
