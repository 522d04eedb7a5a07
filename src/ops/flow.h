/* Flows and traces share these parameters, which fill a `struct flow_settings settings`. */
#pragma once

#include "ops/operation.h"

/* clang-format off */
#define SL_PARAMETER { "sl", AS(OWN, settings.sl), "the service level (default: 0)", "N", \
	.parse = parse_sl }
#define PKEY_PARAMETER { "pkey", AS(OWN, settings.pkey), \
	"the partition (default: the first that both ends share)", "KEY", .parse = parse_pkey }
/* clang-format on */

bool parse_pkey(struct invocation *invocation, const char *text, void *pkey);
bool parse_sl(struct invocation *invocation, const char *text, void *sl);
