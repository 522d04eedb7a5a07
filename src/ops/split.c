#include "ops/split.h"

#include "model/cable.h"
#include "model/query/islands.h"
#include "model/query/lookup.h"

struct part {
	uint32_t switches, adapter_ports;
	json_t *entry; /* It is the part's entry in the list of islands, or null. */
};

struct subnet {
	const struct part *main; /* This part has the most adapter ports. */
	uint32_t part_count;
};

struct split {
	const struct fabric *fabric;
	struct islands islands, plan;
	struct part *parts;     /* Each island has one. */
	struct subnet *subnets; /* Each subnet of the plan has one. */
};

static bool is_whole(const struct fabric *fabric)
{
	for_each_port(port, fabric)
		if (port_planned_peer(fabric, port) !=
		    (port->state == PORT_DOWN ? NONE : port->peer))
			return false;
	return true;
}

/* It returns null for a port that has no link, or a switch that is off. */
static struct part *part_of(const struct split *split, const struct port *port)
{
	return port->state == PORT_DOWN || port_node(split->fabric, port)->faults.is_off
	               ? nullptr
	               : &split->parts[split->islands.of_end_port[port->end_port]];
}

static struct subnet *subnet_of(const struct split *split, const struct port *port)
{
	return &split->subnets[split->plan.of_end_port[port->end_port]];
}

static void count_parts(struct split *split)
{
	for_each_node(node, split->fabric) {
		for_each_end_port_of(port, split->fabric, node) {
			struct subnet *subnet = subnet_of(split, port);
			struct part *part = part_of(split, port);

			if (!part)
				continue;
			subnet->part_count += !part->switches && !part->adapter_ports;
			part->switches += node_is_switch(node);
			part->adapter_ports += !node_is_switch(node);
			if (!subnet->main || part->adapter_ports > subnet->main->adapter_ports ||
			    (part->adapter_ports == subnet->main->adapter_ports &&
			     part->switches > subnet->main->switches))
				subnet->main = part;
		}
	}
}

/* A host's ports follow each other, and the host is named once. */
static void add_name(json_t *island, const char *list, const char *name, bool may_repeat)
{
	json_t *names = json_object_get(island, list), *text = json_text(name);

	if (may_repeat || !json_equal(text, json_array_get(names, json_array_size(names) - 1)))
		json_array_append(names, text);
	json_decref(text);
}

static json_t *list_islands(const struct split *split)
{
	const struct fabric *fabric = split->fabric;
	json_t *list = json_array();

	for (const struct host *host = fabric->hosts; host < fabric->hosts + fabric->size.hosts;
	     host++) {
		for_each_adapter_of(node, fabric, host) {
			for_each_end_port_of(port, fabric, node) {
				const struct subnet *subnet = subnet_of(split, port);
				struct part *part = part_of(split, port);

				if (!part || subnet->part_count < 2)
					continue;
				if (!part->entry) {
					part->entry = json_pack("{s:b, s:[], s:[]}", "is_main",
					                        part == subnet->main, "switches",
					                        "hosts");
					json_array_append_new(list, part->entry);
				}
				if (node_is_switch(node))
					add_name(part->entry, "switches",
					         node_label(fabric, node).text, true);
				else
					add_name(part->entry, "hosts",
					         host_label(fabric, host).text, false);
			}
		}
	}
	return list;
}

/* A port that is off, or was never meant to have a cable, has lost nothing. */
static bool should_be_joined(const struct fabric *fabric, const struct port *port)
{
	return !port_is_external(fabric, port) && port_planned_peer(fabric, port) != NONE &&
	       !port_node(fabric, port)->faults.is_off;
}

static void add_if_cut_off(const struct split *split, const struct host *host, json_t *list)
{
	json_t *ports = nullptr;
	bool has_way_in = false;

	for_each_adapter_of(node, split->fabric, host) {
		for_each_port_of(port, split->fabric, node) {
			if (!should_be_joined(split->fabric, port))
				continue;
			if (part_of(split, port) &&
			    part_of(split, port) == subnet_of(split, port)->main) {
				has_way_in = true;
				continue;
			}
			ports = ports ?: json_array();
			json_array_append_new(ports,
			                      json_text(port_label(split->fabric, port).text));
		}
	}
	if (ports && has_way_in)
		json_array_extend(list, ports);
	else if (ports)
		json_array_append_new(list, json_text(host_label(split->fabric, host).text));
	json_decref(ports);
}

json_t *split_json(const struct fabric *fabric)
{
	struct split split = { fabric };
	json_t *islands, *cut_off;

	if (is_whole(fabric))
		return json_pack("{s:[], s:[]}", "islands", "hosts_cut_off");
	islands_find(fabric, &split.islands);
	subnets_find(fabric, &split.plan);
	split.parts = NEW(struct part, split.islands.list.count);
	split.subnets = NEW(struct subnet, split.plan.list.count);
	count_parts(&split);
	islands = list_islands(&split);
	cut_off = json_array();
	for (uint32_t i = 0; i < fabric->size.hosts; i++)
		add_if_cut_off(&split, &fabric->hosts[i], cut_off);
	free(split.parts);
	free(split.subnets);
	islands_free(&split.islands);
	islands_free(&split.plan);
	return json_pack("{s:o, s:o}", "islands", islands, "hosts_cut_off", cut_off);
}
