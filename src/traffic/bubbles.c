#include "traffic/bubbles.h"

#include "traffic/solve.h"

/* Flits move in transfer packets of 16, so one that starts at random waits for half of one. */
#define START_BUBBLE_BYTES (8 * FLIT_BYTES)

/* A switch sends a packet on as it comes in, so one from a slower link is drawn out. */
static double share_drawn_out(const struct network *network, const struct egress_queue *queue)
{
	double share = 0;

	for_each_input(turn, network, queue) {
		const struct egress_queue *from = egress_at(network, turn->from);

		if (from && from->line < queue->line)
			share += turn->load / from->line - turn->load / queue->line;
	}
	return share;
}

/* Bubbles fit into the time that the link has to spare, so a full link has none. */
double bubble_share(const struct network *network, const struct egress_queue *queue)
{
	double load = egress_link_load(network, queue), share;

	if (queue->load <= 0 || load >= AT_BOUND * queue->line)
		return 0;
	share = queue->load / queue->packet_bytes * START_BUBBLE_BYTES / queue->line;
	/* A packet that has had to wait is all there when it starts. */
	if (!queue->is_backlogged)
		share += share_drawn_out(network, queue);
	return MIN(share, (1 - load / queue->line) * queue->load / load);
}
