/* A listing may lack the GUIDs and types of its nodes, which then follow from its other lines. */
#include <stdio.h>

#include "topo/read/listing.h"

/* The base has the "locally administered" bit, so that no vendor's GUID is the same. */
#define INVENTED_GUID_BASE UINT64_C(0x0200000000000000)
#define INVENTED_GUID_STEP 0x100

/* An adapter may have so many ports, but one that has more than two is rare. */
#define ADAPTER_PORTS_MAX   4
#define ADAPTER_PORTS_USUAL 2

/* An identity holds what is known under one GUID, or under one LID and description. */
struct identity {
	uint64_t port_guid, number;
	uint8_t type;
	bool is_ambiguous, has_own_lines, has_many_ports, leads_to_host;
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
	hash_free_all(names, free);
	return ok;
}

static bool mentions(const struct listed_end *end, const char *const *words)
{
	char text[DESCRIPTION_SIZE + 1];

	snprintf(text, sizeof(text), "%.*s", (int)end->description_length, end->description);
	while (*words && !strcasestr(text, *words))
		words++;
	return *words;
}

static bool is_described_as_switch(const struct listed_end *end)
{
	static const char *const switches[] = { "MF0;",  "switch", "Quantum", "Infiniscale",
		                                "spine", "leaf",   nullptr };
	static const char *const adapters[] = { "HCA", "mlx",         "mthca", "qib",
		                                "hfi", "Aggregation", nullptr };

	return mentions(end, switches) && !mentions(end, adapters);
}

/*
 * An adapter has a GUID for each port, so one that is seen on two ports is a switch's, even if an
 * old tool calls it a CA. Only a multi-plane adapter is like that too, and it leads to no host.
 */
static enum node_type type_of(const struct listed_end *end, const struct identity *seen)
{
	if (seen->has_many_ports && (seen->type != NODE_ADAPTER || seen->leads_to_host))
		return seen->type == NODE_ROUTER ? NODE_ROUTER : NODE_SWITCH;
	if (end->type || seen->type)
		return end->type ?: seen->type;
	if (seen->number > (seen->has_own_lines ? ADAPTER_PORTS_MAX : ADAPTER_PORTS_USUAL))
		return NODE_SWITCH;
	return !seen->has_own_lines && is_described_as_switch(end) ? NODE_SWITCH : NODE_ADAPTER;
}

static void find_types(struct listing *listing)
{
	struct identity *guids = nullptr;

	for (unsigned pass = 0; pass < 2; pass++) {
		array_for_each(port, &listing->ports) {
			for (unsigned side = 0; side < 2 && port->ends[side].number; side++) {
				struct listed_end *end = &port->ends[side];
				struct identity *seen = identity_for(&guids, &end->port_guid,
				                                     sizeof(end->port_guid));

				if (pass) {
					end->type = type_of(end, seen);
					continue;
				}
				seen->type = end->type ?: seen->type;
				seen->has_own_lines |= !side;
				seen->has_many_ports |= seen->number && seen->number != end->number;
				seen->leads_to_host |= port->ends[!side].type == NODE_ADAPTER;
				seen->number = end->number;
			}
		}
	}
	hash_free_all(guids, free);
}

bool listing_identify(struct listing *listing)
{
	bool lacks_guids = false;

	array_for_each(port, &listing->ports)
		lacks_guids |= port->ends[1].number && !port->ends[1].port_guid;
	if (lacks_guids && !find_far_guids(listing))
		return false;
	find_types(listing);
	return true;
}
