#include "topo/read/listing.h"

#include <inttypes.h>
#include <stdio.h>

/* The base has the "locally administered" bit, so that no vendor's GUID is the same. */
#define INVENTED_GUID_BASE UINT64_C(0x0200000000000000)
#define INVENTED_GUID_STEP 0x100

bool listing_add(struct listing *listing, struct listed_port port)
{
	port.place = listing->source->place;
	if (listing->ports.count == TOPO_MAX_PORTS)
		return source_fail(listing->source, "more than %d ports", TOPO_MAX_PORTS);
	*array_push(&listing->ports) = port;
	return true;
}

/* An identity holds what is known under one GUID, or under one LID and description. */
struct identity {
	uint64_t port_guid, number;
	uint8_t type;
	bool is_ambiguous;
	UT_hash_handle hh;
	char key[];
};

static struct identity *identity_for(struct identity **table, const void *key, size_t size)
{
	struct identity *identity;

	HASH_FIND(hh, *table, key, size, identity);
	if (!identity) {
		identity = zalloc(1, sizeof(*identity) + size);
		HASH_ADD_KEYPTR(hh, *table, memcpy(identity->key, key, size), size, identity);
	}
	return identity;
}

static void identities_free(struct identity *table)
{
	struct identity *identity = table, *next;

	HASH_CLEAR(hh, table);
	for (; identity; identity = next) {
		next = identity->hh.next;
		free(identity);
	}
}

static struct identity *identity_by_name(struct identity **table, const struct listed_end *end)
{
	char key[DESCRIPTION_SIZE + 32];

	return identity_for(table, key,
	                    snprintf(key, sizeof(key), "%u %.*s", draft_lid(end->lid),
	                             (int)MIN(end->description_length, DESCRIPTION_SIZE),
	                             end->description));
}

/* iblinkinfo gives a far end only a LID and a description, so its GUID comes from its own lines. */
static bool find_far_guids(struct listing *listing)
{
	struct draft *draft = listing->source->draft;
	struct identity *names = nullptr;
	unsigned invented = 0;
	bool ok = true;

	array_for_each(port, &listing->ports) {
		struct identity *own = identity_by_name(&names, &port->ends[0]);

		own->is_ambiguous |= own->port_guid && own->port_guid != port->ends[0].port_guid;
		own->port_guid = port->ends[0].port_guid;
	}
	array_for_each(port, &listing->ports) {
		struct listed_end *far = &port->ends[1];
		struct identity *named = ok && far->number && !far->port_guid
		                                 ? identity_by_name(&names, far)
		                                 : nullptr;

		if (!named)
			continue;
		if (!named->is_ambiguous) {
			far->port_guid =
				named->port_guid
					?: INVENTED_GUID_BASE +
						   INVENTED_GUID_STEP * (uint64_t)++invented;
			named->port_guid = draft_lid(far->lid) ? far->port_guid : named->port_guid;
		} else if (!identity_by_name(&names, &port->ends[0])->is_ambiguous) {
			far->number = 0; /* The other end's line will bring this link. */
		} else {
			ok = draft_fail(
				draft, port->place,
				"several nodes have the description and LID of each end of this "
				"link; "
				"use `iblinkinfo --line` or ibnetdiscover, which give their GUIDs");
		}
	}
	if (ok && invented)
		draft_warn(draft, (struct place){},
		           "%u port%s seen only from the other end; the file has no GUID for them, "
		           "so these are invented",
		           invented, invented > 1 ? "s are" : " is");
	identities_free(names);
	return ok;
}

/* An adapter has a GUID for each port, so one that is seen on two ports is a switch's. */
static void find_types(struct listing *listing)
{
	struct identity *guids = nullptr;

	for (unsigned pass = 0; pass < 2; pass++) {
		array_for_each(port, &listing->ports) {
			for (struct listed_end *end = port->ends;
			     end < port->ends + 2 && end->number; end++) {
				struct identity *seen = identity_for(&guids, &end->port_guid,
				                                     sizeof(end->port_guid));

				if (pass)
					end->type = end->type ?: seen->type ?: NODE_ADAPTER;
				else if (end->type || (!seen->type && seen->number &&
				                       seen->number != end->number))
					seen->type = end->type ?: NODE_SWITCH;
				seen->number = end->number;
			}
		}
	}
	identities_free(guids);
}

static void take_ids(struct draft_node *node, const struct listed_end *end)
{
	uint32_t oui = end->port_guid >> 40;

	if (end->node_guid) {
		node->system_guid = end->system_guid;
		node->has_system_guid = true;
		node->vendor_id = end->vendor_id;
		node->device_id = end->device_id;
	} else if (profile_knows_vendor(oui)) {
		node->vendor_id = oui;
	}
}

static bool take_end(struct draft *draft, struct place place, const struct listed_end *listed,
                     bool is_own_word, struct draft_end *end)
{
	/* Without a node GUID, that of port 1 stands in; on most adapters the two are the same. */
	uint64_t guid = listed->node_guid
	                        ?: listed->port_guid -
	                                   (listed->type == NODE_SWITCH ? 0 : listed->number - 1);
	char id[sizeof("H-0123456789abcdef")];
	struct draft_node *node = draft_mention(
		draft, place, id,
		snprintf(id, sizeof(id), "%c-%016" PRIx64, node_type_letter(listed->type), guid));
	bool is_new = node && !node->declared;

	if (!node ||
	    (is_new && !draft_declare(draft, place, node, listed->type, listed->port_count)))
		return false;
	node->guid = guid;
	if (listed->type == NODE_SWITCH)
		node->port0_guid = listed->port_guid;
	if (is_new || is_own_word)
		take_ids(node, listed);
	draft_describe(draft, place, node, listed->description, listed->description_length,
	               is_own_word);
	*end = (struct draft_end){ .node = node,
		                   .guid = listed->port_guid,
		                   .lid = draft_lid(listed->lid) };
	return draft_port_number(draft, place, listed->number, end);
}

static bool take_port(struct draft *draft, const struct listed_port *port)
{
	struct draft_cable cable = { .place = port->place };

	if (!take_end(draft, port->place, &port->ends[0], true, &cable.ends[0]))
		return false;
	if (!port->ends[1].number)
		return true;
	if (port->has_rate)
		draft_cable_measure(&cable, port->rate);
	else
		draft_warn(draft, port->place, "this link has no width and speed that is known");
	return take_end(draft, port->place, &port->ends[1], false, &cable.ends[1]) &&
	       draft_add_cable(draft, &cable);
}

bool listing_read(struct source *source,
                  bool (*read_line)(struct listing *listing, const char *line))
{
	struct listing listing = { .source = source };
	bool ok = true, lacks_guids = false, lacks_types = false;

	for (const char *line; ok && (line = source_line(source));)
		ok = read_line(&listing, line);
	array_for_each(port, &listing.ports) {
		lacks_guids |= port->ends[1].number && !port->ends[1].port_guid;
		lacks_types |= !port->ends[0].type || (port->ends[1].number && !port->ends[1].type);
	}
	ok = ok && (!lacks_guids || find_far_guids(&listing));
	if (ok && lacks_types)
		find_types(&listing);
	array_for_each(port, &listing.ports)
		ok = ok && take_port(source->draft, port);
	free(listing.ports.items);
	return ok;
}
