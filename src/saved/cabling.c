/* These records give the nodes, their cables and their hosts. */
#include <inttypes.h>
#include <stdio.h>

#include "model/cable.h"
#include "model/counters/counter.h"
#include "model/query/labels.h"
#include "model/tables.h"
#include "saved/records.h"
#include "topo/hosts.h"

/* This much of a node must be known before there is an image. */
struct outline {
	uint64_t guid;
	struct table_sizes sizes;
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t type, profile, port_count, top_speed;
	bool enhanced_port0;
	char description[DESCRIPTION_SIZE + 1], alias[DESCRIPTION_SIZE + 1], id[TOPO_MAX_ID + 1];
};

static const char *type_name(unsigned type)
{
	static const char *const names[] = { nullptr, "adapter", "switch", "router" };

	return names[type];
}

static const char *profile_name(unsigned profile)
{
	static const char *const switches[PROFILE_COUNT] = {
		[PROFILE_MELLANOX_SWITCH] = "mellanox-switch",
		[PROFILE_PLAIN_SWITCH] = "plain-switch",
		[PROFILE_ETHERNET_SWITCH] = "ethernet-switch",
		[PROFILE_OPA_SWITCH] = "opa-switch",
	};

	return profiles[profile].name ?: switches[profile];
}

static void exchange_outline(struct codec *codec, struct outline *node)
{
	HEX(node, guid);
	CHOICE(node, type, type_name, NODE_ROUTER + 1);
	TEXT(node, description);
	TEXT(node, alias);
	TEXT(node, id);
	CHOICE(node, profile, profile_name, PROFILE_COUNT);
	RANGE(node, port_count, 1, NODE_MAX_PORTS);
	node->vendor_id = codec_hex(codec, "vendor_id", node->vendor_id, 0xffffff);
	HEX(node, device_id);
	CHOICE(node, top_speed, saved_speed_name, SPEED_COUNT);
	FLAG(node, enhanced_port0);
	RANGE(&node->sizes, linear, 0, profiles[node->profile].linear_cap);
	RANGE(&node->sizes, multicast, 0, MULTICAST_MAX_ENTRIES);
	RANGE(&node->sizes, pkeys, 0, PKEY_MAX_ENTRIES);
	RANGE(&node->sizes, enforced_pkeys, 0, PKEY_MAX_ENTRIES);
}

static void write_node(struct codec *codec, const struct node *node)
{
	struct outline outline = { node_true_guid(node), node->specs.sizes, node->vendor_id,
		                   node->device_id,      node->type,        node->profile,
		                   node->port_count,     node->top_speed,   node->enhanced_port0 };

	memcpy(outline.description, node->description, sizeof(outline.description));
	snprintf(outline.alias, sizeof(outline.alias), "%s",
	         (const char *)arena_find(codec->fabric, node->alias) ?: "");
	snprintf(outline.id, sizeof(outline.id), "%s",
	         (const char *)arena_find(codec->fabric, node->id) ?: "");
	record_begin(codec, "node");
	exchange_outline(codec, &outline);
	record_end(codec);
}

static struct draft_node *declare(struct codec *codec, const struct outline *outline)
{
	struct draft *draft = codec->source->draft;
	struct place place = codec->source->place;
	struct draft_node *node =
		*outline->id ? draft_mention(draft, place, outline->id, strlen(outline->id))
			     : draft_mention_guid(draft, place, outline->type, outline->guid);

	codec->is_bad =
		!node || !draft_declare(draft, place, node, outline->type, outline->port_count);
	return codec->is_bad ? nullptr : node;
}

void node_read(struct codec *codec)
{
	struct outline outline = {};
	struct saved_node *entry;
	struct draft_node *node;

	exchange_outline(codec, &outline);
	HASH_FIND(hh, codec->nodes, &outline.guid, sizeof(outline.guid), entry);
	codec_require(codec, !entry, "a second node has the GUID %#018" PRIx64, outline.guid);
	codec_require(codec,
	              outline.type && (outline.type == NODE_SWITCH) ==
	                                      !!(profiles[outline.profile].traits & TRAIT_SWITCH),
	              "this node's type does not go with its profile");
	node = codec->is_bad ? nullptr : declare(codec, &outline);
	if (!node)
		return;
	node->guid = outline.guid;
	node->vendor_id = outline.vendor_id;
	node->device_id = outline.device_id;
	node->sizes = outline.sizes;
	node->enhanced_port0 = outline.enhanced_port0;
	node->profile = outline.profile;
	node->top_speed = outline.top_speed;
	node->mapped_name = *outline.alias ? format("%s", outline.alias) : nullptr;
	memcpy(node->description, outline.description, sizeof(node->description));
	entry = NEW(struct saved_node, 1);
	*entry = (struct saved_node){ outline.guid, node };
	HASH_ADD(hh, codec->nodes, guid, sizeof(entry->guid), entry);
}

