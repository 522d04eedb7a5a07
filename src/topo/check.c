/* A draft that contradicts itself gets a warning, and one that cannot be a fabric an error. */
#include "topo/check.h"

#include <inttypes.h>

#define NO_PLANES                                                                                  \
	"\"%s\" is a multi-plane adapter, and planes are not emulated; give a dump of one plane"

#define DEFAULT_RATE ((struct rate){ WIDTH_4X, SPEED_SDR })

static bool number_nodes(struct draft *draft, struct fabric_size *size)
{
	array_for_each(entry, &draft->mentioned)
		if (!(*entry)->declared && !(*entry)->alias_of)
			return draft_fail(draft, (*entry)->place,
			                  "a cable leads to \"%s\", but no line declares that "
			                  "node; is the file cut short?",
			                  (*entry)->id);
	if (!draft->declared.count)
		return draft_fail(draft, (struct place){ .line = 1 }, "no nodes");

	array_for_each(entry, &draft->declared) {
		struct draft_node *node = *entry;
		bool is_switch = node->type == NODE_SWITCH;

		if (!node->port_count)
			node->port_count = MAX(node->highest_port, 1);
		node->index = size->nodes++;
		node->port0 = size->ports - !is_switch;
		size->ports += node->port_count + is_switch;
		size->end_ports += is_switch ? 1 : node->port_count;
		size->switches += is_switch;
		if (size->ports > TOPO_MAX_PORTS)
			return draft_fail(draft, node->place, "more than %d ports", TOPO_MAX_PORTS);
	}
	return true;
}

static bool resolve_end(struct draft *draft, struct place place, struct draft_end *end)
{
	if (end->node->alias_of) {
		end->number = end->node->alias_port;
		end->node = end->node->alias_of;
	}
	if (end->number > end->node->port_count)
		return draft_fail(draft, place,
		                  "port %u is past the last port of \"%s\", which has %u (%s)",
		                  end->number, draft_node_name(end->node), end->node->port_count,
		                  draft_place_name(draft, end->node->place, place).text);
	return true;
}

static void take_switch_lid(struct draft *draft, struct place place, struct draft_end *end)
{
	struct draft_node *node = end->node;

	if (end->lid && !node->lid) {
		node->lid = end->lid;
		node->lid_place = place;
	} else if (end->lid && end->lid != node->lid) {
		draft_warn(draft, place, "\"%s\" has LID %u here but %u at %s",
		           draft_node_name(node), end->lid, node->lid,
		           draft_place_name(draft, node->lid_place, place).text);
	}
	end->lid = 0;
	end->guid = 0;
}

/* With `is_own_word`, the later line is in the record of this port's node. */
static void merge_end(struct draft *draft, const struct draft_cable *first, struct draft_end *kept,
                      const struct draft_cable *later, const struct draft_end *said,
                      bool is_own_word)
{
	if (said->lid && kept->lid && said->lid != kept->lid)
		draft_warn(draft, later->place, "port %u of \"%s\" has LID %u here but %u at %s",
		           said->number, draft_node_name(said->node), said->lid, kept->lid,
		           draft_place_name(draft, first->place, later->place).text);
	if (said->guid && kept->guid && said->guid != kept->guid)
		draft_warn(draft, later->place,
		           "port %u of \"%s\" has GUID %#" PRIx64 " here but %#" PRIx64 " at %s",
		           said->number, draft_node_name(said->node), said->guid, kept->guid,
		           draft_place_name(draft, first->place, later->place).text);
	if (said->lid && (is_own_word || !kept->lid))
		kept->lid = said->lid;
	if (said->guid && (is_own_word || !kept->guid))
		kept->guid = said->guid;
	kept->lmc = MAX(kept->lmc, said->lmc);
}

static unsigned intersect(unsigned a, unsigned b)
{
	return a && b ? a & b : a | b;
}

