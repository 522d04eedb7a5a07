#include "model/query/lookup.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "model/query/cages.h"

#define LISTED_MAX  8
#define NEAREST_MAX 3

/* A query is a name that is parsed once for all nodes. What the name cannot be is 0 or empty. */
struct query {
	struct word name, host, device;
	uint64_t guid, lid;
};

struct matches {
	const struct node *listed[LISTED_MAX];
	unsigned count;
	bool one_host;
};

/* It takes "12" and "0xc" as the diagnostics do, "lid-12" as mstflint does, and the like. */
static uint64_t lid_in_name(const char *text)
{
	uint64_t lid;

	if (!strncasecmp(text, "lid", strlen("lid"))) {
		text += strlen("lid");
		text += *text && strchr("-:= ", *text);
	}
	return parse_number(text, 1, LID_16B_MAX, &lid) ? lid : 0;
}

static struct query query_parse(const char *text)
{
	const char *colon = strrchr(text, ':');

	return (struct query){ word_of(text),
		               { text, colon ? colon - text : 0 },
		               word_of(colon ? colon + 1 : ""),
		               guid_in_name(text),
		               lid_in_name(text) };
}

/* A node that was given another GUID still answers to its own. */
static const struct port *port_by_guid(const struct fabric *fabric, const struct node *node,
                                       const struct query *query)
{
	for_each_end_port_of(port, fabric, node)
		if (query->guid &&
		    port_end(fabric, port)->guid - node->guid == query->guid - node_true_guid(node))
			return port;
	return nullptr;
}

static const struct port *port_by_lid(const struct fabric *fabric, const struct node *node,
                                      const struct query *query)
{
	for_each_end_port_of(port, fabric, node)
		if (query->lid && port_layer(port)->has_manager &&
		    end_port_has_lid(port_end(fabric, port), query->lid))
			return port;
	return nullptr;
}

typedef bool matcher(const struct fabric *fabric, const struct node *node,
                     const struct query *query);

static bool has_node_guid(const struct fabric *, const struct node *node, const struct query *query)
{
	return query->guid == node_true_guid(node);
}

static bool has_name(const struct fabric *fabric, const struct node *node,
                     const struct query *query)
{
	struct label room;

	for (unsigned kind = 0; kind < NAME_KINDS; kind++)
		if (words_equal(query->name, node_name(fabric, node, kind, &room)))
			return true;
	return port_by_guid(fabric, node, query);
}

static bool is_device(const struct fabric *fabric, const struct node *node,
                      const struct query *query)
{
	const struct host *host = node->host == NONE ? nullptr : &fabric->hosts[node->host];

	return host && words_equal(query->device, word_of(node->device_name)) &&
	       (words_equal(query->host, word_of(host_name(fabric, host))) ||
	        words_equal(query->host, word_of(host_hostname(fabric, host))));
}

static bool has_lid(const struct fabric *fabric, const struct node *node, const struct query *query)
{
	return port_by_lid(fabric, node, query);
}

/* The first way of reading the name that finds anything decides. */
static struct matches find_matches(const struct fabric *fabric, const char *name)
{
	static matcher *const ways[] = { has_node_guid, has_name, is_device, has_lid };
	struct query query = query_parse(name);
	struct matches matches = { .one_host = true };
	struct label room;

	query.name = name_as_printed(query.name, &room);
	for (unsigned way = !query.guid;
	     query.name.length && !matches.count && way < ARRAY_SIZE(ways); way++) {
		for_each_node(node, fabric) {
			if (!ways[way](fabric, node, &query))
				continue;
			if (matches.count < LISTED_MAX)
				matches.listed[matches.count] = node;
			matches.count++;
			matches.one_host &= node->host == matches.listed[0]->host;
		}
	}
	return matches;
}

static struct label shortest_name(const struct fabric *fabric, const struct node *node)
{
	return node->host == NONE ? node_label(fabric, node)
	                          : host_label(fabric, &fabric->hosts[node->host]);
}

static void explain_unknown(const struct fabric *fabric, const char *name, const char *what,
                            struct error *error)
{
	struct {
		struct label name;
		unsigned distance;
	} nearest[NEAREST_MAX + 1];
	unsigned count = 0;

	for_each_node(node, fabric) {
		struct label candidate = shortest_name(fabric, node);
		unsigned distance = text_distance(name, candidate.text);
		unsigned at = count;

		if (node->host != NONE &&
		    fabric->hosts[node->host].first_adapter != node_index(fabric, node))
			continue;
		for (; at && nearest[at - 1].distance > distance; at--)
			nearest[at] = nearest[at - 1];
		nearest[at].name = candidate;
		nearest[at].distance = distance;
		count = MIN(count + 1, NEAREST_MAX);
	}
	error_set(error, "no %s is called \"%s\"; the nearest names are", what, name);
	for (unsigned i = 0; i < count; i++)
		error_append(error, "%s \"%s\"", i ? "," : "", nearest[i].name.text);
}

static void explain_ambiguous(const struct fabric *fabric, const char *name,
                              const struct matches *matches, struct error *error)
{
	error_set(error, "\"%s\" is ambiguous; it could be", name);
	for (unsigned i = 0; i < MIN(matches->count, LISTED_MAX); i++)
		error_append(error, "%s \"%s\" (%s)", i ? "," : "", matches->listed[i]->description,
		             node_id(fabric, matches->listed[i]).text);
	if (matches->count > LISTED_MAX)
		error_append(error, " or %u more", matches->count - LISTED_MAX);
}

