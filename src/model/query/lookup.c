#include "model/query/lookup.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define LISTED_MAX  8
#define NEAREST_MAX 3

/* A query is a name that is parsed once for all nodes. */
struct query {
	const char *text;
	size_t length;
	uint64_t guid; /* It is 0 if the name is not a GUID. */
};

struct matches {
	const struct node *listed[LISTED_MAX];
	unsigned count;
	bool one_host;
};

struct label node_guid_id(const struct node *node)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%c-%016" PRIx64, node_type_letter(node->type),
	         node->faults.true_guid ?: node->guid);
	return label;
}

struct label node_id(const struct fabric *fabric, const struct node *node)
{
	struct label label;

	if (!node->id)
		return node_guid_id(node);
	snprintf(label.text, sizeof(label.text), "%s", (const char *)arena_at(fabric, node->id));
	return label;
}

static size_t trimmed_length(const char *text)
{
	size_t length = strlen(text);

	while (length && isspace((uint8_t)text[length - 1]))
		length--;
	return length;
}

struct label node_label(const struct fabric *fabric, const struct node *node)
{
	int length = (int)trimmed_length(node->description);
	struct label label;

	if (!length)
		return node_id(fabric, node);
	snprintf(label.text, sizeof(label.text), "%.*s", length, node->description);
	return label;
}

struct label port_label(const struct fabric *fabric, const struct port *port)
{
	struct label label = node_label(fabric, port_node(fabric, port));
	size_t used = strlen(label.text);

	snprintf(label.text + used, sizeof(label.text) - used, ":%u", port->number);
	return label;
}

/* It reads a GUID as ibnetdiscover, sysfs or ibstat spells it. Short hex words are names. */
static uint64_t parse_guid(const char *text)
{
	uint64_t guid, part;
	const char *start;

	if (text[0] && strchr("HSR", text[0]) && text[1] == '-')
		text += 2;
	start = text;
	if (!take_hex(&text, &guid))
		return 0;
	while (strlen(start) == sizeof("0000:0000:0000:0000") - 1 && take_text(&text, ":") &&
	       take_hex(&text, &part))
		guid = guid << 16 | part;
	return !*text && (start[1] == 'x' || text - start >= 12) ? guid : 0;
}

static struct query query_parse(const char *text)
{
	return (struct query){ text, trimmed_length(text), parse_guid(text) };
}

static const struct port *port_with_guid(const struct fabric *fabric, const struct node *node,
                                         uint64_t guid)
{
	if (node_is_switch(node))
		return nullptr;
	for_each_port_of(port, fabric, node)
		if (port_end(fabric, port)->guid == guid)
			return port;
	return nullptr;
}

/* It returns the NAME in a managed Mellanox switch's "MF0;NAME:MODEL/U1", or null. */
static const char *managed_switch_name(const char *description, size_t *length)
{
	if (!take_text(&description, "MF0;"))
		return nullptr;
	*length = strcspn(description, ":");
	return description;
}

static bool query_equals(const struct query *query, const char *text, size_t length)
{
	return text && length == query->length && !memcmp(text, query->text, length);
}

static bool node_matches(const struct fabric *fabric, const struct node *node,
                         const struct query *query)
{
	size_t length = 0;
	const char *name = managed_switch_name(node->description, &length);
	/* A node that was given another GUID still answers to its own. */
	uint64_t guid = query->guid + node->guid - (node->faults.true_guid ?: node->guid);

	if (query->guid && (node->guid == guid || port_with_guid(fabric, node, guid) ||
	                    port_end(fabric, node_port(fabric, node, 1))->guid == guid))
		return true;
	return query_equals(query, name, length) ||
	       query_equals(query, node->description, trimmed_length(node->description)) ||
	       (node->id && !strcmp(arena_at(fabric, node->id), query->text)) ||
	       (node->host != NONE &&
	        !strcmp(host_name(fabric, &fabric->hosts[node->host]), query->text));
}

static struct matches find_matches(const struct fabric *fabric, const char *name)
{
	struct query query = query_parse(name);
	struct matches matches = { .one_host = true };

	for_each_node(node, fabric) {
		if (!query.length || !node_matches(fabric, node, &query))
			continue;
		if (matches.count < LISTED_MAX)
			matches.listed[matches.count] = node;
		matches.count++;
		matches.one_host &= node->host == matches.listed[0]->host;
	}
	return matches;
}

