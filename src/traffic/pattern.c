#include "traffic/pattern.h"

#include <string.h>

struct plan {
	struct traffic *traffic;
	struct flow_settings settings;
	ARRAY(uint32_t) ports; /* They belong to one rail. */
	ARRAY(struct flow) flows;
};

struct pattern {
	const char *names[3]; /* They are written without dashes. */
	void (*add)(struct plan *plan);
};

static void add_flow(struct plan *plan, uint32_t from, uint32_t to, uint32_t collective)
{
	*array_push(&plan->flows) = (struct flow){ .from = from,
		                                   .to = to,
		                                   .senders = 1,
		                                   .collective = collective,
		                                   .settings = plan->settings };
}

/* Sattolo's shuffle leaves nobody sending to itself. */
static void add_permutation(struct plan *plan)
{
	size_t first = plan->flows.count;

	array_for_each(port, &plan->ports)
		add_flow(plan, *port, *port, 0);
	for (size_t i = plan->ports.count - 1; i; i--) {
		struct flow *a = &plan->flows.items[first + i];
		struct flow *b =
			&plan->flows.items[first + random_below(&plan->traffic->random, i)];
		uint32_t to = a->to;

		a->to = b->to;
		b->to = to;
	}
}

static void add_incast(struct plan *plan)
{
	for (size_t i = 1; i < plan->ports.count; i++)
		add_flow(plan, plan->ports.items[i], plan->ports.items[0], 0);
}

/* Each step of a ring waits for the one before, so all move at the pace of the slowest. */
static void add_ring(struct plan *plan)
{
	uint32_t collective = plan->traffic->last_id + plan->flows.count + 1;

	for (size_t i = 0; i < plan->ports.count; i++)
		add_flow(plan, plan->ports.items[i], plan->ports.items[(i + 1) % plan->ports.count],
		         collective);
}

static int compare_by_switch(const void *first, const void *second, void *fabric)
{
	const struct port *ports = ((const struct fabric *)fabric)->ports;
	uint32_t a = ports[*(const uint32_t *)first].peer,
		 b = ports[*(const uint32_t *)second].peer;

	return (a > b) - (a < b);
}

static void add_all_to_all(struct plan *plan)
{
	size_t count = plan->ports.count;
	uint32_t *members =
		memcpy(NEW(uint32_t, count), plan->ports.items, count * sizeof(uint32_t));

	qsort_r(members, count, sizeof(uint32_t), compare_by_switch, plan->traffic->fabric);
	*array_push(&plan->flows) =
		(struct flow){ .members = members, .senders = count, .settings = plan->settings };
}

static const struct pattern patterns[] = {
	{ { "permutation" }, add_permutation },
	{ { "incast" }, add_incast },
	{ { "alltoall" }, add_all_to_all },
	{ { "ringallreduce", "allreduce", "ring" }, add_ring },
};

static bool equals_but_for_dashes(const char *plain, const char *name)
{
	for (; plain && *name; name++)
		if (*name != '-' && *name != '_' && *name != *plain++)
			return false;
	return plain && !*plain;
}

const struct pattern *pattern_by_name(const char *name)
{
	for (const struct pattern *pattern = patterns; pattern < patterns + ARRAY_SIZE(patterns);
	     pattern++)
		for (unsigned i = 0; i < ARRAY_SIZE(pattern->names); i++)
			if (equals_but_for_dashes(pattern->names[i], name))
				return pattern;
	return nullptr;
}

bool pattern_has_target(const struct pattern *pattern)
{
	return pattern->add == add_incast;
}

/* Patterns keep to one kind of network, the first node's. */
static const struct port *rail_port(const struct fabric *fabric, const struct host *host,
                                    unsigned rail)
{
	for_each_adapter_of(node, fabric, host)
		for_each_port_of(port, fabric, node)
			if (port->peer != NONE && node_layer(node) == fabric_layer(fabric) &&
			    !rail--)
				return port;
	return nullptr;
}

bool pattern_start(struct traffic *traffic, const struct pattern *pattern,
                   const struct host *const *hosts, size_t count, const struct node *target,
                   struct flow_settings settings, struct error *error)
{
	struct plan plan = { .traffic = traffic, .settings = settings };
	bool ok;

	for (unsigned rail = 0;
	     count && (!pattern_has_target(pattern) || rail_port(traffic->fabric, *hosts, rail));
	     rail++) {
		plan.ports.count = 0;
		for (size_t i = 0; i < count; i++)
			if (rail_port(traffic->fabric, hosts[i], rail))
				*array_push(&plan.ports) =
					port_index(traffic->fabric,
				                   rail_port(traffic->fabric, hosts[i], rail));
		if (plan.ports.count < 2)
			break;
		if (!target || port_node(traffic->fabric,
		                         &traffic->fabric->ports[*plan.ports.items]) == target)
			pattern->add(&plan);
	}
	ok = plan.flows.count ? traffic_start(traffic, plan.flows.items, plan.flows.count, error)
	                      : error_set(error, "a pattern needs two hosts that have a cable");
	free(plan.ports.items);
	free(plan.flows.items);
	return ok;
}
