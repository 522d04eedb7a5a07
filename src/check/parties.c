/* This finds the ports that should reach each other, and where their packets start. */
#include <string.h>

#include "check/survey.h"
#include "model/cable.h"
#include "model/query/islands.h"

/* An aggregation node lies inside its switch, and is not missed when that is gone. */
static bool is_party(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);
	const struct port *peer = port_peer(fabric, port);

	if (node->type != NODE_ADAPTER || (!peer && port_planned_peer(fabric, port) == NONE))
		return false;
	return !fabric->hosts[node->host].is_appliance || !peer ||
	       !port_node(fabric, peer)->faults.is_off;
}

/* Subnets that have a host in common are apart by design, as the rails of a cluster may be. */
static bool are_meant_apart(const struct survey *survey, const struct islands *subnets)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t *seen = NEW(uint32_t, fabric->size.hosts);
	bool is_shared = false;

	array_for_each(party, &survey->parties) {
		uint32_t *subnet = &seen[port_node(fabric, party->port)->host];
		uint32_t own = subnets->of_end_port[party->port->end_port] + 1;

		is_shared |= *subnet && *subnet != own;
		*subnet = own;
	}
	free(seen);
	return is_shared;
}

static void find_domains(struct survey *survey)
{
	struct islands subnets;
	uint32_t *domain_of;
	bool are_apart;

	subnets_find(survey->fabric, &subnets);
	are_apart = are_meant_apart(survey, &subnets);
	domain_of = NEW(uint32_t, subnets.list.count);
	array_for_each(party, &survey->parties) {
		uint32_t *domain =
			&domain_of[are_apart ? subnets.of_end_port[party->port->end_port] : 0];

		if (!*domain) {
			*array_push(&survey->domains) = (struct domain){};
			*domain = survey->domains.count;
		}
		party->domain = *domain - 1;
		survey->domains.items[party->domain].parties++;
	}
	free(domain_of);
	islands_free(&subnets);
}

static void join_group(struct survey *survey, uint32_t index, uint32_t stop, uint32_t *group_of)
{
	struct party *party = &survey->parties.items[index];
	struct group *group;

	/* Only a cable that was moved brings two domains to one stop. */
	if (!*group_of || survey->groups.items[*group_of - 1].domain != party->domain) {
		*array_push(&survey->groups) = (struct group){ stop, party->domain };
		*group_of = survey->groups.count;
	}
	party->group = *group_of - 1;
	group = &survey->groups.items[party->group];
	if (group->size < ARRAY_SIZE(group->members))
		group->members[group->size] = index;
	group->size++;
	survey->domains.items[party->domain].live_parties++;
}

static int compare_parties(const void *a, const void *b)
{
	const struct party *first = a, *second = b;

	if (first->lid != second->lid)
		return first->lid < second->lid ? -1 : 1;
	return first->port < second->port ? -1 : 1;
}

void parties_find(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t *group_of;

	for_each_port(port, fabric)
		if (is_party(fabric, port))
			*array_push(&survey->parties) =
				(struct party){ port, port_end(fabric, port)->lid, .group = NONE };
	if (survey->parties.count)
		qsort(survey->parties.items, survey->parties.count, sizeof(struct party),
		      compare_parties);
	find_domains(survey);
	/* Each party adds at most one stop. */
	group_of = NEW(uint32_t, survey->parties.count);
	for (uint32_t i = 0; i < survey->parties.count; i++) {
		struct party *party = &survey->parties.items[i];
		uint32_t stop = steps_enter(&survey->steps, party->port, &party->drop);

		if (stop != NONE && party->lid)
			join_group(survey, i, stop, &group_of[stop]);
	}
	free(group_of);
	steps_complete(&survey->steps);
}
