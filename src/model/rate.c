#include "model/rate.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"

#define WIDTH_CODE_2X 0x10

static const uint8_t lanes_of[WIDTH_COUNT] = { 1, 2, 3, 4, 8, 12 };

static const struct {
	const char *name;
	unsigned nominal_mbps;
	double signal_gbps, data_gbps;
} speeds[SPEED_COUNT] = {
	/* clang-format off */
	[SPEED_SDR]   = { "SDR",     2500,   2.5,       2 },
	[SPEED_DDR]   = { "DDR",     5000,   5,         4 },
	[SPEED_QDR]   = { "QDR",    10000,  10,         8 },
	[SPEED_FDR10] = { "FDR10",  10000,  10.3125,   10 },
	[SPEED_FDR]   = { "FDR",    14000,  14.0625,   14.0625 * 64 / 66 },
	[SPEED_EDR]   = { "EDR",    25000,  25.78125,  25 },
	[SPEED_HDR]   = { "HDR",    50000,  53.125,    50 },
	[SPEED_NDR]   = { "NDR",   100000, 106.25,    100 },
	[SPEED_XDR]   = { "XDR",   200000, 212.5,     200 },
	[SPEED_12G5]  = { "12.5G",  12500,  12.890625, 12.5 },
	[SPEED_25G]   = { "25G",    25000,  25.78125,  25 },
	/* clang-format on */
};

unsigned width_lanes(enum width width)
{
	return lanes_of[width];
}

static bool width_from_lanes(uint64_t lanes, uint8_t *width)
{
	for (unsigned i = 0; i < WIDTH_COUNT; i++) {
		if (lanes_of[i] == lanes) {
			*width = i;
			return true;
		}
	}
	return false;
}

/* The codes follow the order of the widths, except for 2x, which was added last. */
unsigned widths_encode(unsigned widths)
{
	return (widths & BIT(WIDTH_1X)) | (widths >> WIDTH_4X << 1) |
	       (widths & BIT(WIDTH_2X) ? WIDTH_CODE_2X : 0);
}

unsigned widths_decode(unsigned code)
{
	return (code & 1) | ((code & 0xe) >> 1 << WIDTH_4X) |
	       (code & WIDTH_CODE_2X ? BIT(WIDTH_2X) : 0);
}

const char *speed_name(enum speed speed)
{
	return speeds[speed].name;
}

unsigned speed_nominal_mbps(enum speed speed)
{
	return speeds[speed].nominal_mbps;
}

double speed_signal_gbps(enum speed speed)
{
	return speeds[speed].signal_gbps;
}

double rate_bytes_per_s(struct rate rate)
{
	return lanes_of[rate.width] * speeds[rate.speed].data_gbps * 1e9 / 8;
}

struct rate_name rate_name(struct rate rate)
{
	struct rate_name name;

	snprintf(name.text, sizeof(name.text), "%ux%s", width_lanes(rate.width),
	         speed_name(rate.speed));
	return name;
}

bool take_width(const char **cursor, uint8_t *width)
{
	const char *next = *cursor;
	uint64_t lanes;

	if (!take_decimal(&next, &lanes) || (*next != 'x' && *next != 'X') ||
	    !width_from_lanes(lanes, width))
		return false;
	*cursor = next + 1;
	return true;
}

bool take_width_or_lanes(const char **cursor, uint8_t *width)
{
	uint64_t lanes;

	return take_width(cursor, width) ||
	       (take_decimal(cursor, &lanes) && width_from_lanes(lanes, width));
}

bool take_speed(const char **cursor, uint8_t *speed)
{
	/* FDR10 comes before FDR, so the longer name wins. */
	for (unsigned i = 0; i < SPEED_COUNT; i++) {
		const char *name = speeds[i].name;

		if ((**cursor | 0x20) == (*name | 0x20) &&
		    !strncasecmp(*cursor, name, strlen(name))) {
			*cursor += strlen(name);
			*speed = i;
			return true;
		}
	}
	return false;
}

unsigned rate_supported_widths(struct rate best)
{
	unsigned widths = (BIT(best.width + 1) - 1) & ~BIT(WIDTH_3X);

	if (speed_is_opa(best.speed))
		return BIT(best.width + 1) - 1;
	/* Two lanes came with HDR. */
	return best.speed >= SPEED_HDR || best.width == WIDTH_2X ? widths : widths & ~BIT(WIDTH_2X);
}

unsigned rate_supported_speeds(struct rate best)
{
	unsigned all = BIT(best.speed + 1) - 1;

	if (speed_is_opa(best.speed))
		return BIT(best.speed);
	/* FDR10 was dropped with HDR. */
	return best.speed >= SPEED_HDR ? all & ~BIT(SPEED_FDR10) : all;
}
