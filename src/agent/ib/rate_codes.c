#include "agent/ib/rate_codes.h"

/* InfiniBand has added a field for each few generations of speed. Each is a slice of our set. */
struct speed_field {
	uint8_t first, count;
	uint8_t code_for_all, code_for_none;
};

static const struct speed_field base_speeds = { SPEED_SDR, 3, 15, 0 };
static const struct speed_field ext_speeds = { SPEED_FDR, 4, 31, 30 };
static const struct speed_field ext2_speeds = { SPEED_XDR, 1, 7, 6 };

#define WIDTH_CODE_ALL 0xff

static unsigned speeds_encode(const struct speed_field *field, unsigned speeds)
{
	return speeds >> field->first & (BIT(field->count) - 1);
}

/* A field that cannot hold the real speed reports its own highest, if the port has that. */
static unsigned active_encode(const struct speed_field *field, enum speed speed)
{
	return speed < field->first ? 0 : BIT(MIN(speed - field->first, field->count - 1U));
}

static unsigned enabled_encode(const struct speed_field *field, const struct port *port)
{
	unsigned code = speeds_encode(field, port->speeds_enabled);

	return code || !speeds_encode(field, port->speeds_supported) ? code : field->code_for_none;
}

void rates_report(const struct port *port, struct port_info *info)
{
	info->width_supported = widths_encode(port->widths_supported);
	info->width_enabled = widths_encode(port->widths_enabled);
	info->width_active = widths_encode(BIT(port->rate.width));

	info->speed_supported = speeds_encode(&base_speeds, port->speeds_supported);
	info->speed_enabled = enabled_encode(&base_speeds, port);
	info->speed_active = active_encode(&base_speeds, port->rate.speed) & info->speed_supported;

	info->ext_speed_supported = speeds_encode(&ext_speeds, port->speeds_supported);
	info->ext_speed_enabled = enabled_encode(&ext_speeds, port);
	info->ext_speed_active = active_encode(&ext_speeds, port->rate.speed);

	info->ext2_speed_supported = speeds_encode(&ext2_speeds, port->speeds_supported);
	info->ext2_speed_enabled = speeds_encode(&ext2_speeds, port->speeds_enabled);
	info->ext2_speed_active = active_encode(&ext2_speeds, port->rate.speed);
}

static bool widths_enable(struct port *port, unsigned code)
{
	if (code == WIDTH_CODE_ALL)
		port->widths_enabled = port->widths_supported;
	else if (code & ~widths_encode(port->widths_supported))
		return false;
	else if (code)
		port->widths_enabled = widths_decode(code);
	return true;
}

static bool speeds_enable(struct port *port, const struct speed_field *field, unsigned code)
{
	unsigned supported = speeds_encode(field, port->speeds_supported);

	if (!code)
		return true;
	if (code == field->code_for_all)
		code = supported;
	else if (code == field->code_for_none)
		code = 0;
	else if (code & ~supported)
		return false;
	port->speeds_enabled &= ~(supported << field->first);
	port->speeds_enabled |= code << field->first;
	return true;
}

bool rates_enable(struct port *port, const struct port_info *want, bool extended)
{
	bool ok = widths_enable(port, want->width_enabled);

	ok &= speeds_enable(port, &base_speeds, want->speed_enabled);
	if (extended) {
		ok &= speeds_enable(port, &ext_speeds, want->ext_speed_enabled);
		ok &= speeds_enable(port, &ext2_speeds, want->ext2_speed_enabled);
	}
	return ok;
}
