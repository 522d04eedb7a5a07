/* These records hold modules and the hardware around a chip, with the faults of both. */
#include "model/noise.h"
#include "saved/records.h"

/* A negative number is stored as its two's complement. */
#define SIGNED(owner, member)                                                                      \
	((owner)->member =                                                                         \
	         (int16_t)codec_number(codec, #member, (uint16_t)(owner)->member, 0, UINT16_MAX))

static bool has_module(const struct fabric *fabric, const struct port *port)
{
	return port_extras(fabric, port)->module;
}

static void exchange_module(struct codec *codec, struct port *port)
{
	struct module *module = port_module_edit(codec->fabric, port);

	TEXT(module, vendor);
	TEXT(module, part);
	TEXT(module, serial);
	TEXT(module, revision);
	HEX(module, oui);
	HEX(module, firmware);
	NUMBER(module, length_dm);
	RANGE(module, form, 0, FORM_COUNT - 1);
	RANGE(module, technology, 0, TECHNOLOGY_MAX);
	FLAG(module, is_separable);
	codec_table(codec, "readings", module->readings, (size_t)GAUGE_COUNT * MODULE_LANES,
	            sizeof(**module->readings));
	codec_table(codec, "thresholds", module->thresholds, (size_t)GAUGE_COUNT * THRESHOLD_COUNT,
	            sizeof(**module->thresholds));
}

static bool has_signal(const struct fabric *fabric, const struct port *port)
{
	const struct port_extras *extras = port_extras(fabric, port);

	return extras->cleared_ns || extras->faults.ber > 0 ||
	       module_has_faults(&extras->faults.module);
}

static void exchange_signal(struct codec *codec, struct port *port)
{
	struct port_extras *extras = port_extras_edit(codec->fabric, port);
	struct module_faults *faults = &extras->faults.module;

	RANGE(extras, cleared_ns, 0, codec->fabric->image->clock.base_ns);
	REAL(&extras->faults, ber, BER_MAX);
	RANGE(faults, dimmed_lanes, 0, BIT(MODULE_LANES) - 1);
	TABLE(faults, rx_power);
	FLAG(faults, has_temperature);
	SIGNED(faults, temperature);
	TEXT(faults, vendor);
	TEXT(faults, serial);
}

static bool has_history(const struct fabric *fabric, const struct port *port)
{
	const struct hardware *hardware = node_hardware(fabric, port_node(fabric, port));

	return hardware->booted_ns || hardware->earlier_s || hardware->temperature ||
	       hardware->hottest;
}

static void exchange_history(struct codec *codec, struct port *port)
{
	struct hardware *hardware =
		node_hardware_edit(codec->fabric, port_node(codec->fabric, port));

	RANGE(hardware, booted_ns, 0, codec->fabric->image->clock.base_ns);
	NUMBER(hardware, earlier_s);
	SIGNED(hardware, temperature);
	SIGNED(hardware, hottest);
}

static bool has_hardware_faults(const struct fabric *fabric, const struct port *port)
{
	return hardware_has_faults(&node_hardware(fabric, port_node(fabric, port))->faults);
}

static void exchange_hardware_faults(struct codec *codec, struct port *port)
{
	const struct node *node = port_node(codec->fabric, port);
	struct hardware_faults *faults = &node_hardware_edit(codec->fabric, node)->faults;

	TABLE(faults, firmware);
	TEXT(faults, psid);
	RANGE(&faults->slot, lanes, 0, node_pci_capability(node).lanes);
	RANGE(&faults->slot, generation, 0, node_pci_capability(node).generation);
	FLAG(faults, has_numa_node);
	SIGNED(faults, numa_node);
	FLAG(faults, has_temperature);
	SIGNED(faults, temperature);
	RANGE(faults, odd_fans, 0, BIT(FANS) - 1);
	TABLE(faults, fan_rpm);
	TABLE(faults, supplies);
	codec_require(codec, MAX(faults->supplies[0], faults->supplies[1]) <= SUPPLY_ABSENT,
	              "a power supply's state is at most %d", SUPPLY_ABSENT);
}

static bool has_cage(const struct fabric *, const struct port *port)
{
	return port->number;
}

const struct port_record hardware_records[] = {
	{ "module", has_cage, has_module, exchange_module },
	{ "signal", has_cage, has_signal, exchange_signal },
	{ "hardware", is_first_port, has_history, exchange_history },
	{ "hardware-faults", is_first_port, has_hardware_faults, exchange_hardware_faults },
	{},
};
