/* Who has which LID. */
#pragma once

#include "model/fabric.h"

struct lids {
	const struct port **owners; /* by LID */
	uint32_t first, last;       /* that it may give */
	uint32_t top;
};

/*
 * Gives a LID to every switch and cabled port. One that has a valid LID keeps it, unless an earlier
 * port has it too. Returns false if there are too few. `lids` starts with only its range, and may
 * be reused.
 */
bool lids_assign(struct lids *lids, struct fabric *fabric);
void lids_free(struct lids *lids);

static inline const struct port *lids_owner(const struct lids *lids, uint32_t lid)
{
	return lid <= lids->top ? lids->owners[lid] : NULL;
}
