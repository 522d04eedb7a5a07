/*
 * An all-to-all is one stream. The hosts of a switch are mostly alike, so they form a group, and
 * one walk to each destination stands for them all.
 */
#include "model/tables.h"
#include "traffic/build.h"
#include "traffic/paths.h"

/* Past this many walks, each group walks only to every n-th destination, from its own offset. */
#define WALKS_MAX 4000000
/* n is a prime from here on, so that it does not fall into step with the routes of a tree. */
#define STRIDE_MIN 7

static bool same_pkeys(const struct fabric *fabric, const struct port *a, const struct port *b)
{
	return pkey_table_size(fabric, a) == pkey_table_size(fabric, b) &&
	       !memcmp(pkey_table(fabric, a), pkey_table(fabric, b),
	               sizeof(uint16_t) * pkey_table_size(fabric, a));
}

static bool is_plain(const struct fabric *fabric, const struct port *port)
{
	return port->state == PORT_ACTIVE && !port->is_lossy &&
	       port_is_external(fabric, port_peer(fabric, port));
}

/* Two ports on one switch are alike if their packets fare the same once they are in it. */
static bool are_alike(const struct fabric *fabric, const struct port *a, const struct port *b)
{
	const struct port *a_in = port_peer(fabric, a), *b_in = port_peer(fabric, b);

	/* A switch that has several ways chooses by the sender's address too. */
	if (port_layer(a)->route)
		return false;
	return is_plain(fabric, a) && is_plain(fabric, b) && a->peer_node == b->peer_node &&
	       a_in->state == b_in->state && a_in->enforce_inbound == b_in->enforce_inbound &&
	       !memcmp(vl_arbitration(fabric, a), vl_arbitration(fabric, b),
	               sizeof(struct vl_arbitration)) &&
	       same_pkeys(fabric, a, b) && same_pkeys(fabric, a_in, b_in) &&
	       vls_are_alike(fabric, a, b);
}

static uint32_t group_size(const struct fabric *fabric, const uint32_t *first, const uint32_t *end)
{
	uint32_t size = 1;

	while (first + size < end &&
	       are_alike(fabric, &fabric->ports[*first], &fabric->ports[first[size]]))
		size++;
	return size;
}

