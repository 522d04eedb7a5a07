/* A rate is a link's width and speed. A set of either is a mask with BIT(value) for each member. */
#pragma once

#include "base/util.h"

/* Both are in rising order, so that the top bit of a set is its best member. */
enum width {
	WIDTH_1X,
	WIDTH_2X,
	WIDTH_3X, /* Only Omni-Path has this width. */
	WIDTH_4X,
	WIDTH_8X,
	WIDTH_12X,
	WIDTH_COUNT,
};

enum speed {
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	SPEED_12G5, /* The last two are Omni-Path's. */
	SPEED_25G,
	SPEED_COUNT,
};

struct rate {
	uint8_t width, speed;
};

static inline bool speed_is_opa(enum speed speed)
{
	return speed >= SPEED_12G5;
}

/* The kernel gives an Omni-Path rate in this form to programs that know only InfiniBand's. */
static inline struct rate rate_as_ib(struct rate rate)
{
	if (!speed_is_opa(rate.speed))
		return rate;
	return (struct rate){ rate.width == WIDTH_4X ? WIDTH_4X : WIDTH_1X,
		              rate.speed == SPEED_25G ? SPEED_EDR : SPEED_FDR };
}

static inline unsigned widths_above(enum width width)
{
	return BIT(WIDTH_COUNT) - BIT(width + 1);
}

static inline unsigned speeds_above(enum speed speed)
{
	return BIT(SPEED_COUNT) - BIT(speed + 1);
}

unsigned width_lanes(enum width width);
/* These convert between a set of widths and its code in InfiniBand's PortInfo. */
unsigned widths_encode(unsigned widths);
unsigned widths_decode(unsigned code);

const char *speed_name(enum speed speed);
/* The kernel and the SA use this figure for one lane. It is not always the lane's data rate. */
unsigned speed_nominal_mbps(enum speed speed);

static inline unsigned rate_nominal_mbps(struct rate rate)
{
	return width_lanes(rate.width) * speed_nominal_mbps(rate.speed);
}

/* This is the rate of one lane, with its line code. */
double speed_signal_gbps(enum speed speed);
/* A link carries this much in packets, headers included. */
double rate_bytes_per_s(struct rate rate);

/* A rate's name looks like "4xHDR". */
struct rate_name {
	char text[12];
};
struct rate_name rate_name(struct rate rate);

/* These scan "4x" and "HDR" in either case, in the manner of base/text.h. */
bool take_width(const char **cursor, uint8_t *width);
bool take_width_or_lanes(const char **cursor, uint8_t *width);
bool take_speed(const char **cursor, uint8_t *speed);

/* These return what a port supports when `best` is the most that it can do. */
unsigned rate_supported_widths(struct rate best);
unsigned rate_supported_speeds(struct rate best);
