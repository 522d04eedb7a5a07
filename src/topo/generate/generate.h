/* A generator makes a topology from a few numbers: KIND:SIZE[,key=value...]. */
#pragma once

#include "topo/draft.h"

bool is_generator(const char *source);
bool generate(struct draft *draft, const char *specification);

/* The rest is for the shapes. */

#define DIMENSIONS_MAX 6

/* These keys take a number. A shape sees 0 for one that was not given. */
enum key {
	KEY_RADIX,
	KEY_LEVELS,
	KEY_OVERSUBSCRIPTION,
	KEY_HOSTS,
	KEY_GLOBAL,
	KEY_RAILS,
	KEY_COUNT,
};

struct generator {
	struct draft *draft;
	const struct profile *profile;
	struct rate rate;
	unsigned size[DIMENSIONS_MAX], dimensions;
	unsigned keys[KEY_COUNT];
	unsigned radix; /* It is the key's value, or its default. */
	uint32_t adapters, switches;
};

struct shape {
	const char *name;
	const char *example;
	unsigned min_dimensions, max_dimensions;
	unsigned keys; /* Each key that it takes has a bit, besides speed and width. */
	bool (*build)(struct generator *generator);
};

extern const struct shape pair_shape, star_shape, fattree_shape, rail_shape, torus_shape,
	dragonfly_shape;

#define generator_fail(generator, ...) draft_fail((generator)->draft, (struct place){}, __VA_ARGS__)

/* A shape calls this before it adds anything, so that a refusal costs nothing. */
bool generator_check_size(struct generator *generator, uint64_t adapters, uint64_t switches);

/* These add nodes named from 1 on, and return the first index. A host's adapters are adjacent. */
uint32_t generator_add_hosts(struct generator *generator, unsigned count, unsigned adapters_each);
uint32_t generator_add_switches(struct generator *generator, const char *name, unsigned count);

void generator_connect(struct generator *generator, uint32_t a, unsigned a_port, uint32_t b,
                       unsigned b_port);
