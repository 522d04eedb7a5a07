#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "model/counters/counter.h"

/* clang-format off */
const struct counter_info counter_info[CTR_COUNT] = {
#define ONE(id, name, up)               [CTR_##id] = { name, nullptr, CTR_NONE, CTR_##up },
#define FILED(id, name, up, file, bits) [CTR_##id] = { name, file, CTR_NONE, CTR_##up, bits },
#define MLX5(id, file)                  [CTR_##id] = { file, nullptr, CTR_NONE, CTR_NONE, 0, TRAIT_MLX5_COUNTERS },
#define SHARED(id, file)                [CTR_##id] = { file, nullptr, CTR_NONE, CTR_NONE, 0, TRAIT_MLX5_COUNTERS | TRAIT_HOST_VERBS },
#define ROCE(id, file)                  [CTR_##id] = { file, nullptr, CTR_NONE, CTR_NONE, 0, TRAIT_MLX5_ROCE },
#define RDMAVT(id, name)                [CTR_##id] = { name, nullptr, CTR_NONE, CTR_NONE, 0, TRAIT_HOST_VERBS },
#define HNS(id, file, up)               [CTR_##id] = { file, nullptr, CTR_NONE, CTR_##up, 0, TRAIT_HNS_COUNTERS },
#define MANY(id, name, up, count)       [CTR_##id ... CTR_##id##_LAST] = { name, nullptr, CTR_##id, CTR_##up },
	COUNTERS
};
/* clang-format on */

struct counter_name counter_name(enum counter counter)
{
	const struct counter_info *info = &counter_info[counter];
	struct counter_name name;

	snprintf(name.text, sizeof(name.text), info->first == CTR_NONE ? "%s" : "%s%u", info->name,
	         counter - info->first);
	return name;
}

/* ibdiagnet2 uses the first name, and Omni-Path's tools the rest. Their others are perfquery's. */
/* clang-format off */
static const struct {
	const char *name;
	uint16_t counter;
} other_names[] = {
	{ "MalformedPacketErrors",    CTR_MALFORMED_ERRORS },
	{ "MC Xmt Pkts",              CTR_XMIT_MULTICAST },
	{ "MC Rcv Pkts",              CTR_RCV_MULTICAST },
	{ "Link Downed",              CTR_LINK_DOWNED },
	{ "Link Error Recovery",      CTR_LINK_ERROR_RECOVERY },
	{ "Exc. Buffer Overrun",      CTR_BUFFER_OVERRUNS },
	{ "ExcessiveBufferOverruns",  CTR_BUFFER_OVERRUNS },
	{ "Local Link Integ Err",     CTR_LINK_INTEGRITY_ERRORS },
	{ "Rcv Rmt Phys Err",         CTR_RCV_REMOTE_ERRORS },
	{ "Rcv Sw Relay Err",         CTR_RCV_RELAY_ERRORS },
	{ "Xmit Constraint",          CTR_XMIT_CONSTRAINT },
	{ "Rcv Constraint",           CTR_RCV_CONSTRAINT },
	{ "Congestion Discards",      CTR_CONGESTION },
	{ "CongDiscards",             CTR_CONGESTION },
	{ "Rcv FECN",                 CTR_RCV_FECN },
	{ "Rcv BECN",                 CTR_RCV_BECN },
	{ "Xmit Time Congestion",     CTR_CONGESTED_TIME },
};
/* clang-format on */

static const char *without_port(const char *name)
{
	return strncasecmp(name, "Port", strlen("Port")) != 0 ? name : name + strlen("Port");
}

/* Case, spaces, dots and a leading "Port" make no difference. */
static bool is_same_name(const char *a, const char *b)
{
	for (a = without_port(a), b = without_port(b);; a++, b++) {
		a += strspn(a, " .");
		b += strspn(b, " .");
		if (!*a || tolower((uint8_t)*a) != tolower((uint8_t)*b))
			return !*a && !*b;
	}
}

int counter_by_name(const char *name)
{
	for (int i = 0; i < CTR_COUNT; i++)
		if (is_same_name(name, counter_name(i).text) ||
		    (counter_info[i].file && !strcasecmp(name, counter_info[i].file)))
			return i;
	for (unsigned i = 0; i < ARRAY_SIZE(other_names); i++)
		if (is_same_name(name, other_names[i].name))
			return other_names[i].counter;
	return counter_by_file(name);
}
