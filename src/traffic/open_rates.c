#include "traffic/open_rates.h"

#include <string.h>

/* A newcomer gets what is left of a link, and at least as much as each of the others. */
void open_rates_publish(const struct network *network)
{
	struct fabric *fabric = network->fabric;
	_Atomic float *rates = AS_SEEN_BY(fabric, _Atomic float, fabric->open_rates);

	if (fabric->image->has_open_rates)
		memset((void *)rates, 0, cable_tallies(fabric->size) * sizeof(*rates));
	fabric_image(fabric)->has_open_rates = network->queues.count;
	array_for_each(queue, &network->queues)
		atomic_store_explicit(&rates[queue->tally],
		                      (float)MAX(queue->line - egress_link_load(network, queue),
		                                 egress_equal_share(network, queue, 1)),
		                      memory_order_relaxed);
}
