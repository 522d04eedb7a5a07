/* A pair, a star, fat trees and rails are the shapes with a top and a bottom. */
#include "topo/generate/generate.h"

#define DEFAULT_RAILS 8

static bool build_pair(struct generator *generator)
{
	uint32_t host = generator_add_hosts(generator, 2, 1);

	generator_connect(generator, host, 1, host + 1, 1);
	return true;
}

const struct shape pair_shape = { "pair", "pair", 0, 0, 0, build_pair };

static bool build_star(struct generator *generator)
{
	unsigned count = generator->size[0];
	uint32_t host, hub;

	if (!generator->keys[KEY_RADIX])
		generator->radix = MIN(MAX(generator->radix, count), NODE_MAX_PORTS);
	if (count > generator->radix)
		return generator_fail(generator,
		                      "one switch of %u ports cannot take %u hosts; try fattree:%u",
		                      generator->radix, count, count);
	host = generator_add_hosts(generator, count, 1);
	hub = generator_add_switches(generator, "switch", 1);
	for (unsigned i = 0; i < count; i++)
		generator_connect(generator, host + i, 1, hub, i + 1);
	return true;
}

const struct shape star_shape = { "star", "star:8", 1, 1, BIT(KEY_RADIX), build_star };

struct tree {
	unsigned down, up; /* These count a leaf's ports. */
	unsigned leaves, levels;
	unsigned pods, spines_per_pod, cores_per_spine;
};

/* It finds the fewest upper switches that take `uplinks` from each lower one, in equal bundles. */
static unsigned upper_count(unsigned lower, unsigned uplinks, unsigned ports)
{
	unsigned count = 1;

	while (uplinks % count || lower * (uplinks / count) > ports)
		count++;
	return count;
}

static void plan_leaf(const struct generator *generator, struct tree *tree)
{
	unsigned ratio = generator->keys[KEY_OVERSUBSCRIPTION];

	tree->up = ratio > 1 ? DIV_ROUND_UP(generator->radix, ratio + 1) : generator->radix / 2;
	tree->down = ratio > 1 ? generator->radix - tree->up : tree->up;
}

static bool plan_tree(struct generator *generator, struct tree *tree, unsigned adapters)
{
	unsigned radix = generator->radix, half = radix / 2;
	unsigned most_leaves;

	tree->levels = generator->keys[KEY_LEVELS] ? generator->keys[KEY_LEVELS]
	               : tree->leaves <= radix     ? 2
	                                           : 3;
	most_leaves = tree->levels == 2 ? radix : radix * half;
	if (tree->leaves > most_leaves)
		return generator_fail(generator,
		                      "%u levels of %u-port switches take at most %u adapters; "
		                      "give a larger radix=",
		                      tree->levels, radix, most_leaves * tree->down);
	if (tree->levels == 2) {
		tree->pods = 1;
		tree->spines_per_pod = upper_count(tree->leaves, tree->up, radix);
		tree->cores_per_spine = 0;
	} else {
		tree->pods = DIV_ROUND_UP(tree->leaves, half);
		tree->spines_per_pod = tree->up;
		tree->cores_per_spine = upper_count(tree->pods, half, radix);
	}
	return generator_check_size(generator, adapters,
	                            tree->leaves + tree->spines_per_pod *
	                                                   (tree->pods + tree->cores_per_spine));
}

/* A lower switch spreads `uplinks` ports, from `first_port` on, over `uppers` switches. */
struct fan {
	unsigned first_port, uplinks, uppers;
};

static void connect_fan(struct generator *generator, const struct fan *fan, uint32_t lower,
                        unsigned position, uint32_t first_upper)
{
	unsigned bundle = fan->uplinks / fan->uppers;

	for (unsigned i = 0; i < fan->uplinks; i++)
		generator_connect(generator, lower, fan->first_port + i, first_upper + i / bundle,
		                  position * bundle + i % bundle + 1);
}

/* It returns the first leaf. */
static uint32_t add_switches(struct generator *generator, const struct tree *tree)
{
	unsigned half = generator->radix / 2;
	unsigned pod_size = tree->levels == 2 ? tree->leaves : half;
	unsigned spines = tree->pods * tree->spines_per_pod;
	uint32_t leaf = generator_add_switches(generator, "leaf", tree->leaves);
	uint32_t spine = generator_add_switches(generator, "spine", spines);
	uint32_t core = generator_add_switches(generator, "core",
	                                       tree->spines_per_pod * tree->cores_per_spine);
	struct fan from_leaf = { tree->down + 1, tree->up, tree->spines_per_pod };
	struct fan from_spine = { half + 1, half, tree->cores_per_spine };

	for (unsigned i = 0; i < tree->leaves; i++)
		connect_fan(generator, &from_leaf, leaf + i, i % pod_size,
		            spine + i / pod_size * tree->spines_per_pod);
	for (unsigned i = 0; tree->cores_per_spine && i < spines; i++)
		connect_fan(generator, &from_spine, spine + i, i / tree->spines_per_pod,
		            core + i % tree->spines_per_pod * tree->cores_per_spine);
	return leaf;
}

/* Hosts come in units that fill the leaves of every rail; adapter n of each goes to leaf n. */
static bool build_tree(struct generator *generator, unsigned rails)
{
	unsigned hosts = generator->size[0];
	struct tree tree;
	uint32_t adapter, leaf;

	if (!generator_check_size(generator, (uint64_t)hosts * rails, 0))
		return false;
	plan_leaf(generator, &tree);
	tree.leaves = DIV_ROUND_UP(hosts, tree.down) * rails;
	if (!plan_tree(generator, &tree, hosts * rails))
		return false;
	adapter = generator_add_hosts(generator, hosts, rails);
	leaf = add_switches(generator, &tree);
	for (unsigned host = 0; host < hosts; host++)
		for (unsigned rail = 0; rail < rails; rail++)
			generator_connect(generator, adapter++, 1,
			                  leaf + host / tree.down * rails + rail,
			                  host % tree.down + 1);
	return true;
}

#define TREE_KEYS (BIT(KEY_RADIX) | BIT(KEY_LEVELS) | BIT(KEY_OVERSUBSCRIPTION))

static bool build_fattree(struct generator *generator)
{
	return build_tree(generator, 1);
}

const struct shape fattree_shape = { "fattree", "fattree:648", 1, 1, TREE_KEYS, build_fattree };

static bool build_rail(struct generator *generator)
{
	return build_tree(generator, generator->keys[KEY_RAILS] ?: DEFAULT_RAILS);
}

const struct shape rail_shape = { "rail", "rail:32", 1, 1, TREE_KEYS | BIT(KEY_RAILS), build_rail };
