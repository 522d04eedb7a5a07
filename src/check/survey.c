#include "check/survey.h"

#include <string.h>

#include "net/walk.h"

/* So many trees grow side by side, which keeps each switch's table and counts in the cache. */
#define BATCH 512

/* An outcome is the number of links that are left, or with this bit the step that loses the packet.
 */
#define IS_LOST    BIT(31)
#define UNKNOWN    0
#define ON_THE_WAY UINT32_MAX

/* This is one stop's place in one tree. */
struct branch {
	uint32_t outcome, step;
	uint32_t weight; /* So many parties send through here. */
};

/* A tree holds the routes to one LID. */
struct tree {
	uint32_t party, lid, goal, domain, own_group;
	bool counts_pairs; /* Only that of a port's first LID does. */
};

struct forest {
	struct tree trees[BATCH];
	unsigned count;
	uint32_t stamp, *stamps; /* A stop's branches hold only if it has this stamp. */
	struct branch *branches; /* Each stop has one for each tree. */
	uint8_t *ways;           /* On Ethernet each branch has its port here. */
	uint32_t *order, grown;  /* Each branch comes after the one that it sends to. */
	uint32_t *trail;
};

/* Ethernet spreads connections over equal ways. Here a hash gives each LID one of them. */
static void choose_ways(const struct survey *survey, const struct node *node, uint8_t *ways)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t known_leaf = NONE;
	struct route route;

	route.count = 0;
	for (unsigned i = 0; i < survey->forest->count; i++) {
		const struct tree *tree = &survey->forest->trees[i];
		uint32_t leaf = survey->parties.items[tree->party].port->peer_node;

		if (leaf != known_leaf || leaf == node_index(fabric, node)) {
			route.count = route.weight = 0;
			node_layer(node)->route(fabric, node, tree->lid, &route);
			known_leaf = leaf;
		}
		ways[i] = route.count
		                  ? route.ways[random_mix(node->guid ^ (uint64_t)tree->lid << 32) %
		                               route.count]
		                            .port_number
		                  : NO_ROUTE;
	}
}

[[gnu::noinline]] static void clear_branches(const struct survey *survey, uint32_t stop)
{
	const struct node *node = node_at(survey->fabric, survey->steps.stops.items[stop].node);
	struct forest *forest = survey->forest;

	forest->stamps[stop] = forest->stamp;
	memset(&forest->branches[(size_t)stop * forest->count], 0,
	       sizeof(struct branch) * forest->count);
	if (node && node_layer(node)->route)
		choose_ways(survey, node, &forest->ways[(size_t)stop * forest->count]);
}

static ALWAYS_INLINE uint32_t step_at(const struct survey *survey, uint32_t index, unsigned tree)
{
	const struct stop *stop = &survey->steps.stops.items[index];
	uint32_t lid = survey->forest->trees[tree].lid;
	struct table table = stop->node == NONE ? (struct table){} : survey->tables[stop->node];
	uint8_t port = likely(lid < table.size) ? table.ports[lid]
	               : table.ports ? NO_ROUTE
	                             : survey->forest->ways[index * survey->forest->count + tree];

	return stop->first_step + MIN(port, stop->last_step);
}

/* It follows a route from a stop as far as it is new, and gives each branch its outcome. */
static ALWAYS_INLINE uint32_t grow(const struct survey *survey, uint32_t stop, unsigned tree)
{
	struct forest *forest = survey->forest;
	struct branch *branches = forest->branches + tree;
	uint32_t length = 0, outcome, stride = forest->count;

	for (;;) {
		struct branch *branch = &branches[stop * stride];

		if (unlikely(forest->stamps[stop] != forest->stamp))
			clear_branches(survey, stop);
		if (branch->outcome != UNKNOWN) {
			outcome = branch->outcome == ON_THE_WAY ? IS_LOST | branch->step
			                                        : branch->outcome;
			break;
		}
		branch->step = step_at(survey, stop, tree);
		branch->outcome = ON_THE_WAY;
		forest->trail[length++] = stop;
		stop = survey->steps.list.items[branch->step].to;
		if (stop & STEP_ENDS) {
			outcome = stop == forest->trees[tree].goal ? 0 : IS_LOST | branch->step;
			break;
		}
	}
	while (length--) {
		outcome += !(outcome & IS_LOST);
		branches[forest->trail[length] * stride].outcome = outcome;
		forest->order[forest->grown++] = forest->trail[length] * BATCH + tree;
	}
	return outcome;
}

static void count_lost(struct survey *survey, const struct group *group, uint32_t party, int pairs,
                       uint32_t step)
{
	struct casualties *casualties = &survey->casualties[step];

	if (!casualties->pairs && pairs)
		*casualties =
			(struct casualties){ 0, group->members[*group->members == party], party };
	casualties->pairs += pairs;
	survey->unreachable_pairs += pairs;
}

/* A `sign` of 0 stands for the first count, which adds. Counts wrap, so -1 takes away. */
static void follow_group(struct survey *survey, uint32_t index, int sign)
{
	struct group *group = &survey->groups.items[index];
	/* The sender's own link counts too, unless it is the only one. */
	bool has_own_link = survey->steps.stops.items[group->stop].node != NONE;
	struct forest *forest = survey->forest;

	for (unsigned i = 0; i < forest->count; i++) {
		const struct tree *tree = &forest->trees[i];
		int senders = (int)group->size - (index == tree->own_group);
		uint32_t outcome;

		if (group->domain != tree->domain)
			continue;
		outcome = grow(survey, group->stop, i);
		forest->branches[group->stop * forest->count + i].weight += senders;
		if (!tree->counts_pairs)
			continue;
		if (unlikely(outcome & IS_LOST)) {
			count_lost(survey, group, tree->party, sign < 0 ? -senders : senders,
			           outcome & ~IS_LOST);
		} else if (!sign) {
			survey->pairs_of_length[MIN(outcome + has_own_link, LENGTH_MAX)] += senders;
			survey->parties.items[tree->party].reached += senders;
			survey->parties.items[tree->party].reaches_itself |=
				index == tree->own_group;
			group->reaches++;
		}
	}
}