static bool is_prime(uint32_t number)
{
	for (uint32_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

static uint32_t choose_stride(const struct fabric *fabric, const uint32_t *members, uint32_t count)
{
	uint64_t walks = 0;
	uint32_t stride;

	for (uint32_t i = 0; i < count; i += group_size(fabric, members + i, members + count))
		walks += fabric->ports[members[i]].state == PORT_ACTIVE ? count : 1;
	if (walks <= WALKS_MAX)
		return 1;
	for (stride = MAX(walks / WALKS_MAX, STRIDE_MIN); !is_prime(stride); stride++)
		;
	return stride;
}

static struct member *member_at(const struct network *network, const uint32_t *place)
{
	const struct stream *stream = network_last(network);

	return &network->members.items[stream->first_member + (place - stream->flow->members)];
}

/* It returns what the stream has gained since it stood at `*before`, which then moves on. */
static struct arrived gain_since(const struct network *network, struct arrived *before)
{
	const struct stream *stream = network_last(network);
	struct arrived gain = { stream->routed - before->routed, stream->intact - before->intact };

	*before = (struct arrived){ stream->routed, stream->intact };
	return gain;
}

static void arrived_add(struct arrived *sum, struct arrived gain, double part)
{
	sum->routed += gain.routed * part;
	sum->intact += gain.intact * part;
}

/* A group has an exit for each port number at which its packets leave its switch. */
struct exit {
	uint32_t queue;
	double weight;
};

/* One walk stands for a whole group from its second switch on, or else this returns false. */
static bool add_for_group(struct network *network, const struct port *from, const struct port *to,
                          uint32_t size, double weight, struct exit *exits)
{
	struct stream *stream = network_last(network);
	struct walk walk;
	bool arrived = flow_walk(network->fabric, &stream->flow->settings, from, to, &walk);
	const struct port *out =
		walk.path.count > 1 ? &network->fabric->ports[walk.path.hops[1].port] : nullptr;
	uint32_t queue = out && out->number && !out->is_lossy
	                         ? network_queue(network, out, walk.path.hops[1].vl)
	                         : NONE;

	if (queue == NONE || !network->queues.items[queue].has_weight)
		return false;
	exits[out->number].queue = queue;
	exits[out->number].weight += weight;
	stream->payload_bytes =
		MIN(stream->payload_bytes,
	            mtu_bytes(MIN(port_mtu(network->fabric, from, walk.path.hops[0].vl),
	                          port_mtu(network->fabric, out, walk.path.hops[1].vl))));
	path_add_hops(network, &walk, arrived, 2,
	              (struct progress){ weight * size, weight * size, queue });
	return true;
}

static void add_group(struct network *network, const uint32_t *group, uint32_t size, uint32_t first,
                      uint32_t stride)
{
	const struct flow *flow = network_last(network)->flow;
	const struct port *ports = network->fabric->ports;
	double weight = (double)stride / (flow->senders - 1);
	struct exit exits[NODE_MAX_PORTS + 1] = {};
	struct arrived so_far = {}, shared = {};
	bool may_share = size > 1 &&
	                 egress_at(network, path_first_queue(network, &ports[*group]))->has_weight;

	gain_since(network, &so_far);
	for (const uint32_t *to = flow->members + first; to < flow->members + flow->senders;
	     to += stride) {
		bool is_shared =
			may_share && (to < group || to >= group + size) &&
			add_for_group(network, &ports[*group], &ports[*to], size, weight, exits);

		for (const uint32_t *from = group; from < group + (is_shared ? 1 : size); from++) {
			struct arrived gain;

			if (!is_shared && from != to)
				path_add(network, &ports[*from], &ports[*to], weight);
			gain = gain_since(network, &so_far);
			arrived_add(&member_at(network, to)->as_receiver, gain, 1);
			arrived_add(is_shared ? &shared : &member_at(network, from)->as_sender,
			            gain, 1);
		}
	}
	for (const uint32_t *from = group; from < group + size; from++) {
		arrived_add(&member_at(network, from)->as_sender, shared, 1.0 / size);
		for (const struct exit *exit = exits; exit <= exits + NODE_MAX_PORTS; exit++) {
			uint32_t own =
				exit->weight > 0 ? path_first_queue(network, &ports[*from]) : NONE;

			if (own != NONE) {
				network_leg(network, NONE, own, exit->weight);
				network_leg(network, own, exit->queue, exit->weight);
			}
		}
	}
}

void all_to_all_add(struct network *network, const struct flow *flow)
{
	const struct port *ports = network->fabric->ports;
	const uint32_t *end = flow->members + flow->senders;
	uint32_t stride = choose_stride(network->fabric, flow->members, flow->senders);
	uint32_t size, phase = 0;

	network_last(network)->first_member = network->members.count;
	for (const uint32_t *from = flow->members; from < end; from++) {
		*array_push(&network->members) = (struct member){};
		if (ports[*from].state == PORT_ACTIVE)
			network_leg(network, NONE, path_first_queue(network, &ports[*from]), 0);
	}
	for (const uint32_t *group = flow->members;
	     group < end && !network->fabric->task.is_given_up; group += size) {
		task_report(&network->fabric->task, "walking an all-to-all", group - flow->members,
		            flow->senders);
		size = group_size(network->fabric, group, end);
		if (ports[*group].state != PORT_ACTIVE) {
			path_add(network, &ports[*group],
			         &ports[flow->members[group == flow->members]], 1);
			continue;
		}
		add_group(network, group, size, phase, stride);
		phase = phase + 1 < stride ? phase + 1 : 0;
	}
}
