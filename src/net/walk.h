/*
 * Every packet takes this walk. It only reads the image, so any process can run it. It records the
 * links that a packet crosses and where it is dropped, and leaves the counting to its caller.
 */
#pragma once

#include "model/vl.h"
#include "net/drop.h"
#include "wire/frame.h"

#define WALK_MAX_SWITCHES 250 /* More on one LID-routed stretch are taken for a loop. */

#define GID_INDEX_NONE UINT8_MAX /* The port took the packet without having its GID. */

struct walk {
	const struct fabric *fabric;
	const struct port *port; /* This end port has the packet. */
	/* The packet came in here: on a switch by an external port, unless it started there. */
	const struct port *ingress;
	/* The last request took this port down, but its response leaves first. */
	const struct port *lingering;
	/* It decides what a lossy cable damages. Without it all pass, but `met_loss` is set. */
	struct random *chance;
	bool met_loss;
	bool looped;     /* The packet never left its port. */
	uint8_t loops;   /* A request and its response have done so this often. */
	uint8_t vl, tag; /* These are for the next link, as model/vl.h explains. */
	uint32_t first_tally;

	/* The receiving port derives these from the headers. */
	uint16_t pkey_index;
	uint8_t gid_index, sl;
	struct drop drop;
	struct path path;
};

/* A switch may spread the packets for one LID over several ports, each by its weight. */
struct route {
	uint32_t count, weight;
	struct {
		uint8_t port_number, weight;
	} ways[NODE_MAX_PORTS];
};

static inline void route_add(struct route *route, uint8_t port_number, uint8_t weight)
{
	route->ways[route->count].port_number = port_number;
	route->ways[route->count++].weight = weight;
	route->weight += weight;
}

static inline void walk_start(struct walk *walk, const struct fabric *fabric,
                              const struct port *port)
{
	walk->fabric = fabric;
	walk->port = walk->ingress = port;
	walk->lingering = nullptr;
	walk->chance = nullptr;
	walk->met_loss = false;
	walk->vl = walk->loops = 0;
	walk->first_tally = 0;
	walk->path.count = 0;
}

static inline bool walk_drop(struct walk *walk, const struct port *port, enum drop_reason reason)
{
	walk->drop = (struct drop){ reason, port, walk->vl };
	return false;
}

/* InfiniBand counts its SMPs with VL 0. */
static inline void walk_take_vl(struct walk *walk, const struct port *port, unsigned sl,
                                unsigned vl)
{
	walk->vl = vl;
	walk->first_tally = vl == VL_MANAGEMENT && !port_layer(port)->counts_by_vl
	                            ? 0
	                            : tallies_of_plane(walk->fabric, sl, vl);
}

/* walk_routed() and its like call this as the packet sets out from `walk->port`. */
static inline void walk_embark(struct walk *walk, const struct packet *packet)
{
	bool is_smp = packet_is_smp(packet);

	walk->ingress = walk->port;
	walk->looped = false;
	walk_take_vl(walk, walk->port, packet->sl, is_smp ? VL_MANAGEMENT : 0);
	walk->tag = is_smp ? SC_MANAGEMENT : port_tag_for(walk->fabric, walk->port, packet->sl);
}

/* These move a packet from `walk->port` to an end port, or return false with `walk->drop` set. */

/* It follows the forwarding tables. */
bool walk_routed(struct walk *walk, const struct packet *packet);
/* It follows a directed SMP's route and its LID-routed parts, and updates the route and LIDs. */
bool walk_directed(struct walk *walk, struct packet *packet);

/* It takes a packet with `walk->tag` over just the link of `out`, to `walk->ingress`. */
bool walk_hop(struct walk *walk, const struct packet *packet, const struct port *out,
              unsigned input);

enum multicast_step {
	MULTICAST_PASSED,
	MULTICAST_ARRIVED,
	MULTICAST_DROPPED,
};

/* It follows the multicast tables, and calls `visit` for each copy. A path has at most one link. */
typedef void multicast_visitor(void *context, struct walk *walk, enum multicast_step step);
void walk_multicast(struct walk *walk, const struct packet *packet, multicast_visitor *visit,
                    void *context);

/* The writer captures packets through a tap. */
struct tap {
	void (*witness)(struct tap *tap, const struct walk *walk, unsigned first_hop,
	                const struct frame *frame);
};

/* It shows the tap a packet that has made the hops of the path from `first_hop` on. */
static inline void walk_show(const struct walk *walk, unsigned first_hop, const struct frame *frame)
{
	if (walk->fabric->tap)
		walk->fabric->tap->witness(walk->fabric->tap, walk, first_hop, frame);
}

/* An end port makes these checks on every datagram that reaches it. */
bool walk_receive(struct walk *walk, const struct packet *packet);

/*
 * It starts a walk, and takes a data packet all the way from one end port to another. The caller
 * gives its P_Key, and perhaps its length, its SL and in `dlid` its path bits.
 */
bool walk_between(struct walk *walk, const struct fabric *fabric, const struct port *from,
                  const struct port *to, struct packet packet);

/* This is the usual check of a P_Key, which a link layer may replace. */
bool walk_check_pkey(struct walk *walk, const struct packet *packet);
bool walk_survives(struct walk *walk);

/* A walk calls this to send the packet over the link of `out`, to `walk->ingress`. */
static inline bool walk_cross(struct walk *walk, const struct port *out, uint32_t words)
{
	const struct port *peer = port_peer(walk->fabric, out);
	struct path *path = &walk->path;

	if (unlikely(!peer || (out->state == PORT_DOWN && out != walk->lingering &&
	                       peer != walk->lingering)))
		return walk_drop(walk, out, DROP_LINK_DOWN);
	path->hops[path->count++] =
		(struct hop){ walk->first_tally + out->tally, port_index(walk->fabric, out), words,
		              walk->vl, walk->tag };
	walk->ingress = peer;
	return likely(!out->is_lossy) || walk_survives(walk);
}

/* A walk calls this as a packet passes between a switch's own port 0 and its crossbar. */
static inline void walk_tally_port0(struct walk *walk, bool received, uint32_t words)
{
	struct path *path = &walk->path;

	path->hops[path->count++] =
		(struct hop){ walk->first_tally + (walk->port->tally ^ received),
		              port_index(walk->fabric, walk->port), words };
}

enum directed_start {
	DIRECTED_INVALID,
	DIRECTED_LOCAL, /* The SMP never reaches the link. */
	DIRECTED_REMOTE,
};

/* It judges a directed SMP as the kernel does on sending. The port `number` is 0 on a switch. */
enum directed_start directed_classify(uint8_t *smp, unsigned number);
