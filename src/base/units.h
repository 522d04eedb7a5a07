/* Quantities as users type them: a decimal number, perhaps a space, and a unit. */
#pragma once

#include "base/util.h"

/* 40Gb/s, 40Gbps, 40Gbit/s or 40G are bits; 5GB/s is bytes. A bare number is refused. */
bool parse_bits_per_s(const char *text, double *rate);
/* 1500, 1GB, 1.5G or 4KiB. */
bool parse_bytes(const char *text, uint64_t *bytes);
/* With ns, us, ms, s, m or min, h or d; several may follow each other, as in 1h30m. */
bool parse_duration(const char *text, uint64_t *ns);
/* 100/s, 5/min or 3/h; a bare number is for each second. */
bool parse_frequency(const char *text, double *per_s);
/* From 0 to 100, with or without "%". Gives a fraction of 1. */
bool parse_percent(const char *text, double *fraction);

/* Four digits and a decimal prefix, as in "198.7 Gb/s". */
struct quantity {
	char text[24];
};
struct quantity format_quantity(double value, const char *unit);