const struct node *lookup_node(const struct fabric *fabric, const char *name, struct error *error)
{
	struct matches matches = find_matches(fabric, name);

	/* A host's name means its one adapter, even beside the Ethernet one that it was given. */
	if (matches.count == 1 || (matches.count == 2 && matches.one_host &&
	                           node_layer(matches.listed[1]) != node_layer(matches.listed[0])))
		return matches.listed[0];
	if (matches.count)
		explain_ambiguous(fabric, name, &matches, error);
	else
		explain_unknown(fabric, name, "node", error);
	return nullptr;
}

static const struct port *implied_port(const struct fabric *fabric, const struct node *node,
                                       const char *name, struct error *error)
{
	const struct port *cabled = node_port(fabric, node, 1);
	struct query query = query_parse(name);
	const struct port *named =
		port_by_guid(fabric, node, &query) ?: port_by_lid(fabric, node, &query);
	unsigned cables = 0;

	if (named && named->number)
		return named;
	for_each_port_of(port, fabric, node) {
		if (port->peer != NONE) {
			cabled = port;
			cables++;
		}
	}
	if (!node_is_switch(node) && (cables == 1 || node->port_count == 1))
		return cabled;
	error_set(error, "\"%s\" has %u ports; name one, as in \"%s:1\"", name, node->port_count,
	          name);
	return nullptr;
}

static const struct port *port_of(const struct fabric *fabric, const struct node *node,
                                  const char *name, struct error *error)
{
	const struct port *port = port_in_cage(fabric, node, name);
	uint64_t number;

	if (!parse_number(name, 0, UINT64_MAX, &number)) {
		if (!port)
			error_set(error, "\"%s\" has no port that is labelled %s",
			          node_label(fabric, node).text, name);
		return port;
	}
	if (node_has_port(node, number))
		return node_port(fabric, node, number);
	error_set(error, "\"%s\" has no port %" PRIu64 "; its last is %u",
	          node_label(fabric, node).text, number, node->port_count);
	return nullptr;
}

const struct port *lookup_port(const struct fabric *fabric, const char *name, struct error *error)
{
	const char *colon = strrchr(name, ':');
	bool is_whole = !colon;
	const struct node *node;
	struct label owner;

	/* Descriptions and GUIDs hold colons too, so a name may be a node's as a whole. */
	if (colon) {
		snprintf(owner.text, sizeof(owner.text), "%.*s", (int)(colon - name), name);
		is_whole = (!is_digit(colon[1]) || !find_matches(fabric, owner.text).count) &&
		           find_matches(fabric, name).count;
	}
	node = lookup_node(fabric, is_whole ? name : owner.text, error);
	if (!node)
		return nullptr;
	return is_whole ? implied_port(fabric, node, name, error)
	                : port_of(fabric, node, colon + 1, error);
}

static const struct host *default_host(const struct fabric *fabric)
{
	for (uint32_t i = 0; i < fabric->size.hosts; i++)
		if (!fabric->hosts[i].is_appliance)
			return &fabric->hosts[i];
	return fabric->hosts;
}

const struct host *lookup_machine(const struct fabric *fabric, const char *name,
                                  struct error *error)
{
	struct matches matches;

	if (!name)
		return default_host(fabric);
	matches = find_matches(fabric, name);
	if (!matches.count)
		explain_unknown(fabric, name, "host", error);
	else if (!matches.one_host || (matches.count > 1 && matches.listed[0]->host == NONE))
		explain_ambiguous(fabric, name, &matches, error);
	else
		return node_machine(fabric, matches.listed[0]);
	return nullptr;
}

const struct host *lookup_host(const struct fabric *fabric, const char *name, struct error *error)
{
	const struct host *host = lookup_machine(fabric, name, error);

	if (!host || !name || !node_is_switch(&fabric->nodes[host->first_adapter]))
		return host;
	error_set(error, "\"%s\" is a switch, not a host", name);
	return nullptr;
}

const struct host *lookup_whole_host(const struct fabric *fabric, const char *name)
{
	struct matches matches = find_matches(fabric, name);
	uint32_t host = matches.count && matches.one_host ? matches.listed[0]->host : NONE;

	return host != NONE && !strcmp(host_name(fabric, &fabric->hosts[host]), name)
	               ? &fabric->hosts[host]
	               : nullptr;
}

bool lookup_is_node(const struct fabric *fabric, const char *name)
{
	return !strchr(name, ':') || find_matches(fabric, name).count;
}

bool lookup_knows(const struct fabric *fabric, const char *name)
{
	for_each_host(host, fabric)
		if (hostnames_match(name, host_name(fabric, host)))
			return true;
	return !lid_in_name(name) && find_matches(fabric, name).count;
}

const struct port *lookup_any_port(const struct fabric *fabric, const char *name,
                                   struct error *error)
{
	const struct host *host = lookup_whole_host(fabric, name);
	struct matches matches;

	if (host)
		return host_default_port(fabric, host);
	matches = find_matches(fabric, name);
	if (matches.count == 1 && node_is_switch(matches.listed[0]))
		return node_port(fabric, matches.listed[0], 0);
	return lookup_port(fabric, name, error);
}

const struct port *lookup_host_port(const struct fabric *fabric, const char *name,
                                    struct error *error)
{
	const struct port *port = lookup_any_port(fabric, name, error);

	if (!port || !node_is_switch(port_node(fabric, port)))
		return port;
	error_set(error, "\"%s\" is a switch, not a host", name);
	return nullptr;
}
