/* This file parses a generator's specification, and has the parts that all shapes are made of. */
#include "topo/generate/generate.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define DEFAULT_RADIX 36

/* These go below the vendor's OUI. Omni-Path's manager insists that bits 31 and 30 stay clear. */
#define ADAPTER_GUID_BASE UINT64_C(0x0300100000)
#define SWITCH_GUID_BASE  UINT64_C(0x0300200000)
#define GUID_STEP         8

static const struct shape *const shapes[] = { &pair_shape, &star_shape,  &fattree_shape,
	                                      &rail_shape, &torus_shape, &dragonfly_shape };

static const struct {
	const char *name;
	unsigned min, max;
} keys[KEY_COUNT] = {
	[KEY_RADIX] = { "radix", 2, NODE_MAX_PORTS },
	[KEY_LEVELS] = { "levels", 2, 3 },
	[KEY_OVERSUBSCRIPTION] = { "oversubscription", 1, NODE_MAX_PORTS - 1 },
	[KEY_HOSTS] = { "hosts", 1, NODE_MAX_PORTS },
	[KEY_GLOBAL] = { "global", 1, NODE_MAX_PORTS },
	[KEY_RAILS] = { "rails", 1, 32 },
};

static const struct shape *take_shape(const char **cursor)
{
	for (unsigned i = 0; i < ARRAY_SIZE(shapes); i++) {
		const char *rest = *cursor;

		if (take_text(&rest, shapes[i]->name) && (!*rest || *rest == ':' || *rest == ',')) {
			*cursor = rest + (*rest == ':');
			return shapes[i];
		}
	}
	return nullptr;
}

bool is_generator(const char *source)
{
	return take_shape(&source);
}

static bool at_part_end(const char *text)
{
	return !*text || *text == ',';
}

static bool take_size(struct generator *generator, const struct shape *shape, const char **cursor)
{
	uint64_t size = 1;

	while (size && generator->dimensions < shape->max_dimensions &&
	       (!generator->dimensions || take_text(cursor, "x"))) {
		if (!take_decimal(cursor, &size))
			size = 0;
		/* The cap is large enough to be refused, and too small to overflow a product. */
		generator->size[generator->dimensions++] = MIN(size, UINT32_MAX);
	}
	if (size && generator->dimensions >= shape->min_dimensions &&
	    (at_part_end(*cursor) || (!shape->max_dimensions && !is_digit(**cursor))))
		return true;
	if (!shape->max_dimensions)
		return generator_fail(generator, "%s takes no size", shape->example);
	return generator_fail(generator, "expected a size like that of %s", shape->example);
}

static bool refuse_key(struct generator *generator, const struct shape *shape, const char *text)
{
	generator_fail(generator, "%s has no key \"%.*s\"; it takes speed, width", shape->name,
	               (int)strcspn(text, "=,"), text);
	for (unsigned key = 0; key < KEY_COUNT; key++)
		if (shape->keys & BIT(key))
			error_append(generator->draft->error, ", %s", keys[key].name);
	return false;
}

static bool take_key(struct generator *generator, const struct shape *shape, const char **cursor)
{
	size_t length = strcspn(*cursor, "=,");
	uint64_t value;

	if (take_text(cursor, "speed="))
		return (take_speed(cursor, &generator->rate.speed) && at_part_end(*cursor)) ||
		       generator_fail(generator, "speed is SDR, DDR, QDR, FDR10, FDR, EDR, HDR, "
		                                 "NDR or XDR; on Omni-Path, 25G or 12.5G");
	if (take_text(cursor, "width="))
		return (take_width_or_lanes(cursor, &generator->rate.width) &&
		        at_part_end(*cursor)) ||
		       generator_fail(generator,
		                      "width is 1x, 2x, 4x, 8x or 12x; on Omni-Path, 1x to 4x");

	for (unsigned key = 0; key < KEY_COUNT; key++) {
		/* Four letters of a key are enough. */
		if (!(shape->keys & BIT(key)) || length < 4 ||
		    strncmp(*cursor, keys[key].name, length) != 0)
			continue;
		*cursor += length;
		if (take_text(cursor, "=") && take_decimal(cursor, &value) &&
		    key == KEY_OVERSUBSCRIPTION)
			take_text(cursor, ":1");
		if (!is_digit((*cursor)[-1]) || !at_part_end(*cursor) || value < keys[key].min ||
		    value > keys[key].max)
			return generator_fail(generator, "%s is a whole number from %u to %u",
			                      keys[key].name, keys[key].min, keys[key].max);
		generator->keys[key] = value;
		return true;
	}
	return refuse_key(generator, shape, *cursor);
}

