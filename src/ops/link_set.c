/* `link set` spoils the bits that a port receives, or changes what its module says. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "model/noise.h"
#include "ops/link.h"

enum key {
	KEY_BER,
	KEY_TEMPERATURE,
	KEY_RX_POWER,
	KEY_VENDOR,
	KEY_SERIAL
};

static const char *const key_names[] = { "ber", "temperature", "rx-power", "vendor", "serial" };

static const char *const expectations[] = {
	[KEY_BER] = "a rate from 0 to 0.5, such as 1e-6",
	[KEY_TEMPERATURE] = "from -50 to 127 C",
	[KEY_RX_POWER] = "from -40 to 8 dBm, or up to 6.5mW",
	[KEY_VENDOR... KEY_SERIAL] = "1 to 16 characters of ASCII",
};

struct values {
	struct port *port;
	uint8_t key, lane;
	const char *text;
};

static bool take_rx_power(const struct values *given, struct module_faults *faults)
{
	double amount;

	if (parse_measure(given->text, "dBm", -40, 8, &amount))
		amount = pow(10, amount / 10);
	else if (!strcasestr(given->text, "mW") ||
	         !parse_measure(given->text, "mW", 0, 6.5, &amount))
		return false;
	for (unsigned lane = 0; lane < MODULE_LANES; lane++) {
		if (given->lane && lane + 1 != given->lane)
			continue;
		faults->rx_power[lane] = (uint16_t)lround(amount * UNITS_PER_MW);
		faults->dimmed_lanes |= BIT(lane);
	}
	return true;
}

static bool take_value(const struct values *given, struct port_faults *faults)
{
	struct module_faults *module = &faults->module;
	double degrees = 0;

	switch (given->key) {
	case KEY_BER:
		return parse_measure(given->text, "", 0, BER_MAX, &faults->ber);
	case KEY_TEMPERATURE:
		module->has_temperature = parse_measure(given->text, "C", -50, 127, &degrees);
		module->temperature = (int16_t)(degrees * UNITS_PER_DEGREE);
		return module->has_temperature;
	case KEY_RX_POWER:
		return take_rx_power(given, module);
	default:
		return copy_printable(given->key == KEY_VENDOR ? module->vendor : module->serial,
		                      MODULE_TEXT_SIZE + 1, given->text);
	}
}

static bool check_set(struct invocation *invocation, const struct values *given)
{
	struct module module = port_sound_module(invocation->fabric, given->port);

	if (!take_value(given, &(struct port_faults){}))
		return argument_refuse(invocation, "value", expectations[given->key]);
	if (given->lane && given->key != KEY_RX_POWER)
		return invocation_misused(invocation, "--lane is only for rx-power");
	if (port_extras(invocation->fabric, given->port)->module &&
	    (given->key == KEY_RX_POWER || given->key == KEY_TEMPERATURE) &&
	    !module_has_gauge(&module,
	                      given->key == KEY_RX_POWER ? GAUGE_RX_POWER : GAUGE_TEMPERATURE))
		return error_set(invocation->error, "%s has a copper cable, which measures no %s",
		                 port_label(invocation->fabric, given->port).text,
		                 key_names[given->key]);
	return true;
}

static void set_at(struct fabric *fabric, struct port *port, const struct values *given)
{
	struct port_faults faults = *port_faults(fabric, port);

	take_value(given, &faults);
	port_set_signal(fabric, port, faults.ber, &faults.module);
}

/* Both plugs of one cable have the same label. */
static json_t *run_set(struct invocation *invocation, const struct values *given)
{
	struct fabric *fabric = invocation->fabric;

	set_at(fabric, given->port, given);
	if (given->key >= KEY_VENDOR && !port_sound_module(fabric, given->port).is_separable)
		set_at(fabric, port_at(fabric, given->port->peer), given);
	link_train_fully(fabric, given->port);
	return link_json(fabric, given->port);
}

const struct operation link_set_operation = {
	.name = "link set",
	.summary = "Set a port's raw ber, or its module's temperature, rx-power, vendor or serial",
	.example = "link set leaf3:19 ber 1e-6",
	.parameters = {
		{ "port", AS(CABLE, port) },
		{ "key", AS(CHOICE, key), CHOICES(key_names),
		  .expected = "ber, temperature, rx-power, vendor or serial" },
		{ "value", AS(TEXT, text) },
		{ "lane", AS(NUMBER, lane), "for rx-power: just this lane (default: all)", .min = 1,
		  .max = MODULE_LANES, .expected = "from 1 to 4" },
	},
	.check = check_set,
	.run = run_set,
};
