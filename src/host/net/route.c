#include "host/net/route.h"

#include <netinet/in.h>

#include "base/scratch.h"
#include "model/tables.h"
#include "net/walk.h"

static_assert(sizeof(struct walk) <= SCRATCH_BYTES, "a walk has room");

bool host_has_power(const struct fabric *fabric, const struct host *host)
{
	for_each_adapter_of(node, fabric, host)
		if (!node->faults.is_off)
			return true;
	return false;
}

/* An interface is in the partition of its port's first key. */
static bool gets_through(struct walk *walk, const struct fabric *fabric, const struct port *from,
                         const struct port *to)
{
	return walk_between(walk, fabric, from, to,
	                    (struct packet){ .pkey = *pkey_table(fabric, from) });
}

bool interfaces_have_path(const struct fabric *fabric, const struct interface *from,
                          const struct interface *to)
{
	enum read_outcome outcome = READ_AGAIN;
	struct walk *walk;
	bool is_open;

	if (!from->port)
		return host_has_power(fabric, to->host);
	walk = from->has_carrier && to->has_carrier ? scratch_take() : nullptr;
	if (!walk)
		return false;
	for_each_reading(fabric, outcome)
		is_open = gets_through(walk, fabric, from->port, to->port) &&
		          gets_through(walk, fabric, to->port, from->port);
	scratch_give_back(walk);
	return is_open && outcome == READ_VALID;
}

struct host_route host_route_find(const struct fabric *fabric, const struct host *host,
                                  uint32_t source, uint32_t target)
{
	enum network_kind network = network_of(fabric, target);
	struct host_route best = { .has_gateway = true, .is_open = network == NETWORK_NONE };
	struct interface to;
	bool exists = interface_by_address(fabric, target, &to) && !to.is_gone;

	if (target >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
		exists = interface_by_index(fabric, host, INTERFACE_LOOPBACK, &to);
	if (exists && to.host == host)
		return (struct host_route){ to, .is_local = true, .is_open = true };
	interface_by_index(fabric, host, INTERFACE_MANAGEMENT, &best.from);
	for_each_interface(from, fabric, host) {
		bool is_open;

		if (from.network != network || !from.address ||
		    (network_of(fabric, source) == network && source != from.address))
			continue;
		is_open = exists && interfaces_have_path(fabric, &from, &to);
		if (best.has_gateway || is_open > best.is_open ||
		    (is_open && from.index == to.index))
			best = (struct host_route){ from, .is_open = is_open };
	}
	return best;
}
