#include "check/steps.h"

#include <string.h>

#include "net/walk.h"

void steps_init(struct steps *steps, const struct fabric *fabric, unsigned sl)
{
	*steps = (struct steps){ fabric, sl, .first_stop = NEW(uint32_t, fabric->size.nodes) };
	memset(steps->first_stop, 0xff, sizeof(uint32_t) * fabric->size.nodes);
}

void steps_free(struct steps *steps)
{
	free(steps->stops.items);
	free(steps->list.items);
	free(steps->details.items);
	free(steps->first_stop);
}

static bool is_of_class(const struct fabric *fabric, const struct stop *stop, unsigned input,
                        uint8_t tag)
{
	for_each_port_of(out, fabric, &fabric->nodes[stop->node]) {
		uint8_t theirs = stop->tag, ours = tag;

		if ((out->sl_to_vl || ours != theirs) &&
		    (port_vl(fabric, out, stop->input, &theirs) !=
		             port_vl(fabric, out, input, &ours) ||
		     ours != theirs))
			return false;
	}
	return true;
}

static uint32_t stop_behind(struct steps *steps, const struct port *in, uint8_t tag)
{
	const struct node *node = port_node(steps->fabric, in);

	for_each_stop_of(stop, steps, in->node)
		if (is_of_class(steps->fabric, &steps->stops.items[stop], in->number, tag))
			return stop;
	*array_push(&steps->stops) =
		(struct stop){ in->node,   NONE, steps->first_stop[in->node], node->port_count + 1,
		               in->number, tag };
	return steps->first_stop[in->node] = steps->stops.count - 1;
}

/* A packet waits in vain on a VL that has no weight. */
static bool hop(const struct steps *steps, struct walk *walk, const struct port *out,
                unsigned input, uint8_t tag)
{
	struct packet packet = { .sl = steps->sl,
		                 .destination_qp = QP_GSI + 1,
		                 .source_qp = QP_GSI + 1,
		                 .layer = out->layer };

	walk_start(walk, steps->fabric, out);
	walk->tag = tag;
	return walk_hop(walk, &packet, out, input) &&
	       (port_serves_vl(steps->fabric, out, walk->vl) ||
	        walk_drop(walk, out, DROP_NO_WEIGHT));
}

static void add_step(struct steps *steps, uint32_t to, const struct port *port, unsigned vl,
                     struct drop drop)
{
	*array_push(&steps->list) = (struct step){ to, steps->turn_count };
	*array_push(&steps->details) =
		(struct step_detail){ port_index(steps->fabric, port),
		                      port_index(steps->fabric, drop.port), vl, drop.reason };
	if (!(to & STEP_ENDS))
		steps->turn_count += steps->stops.items[to].last_step + 1;
}

static void add_ending(struct steps *steps, const struct port *out, const struct port *end,
                       unsigned vl)
{
	add_step(steps, STEP_ENDS | port_index(steps->fabric, end), out, vl,
	         (struct drop){ DROP_WRONG_LID, end });
}

uint32_t steps_enter(struct steps *steps, const struct port *source, struct drop *drop)
{
	struct walk walk;

	if (!hop(steps, &walk, source, 0, port_tag_for(steps->fabric, source, steps->sl))) {
		*drop = walk.drop;
		return NONE;
	}
	if (port_is_external(steps->fabric, walk.ingress))
		return stop_behind(steps, walk.ingress, walk.tag);
	*array_push(&steps->stops) = (struct stop){ NONE, steps->list.count, NONE };
	add_ending(steps, source, walk.ingress, walk.vl);
	return steps->stops.count - 1;
}

static void add_steps(struct steps *steps, struct stop stop)
{
	const struct fabric *fabric = steps->fabric;
	const struct port *port0 = node_port(fabric, &fabric->nodes[stop.node], 0);
	struct walk walk;

	add_ending(steps, port0, port0, 0);
	for_each_port_of(out, fabric, &fabric->nodes[stop.node]) {
		if (!hop(steps, &walk, out, stop.input, stop.tag))
			add_step(steps, STEP_DROPS, out, 0, walk.drop);
		else if (port_is_external(fabric, walk.ingress))
			add_step(steps, stop_behind(steps, walk.ingress, walk.tag), out, walk.vl,
			         (struct drop){ DROP_LOOP, out });
		else
			add_ending(steps, out, walk.ingress, walk.vl);
	}
	add_step(steps, STEP_DROPS, port0, 0, (struct drop){ DROP_NO_ROUTE, port0 });
}

void steps_complete(struct steps *steps)
{
	for (size_t i = 0; i < steps->stops.count; i++) {
		if (steps->stops.items[i].node == NONE)
			continue;
		steps->stops.items[i].first_step = steps->list.count;
		add_steps(steps, steps->stops.items[i]);
	}
}
