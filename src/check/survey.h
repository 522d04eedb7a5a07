/*
 * A survey follows the routes between all adapter ports. Those to one LID form a tree, so each stop
 * is looked at once for each LID, however many ports send through it.
 */
#pragma once

#include "check/steps.h"

#define LENGTH_MAX 255 /* Longer paths count as this many links. */

/* A party is an adapter's port that has, or is meant to have, a cable. */
struct party {
	const struct port *port;
	uint32_t lid;
	uint32_t domain;  /* Only the parties of one domain are meant to reach each other. */
	uint32_t group;   /* It is NONE if the port is cut off, and `drop` then says why. */
	uint32_t reached; /* So many others reach it. */
	struct drop drop; /* Its port is null for a port that has no LID. */
	bool reaches_itself;
};

/* The parties of a group all start at one stop. */
struct group {
	uint32_t stop, domain, size;
	uint32_t reaches;    /* Its routes arrive at so many parties. */
	uint32_t members[2]; /* These are the first parties, for examples. */
};

struct domain {
	uint32_t parties, live_parties;
};

/* So many pairs are lost at one step. The first of them is from and to these parties. */
struct casualties {
	uint32_t pairs, from, to;
};

/* A switch routes the LIDs below `size`. On Ethernet it has no such table. */
struct table {
	const uint8_t *ports;
	uint32_t size;
};

struct survey {
	const struct fabric *fabric;
	struct steps steps;
	ARRAY(struct party) parties; /* They are in the order of their LIDs. */
	ARRAY(struct group) groups;
	ARRAY(struct domain) domains;
	struct table *tables; /* Nodes index it. */

	uint64_t pairs, unreachable_pairs;
	uint64_t pairs_of_length[LENGTH_MAX + 1];
	uint32_t *loads;               /* So many pairs take each step. */
	struct casualties *casualties; /* Each step has these too. */
	uint32_t *turns;               /* So many routes take each turn. */

	struct forest *forest; /* survey.c keeps its working memory there. */
};

/* It follows all routes that the fabric's tables give to packets of one SL. */
void survey_take(struct survey *survey, const struct fabric *fabric, unsigned sl);
void survey_free(struct survey *survey);

/* These are the routes from some groups to one of a party's LIDs. */
struct routes_to {
	uint32_t party, lid;
	const uint32_t *groups;
	size_t count;
};

/*
 * It adds routes as `tables` has them now, or with a `sign` of -1 takes them away. That changes
 * the loads, the turns and the unreachable pairs.
 */
void survey_revise(struct survey *survey, struct routes_to routes, int sign);

/* It gives the number of pairs that leave by each port. The caller frees it. */
uint32_t *survey_port_loads(const struct survey *survey);

/* parties.c fills in the parties, groups and domains, and the steps. */
void parties_find(struct survey *survey);
