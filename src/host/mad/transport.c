#include "host/mad/transport.h"

#include "agent/agent.h"
#include "model/tables.h"
#include "net/receive.h"
#include "wire/smp.h"

void packet_reverse(const struct walk *walk, struct packet *packet)
{
	const struct link_layer *layer = port_layer(walk->port);
	uint32_t sender = packet->slid;
	uint32_t sender_qp = packet->source_qp;

	packet->slid = packet->dlid == LID_PERMISSIVE ? port_end(walk->fabric, walk->port)->lid
	                                              : packet->dlid;
	packet->dlid = sender;
	packet->source_qp = packet->destination_qp;
	packet->destination_qp = sender_qp;
	packet->sl = walk->sl;
	/* hfi1 answers as a limited member, so that no answer can pass for a manager's request. */
	if (walk->port->number && layer_dialect(layer, packet->payload) != DIALECT_IB)
		packet->pkey = layer->agent_pkey;
	else if (layer->smps_have_pkeys || !packet_is_smp(packet))
		packet->pkey = pkey_table(walk->fabric, walk->port)[walk->pkey_index];
	if (packet->has_grh) {
		struct gid sender_gid = packet->grh.source;

		packet->grh.source = packet->grh.destination;
		packet->grh.destination = sender_gid;
	}
}

static bool is_acceptable(struct walk *walk, const struct packet *packet)
{
	const uint8_t *mad = packet->payload;
	enum drop_reason reason;

	if (packet->destination_qp > QP_GSI)
		return true;
	/* QP1 is in all of its port's partitions. A 16B MAD has no room for a Q_Key. */
	if (packet->destination_qp == QP_GSI && !packet_is_16b(packet) &&
	    !keys_admit(packet, packet->pkey | PKEY_FULL_MEMBER, QKEY_GSI, &reason))
		return walk_drop(walk, walk->port, reason);
	if (mad[MAD_BASE_VERSION] !=
	            dialects[layer_dialect(port_layer(walk->port), mad)].base_version ||
	    class_is_smp(mad[MAD_CLASS]) != (packet->destination_qp == QP_SMI))
		return walk_drop(walk, walk->port, DROP_MALFORMED);
	return true;
}

static bool travel(struct walk *walk, struct packet *packet)
{
	bool directed = packet_is_smp(packet) && mad_is_directed(packet->payload);
	unsigned first_hop = walk->path.count;
	bool arrived = directed ? walk_directed(walk, packet) : walk_routed(walk, packet);

	if (unlikely(walk->fabric->tap)) {
		struct frame frame = frame_of_mad(packet);

		walk_show(walk, first_hop, &frame);
	}
	arrived = arrived && walk_receive(walk, packet) && is_acceptable(walk, packet);
	walk->loops += arrived && walk->looped;
	return arrived;
}

void mad_commit(struct walk *walk)
{
	path_commit(walk->fabric, &walk->path);
	if (walk->loops)
		adapter_add(walk->fabric, walk->port, CTR_LOOPBACKS, walk->loops);
}

static void stay(struct walk *walk, struct packet *packet)
{
	struct directed_route route = smp_route(packet->payload);

	*route.hop_pointer = route.returning ? 0 : route.hop_count + 1;
	packet->slid = packet->dlid = LID_PERMISSIVE;
	walk->looped = true;
	walk->pkey_index = walk->gid_index = 0;
	walk->sl = packet->sl;
	if (port_layer(walk->port)->admits)
		port_layer(walk->port)->admits(walk, packet);
}

static float share_ignored(const struct node_faults *faults, const uint8_t *mad)
{
	uint8_t class = mad_is_directed(mad) ? CLASS_SM : mad[MAD_CLASS];

	return mad_is_response(mad) ? 0 : muting_share(&faults->muting, class, mad_attribute(mad));
}

enum carry_result mad_carry(struct walk *walk, struct packet *packet, bool is_local)
{
	const struct fabric *fabric = walk->fabric;
	const struct node_faults *faults = nullptr;

	if (is_local)
		stay(walk, packet);
	else if (!travel(walk, packet))
		return CARRY_DROPPED;
	if (unlikely(packet->destination_qp > QP_GSI || !port_profile(fabric, walk->port)->agents))
		return CARRY_ARRIVED;
	if (unlikely(fabric->image->has_node_faults)) {
		float ignored;
		bool may_ignore;

		faults = &port_node(fabric, walk->port)->faults;
		ignored = share_ignored(faults, packet->payload);
		may_ignore = ignored > 0;
		if (!fabric->writer && (faults->delay_ns || may_ignore))
			return CARRY_NEEDS_WRITER;
		if (may_ignore && random_fraction(&fabric->writer->random) < ignored) {
			walk_drop(walk, walk->port, DROP_UNANSWERED);
			return CARRY_DROPPED;
		}
	}

	switch (agent_receive(walk, packet)) {
	case AGENT_DECLINED:
		return CARRY_ARRIVED;
	case AGENT_SILENT:
		return CARRY_CONSUMED;
	case AGENT_DROPPED:
		return port_has(fabric, walk->port, TRAIT_HOST_AGENTS) ? CARRY_REFUSED
		                                                       : CARRY_DROPPED;
	case AGENT_NEEDS_WRITER:
		return CARRY_NEEDS_WRITER;
	case AGENT_REPLIED:
		break;
	}
	if (is_local && layer_dialect(port_layer(walk->port), packet->payload) != DIALECT_IB)
		walk->pkey_index = MAX(
			mad_pkey_slot(fabric, walk->port, port_layer(walk->port)->agent_pkey), 0);
	if (is_local)
		return CARRY_ARRIVED;
	packet_reverse(walk, packet);
	if (unlikely(faults && faults->delay_ns))
		return CARRY_LATE;
	return travel(walk, packet) ? CARRY_ARRIVED : CARRY_DROPPED;
}
