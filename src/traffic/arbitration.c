#include "traffic/arbitration.h"

#include <math.h>

#include "model/tables.h"

#define WEIGHT_UNIT     64 /* Both units are in bytes. */
#define HIGH_LIMIT_UNIT 4096
#define HIGH_UNLIMITED  255
#define NO_BOUND        1e9 /* So many packets leave the low table only what is left over. */

/* When the high table has had its limit, the low one may send this many packets. */
#define LOW_CHANCE_PACKETS 1

/* An entry sends while it has weight left, and its last packet may overdraw that. */
static double packets_a_round(const struct vl_weight *table, unsigned vl, unsigned packet_bytes)
{
	unsigned blocks = DIV_ROUND_UP(MAX(packet_bytes, 1), WEIGHT_UNIT), packets = 0;

	for (const struct vl_weight *entry = table; entry < table + VL_ARBITRATION_MAX_ENTRIES;
	     entry++)
		packets += entry->vl == vl ? DIV_ROUND_UP(entry->weight, blocks) : 0;
	return packets;
}

struct claim {
	double high, low; /* These count packets in a round of each table. */
	double weight, wants;
};

/* Each claim gets its bytes in one cycle of the high table's limit and the low table's chance. */
static unsigned weigh(const struct network *network, const struct egress_queue *own,
                      struct claim *claims)
{
	const struct vl_arbitration *tables = vl_arbitration(network->fabric, own->port);
	double high_packets = 0, high_bytes = 0, low_packets = 0, high_turn;
	unsigned count = 0, limit = own->port->vl_high_limit;

	for_each_sibling(queue, network, own) {
		struct claim *claim = &claims[count++];

		*claim = (struct claim){
			.high = packets_a_round(tables->high, queue->vl, queue->packet_bytes),
			.low = packets_a_round(tables->low, queue->vl, queue->packet_bytes),
			.weight = queue->packet_bytes,
			.wants = queue == own ? INFINITY : queue->load,
		};
		high_packets += claim->high;
		high_bytes += claim->high * queue->packet_bytes;
		low_packets += claim->low;
	}
	high_turn =
		limit == HIGH_UNLIMITED
			? NO_BOUND
			: MAX(ceil(limit * HIGH_LIMIT_UNIT * high_packets / MAX(high_bytes, 1)), 1);
	for (struct claim *claim = claims; claim < claims + count; claim++)
		claim->weight *= high_turn * claim->high / MAX(high_packets, 1) +
		                 LOW_CHANCE_PACKETS * claim->low / MAX(low_packets, 1);
	return count;
}

double arbitration_capacity(const struct network *network, const struct egress_queue *queue)
{
	struct claim claims[16];
	unsigned count = weigh(network, queue, claims), own = 0;
	double level = 0;

	for_each_sibling(other, network, queue) {
		if (other == queue)
			break;
		own++;
	}
	/* Those that want less than their share pass the rest on. */
	for (unsigned round = 0; round < count; round++) {
		double left = queue->line, weights = 0;

		for (const struct claim *claim = claims; claim < claims + count; claim++) {
			if (claim->wants <= level * claim->weight)
				left -= claim->wants;
			else
				weights += claim->weight;
		}
		level = weights > 0 ? left / weights : 0;
	}
	return level * claims[own].weight;
}
