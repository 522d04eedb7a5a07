#include "check/survey.h"

#include <string.h>

#include "net/walk.h"

/* A switch's entries for so many LIDs are fetched together, since its table is far from the next.
 */
#define WINDOW 64

/* An outcome is the number of links that are left, or with this bit the step that loses the packet.
 */
#define IS_LOST    BIT(31)
#define ON_THE_WAY UINT32_MAX

/* This is one stop's place in the tree of one LID. */
struct branch {
	uint32_t stamp; /* The rest holds only if this is the tree's. */
	uint32_t step, outcome;
	uint32_t weight; /* So many parties send through here. */
	uint32_t first_step, window;
};

struct window {
	uint8_t steps[WINDOW];
};

struct tree {
	uint32_t stamp;
	struct branch *branches; /* Stops index these two. */
	struct window *windows;
	uint32_t *order, count; /* Each stop comes after the one that it sends to. */
	uint32_t *trail;
	const struct port **owners; /* On Ethernet, LIDs index it. */
};

/* Ethernet spreads connections over equal ways. Here a hash gives each LID one of them. */
static void choose_ways(const struct survey *survey, const struct node *node, uint32_t first,
                        uint8_t *ports)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t known_leaf = NONE;
	struct route route;

	for (uint32_t lid = first; lid < first + WINDOW; lid++) {
		const struct port *owner =
			lid <= fabric->size.end_ports ? survey->tree->owners[lid] : nullptr;

		if (!owner)
			continue;
		if (owner->peer_node != known_leaf || known_leaf == node_index(fabric, node)) {
			route.count = route.weight = 0;
			node_layer(node)->route(fabric, node, lid, &route);
			known_leaf = owner->peer_node;
		}
		if (route.count)
			ports[lid - first] =
				route.ways[random_mix(node->guid ^ (uint64_t)lid << 32) %
			                   route.count]
					.port_number;
	}
}

[[gnu::noinline]] static void fetch_window(const struct survey *survey, uint32_t index,
                                           uint32_t lid)
{
	const struct stop *stop = &survey->steps.stops.items[index];
	const struct node *node = node_at(survey->fabric, stop->node);
	uint8_t *steps = survey->tree->windows[index].steps, last = stop->last_step;
	uint32_t first = lid / WINDOW * WINDOW;

	memset(steps, NO_ROUTE, WINDOW);
	if (node && node_layer(node)->route)
		choose_ways(survey, node, first, steps);
	else if (node && first < survey->tables[stop->node].size)
		memcpy(steps, survey->tables[stop->node].ports + first,
		       MIN(survey->tables[stop->node].size - first, WINDOW));
	for (unsigned i = 0; i < WINDOW; i++)
		steps[i] = MIN(steps[i], last);
	survey->tree->branches[index].window = lid / WINDOW;
}

/* It follows the route from a stop as far as it is new, and gives each stop its outcome. */
static ALWAYS_INLINE void grow(const struct survey *survey, struct tree *tree, uint32_t stop,
                               uint32_t lid, uint32_t goal)
{
	const struct step *steps = survey->steps.list.items;
	struct branch *branches = tree->branches, *branch;
	uint32_t length = 0, outcome;

	for (;;) {
		branch = &branches[stop];
		if (branch->stamp == tree->stamp) {
			outcome = branch->outcome == ON_THE_WAY ? IS_LOST | branch->step
			                                        : branch->outcome;
			break;
		}
		if (unlikely(branch->window != lid / WINDOW))
			fetch_window(survey, stop, lid);
		branch->stamp = tree->stamp;
		branch->step = branch->first_step + tree->windows[stop].steps[lid % WINDOW];
		branch->outcome = ON_THE_WAY;
		branch->weight = 0;
		tree->trail[length++] = stop;
		stop = steps[branch->step].to;
		if (stop & STEP_ENDS) {
			outcome = stop == goal ? 0 : IS_LOST | branch->step;
			break;
		}
	}
	while (length--) {
		outcome += !(outcome & IS_LOST);
		branches[tree->trail[length]].outcome = outcome;
		tree->order[tree->count++] = tree->trail[length];
	}
}

/* A pass adds or takes away the routes to one LID. Counts wrap, so -1 takes away. */
struct pass {
	uint32_t party, lid;
	int sign;
	bool counts_pairs; /* Only a port's first LID does. */
	bool is_first;
};

static void count_pairs(struct survey *survey, struct pass pass, struct group *group,
                        uint32_t senders, uint32_t outcome)
{
	struct party *party = &survey->parties.items[pass.party];
	struct casualties *casualties;

	if (likely(!(outcome & IS_LOST))) {
		/* The sender's own link counts too, unless it is the only one. */
		outcome += survey->steps.stops.items[group->stop].node != NONE;
		survey->pairs_of_length[MIN(outcome, LENGTH_MAX)] += (int64_t)pass.sign * senders;
		if (pass.is_first) {
			group->reaches++;
			party->reached += senders;
			party->reaches_itself |= senders < group->size;
		}
		return;
	}
	casualties = &survey->casualties[outcome & ~IS_LOST];
	if (!casualties->pairs && senders)
		*casualties = (struct casualties){ 0, group->members[*group->members == pass.party],
			                           pass.party };
	casualties->pairs += pass.sign * senders;
	survey->unreachable_pairs += (int64_t)pass.sign * senders;
}