static bool merge_rate(struct draft *draft, struct draft_cable *first,
                       const struct draft_cable *later)
{
	if (first->is_measured && later->is_measured) {
		/* FDR10 looks like QDR at an end whose chip the tool did not know to ask. */
		bool is_fdr10 =
			(first->speeds | later->speeds) == (BIT(SPEED_QDR) | BIT(SPEED_FDR10));

		if (first->widths != later->widths || (first->speeds != later->speeds && !is_fdr10))
			draft_warn(draft, later->place,
			           "this link is %s here but %s at %s; using the lesser",
			           rate_name(draft_cable_rate(later)).text,
			           rate_name(draft_cable_rate(first)).text,
			           draft_place_name(draft, first->place, later->place).text);
		first->widths = MIN(first->widths, later->widths);
		first->speeds =
			is_fdr10 ? BIT(SPEED_FDR10) : (unsigned)MIN(first->speeds, later->speeds);
	} else if (later->is_measured) {
		draft_cable_measure(first, draft_cable_rate(later));
	} else if (!first->is_measured) {
		if ((first->widths && !intersect(first->widths, later->widths)) ||
		    (first->speeds && !intersect(first->speeds, later->speeds)))
			return draft_fail(
				draft, later->place,
				"this end has no width or speed in common with the other (%s)",
				draft_place_name(draft, first->place, later->place).text);
		first->widths = intersect(first->widths, later->widths);
		first->speeds = intersect(first->speeds, later->speeds);
	}
	return true;
}

static uint32_t *end_slot(const struct plan *plan, const struct draft_end *end)
{
	return &plan->ends[end->node->port0 + end->number];
}

static bool refuse_second_cable(struct draft *draft, const struct draft_cable *cable, unsigned side,
                                uint32_t taken)
{
	const struct draft_end *port = &cable->ends[side], *here = &cable->ends[!side];
	const struct draft_end *there = plan_end(draft, taken, true);

	if (cable->speeds == BIT(SPEED_XDR) && port->node->type == NODE_ADAPTER)
		return draft_fail(draft, cable->place, NO_PLANES, draft_node_title(port->node));
	return draft_fail(
		draft, cable->place,
		"two cables in port %u of \"%s\": this one to \"%s\"[%u], and one to \"%s\"[%u] at "
		"%s",
		port->number, draft_node_name(port->node), draft_node_name(here->node),
		here->number, draft_node_name(there->node), there->number,
		draft_place_name(draft, plan_cable(draft, taken)->place, cable->place).text);
}

static bool plug(struct draft *draft, struct plan *plan, struct draft_cable *cable)
{
	uint32_t *slots[2];
	struct draft_cable *first;

	for (unsigned side = 0; side < 2; side++) {
		if (!resolve_end(draft, cable->place, &cable->ends[side]))
			return false;
		if (cable->ends[side].node->type == NODE_SWITCH)
			take_switch_lid(draft, cable->place, &cable->ends[side]);
		slots[side] = end_slot(plan, &cable->ends[side]);
	}
	for (unsigned side = 0; side < 2; side++)
		if (*slots[side] &&
		    end_slot(plan, plan_end(draft, *slots[side], true)) != slots[!side])
			return refuse_second_cable(draft, cable, side, *slots[side]);

	first = plan_cable(draft, *slots[0]);
	if (!first) {
		*slots[1] = 2 * (cable - draft->cables.items) + 2;
		*slots[0] = 2 * (cable - draft->cables.items) + 1;
		plan->size.links++;
		return true;
	}
	for (unsigned side = 0; side < 2; side++)
		merge_end(draft, first, plan_end(draft, *slots[side], false), cable,
		          &cable->ends[side], !side);
	return merge_rate(draft, first, cable);
}

/* A node claims a GUID or LID, which no other should have. */
struct claim {
	uint64_t value;
	const struct draft_node *node;
	struct place place;
};

struct claims {
	struct claim *slots;
	unsigned shift;
};

static struct claims claims_new(uint32_t most)
{
	unsigned bits = top_bit(most | 1) + 2;

	return (struct claims){ NEW(struct claim, (size_t)1 << bits), 64 - bits };
}

/* It returns the earlier claim to the value, or null. */
static const struct claim *claim(struct claims *claims, struct claim new)
{
	uint64_t at = new.value * UINT64_C(0x9e3779b97f4a7c15) >> claims->shift;

	for (; claims->slots[at].node; at = (at + 1) & UINT64_MAX >> claims->shift)
		if (claims->slots[at].value == new.value)
			return &claims->slots[at];
	claims->slots[at] = new;
	return nullptr;
}

static bool claim_guid(struct draft *draft, struct claims *guids, const char *kind,
                       struct claim new)
{
	const struct claim *earlier = claim(guids, new);

