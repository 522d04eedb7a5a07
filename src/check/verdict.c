#include "check/verdict.h"

#include "check/loops.h"
#include "model/link.h"
#include "model/query/islands.h"
#include "model/query/labels.h"
#include "model/query/tiers.h"

#define LISTED_MAX  1000
#define BUSIEST_MAX 10

json_t *place_json(const struct fabric *fabric, const struct port *port)
{
	return json_text(port->number ? port_label(fabric, port).text
	                              : node_label(fabric, port_node(fabric, port)).text);
}

static json_t *link_json(const struct fabric *fabric, const struct port *port)
{
	return json_pack("{s:o, s:o}", "from", place_json(fabric, port), "to",
	                 place_json(fabric, port_peer(fabric, port)));
}

static json_t *with(json_t *object, json_t *more)
{
	json_object_update_new(object, more);
	return object;
}

/* A ranking holds indexes, the heaviest first and otherwise in order. */
struct ranked {
	double weight;
	uint32_t index;
};

struct ranking {
	ARRAY(struct ranked) list;
};

static int compare_ranked(const void *a, const void *b)
{
	const struct ranked *first = a, *second = b;

	if (first->weight != second->weight)
		return first->weight > second->weight ? -1 : 1;
	return first->index < second->index ? -1 : 1;
}

static void rank(struct ranking *ranking, uint32_t index, double weight)
{
	if (weight > 0)
		*array_push(&ranking->list) = (struct ranked){ weight, index };
}

static void keep_heaviest(struct ranking *ranking, size_t most)
{
	if (ranking->list.count)
		qsort(ranking->list.items, ranking->list.count, sizeof(struct ranked),
		      compare_ranked);
	ranking->list.count = MIN(ranking->list.count, most);
}

/* As in `status`, a port without a link is cut off, and no island. */
static json_t *list_islands(const struct fabric *fabric, const struct islands *islands)
{
	struct {
		uint32_t switches, adapter_ports;
	} *sizes = zalloc(islands->list.count, sizeof(*sizes));
	json_t *list = json_array();

	for_each_node(node, fabric) {
		for_each_end_port_of(port, fabric, node) {
			if (port->state == PORT_DOWN)
				continue;
			sizes[islands->of_end_port[port->end_port]].switches +=
				node_is_switch(node);
			sizes[islands->of_end_port[port->end_port]].adapter_ports +=
				!node_is_switch(node);
		}
	}
	for (size_t i = 0; i < islands->list.count; i++)
		if (sizes[i].switches || sizes[i].adapter_ports)
			json_array_append_new(
				list, json_pack("{s:o, s:i, s:i}", "first",
			                        place_json(fabric, islands->list.items[i].first),
			                        "switches", sizes[i].switches, "adapter_ports",
			                        sizes[i].adapter_ports));
	free(sizes);
	return list;
}

static const char *why_cut_off(const struct fabric *fabric, const struct party *party)
{
	const struct port *peer = port_peer(fabric, party->port);

	if (port_node(fabric, party->port)->faults.is_off)
		return "it is off";
	if (peer && port_node(fabric, peer)->faults.is_off)
		return "the other end of its cable is off";
	return party->drop.port ? drop_explain(party->drop.reason) : "it has no LID";
}

/* Of two ports that are cut off, each counts the pair in which it sends. */
static json_t *list_cut_off(const struct survey *survey, size_t *count)
{
	json_t *list = json_array();

	array_for_each(party, &survey->parties) {
		const struct domain *domain = &survey->domains.items[party->domain];

		if (party->group == NONE && (*count)++ < LISTED_MAX)
			json_array_append_new(
				list, json_pack("{s:o, s:s, s:i}", "port",
			                        place_json(survey->fabric, party->port), "why",
			                        why_cut_off(survey->fabric, party), "pairs",
			                        domain->parties - 1 + domain->live_parties));
	}
	return list;
}

static json_t *list_breaks(const struct survey *survey, const struct islands *islands)
{
	const struct fabric *fabric = survey->fabric;
	struct ranking ranking = {};
	json_t *list = json_array();

	for (uint32_t step = 0; step < survey->steps.list.count; step++)
		rank(&ranking, step, survey->casualties[step].pairs);
	keep_heaviest(&ranking, LISTED_MAX);
	array_for_each(ranked, &ranking.list) {
		const struct step_detail *step = &survey->steps.details.items[ranked->index];
		const struct casualties *lost = &survey->casualties[ranked->index];
		const struct port *from = survey->parties.items[lost->from].port;
		const struct port *to = survey->parties.items[lost->to].port;
		bool are_apart =
			islands->of_end_port[from->end_port] != islands->of_end_port[to->end_port];

		json_array_append_new(
			list, json_pack("{s:o, s:s, s:I, s:o, s:o}", "at",
		                        place_json(fabric, &fabric->ports[step->drop_port]), "why",
		                        are_apart ? "they are on different islands"
		                                  : drop_explain(step->reason),
		                        "pairs", (json_int_t)lost->pairs, "from",
		                        place_json(fabric, from), "to", place_json(fabric, to)));
	}
	free(ranking.list.items);
	return list;
}

