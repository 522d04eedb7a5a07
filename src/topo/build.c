/* A checked draft becomes a new image, which shows the fabric just after power-on. */
#include "base/text.h"
#include "model/counters/counter.h"
#include "model/opa.h"
#include "model/power.h"
#include "model/tables.h"
#include "topo/check.h"
#include "topo/hosts.h"
#include "topo/read/source.h"

/* A node's fastest link sets its speed; an uncabled port is taken to be capable of that too. */
static struct rate node_best_rate(const struct draft *draft, const struct plan *plan,
                                  const struct draft_node *node)
{
	unsigned speeds = BIT(draft->layer == LINK_OMNI_PATH ? SPEED_25G : SPEED_SDR);

	if (draft->is_saved)
		return (struct rate){ WIDTH_4X, node->top_speed };
	for (unsigned number = 1; number <= node->port_count; number++) {
		const struct draft_cable *cable =
			plan_cable(draft, plan->ends[node->port0 + number]);

		speeds |= cable ? cable->speeds : 0;
	}
	return (struct rate){ WIDTH_4X, top_bit(speeds) };
}

static enum profile_id choose_profile(const struct draft *draft, const struct draft_node *node,
                                      struct rate best)
{
	int chosen = node->is_on_side ? PROFILE_HNS : draft->options->profile;

	if (draft->is_saved)
		return node->profile;
	if (chosen != PROFILE_FROM_IDS && profiles[chosen].layer == LINK_ETHERNET)
		return node->type == NODE_SWITCH ? profiles[chosen].switch_profile : chosen;
	if (chosen != PROFILE_FROM_IDS && node->type == NODE_ADAPTER)
		return chosen;
	return profile_for(node->type, node->vendor_id == UNKNOWN_ID ? 0 : node->vendor_id,
	                   best.speed);
}

/* Only --device can put an adapter on a link that is too fast for it. */
static void limit_speeds(struct draft *draft)
{
	const struct profile *profile;
	unsigned slowed = 0;

	if (draft->options->profile == PROFILE_FROM_IDS)
		return;
	profile = &profiles[draft->options->profile];
	array_for_each(cable, &draft->cables) {
		if (cable->speeds > BIT(profile->top_speed) && !cable->ends[0].node->is_on_side &&
		    (cable->ends[0].node->type == NODE_ADAPTER ||
		     cable->ends[1].node->type == NODE_ADAPTER)) {
			cable->speeds = BIT(profile->top_speed);
			slowed++;
		}
	}
	if (slowed)
		draft_warn(draft, (struct place){},
		           "%s adapters go no faster than %s, so their links are slowed to that",
		           profile->name, speed_name(profile->top_speed));
}

static const struct chip *choose_chip(const struct draft *draft, const struct draft_node *node,
                                      struct rate best)
{
	return profile_chip(choose_profile(draft, node, best),
	                    node->device_id == UNKNOWN_ID ? 0 : node->device_id, best.speed);
}

static struct node_specs choose_specs(const struct draft_node *node, const struct chip *chip)
{
	struct node_specs specs = specs_usual(chip, node->enhanced_port0);

	specs.sizes =
		(struct table_sizes){ node->sizes.linear ?: specs.sizes.linear,
		                      node->sizes.multicast ?: specs.sizes.multicast,
		                      node->sizes.pkeys ?: specs.sizes.pkeys,
		                      node->sizes.enforced_pkeys ?: specs.sizes.enforced_pkeys };
	return specs;
}

struct builder {
	struct draft *draft;
	const struct plan *plan;
	struct fabric *fabric;
	uint32_t next_end_port, next_tally;
	uint16_t capabilities2; /* It is that of the node at hand. */
};

static uint32_t add_end_port(struct builder *builder, const struct node *node, uint64_t guid,
                             uint32_t lid, uint8_t lmc)
{
	struct end_port *end = AS_SEEN_BY(builder->fabric, struct end_port,
	                                  &builder->fabric->end_ports[builder->next_end_port]);

	*end = (struct end_port){ .guid = guid, .capabilities2 = builder->capabilities2 };
	end_port_reset(node, end);
	end->lid = lid;
	end->lmc = lmc;
	return builder->next_end_port++;
}