/* Only routes that arrive load the links, and make one wait for another. */
static void carry(struct survey *survey, struct pass pass)
{
	const struct step *steps = survey->steps.list.items;
	struct branch *branches = survey->tree->branches;
	const uint32_t *order = survey->tree->order;
	uint32_t *restrict loads = survey->loads, *restrict turns = survey->turns;
	uint32_t factor = pass.counts_pairs ? pass.sign : 0;

	for (uint32_t i = survey->tree->count; i--;) {
		const struct branch *branch = &branches[order[i]];
		struct step step = steps[branch->step];
		struct branch *next;

		if (branch->outcome & IS_LOST || !branch->weight)
			continue;
		loads[branch->step] += factor * branch->weight;
		if (step.to & STEP_ENDS)
			continue;
		next = &branches[step.to];
		next->weight += branch->weight;
		turns[step.first_turn + next->step - next->first_step] += pass.sign;
	}
}

static void follow_lid(struct survey *survey, struct pass pass)
{
	const struct party *party = &survey->parties.items[pass.party];
	uint32_t goal = STEP_ENDS | port_index(survey->fabric, party->port), domain = party->domain;
	const struct group *own = &survey->groups.items[party->group];
	struct tree tree = *survey->tree;

	tree.stamp++;
	tree.count = 0;
	array_for_each(group, &survey->groups) {
		uint32_t senders = group->size - (group == own);

		if (group->domain != domain)
			continue;
		grow(survey, &tree, group->stop, pass.lid, goal);
		tree.branches[group->stop].weight += senders;
		if (pass.counts_pairs)
			count_pairs(survey, pass, group, senders,
			            tree.branches[group->stop].outcome);
	}
	*survey->tree = tree;
	carry(survey, pass);
}

static void follow_party(struct survey *survey, uint32_t index, int sign, bool is_first)
{
	const struct party *party = &survey->parties.items[index];

	for (uint32_t i = 0;
	     party->group != NONE && i < BIT(port_end(survey->fabric, party->port)->lmc); i++)
		follow_lid(survey, (struct pass){ index, party->lid + i, sign, !i, is_first });
}

static void forget_windows(const struct survey *survey)
{
	for (size_t i = 0; i < survey->steps.stops.count; i++)
		survey->tree->branches[i].window = NONE;
}

void survey_revise(struct survey *survey, const uint32_t *parties, size_t count, int sign)
{
	forget_windows(survey);
	for (size_t i = 0; i < count; i++)
		follow_party(survey, parties[i], sign, false);
}

static struct tree *tree_new(const struct survey *survey)
{
	size_t stops = survey->steps.stops.count;
	struct tree *tree = NEW(struct tree, 1);

	*tree = (struct tree){ .branches = NEW(struct branch, stops),
		               .windows = NEW(struct window, stops),
		               .order = NEW(uint32_t, stops),
		               .trail = NEW(uint32_t, stops),
		               .owners = NEW(const struct port *,
		                             survey->fabric->size.end_ports + 1) };
	for (size_t i = 0; i < stops; i++)
		tree->branches[i].first_step = survey->steps.stops.items[i].first_step;
	array_for_each(party, &survey->parties)
		if (port_layer(party->port)->route && party->group != NONE)
			tree->owners[party->port->end_port + 1] = party->port;
	return tree;
}

static uint64_t pairs_among(uint64_t count)
{
	return count * (count - !!count);
}

void survey_take(struct survey *survey, const struct fabric *fabric, unsigned sl)
{
	*survey = (struct survey){ fabric, .tables = NEW(struct table, fabric->size.nodes) };
	for_each_switch(node, fabric)
		survey->tables[node_index(fabric, node)] =
			(struct table){ arena_at(fabric, node->linear.entries),
			                MIN(node->linear.size, node->linear.top + 1) };
	steps_init(&survey->steps, fabric, sl);
	parties_find(survey);
	survey->loads = NEW(uint32_t, survey->steps.list.count);
	survey->casualties = NEW(struct casualties, survey->steps.list.count);
	survey->turns = NEW(uint32_t, survey->steps.turn_count);
	survey->tree = tree_new(survey);
	array_for_each(domain, &survey->domains) {
		survey->pairs += pairs_among(domain->parties);
		survey->unreachable_pairs +=
			pairs_among(domain->parties) - pairs_among(domain->live_parties);
	}
	forget_windows(survey);
	for (uint32_t i = 0; i < survey->parties.count; i++)
		follow_party(survey, i, 1, true);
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
	free(survey->tree->branches);
	free(survey->tree->windows);
	free(survey->tree->order);
	free(survey->tree->trail);
	free(survey->tree->owners);
	free(survey->tree);
	steps_free(&survey->steps);
	free(survey->parties.items);
	free(survey->groups.items);
	free(survey->domains.items);
	free(survey->tables);
	free(survey->loads);
	free(survey->casualties);
	free(survey->turns);
}