static json_t *list_loops(const struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	json_t *list = json_array();
	struct loops loops;

	loops_find(&loops, survey);
	array_for_each(loop, &loops.list) {
		json_t *links = json_array();

		array_for_each(channel, &loop->round)
			json_array_append_new(links,
			                      with(link_json(fabric, &fabric->ports[channel->port]),
			                           json_pack("{s:i}", "vl", channel->vl)));
		json_array_append_new(
			list, json_pack("{s:i, s:o}", "channels", loop->size, "links", links));
	}
	loops_free(&loops);
	return list;
}

static json_t *list_lengths(const struct survey *survey)
{
	json_t *list = json_array();

	for (int links = 0; links <= LENGTH_MAX; links++)
		if (survey->pairs_of_length[links])
			json_array_append_new(
				list, json_pack("{s:i, s:I}", "links", links, "pairs",
			                        (json_int_t)survey->pairs_of_length[links]));
	return list;
}

double trunk_strain(const struct fabric *fabric, const struct port *port, uint32_t pairs)
{
	return pairs && port_is_trunk(fabric, port) ? pairs / rate_bytes_per_s(port->rate) : 0;
}

static json_t *list_busiest(const struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t *loads = survey_port_loads(survey);
	struct ranking ranking = {};
	json_t *list = json_array();

	for (uint32_t i = 0; i < fabric->size.ports; i++)
		rank(&ranking, i, trunk_strain(fabric, &fabric->ports[i], loads[i]));
	keep_heaviest(&ranking, BUSIEST_MAX);
	array_for_each(ranked, &ranking.list) {
		const struct port *port = &fabric->ports[ranked->index];

		json_array_append_new(list, with(link_json(fabric, port),
		                                 json_pack("{s:I, s:s}", "pairs",
		                                           (json_int_t)loads[ranked->index], "rate",
		                                           rate_name(port->rate).text)));
	}
	free(ranking.list.items);
	free(loads);
	return list;
}

static json_t *list_slow_links(const struct fabric *fabric)
{
	json_t *list = json_array();

	for_each_port(port, fabric)
		if (port_starts_cable(fabric, port) && link_is_slow(fabric, port))
			json_array_append_new(
				list,
				with(link_json(fabric, port),
			             json_pack("{s:s, s:s}", "rate", rate_name(port->rate).text,
			                       "could_be",
			                       rate_name(link_best_rate(fabric, port)).text)));
	return list;
}

/* A list comes with its count, under two keys. */
static size_t add_list(json_t *verdict, const char *count_key, const char *list_key, json_t *list)
{
	json_object_set_new(verdict, count_key, json_integer((json_int_t)json_array_size(list)));
	json_object_set_new(verdict, list_key, list);
	return json_array_size(list);
}

json_t *verdict_json(const struct fabric *fabric, unsigned sl)
{
	json_t *verdict = json_object(), *cut_off;
	size_t faults, cut_off_count = 0;
	struct islands islands;
	struct survey survey;

	survey_take(&survey, fabric, sl);
	islands_find(fabric, &islands);
	faults = add_list(verdict, "islands", "island_list", list_islands(fabric, &islands)) >
	         MAX(survey.domains.count, 1U);
	cut_off = list_cut_off(&survey, &cut_off_count);
	with(verdict, json_pack("{s:I, s:I, s:I, s:I, s:o, s:o}", "adapter_ports",
	                        (json_int_t)survey.parties.count, "pairs", (json_int_t)survey.pairs,
	                        "unreachable_pairs", (json_int_t)survey.unreachable_pairs,
	                        "cut_off_ports", (json_int_t)cut_off_count, "cut_off_list", cut_off,
	                        "break_list", list_breaks(&survey, &islands)));
	faults += add_list(verdict, "credit_loops", "loop_list", list_loops(&survey));
	faults += add_list(verdict, "slow_links", "slow_link_list", list_slow_links(fabric));
	with(verdict, json_pack("{s:o, s:o, s:i, s:b}", "path_lengths", list_lengths(&survey),
	                        "busiest_links", list_busiest(&survey), "sl", sl, "has_fault",
	                        faults || survey.unreachable_pairs));
	islands_free(&islands);
	survey_free(&survey);
	return verdict;
}
