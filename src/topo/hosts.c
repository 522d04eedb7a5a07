#include "topo/hosts.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "model/query/hosts.h"
#include "model/query/lookup.h"

#define DEVICE_NUMBER_MAX 999

#define DEVICE_ID_AGGREGATION_NODE 0xcf09

struct member {
	/* These come from the description. Without a host name, `name_length` is 0. */
	uint8_t name_length, driver_length;
	uint16_t number;
	bool is_sociable;
	const char *driver;

	uint32_t host;
	struct member *leader; /* The leader is the host's first member in the file. */
	/* Only the leader has `lowest` and `count`. */
	struct member *lowest;
	unsigned count;
	struct member *next; /* The list is sorted by device number. */
	UT_hash_handle hh;
};

static const char *const drivers[] = {
	"mlx5_", "mlx4_", "mlx5_bond_", "mlx5_ib", "mthca", "qib", "ipath", "hfi1_", "hns_",
};

static bool take_device(const char *text, struct member *member)
{
	uint64_t number;

	if (take_text(&text, "HCA-") && take_decimal(&text, &number) && number) {
		number--;
	} else {
		size_t length = strlen(text);
		bool known = false;

		while (length && is_blank(text[length - 1]))
			length--;
		while (length && is_digit(text[length - 1]))
			length--;
		for (unsigned i = 0; i < ARRAY_SIZE(drivers); i++)
			known |= length == strlen(drivers[i]) && !memcmp(text, drivers[i], length);
		/* udev names a device after its PCI address or slot: "ibp65s0", "ibs2f1". */
		known |= length < DEVICE_NAME_SIZE - 3 && !strncmp(text, "ib", 2) &&
		         strspn(text, "abcdefghijklmnopqrstuvwxyzP0123456789") >= length;
		if (!known)
			return false;
		member->driver = text;
		member->driver_length = length;
		text += length;
		if (!take_decimal(&text, &number))
			return false;
	}
	member->number = number;
	return number <= DEVICE_NUMBER_MAX && !*skip_blanks(text);
}

/* It returns whether the adapter may share a host with others. */
static bool parse_description(const char *description, struct member *member)
{
	size_t length = strcspn(description, " \t");
	const char *rest = skip_blanks(description + length);

	if (length && take_device(rest, member)) {
		member->name_length = length;
		return true;
	}
	*member = (struct member){ .name_length = *rest ? 0 : length };
	return false;
}

static bool same_device(const struct member *a, const struct member *b)
{
	return a->number == b->number && (!a->driver || !b->driver ||
	                                  (a->driver_length == b->driver_length &&
	                                   !memcmp(a->driver, b->driver, a->driver_length)));
}

/* Two machines can have one name, as "localhost" often has; a repeated device gives that away. */
static bool join(struct member *leader, struct member *member, bool comes_last)
{
	struct member **link = &leader->lowest;

	for (const struct member *other = leader->lowest; other; other = other->next)
		if (same_device(other, member))
			return false;
	if (leader->count == HOST_MAX_ADAPTERS)
		return false;
	while (*link && ((*link)->number <= member->number || comes_last))
		link = &(*link)->next;
	member->next = *link;
	*link = member;
	member->leader = leader;
	member->host = leader->host;
	leader->count++;
	return true;
}

void hosts_group(const struct draft *draft, struct grouping *grouping)
{
	struct member *by_name = nullptr;

	*grouping = (struct grouping){ .members = NEW(struct member, draft->declared.count) };
	array_for_each(entry, &draft->declared) {
		const struct draft_node *node = *entry;
		struct member *member = &grouping->members[entry - draft->declared.items];
		struct member *leader = nullptr;

		if (node->type == NODE_SWITCH)
			continue;
		member->is_sociable = parse_description(draft_node_title(node), member) &&
		                      node->type == NODE_ADAPTER &&
		                      !draft->options->keeps_adapters_apart;
		if (member->is_sociable)
			HASH_FIND(hh, by_name, draft_node_title(node), member->name_length, leader);
		if (leader && join(leader, member, node->is_on_side))
			continue;
		if (leader)
			HASH_DEL(by_name, leader);
		if (member->is_sociable)
			HASH_ADD_KEYPTR(hh, by_name, draft_node_title(node), member->name_length,
			                member);
		member->host = grouping->host_count++;
		join(member, member, false);
	}
	HASH_CLEAR(hh, by_name);
}

int hosts_shared_name(const struct grouping *grouping, size_t node)
{
	const struct member *member = &grouping->members[node];

	return member->is_sociable && member == member->leader ? member->name_length : 0;
}