bool generate(struct draft *draft, const char *specification)
{
	int profile = draft->options->profile == PROFILE_FROM_IDS ? PROFILE_MLX5
	                                                          : draft->options->profile;
	struct generator generator = {
		.draft = draft,
		.profile = &profiles[profile],
		.rate = { WIDTH_4X, profiles[profile].default_speed },
	};
	const char *rest = specification;
	const struct shape *shape = take_shape(&rest);

	draft_add_file(draft, specification);
	if (!take_size(&generator, shape, &rest))
		return false;
	while (*rest) {
		take_text(&rest, ",");
		if (!take_key(&generator, shape, &rest))
			return false;
	}
	if (generator.profile->layer == LINK_OMNI_PATH &&
	    (!speed_is_opa(generator.rate.speed) || generator.rate.width > WIDTH_4X))
		return generator_fail(&generator, "Omni-Path links are 1x to 4x, at 25G or 12.5G");
	if (generator.rate.speed > generator.profile->top_speed)
		return generator_fail(&generator, "%s adapters go no faster than %s",
		                      generator.profile->name,
		                      speed_name(generator.profile->top_speed));
	generator.radix =
		generator.keys[KEY_RADIX] ?: (generator.profile->default_radix ?: DEFAULT_RADIX);
	return shape->build(&generator);
}

bool generator_check_size(struct generator *generator, uint64_t adapters, uint64_t switches)
{
	if (adapters + switches > TOPO_MAX_LIDS)
		return generator_fail(
			generator,
			"%" PRIu64 " adapters%s need more than the %d LIDs that a subnet has",
			adapters, switches ? " and their switches" : "", TOPO_MAX_LIDS);
	if (adapters + switches * (generator->radix + 1) > TOPO_MAX_PORTS)
		return generator_fail(generator, "more than %d ports", TOPO_MAX_PORTS);
	return true;
}

static struct draft_node *add_node(struct generator *generator, enum node_type type,
                                   unsigned port_count, const struct profile *profile,
                                   uint64_t low_guid)
{
	struct draft_node *node = draft_add_node(generator->draft, type, port_count);

	node->vendor_id = profile->vendor_id;
	node->guid = (uint64_t)profile->vendor_id << 40 | low_guid;
	return node;
}

uint32_t generator_add_hosts(struct generator *generator, unsigned count, unsigned adapters_each)
{
	uint32_t first = generator->draft->declared.count;

	for (unsigned i = 0; i < count * adapters_each; i++) {
		struct draft_node *node =
			add_node(generator, NODE_ADAPTER, 1, generator->profile,
		                 ADAPTER_GUID_BASE + GUID_STEP * (uint64_t)++generator->adapters);

		snprintf(node->description, sizeof(node->description), "host%u %s%u",
		         i / adapters_each + 1, generator->profile->driver, i % adapters_each);
	}
	return first;
}

uint32_t generator_add_switches(struct generator *generator, const char *name, unsigned count)
{
	uint32_t first = generator->draft->declared.count;

	for (unsigned i = 0; i < count; i++) {
		struct draft_node *node =
			add_node(generator, NODE_SWITCH, generator->radix,
		                 &profiles[generator->profile->switch_profile],
		                 SWITCH_GUID_BASE + GUID_STEP * (uint64_t)++generator->switches);

		snprintf(node->description, sizeof(node->description), "%s%u", name, i + 1);
	}
	return first;
}

void generator_connect(struct generator *generator, uint32_t a, unsigned a_port, uint32_t b,
                       unsigned b_port)
{
	struct draft_node **nodes = generator->draft->declared.items;
	struct draft_cable cable = { .ends = { { .node = nodes[a], .number = a_port },
		                               { .node = nodes[b], .number = b_port } } };

	draft_cable_measure(&cable, generator->rate);
	draft_add_cable(generator->draft, &cable);
}
