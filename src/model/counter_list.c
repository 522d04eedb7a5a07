#include <stdio.h>
#include <strings.h>

#include "model/counter.h"

/* clang-format off */
const struct counter_info counter_info[CTR_COUNT] = {
#define ONE(id, name, up)               [CTR_##id] = { name, NULL, CTR_NONE, CTR_##up },
#define FILED(id, name, up, file, bits) [CTR_##id] = { name, file, CTR_NONE, CTR_##up, bits },
#define DRIVER(id, file)                [CTR_##id] = { file, file, CTR_NONE, CTR_NONE, 32, TRAIT_DRIVER_COUNTERS },
#define HNS(id, file, up)               [CTR_##id] = { file, file, CTR_NONE, CTR_##up, 64, TRAIT_HNS_COUNTERS },
#define MANY(id, name, up, count)       [CTR_##id ... CTR_##id##_LAST] = { name, NULL, CTR_##id, CTR_##up },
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

int counter_by_name(const char *name)
{
	for (int i = 0; i < CTR_COUNT; i++)
		if (!strcasecmp(name, counter_name(i).text) ||
		    (counter_info[i].file && !strcasecmp(name, counter_info[i].file)))
			return i;
	return -1;
}