static void name_device(const struct draft *draft, const struct member *member, struct node *node)
{
	bool keeps_name =
		member->driver && (draft->options->profile == PROFILE_FROM_IDS ||
	                           (draft->options->with_roce && !node_layer(node)->has_manager));
	const char *driver = keeps_name ? member->driver : node_profile(node)->driver;
	int length = keeps_name ? member->driver_length : (int)strlen(driver);
	unsigned number = member->number;

	/* Under another driver's name, "ibp1s0" and "ibp2s0" would collide. */
	for (const struct member *other = member->leader->lowest; !keeps_name && other != member;
	     other = other->next)
		number += other->number == member->number ? DEVICE_NUMBER_MAX + 1 : 0;
	snprintf(node->device_name, sizeof(node->device_name), "%.*s%u", length, driver, number);
}

static void store_host(const struct grouping *grouping, const struct member *leader,
                       struct fabric *fabric)
{
	const struct node *node = &fabric->nodes[leader - grouping->members];
	struct label name = { {} };

	if (leader->name_length)
		memcpy(name.text, arena_find(fabric, node->alias) ?: node->description,
		       leader->name_length);
	else
		name = node_id(fabric, node);
	*AS_SEEN_BY(fabric, struct host, &fabric->hosts[leader->host]) = (struct host){
		.name = arena_store_text(fabric, name.text),
		.first_adapter = leader->lowest - grouping->members,
		.is_appliance = node->type == NODE_ROUTER ||
		                node->device_id == DEVICE_ID_AGGREGATION_NODE ||
		                strstr(node->description, "Aggregation Node"),
	};
}

/* A name of digits and dots would be taken for an address. */
static bool is_fit_for_network(const char *name)
{
	size_t length = 0;

	while (isalnum((uint8_t)name[length]) ||
	       (length && name[length] && strchr("._-", name[length])))
		length++;
	return !name[length] && length <= HOST_NAME_MAX && strspn(name, "0123456789.") < length &&
	       strncasecmp(name, "localhost", strlen("localhost")) != 0;
}

static void name_by_guid(struct fabric *fabric, struct host *host)
{
	const struct node *node = &fabric->nodes[host->first_adapter];

	host->hostname = arena_store_text(fabric, node_guid_id(node).text);
}

/* A plain table of open addresses keeps this from showing in the time and memory of a start. */
static void give_hostnames(struct fabric *fabric)
{
	size_t size = 2 * (size_t)fabric->size.hosts;
	struct host **by_name = NEW(struct host *, size);

	for_each_host(each, fabric) {
		struct host *host = AS_SEEN_BY(fabric, struct host, each);
		const char *name = host_name(fabric, host);
		size_t at = hostname_hash(name, '\0') % size;

		host->hostname = host->name;
		if (!is_fit_for_network(name)) {
			name_by_guid(fabric, host);
			continue;
		}
		while (by_name[at] && strcasecmp(host_name(fabric, by_name[at]), name) != 0)
			at = (at + 1) % size;
		if (by_name[at])
			name_by_guid(fabric, host);
		if (by_name[at] && by_name[at]->hostname == by_name[at]->name)
			name_by_guid(fabric, by_name[at]);
		by_name[at] = by_name[at] ?: host;
	}
	free(by_name);
	hostnames_index(fabric);
}

static void store_switch(struct fabric *fabric, struct host *host, struct node *node)
{
	struct word title = word_of(arena_find(fabric, node->alias) ?: node->description);
	struct label name = title.length ? (struct label){} : node_id(fabric, node);

	memcpy(name.text, title.text, title.length);
	strcpy(node->device_name, "switch0");
	*host = (struct host){ .name = arena_store_text(fabric, name.text),
		               .first_adapter = node_index(fabric, node),
		               .is_appliance = true };
}

void hosts_finish(struct fabric *fabric)
{
	struct host *next = AS_SEEN_BY(fabric, struct host,
	                               fabric->hosts + fabric->size.hosts - fabric->size.switches);

	for_each_switch(node, fabric)
		store_switch(fabric, next++, node);
	give_hostnames(fabric);
}

void hosts_store(const struct draft *draft, const struct grouping *grouping, struct fabric *fabric)
{
	for_each_node(node, fabric) {
		const struct member *member = &grouping->members[node_index(fabric, node)];

		if (node_is_switch(node))
			continue;
		node->host = member->host;
		node->next_adapter = member->next ? member->next - grouping->members : NONE;
		name_device(draft, member, node);
		if (member == member->leader)
			store_host(grouping, member, fabric);
	}
	hosts_finish(fabric);
}

void hosts_free(struct grouping *grouping)
{
	free(grouping->members);
}
