#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#define PREFIXES "kMGTPE"
#define LARGEST  0x1p63L

/* It refuses a sign, and the words and hexadecimal that strtod() accepts. */
static bool take_amount(const char **cursor, long double *value)
{
	char *end;

	*value = strtold(*cursor, &end);
	if (end == *cursor || !(is_digit(**cursor) || **cursor == '.') ||
	    *cursor + strspn(*cursor, "0123456789.eE+-") < end)
		return false;
	*cursor = skip_blanks(end);
	return true;
}

static bool take_prefix(const char **cursor, long double *value)
{
	for (unsigned power = 1; PREFIXES[power - 1]; power++) {
		if (tolower((uint8_t)**cursor) == tolower(PREFIXES[power - 1])) {
			unsigned base = (++*cursor, take_text(cursor, "i")) ? 1024 : 1000;

			while (power--)
				*value *= base;
			return true;
		}
	}
	return false;
}

bool parse_bits_per_s(const char *text, double *rate)
{
	long double value;
	bool has_prefix;

	if (!take_amount(&text, &value))
		return false;
	has_prefix = take_prefix(&text, &value);
	if (take_text(&text, "B"))
		value *= 8;
	else if (!take_text(&text, "bit") && !take_text(&text, "b") && (*text || !has_prefix))
		return false;
	*rate = (double)value;
	return (!*text || !strcmp(text, "/s") || !strcmp(text, "ps")) && value < LARGEST;
}

bool parse_bytes(const char *text, uint64_t *bytes)
{
	long double value;

	if (!take_amount(&text, &value))
		return false;
	take_prefix(&text, &value);
	if ((*text && strcasecmp(text, "B") != 0) || value >= LARGEST)
		return false;
	*bytes = (uint64_t)(value + 0.5L);
	return true;
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
	};
	long double sum = 0, value;

	do {
		unsigned unit = 0;

		if (!take_amount(&text, &value))
			return false;
		while (!take_text(&text, units[unit].name))
			if (++unit == ARRAY_SIZE(units))
				return false;
		sum += value * units[unit].ns;
	} while (*text);
	if (sum >= LARGEST)
		return false;
	*ns = (uint64_t)(sum + 0.5L);
	return true;
}

bool parse_frequency(const char *text, double *per_s)
{
	uint64_t period_ns = NS_PER_S;
	long double value;
	char period[32];

	if (!take_amount(&text, &value))
		return false;
	if (take_text(&text, "/")) {
		snprintf(period, sizeof(period), "%s%s", is_digit(*text) ? "" : "1", text);
		if (!parse_duration(period, &period_ns) || !period_ns)
			return false;
	} else if (*text) {
		return false;
	}
	*per_s = (double)(value * NS_PER_S / period_ns);
	return true;
}

bool parse_measure(const char *text, const char *unit, double least, double most, double *value)
{
	bool is_negative = take_text(&text, "-");
	long double amount;

	if (!is_negative)
		take_text(&text, "+");
	if (!take_amount(&text, &amount))
		return false;
	amount = is_negative ? -amount : amount;
	if ((*text && strcasecmp(text, unit) != 0) || amount < least || amount > most)
		return false;
	*value = (double)amount;
	return true;
}

bool parse_percent(const char *text, double *fraction)
{
	long double value;

	if (!take_amount(&text, &value))
		return false;
	take_text(&text, "%");
	*fraction = (double)(value / 100);
	return !*text && value <= 100;
}

struct quantity format_quantity(double value, const char *unit)
{
	struct quantity quantity;
	unsigned power = 0;

	for (; value >= 999.95 && PREFIXES[power]; power++)
		value /= 1000;
	snprintf(quantity.text, sizeof(quantity.text), "%.4g %.*s%s", value, power > 0,
	         power ? &PREFIXES[power - 1] : "", unit);
	return quantity;
}
