#include "manager/routing/lids.h"

#include "base/memory.h"
#include "model/link.h"

static bool needs_lid(const struct fabric *fabric, const struct port *port)
{
	return (!port->number || (port->peer != NONE && !port_is_external(fabric, port))) &&
	       port_layer(port)->has_manager;
}

static bool claim(struct lids *lids, const struct port *port, uint32_t lid, unsigned lmc)
{
	uint32_t last = lid + BIT(lmc) - 1;

	if (lid < lids->first || lid % BIT(lmc) || last > lids->last)
		return false;
	for (uint32_t each = lid; each <= last; each++)
		if (lids->owners[each])
			return false;
	for (uint32_t each = lid; each <= last; each++)
		lids->owners[each] = port;
	lids->top = MAX(lids->top, last);
	return true;
}

/* A device that was off gets its LIDs back. */
static void remind(const struct lids *lids, struct fabric *fabric)
{
	for (uint32_t lid = 1; lid <= lids->top; lid++) {
		const struct port *port = lids->owners[lid];
		unsigned lmc = 0;

		if (!port || port_end(fabric, port)->lid)
			continue;
		while (lids_owner(lids, lid + BIT(lmc)) == port)
			lmc++;
		port_set_lid(fabric, port, lid, lmc);
	}
}

bool lids_assign(struct lids *lids, struct fabric *fabric)
{
	/* For each LMC, it holds the lowest LID that may be free. */
	uint32_t next[LMC_MAX + 1] = {};

	remind(lids, fabric);
	lids_free(lids);
	lids->owners = NEW(const struct port *, lids->last + 1);
	lids->top = 0;
	for_each_port(port, fabric)
		if (needs_lid(fabric, port))
			claim(lids, port, port_end(fabric, port)->lid, port_end(fabric, port)->lmc);
	for_each_port(port, fabric) {
		const struct end_port *end = port_end(fabric, port);
		uint32_t *lid = &next[end->lmc];

		if (!needs_lid(fabric, port) || lids_owner(lids, end->lid) == port)
			continue;
		while (!claim(lids, port, *lid, end->lmc))
			if ((*lid += BIT(end->lmc)) > lids->last)
				return false;
		port_set_lid(fabric, port, *lid, end->lmc);
	}
	return true;
}

void lids_free(struct lids *lids)
{
	free(lids->owners);
}