static struct port *add_port(struct builder *builder, const struct node *node, unsigned number,
                             uint32_t end_port, struct rate best)
{
	struct port *port = node_port(builder->fabric, node, number);

	*port = (struct port){
		.node = node_index(builder->fabric, node),
		.number = number,
		.peer = NONE,
		.end_port = end_port,
		.widths_supported = rate_supported_widths(best),
		.speeds_supported = rate_supported_speeds(best),
		.rate = { best.width, node_layer(node)->keeps_speed ? best.speed : SPEED_SDR },
		.layer = node_profile(node)->layer,
	};
	port_reset_settings(builder->fabric, port);
	return port;
}

static void port_start_up(struct port *port, struct rate rate, uint32_t tally)
{
	port->rate = rate;
	port->tally = tally;
	port->state = PORT_INIT;
	port->phys_state = PHYS_LINK_UP;
}

static uint32_t take_tallies(struct builder *builder)
{
	return builder->next_tally += 2;
}

static void connect_port(struct builder *builder, struct port *port, const struct draft_end *far,
                         struct rate rate)
{
	struct fabric *fabric = builder->fabric;

	port->peer = far->node->port0 + far->number;
	port->peer_node = far->node->index;
	port->peer_number = far->number;
	if (port->peer >= port_index(fabric, port)) {
		port_start_up(port, rate, take_tallies(builder));
	} else {
		struct port *peer = port_peer(fabric, port);

		port_start_up(port, rate, peer->tally ^ 1);
		port->operational_vls = peer->operational_vls =
			MIN(port->operational_vls, peer->operational_vls);
	}
	/* The link is up without having trained, so the driver has not noted that. */
	if (port_has(fabric, port, TRAIT_HFI1)) {
		port_count(fabric, port, CTR_LINK_UPS, 1);
		opa_port_edit(fabric, port)->lanes_at_last_reading = width_lanes(rate.width);
	}
}

/* Vendors number an adapter's port GUIDs upwards, so one known port tells the others. */
static uint64_t idle_port_guid(const struct builder *builder, const struct draft_node *source,
                               unsigned idle)
{
	if (builder->draft->layer == LINK_OMNI_PATH)
		return opa_port_guid(source->guid, idle);
	for (unsigned number = 1; number <= source->port_count; number++) {
		uint32_t slot = builder->plan->ends[source->port0 + number];

		if (slot)
			return plan_end(builder->draft, slot, false)->guid - number + idle;
	}
	return source->guid + idle;
}

static void add_ports(struct builder *builder, const struct node *node,
                      const struct draft_node *source, struct rate best)
{
	uint32_t end_port = NONE;

	if (node_is_switch(node)) {
		struct port *port0;

		end_port =
			add_end_port(builder, node, source->port0_guid, source->lid, source->lmc);
		port0 = add_port(builder, node, 0, end_port, best);
		port0->rate = best;
		port0->tally = take_tallies(builder);
	}
	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t slot = builder->plan->ends[node->port0 + number];
		const struct draft_end *near =
			slot ? plan_end(builder->draft, slot, false) : nullptr;
		struct rate rate = slot ? draft_cable_rate(plan_cable(builder->draft, slot)) : best;
		struct port *port;

		if (!node_is_switch(node) && near)
			end_port = add_end_port(builder, node, near->guid, near->lid, near->lmc);
		else if (!node_is_switch(node))
			end_port = add_end_port(builder, node,
			                        idle_port_guid(builder, source, number), 0, 0);
		port = add_port(builder, node, number, end_port, rate);
		if (source->is_unmanaged && port->layer == LINK_OMNI_PATH)
			opa_port_edit(builder->fabric, port)->is_unmanaged = true;
		if (slot)
			connect_port(builder, port, plan_end(builder->draft, slot, true), rate);
	}
}