/* Only routes that arrive load the links, and make one wait for another. */
static void carry(struct survey *survey, int sign)
{
	const struct step *steps = survey->steps.list.items;
	const struct forest *forest = survey->forest;
	struct branch *branches = forest->branches;
	uint32_t stride = forest->count;
	uint32_t *restrict loads = survey->loads, *restrict turns = survey->turns;

	for (uint32_t i = forest->grown; i--;) {
		unsigned tree = forest->order[i] % BATCH;
		struct branch branch = branches[forest->order[i] / BATCH * stride + tree], *next;
		struct step step = steps[branch.step];

		if (branch.outcome & IS_LOST)
			continue;
		loads[branch.step] += forest->trees[tree].counts_pairs * sign * branch.weight;
		if (step.to & STEP_ENDS)
			continue;
		next = &branches[step.to * stride + tree];
		next->weight += branch.weight;
		turns[step.first_turn + next->step -
		      survey->steps.stops.items[step.to].first_step] += sign * branch.weight;
	}
}

static void plant(struct survey *survey, uint32_t index, uint32_t lid)
{
	const struct party *party = &survey->parties.items[index];

	survey->forest->trees[survey->forest->count++] = (struct tree){
		index,         lid,          STEP_ENDS | port_index(survey->fabric, party->port),
		party->domain, party->group, lid == party->lid
	};
}

/* Null stands for all groups. */
static void follow_trees(struct survey *survey, const uint32_t *groups, size_t count, int sign)
{
	struct forest *forest = survey->forest;

	forest->stamp++;
	for (size_t i = 0; i < count; i++)
		follow_group(survey, groups ? groups[i] : i, sign);
	carry(survey, sign ?: 1);
	forest->count = forest->grown = 0;
}

void survey_revise(struct survey *survey, struct routes_to routes, int sign)
{
	plant(survey, routes.party, routes.lid);
	follow_trees(survey, routes.groups, routes.count, sign);
}

static void follow_all(struct survey *survey)
{
	for (uint32_t i = 0; i < survey->parties.count; i++) {
		const struct party *party = &survey->parties.items[i];
		uint32_t lids =
			party->group == NONE ? 0 : BIT(port_end(survey->fabric, party->port)->lmc);

		for (uint32_t lid = party->lid; lid < party->lid + lids; lid++) {
			plant(survey, i, lid);
			if (survey->forest->count == BATCH)
				follow_trees(survey, nullptr, survey->groups.count, 0);
		}
	}
	follow_trees(survey, nullptr, survey->groups.count, 0);
}

static struct forest *forest_new(size_t stops)
{
	struct forest *forest = NEW(struct forest, 1);

	forest->stamps = NEW(uint32_t, stops);
	forest->branches = zalloc_huge(stops * BATCH, sizeof(struct branch));
	forest->ways = NEW(uint8_t, stops *BATCH);
	forest->order = NEW(uint32_t, stops *BATCH);
	forest->trail = NEW(uint32_t, stops);
	return forest;
}

static uint64_t pairs_among(uint64_t count)
{
	return count * (count - !!count);
}

void survey_take(struct survey *survey, const struct fabric *fabric, unsigned sl)
{
	*survey = (struct survey){ fabric, .tables = NEW(struct table, fabric->size.nodes) };
	for_each_switch(node, fabric)
		if (!node_layer(node)->route)
			survey->tables[node_index(fabric, node)] =
				(struct table){ arena_at(fabric, node->linear.entries),
				                MIN(node->linear.size, node->linear.top + 1) };
	steps_init(&survey->steps, fabric, sl);
	parties_find(survey);
	survey->loads = NEW(uint32_t, survey->steps.list.count);
	survey->casualties = NEW(struct casualties, survey->steps.list.count);
	survey->turns = zalloc_huge(survey->steps.turn_count, sizeof(uint32_t));
	survey->forest = forest_new(survey->steps.stops.count);
	array_for_each(domain, &survey->domains) {
		survey->pairs += pairs_among(domain->parties);
		survey->unreachable_pairs +=
			pairs_among(domain->parties) - pairs_among(domain->live_parties);
	}
	follow_all(survey);
}

uint32_t *survey_port_loads(const struct survey *survey)
{
	uint32_t *loads = NEW(uint32_t, survey->fabric->size.ports);

	for (size_t i = 0; i < survey->steps.list.count; i++)
		loads[survey->steps.details.items[i].port] += survey->loads[i];
	return loads;
}

void survey_free(struct survey *survey)
{
	free(survey->forest->stamps);
	free(survey->forest->branches);
	free(survey->forest->ways);
	free(survey->forest->order);
	free(survey->forest->trail);
	free(survey->forest);
	steps_free(&survey->steps);
	free(survey->parties.items);
	free(survey->groups.items);
	free(survey->domains.items);
	free(survey->tables);
	free(survey->loads);
	free(survey->casualties);
	free(survey->turns);
}