	if (!new.value)
		return draft_fail(draft, new.place, "\"%s\" has a %s GUID of 0",
		                  draft_node_name(new.node), kind);
	if (earlier && earlier->node == new.node && !draft->options->may_repeat_guids)
		return draft_fail(draft, new.place, NO_PLANES, draft_node_title(new.node));
	if (earlier && !draft->options->may_repeat_guids)
		return draft_fail(draft, new.place,
		                  "duplicate %s GUID %#" PRIx64 ": \"%s\" here and \"%s\" at %s",
		                  kind, new.value, draft_node_name(new.node),
		                  draft_node_name(earlier->node),
		                  draft_place_name(draft, earlier->place, new.place).text);
	return true;
}

struct addresses {
	struct claims node_guids, port_guids, lids;
	uint32_t lids_needed;
};

static bool claim_address(struct draft *draft, struct addresses *taken, struct claim guid,
                          uint32_t lid)
{
	const struct claim *earlier =
		lid ? claim(&taken->lids, (struct claim){ lid, guid.node, guid.place }) : nullptr;

	if (++taken->lids_needed > TOPO_MAX_LIDS)
		return draft_fail(
			draft, guid.place,
			"more than %d switches and cabled adapter ports: a subnet has no more LIDs",
			TOPO_MAX_LIDS);
	if (earlier && earlier->node != guid.node)
		draft_warn(draft, guid.place,
		           "LID %u is given to \"%s\" here and to \"%s\" at %s; the manager will "
		           "change one",
		           lid, draft_node_name(guid.node), draft_node_name(earlier->node),
		           draft_place_name(draft, earlier->place, guid.place).text);
	return claim_guid(draft, &taken->port_guids, "port", guid);
}

static bool claim_node(struct draft *draft, const struct plan *plan, struct addresses *taken,
                       struct draft_node *node)
{
	if (!claim_guid(draft, &taken->node_guids, "node",
	                (struct claim){ node->guid, node, node->place }))
		return false;
	if (node->type == NODE_SWITCH) {
		node->port0_guid = node->port0_guid ? node->port0_guid : node->guid;
		return claim_address(draft, taken,
		                     (struct claim){ node->port0_guid, node, node->place },
		                     node->lid);
	}
	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t slot = plan->ends[node->port0 + number];
		struct draft_end *end = slot ? plan_end(draft, slot, false) : nullptr;

		if (end && !end->guid)
			end->guid = draft->layer == LINK_OMNI_PATH
			                    ? opa_port_guid(node->guid, number)
			                    : node->guid + number;
		if (end && !claim_address(draft, taken,
		                          (struct claim){ end->guid, node, node->place }, end->lid))
			return false;
	}
	return true;
}

static bool check_addresses(struct draft *draft, const struct plan *plan)
{
	uint32_t most = MIN(plan->size.end_ports, TOPO_MAX_LIDS + 1);
	struct addresses taken = { claims_new(plan->size.nodes), claims_new(most), claims_new(most),
		                   0 };
	bool ok = true;

	for (size_t i = 0; ok && i < draft->declared.count; i++)
		ok = claim_node(draft, plan, &taken, draft->declared.items[i]);
	free(taken.node_guids.slots);
	free(taken.port_guids.slots);
	free(taken.lids.slots);
	return ok;
}

/* A tool gives all links a rate or none, so a mix suggests that lines were cut or wrapped. */
static void warn_of_missing_rates(struct draft *draft)
{
	const struct draft_cable *first = nullptr;
	bool any_measured = false;
	unsigned missing = 0;

	array_for_each(cable, &draft->cables) {
		any_measured |= cable->is_measured;
		if (!cable->is_measured && cable->speeds <= BIT(DEFAULT_RATE.speed) && !missing++)
			first = cable;
	}
	if (first && any_measured)
		draft_warn(draft, first->place,
		           "no speed for this link, and for %u in all; they run at %s. Are lines "
		           "wrapped?",
		           missing, speed_name(DEFAULT_RATE.speed));
}

bool draft_check(struct draft *draft, struct plan *plan)
{
	*plan = (struct plan){};
	if (!number_nodes(draft, &plan->size))
		return false;
	plan->ends = NEW(uint32_t, plan->size.ports);
	array_for_each(cable, &draft->cables)
		if (!plug(draft, plan, cable))
			return false;
	warn_of_missing_rates(draft);
	array_for_each(cable, &draft->cables) {
		cable->widths = BIT(cable->widths ? top_bit(cable->widths) : DEFAULT_RATE.width);
		cable->speeds = BIT(cable->speeds ? top_bit(cable->speeds) : DEFAULT_RATE.speed);
	}
	return draft->is_saved || check_addresses(draft, plan);
}