/* An id that follows from the node's type and GUID need not be stored. */
static bool id_is_derived(const struct draft_node *source)
{
	const char *digits = source->id + 2;
	uint64_t guid;

	return !*source->id ||
	       (strlen(source->id) == sizeof("H-0123456789abcdef") - 1 &&
	        source->id[0] == node_type_letter(source->type) && source->id[1] == '-' &&
	        take_hex(&digits, &guid) && !*digits && guid == source->guid);
}

static void add_node(struct builder *builder, const struct draft_node *source)
{
	struct node *node = node_at(builder->fabric, source->index);
	struct rate best = node_best_rate(builder->draft, builder->plan, source);
	const struct chip *chip = choose_chip(builder->draft, source, best);
	enum profile_id profile = chip->profile;

	*node = (struct node){
		.guid = source->guid,
		.system_guid = source->has_system_guid ? source->system_guid : source->guid,
		.port0 = source->port0,
		.vendor_id = source->vendor_id == UNKNOWN_ID ? profiles[profile].vendor_id
		                                             : source->vendor_id,
		.device_id = source->device_id == UNKNOWN_ID ? chip->device_id : source->device_id,
		.type = source->type,
		.profile = profile,
		.port_count = source->port_count,
		.top_speed = best.speed,
		.enhanced_port0 = source->enhanced_port0,
		.port_state_change = true,
		.host = NONE,
		.next_adapter = NONE,
	};
	node->specs = choose_specs(source, chip);
	builder->capabilities2 = specs_capabilities2(chip, source->enhanced_port0, best.speed);
	memcpy(node->description, source->description, sizeof(node->description));
	if (!id_is_derived(source))
		node->id = arena_store_text(builder->fabric, source->id);
	if (source->mapped_name)
		node->alias = arena_store_text(builder->fabric, source->mapped_name);
	add_ports(builder, node, source, best);
}

static uint64_t arena_needed(const struct draft *draft, const struct plan *plan)
{
	uint64_t bytes = counters_room() * 2 * SPARE_LINKS + PORT_HOLDERS_BYTES;

	array_for_each(entry, &draft->declared) {
		const struct draft_node *node = *entry;
		const struct chip *chip =
			choose_chip(draft, node, node_best_rate(draft, plan, node));

		/* The four texts are its id, its alias and its host's names. */
		bytes += tables_room(&profiles[chip->profile], choose_specs(node, chip).sizes,
		                     node->port_count) +
		         4 * arena_room(TOPO_MAX_ID + 1);
	}
	return bytes;
}

static bool build(struct draft *draft, struct plan *plan, struct fabric *fabric)
{
	struct builder builder = { .draft = draft, .plan = plan, .fabric = fabric };
	struct grouping grouping = { .host_count = draft->saved_hosts };
	int failure;

	limit_speeds(draft);
	if (!draft->is_saved)
		hosts_group(draft, &grouping);
	plan->size.hosts = grouping.host_count + plan->size.switches;
	plan->size.arena_bytes = arena_needed(draft, plan);
	failure = fabric_create(fabric, plan->size);
	if (!failure) {
		array_for_each(node, &draft->declared)
			add_node(&builder, *node);
		if (!draft->is_saved)
			hosts_store(draft, &grouping, fabric);
		/* The tables come last, so that all the names lie together in a few pages. */
		for_each_switch(node, fabric)
			forwarding_tables_init(fabric, node);
	}
	hosts_free(&grouping);
	return !failure ||
	       error_set(draft->error, "cannot make the fabric's image: %s", strerror(-failure));
}

bool draft_build(struct draft *draft)
{
	struct plan plan = {};

	draft->is_built =
		(!draft->options->name_map || name_map_read(draft, draft->options->name_map)) &&
		draft_convert(draft) &&
		(!draft->options->with_roce || draft_add_side_network(draft)) &&
		draft_check(draft, &plan) && build(draft, &plan, draft->fabric);
	free(plan.ends);
	return draft->is_built;
}
