#include "check/moves.h"

#include <string.h>

#define CHUNK 64 /* Tables are compared in pieces of this size. */

void moves_init(struct moves *moves, struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t nodes = fabric->size.nodes;

	*moves = (struct moves){ survey,
		                 NEW(struct table, nodes),
		                 .first_group = NEW(uint32_t, nodes),
		                 .next_group = NEW(uint32_t, survey->groups.count),
		                 .queue = NEW(uint32_t, nodes),
		                 .stamps = NEW(uint32_t, nodes) };
	for (uint32_t i = 0; i < nodes; i++) {
		struct table table = survey->tables[i];

		if (table.ports)
			moves->before[i] = (struct table){ memcpy(NEW(uint8_t, table.size),
				                                  table.ports, table.size),
				                           table.size };
		moves->lid_count = MAX(moves->lid_count, table.size);
		moves->first_group[i] = NONE;
	}
	moves->party_at = NEW(uint32_t, moves->lid_count);
	array_for_each(party, &survey->parties)
		for (uint32_t lid = party->lid;
		     party->group != NONE && port_layer(party->port)->has_manager &&
		     lid < moves->lid_count && end_port_has_lid(port_end(fabric, party->port), lid);
		     lid++)
			moves->party_at[lid] = party - survey->parties.items + 1;
	for (uint32_t i = 0; i < survey->groups.count; i++) {
		uint32_t node = survey->steps.stops.items[survey->groups.items[i].stop].node;

		if (node == NONE)
			continue;
		moves->next_group[i] = moves->first_group[node];
		moves->first_group[node] = i;
	}
}

void moves_free(struct moves *moves)
{
	for (uint32_t i = 0; i < moves->survey->fabric->size.nodes; i++)
		free((void *)moves->before[i].ports);
	free(moves->before);
	free(moves->party_at);
	free(moves->first_group);
	free(moves->next_group);
	free(moves->entries.items);
	free(moves->routes.items);
	free(moves->groups.items);
	free(moves->queue);
	free(moves->stamps);
}

static void find_entries(struct moves *moves, uint32_t node)
{
	const uint8_t *after = moves->survey->tables[node].ports;
	struct table before = moves->before[node];

	if (!before.size || !memcmp(before.ports, after, before.size))
		return;
	for (uint32_t first = 0; first < before.size; first += CHUNK) {
		uint32_t end = MIN(first + CHUNK, before.size);

		if (!memcmp(before.ports + first, after + first, end - first))
			continue;
		for (uint32_t lid = first; lid < end; lid++)
			if (before.ports[lid] != after[lid] && moves->party_at[lid])
				*array_push(&moves->entries) = (uint64_t)lid << 32 | node;
	}
}

static void enqueue(struct moves *moves, uint32_t *count, uint32_t node)
{
	if (moves->stamps[node] != moves->stamp)
		moves->queue[(*count)++] = node;
	moves->stamps[node] = moves->stamp;
}

/* A route has moved if it used to pass a switch whose entry has changed. */
static void find_senders(struct moves *moves, uint32_t lid, uint32_t count)
{
	const struct fabric *fabric = moves->survey->fabric;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t node = moves->queue[i];

		for (uint32_t group = moves->first_group[node]; group != NONE;
		     group = moves->next_group[group])
			*array_push(&moves->groups) = group;
		for_each_port_of(port, fabric, &fabric->nodes[node]) {
			const struct table *far = &moves->before[port->peer_node];

			if (port->peer != NONE && lid < far->size &&
			    far->ports[lid] == port->peer_number)
				enqueue(moves, &count, port->peer_node);
		}
	}
}

static void find_routes(struct moves *moves)
{
	const uint64_t *entries = moves->entries.items;

	for (size_t i = 0; i < moves->entries.count;) {
		uint32_t lid = entries[i] >> 32, count = 0;
		size_t first = moves->groups.count;

		moves->stamp++;
		for (; i < moves->entries.count && entries[i] >> 32 == lid; i++)
			enqueue(moves, &count, (uint32_t)entries[i]);
		find_senders(moves, lid, count);
		if (moves->groups.count > first)
			*array_push(&moves->routes) =
				(struct routes_to){ moves->party_at[lid] - 1, lid,
				                    .count = moves->groups.count - first };
	}
}

/* It adds the routes of the fabric's tables, and takes those of the copies away. */
static void revise(struct moves *moves, int sign)
{
	struct survey *survey = moves->survey;
	struct table *after = survey->tables;
	const uint32_t *groups = moves->groups.items;

	array_for_each(routes, &moves->routes) {
		routes->groups = groups;
		groups += routes->count;
		survey_revise(survey, *routes, sign);
		survey->tables = moves->before;
		survey_revise(survey, *routes, -sign);
		survey->tables = after;
	}
}

void moves_apply(struct moves *moves)
{
	moves->entries.count = moves->routes.count = moves->groups.count = 0;
	for (uint32_t node = 0; node < moves->survey->fabric->size.nodes; node++)
		find_entries(moves, node);
	sort_numbers(moves->entries.items, moves->entries.count);
	find_routes(moves);
	revise(moves, 1);
}

void moves_undo(struct moves *moves)
{
	revise(moves, -1);
}

void moves_restore_tables(const struct moves *moves, struct fabric *fabric)
{
	for (uint32_t i = 0; i < fabric->size.nodes; i++)
		if (moves->before[i].size)
			memcpy(arena_at(fabric, fabric->nodes[i].linear.entries),
			       moves->before[i].ports, moves->before[i].size);
}
