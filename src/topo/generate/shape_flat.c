/* In tori and dragonflies, every switch has hosts on its first ports. */
#include <inttypes.h>

#include "topo/generate/generate.h"

#define TORUS_MAX_SPAN 250 /* A route may cross this many switches. */

/* It adds the switches and `hosts`, `each` to a switch. It returns the first switch, or NONE. */
static uint32_t add_nodes(struct generator *generator, uint64_t switches, uint64_t hosts,
                          unsigned each, uint64_t trunks)
{
	uint32_t host, first;

	if (!generator->keys[KEY_RADIX])
		generator->radix = MIN(MAX(generator->radix, each + trunks), NODE_MAX_PORTS);
	if (!generator_check_size(generator, hosts, switches))
		return NONE;
	if (each + trunks > generator->radix) {
		generator_fail(generator, "each switch would need %" PRIu64 " ports, but has %u",
		               each + trunks, generator->radix);
		return NONE;
	}
	host = generator_add_hosts(generator, hosts, 1);
	first = generator_add_switches(generator, "switch", switches);
	for (unsigned i = 0; i < hosts; i++)
		generator_connect(generator, host + i, 1, first + i / each, i % each + 1);
	return first;
}

/* Each dimension has two ports: one to the next switch, then one to the one before. */
static bool build_torus(struct generator *generator)
{
	unsigned each = generator->keys[KEY_HOSTS] ?: 1;
	uint64_t count = 1, span = 0;
	uint32_t first;

	for (unsigned i = 0; i < generator->dimensions; i++) {
		count = MIN(count * generator->size[i], UINT32_MAX);
		span += generator->size[i];
	}
	if (span > TORUS_MAX_SPAN)
		return generator_fail(
			generator,
			"the sides add up to more than the %d switches that a route may cross",
			TORUS_MAX_SPAN);
	first = add_nodes(generator, count, count * each, each, 2 * generator->dimensions);
	for (unsigned i = 0, stride = 1; first != NONE && i < generator->dimensions;
	     stride *= generator->size[i++]) {
		unsigned side = generator->size[i], port = each + 2 * i + 1;

		for (unsigned at = 0; side > 1 && at < count; at++) {
			bool wraps = at / stride % side == side - 1;

			generator_connect(generator, first + at, port,
			                  first + at + stride - (wraps ? side * stride : 0),
			                  port + 1);
		}
	}
	return first != NONE;
}

const struct shape torus_shape = {
	"torus", "torus:4x4x4", 1, DIMENSIONS_MAX, BIT(KEY_RADIX) | BIT(KEY_HOSTS), build_torus
};

struct dragonfly {
	uint64_t groups, size; /* A group has `size` switches. */
	uint64_t hosts;
	unsigned each, global; /* A switch has this many hosts and links to other groups. */
};

/* A host count gives the smallest balanced one, with a group's size twice the hosts per switch. */
static struct dragonfly plan_dragonfly(const struct generator *generator)
{
	struct dragonfly plan = { .each = generator->keys[KEY_HOSTS] };

	if (generator->dimensions == 2) {
		plan.groups = generator->size[0];
		plan.size = generator->size[1];
		plan.each = plan.each ?: MIN(DIV_ROUND_UP(plan.size, 2), NODE_MAX_PORTS);
		plan.hosts = MIN(plan.groups * plan.size, UINT32_MAX) * plan.each;
	} else {
		uint64_t half = 1;

		plan.hosts = generator->size[0];
		while (2 * half * (plan.each ?: half) * (2 * half * half + 1) < plan.hosts)
			half++;
		plan.each = plan.each ?: half;
		plan.size = 2 * half;
		plan.groups = DIV_ROUND_UP(plan.hosts, plan.size * plan.each);
	}
	plan.global = generator->keys[KEY_GLOBAL]
	                      ?: MAX(DIV_ROUND_UP(plan.size, 2),
	                             DIV_ROUND_UP(plan.groups - 1, plan.size));
	return plan;
}

/* Every two groups get as many links as all can have; a group's links go round its switches. */
static void connect_groups(struct generator *generator, const struct dragonfly *plan,
                           uint32_t first)
{
	unsigned others = plan->groups - 1, size = plan->size, port = plan->each + size;

	for (unsigned base = 0; others && base + others <= size * plan->global; base += others)
		for (unsigned a = 0; a < others; a++)
			for (unsigned b = a + 1; b <= others; b++)
				generator_connect(generator,
				                  first + a * size + (base + b - 1) % size,
				                  port + (base + b - 1) / size,
				                  first + b * size + (base + a) % size,
				                  port + (base + a) / size);
}

static bool build_dragonfly(struct generator *generator)
{
	struct dragonfly plan = plan_dragonfly(generator);
	uint32_t first;

	if (plan.size * plan.global < plan.groups - 1)
		return generator_fail(generator,
		                      "a group has too few global links to reach the %" PRIu64
		                      " others; give a larger global=",
		                      plan.groups - 1);
	first = add_nodes(generator, MIN(plan.groups * plan.size, UINT32_MAX), plan.hosts,
	                  plan.each, plan.size - 1 + plan.global);
	if (first == NONE)
		return false;
	for (unsigned a = 0; a < plan.groups * plan.size; a++)
		for (unsigned b = a + 1; b % plan.size; b++)
			generator_connect(generator, first + a, plan.each + b % plan.size,
			                  first + b, plan.each + a % plan.size + 1);
	connect_groups(generator, &plan, first);
	return true;
}

const struct shape dragonfly_shape = { "dragonfly",
	                               "dragonfly:1056 or dragonfly:9x4",
	                               1,
	                               2,
	                               BIT(KEY_RADIX) | BIT(KEY_HOSTS) | BIT(KEY_GLOBAL),
	                               build_dragonfly };
