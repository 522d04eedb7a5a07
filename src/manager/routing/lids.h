/* The built-in manager gives out LIDs, and remembers which port has each. */
#pragma once

#include "model/fabric.h"

struct lids {
	const struct port **owners; /* LIDs index it. */
	uint32_t first, last;       /* Only LIDs in this range are given out. */
	uint32_t top;
};

/*
 * It gives a LID to every switch and cabled port, and returns false if there are too few. A port
 * keeps a valid LID unless an earlier port has it too. `lids` starts with only its range, and may
 * be reused.
 */
bool lids_assign(struct lids *lids, struct fabric *fabric);
void lids_free(struct lids *lids);

static inline const struct port *lids_owner(const struct lids *lids, uint32_t lid)
{
	return lid <= lids->top ? lids->owners[lid] : nullptr;
}