static void write_ends(struct codec *codec, const char *kind, uint32_t at, uint32_t to)
{
	record_begin(codec, kind);
	codec_port(codec, "at", at);
	codec_port(codec, "to", to);
	record_end(codec);
}

void cable_read(struct codec *codec)
{
	struct draft_cable cable = { .place = codec->source->place };

	cable.ends[0] = codec_read_end(codec, "at");
	cable.ends[1] = codec_read_end(codec, "to");
	codec_require(codec, cable.ends[0].number && cable.ends[1].number,
	              "port 0 cannot have a cable");
	codec->is_bad = codec->is_bad || !draft_add_cable(codec->source->draft, &cable);
}

void cabling_build(struct codec *codec)
{
	codec->is_bad = !draft_build(codec->source->draft);
	if (codec->is_bad)
		return;
	for_each_port(port, codec->fabric) {
		if (port->counters)
			port_clear_all_counters(codec->fabric, port);
		if (port->number) {
			port->state = PORT_DOWN;
			port->phys_state = PHYS_POLLING;
		}
	}
}

/* A host names each of its adapters by its first port. */
static void write_host(struct codec *codec, const struct host *host)
{
	uint32_t adapters[HOST_MAX_ADAPTERS], count = 0;
	struct label name;

	snprintf(name.text, sizeof(name.text), "%s", host_name(codec->fabric, host));
	for_each_adapter_of(node, codec->fabric, host)
		adapters[count++] = node->port0 + 1;
	record_begin(codec, "host");
	codec_text(codec, "name", name.text, sizeof(name.text));
	codec_number(codec, "is_appliance", host->is_appliance, 0, 1);
	codec_ports(codec, "adapters", adapters, &count);
	record_end(codec);
}

void host_read(struct codec *codec, uint32_t index)
{
	struct fabric *fabric = codec->fabric;
	struct host host = { .first_adapter = NONE };
	char name[DESCRIPTION_SIZE + 1];
	uint32_t count = 0, *adapters;

	codec_text(codec, "name", name, sizeof(name));
	FLAG(&host, is_appliance);
	adapters = codec_ports(codec, "adapters", nullptr, &count);
	codec_require(codec, count && count <= HOST_MAX_ADAPTERS, "a host has 1 to %d adapters",
	              HOST_MAX_ADAPTERS);
	codec_require(codec, index < fabric->size.hosts - fabric->size.switches,
	              "more hosts than the first line says");
	while (!codec->is_bad && count--) {
		struct node *node = port_node(fabric, port_at(fabric, adapters[count]));

		codec_require(codec, !node_is_switch(node) && node->host == NONE,
		              "only an adapter belongs to a host, and to just one");
		node->host = index;
		node->next_adapter = host.first_adapter;
		host.first_adapter = node_index(fabric, node);
	}
	free(adapters);
	if (codec->is_bad)
		return;
	host.name = arena_store_text(fabric, name);
	*AS_SEEN_BY(fabric, struct host, &fabric->hosts[index]) = host;
}

void move_read(struct codec *codec)
{
	struct fabric *fabric = codec->fabric;
	uint32_t at = codec_port(codec, "at", NONE), to = codec_port(codec, "to", NONE);

	codec_require(codec,
	              at != NONE && fabric->ports[at].number &&
	                      (to == NONE || fabric->ports[to].number),
	              "expected ports that can have a cable");
	if (!codec->is_bad && to == NONE)
		cable_remove(fabric, port_at(fabric, at));
	else if (!codec->is_bad && !cable_lay(fabric, port_at(fabric, at), port_at(fabric, to)))
		codec_fail(codec, "more than %d cables beyond those of the topology", SPARE_LINKS);
}

/* Cables that are gone come before those that are new, which need their room. */
static void write_moves(struct codec *codec, bool are_new)
{
	const struct fabric *fabric = codec->fabric;

	for_each_port(port, fabric)
		if (port->peer != port_planned_peer(fabric, port) &&
		    (are_new ? port_starts_cable(fabric, port) : port->peer == NONE))
			write_ends(codec, "move", port_index(fabric, port), port->peer);
}

void cabling_write(struct codec *codec)
{
	const struct fabric *fabric = codec->fabric;

	for_each_node(node, fabric)
		write_node(codec, node);
	for_each_port(port, fabric) {
		uint32_t at = port_index(fabric, port), to = port_planned_peer(fabric, port);

		if (to != NONE && to >= at)
			write_ends(codec, "cable", at, to);
	}
	for (uint32_t i = 0; i < fabric->size.hosts - fabric->size.switches; i++)
		write_host(codec, &fabric->hosts[i]);
	write_moves(codec, false);
	write_moves(codec, true);
}
