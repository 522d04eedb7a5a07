/* Users type a quantity as a decimal number, perhaps a space, and a unit. */
#pragma once

#include "base/util.h"

/* 40Gb/s, 40Gbps, 40Gbit/s or 40G are bits; 5GB/s is bytes. A bare number is refused. */
bool parse_bits_per_s(const char *text, double *rate);
/* It accepts forms such as 1500, 1GB, 1.5G and 4KiB. */
bool parse_bytes(const char *text, uint64_t *bytes);
/* The units are ns, us, ms, s, m or min, h and d. Several may follow each other, as in 1h30m. */
bool parse_duration(const char *text, uint64_t *ns);
/* It accepts forms such as 100/s, 5/min and 3/h. A bare number is per second. */
bool parse_frequency(const char *text, double *per_s);
/* It accepts 0 to 100, with or without "%", and gives a fraction of 1. */
bool parse_percent(const char *text, double *fraction);

/* It accepts a number from `least` to `most`, perhaps with a sign, and perhaps with this unit. */
bool parse_measure(const char *text, const char *unit, double least, double most, double *value);

/* The text has four digits and a decimal prefix, as in "198.7 Gb/s". */
struct quantity {
	char text[24];
};
struct quantity format_quantity(double value, const char *unit);
