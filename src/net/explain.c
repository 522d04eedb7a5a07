#include "net/explain.h"

#include "base/memory.h"
#include "model/query/lookup.h"
#include "model/tables.h"
#include "net/receive.h"
#include "net/walk.h"

static bool is_about_keys(enum drop_reason reason)
{
	return (reason >= DROP_NO_PKEY && reason <= DROP_BAD_QKEY) || reason == DROP_UNKNOWN_PKEY;
}

/* A port sends with its own membership of the partition, whatever the other's is. */
static bool gets_through(struct walk *walk, const struct fabric *fabric, const struct port *from,
                         const struct port *to, uint16_t pkey)
{
	int slot = pkey_slot(fabric, from, pkey);

	return walk_between(
		walk, fabric, from, to,
		(struct packet){ .pkey = slot < 0 ? 0 : pkey_table(fabric, from)[slot] });
}

char *path_obstacle(const struct fabric *fabric, const struct port *from, const struct port *to,
                    uint16_t pkey)
{
	struct walk walk;

	/* A port loses its routes soon after its link, which is the real cause. */
	if (from->state == PORT_ACTIVE && to->state != PORT_ACTIVE)
		walk.drop =
			(struct drop){ to->state == PORT_DOWN ? DROP_LINK_DOWN : DROP_NOT_ACTIVE,
			               to };
	else if (gets_through(&walk, fabric, from, to, pkey) &&
	         gets_through(&walk, fabric, to, from, pkey))
		return nullptr;
	return format("%s, since at %s %s",
	              is_about_keys(walk.drop.reason) ? "wrong key" : "no path",
	              port_label(fabric, walk.drop.port).text, drop_explain(walk.drop.reason));
}