static const char *shortest_name(const struct fabric *fabric, const struct node *node)
{
	if (node->host == NONE)
		return node->description;
	return host_name(fabric, &fabric->hosts[node->host]);
}

static void explain_unknown(const struct fabric *fabric, const char *name, const char *what,
                            struct error *error)
{
	struct {
		const char *name;
		unsigned distance;
	} nearest[NEAREST_MAX + 1];
	unsigned count = 0;

	for_each_node(node, fabric) {
		const char *candidate = shortest_name(fabric, node);
		unsigned distance = text_distance(name, candidate);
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
		error_append(error, "%s \"%s\"", i ? "," : "", nearest[i].name);
}

static void explain_ambiguous(const struct fabric *fabric, const char *name,
                              const struct matches *matches, struct error *error)
{
	error_set(error, "\"%s\" is ambiguous; it could be", name);
	for (unsigned i = 0; i < MIN(matches->count, LISTED_MAX); i++)
		error_append(error, "%s \"%s\" (%s)", i ? "," : "",
		             node_label(fabric, matches->listed[i]).text,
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
	const struct port *named = port_with_guid(fabric, node, parse_guid(name));
	unsigned cables = 0;

	if (named)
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

const struct port *lookup_port(const struct fabric *fabric, const char *name, struct error *error)
{
	const char *colon = strrchr(name, ':');
	struct label node_name;
	const struct node *node;
	uint64_t number;

	/* Descriptions and GUIDs hold colons too, so the whole name gets the first chance. */
	if (!colon || !parse_number(colon + 1, 0, UINT64_MAX, &number) ||
	    find_matches(fabric, name).count) {
		node = lookup_node(fabric, name, error);
		return node ? implied_port(fabric, node, name, error) : nullptr;
	}
	snprintf(node_name.text, sizeof(node_name.text), "%.*s", (int)(colon - name), name);
	node = lookup_node(fabric, node_name.text, error);
	if (!node)
		return nullptr;
	if (node_has_port(node, number))
		return node_port(fabric, node, number);
	error_set(error, "\"%s\" has no port %" PRIu64 "; its last is %u", node_name.text, number,
	          node->port_count);
	return nullptr;
}

static const struct host *default_host(const struct fabric *fabric)
{
	for (uint32_t i = 0; i < fabric->size.hosts; i++)
		if (!fabric->hosts[i].is_appliance)
			return &fabric->hosts[i];
	return fabric->hosts;
}

const struct host *node_machine(const struct fabric *fabric, const struct node *node)
{
	const struct host *host = fabric->hosts + fabric->size.hosts - fabric->size.switches;

	if (!node_is_switch(node))
		return &fabric->hosts[node->host];
	while (host->first_adapter != node_index(fabric, node))
		host++;
	return host;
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

/* One name may have a domain that the other lacks. */
static bool is_same_hostname(const char *a, const char *b)
{
	while (*a && tolower((uint8_t)*a) == tolower((uint8_t)*b))
		a++, b++;
	return (!*a && (!*b || *b == '.')) || (*a == '.' && !*b);
}

const struct host *lookup_hostname(const struct fabric *fabric, const char *name)
{
	const struct host *found = nullptr;

	for_each_host(host, fabric) {
		if (!is_same_hostname(name, host_hostname(fabric, host)))
			continue;
		if (!strcasecmp(name, host_hostname(fabric, host)))
			return host;
		found = found ?: host;
	}
	return found;
}

bool lookup_knows(const struct fabric *fabric, const char *name)
{
	for_each_host(host, fabric)
		if (is_same_hostname(name, host_name(fabric, host)))
			return true;
	return find_matches(fabric, name).count;
}

unsigned adapter_ordinal(const struct fabric *fabric, const struct node *node)
{
	unsigned ordinal = 0;

	for_each_adapter_of(other, fabric, &fabric->hosts[node->host]) {
		if (other == node)
			break;
		ordinal++;
	}
	return ordinal;
}

const struct port *host_default_port(const struct fabric *fabric, const struct host *host)
{
	for_each_adapter_of(node, fabric, host)
		for_each_end_port_of(port, fabric, node)
			if (port->phys_state == PHYS_LINK_UP)
				return port;
	return node_port(fabric, &fabric->nodes[host->first_adapter], 1);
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
