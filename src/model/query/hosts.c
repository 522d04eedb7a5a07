#include "model/query/hosts.h"

#include <ctype.h>
#include <strings.h>

const struct host *node_machine(const struct fabric *fabric, const struct node *node)
{
	const struct host *host = fabric->hosts + fabric->size.hosts - fabric->size.switches;

	if (!node_is_switch(node))
		return &fabric->hosts[node->host];
	while (host->first_adapter != node_index(fabric, node))
		host++;
	return host;
}

bool hostnames_match(const char *a, const char *b)
{
	while (*a && tolower((uint8_t)*a) == tolower((uint8_t)*b))
		a++, b++;
	return (!*a && (!*b || *b == '.')) || (*a == '.' && !*b);
}

uint64_t hostname_hash(const char *name, char end)
{
	uint64_t hash = 0;

	while (*name && *name != end)
		hash = hash * 131 + tolower((uint8_t)*name++);
	return random_mix(hash);
}

/* Names that match agree up to their first dot. */
static uint32_t bucket_of(const struct fabric *fabric, const char *name)
{
	return hostname_hash(name, '.') % fabric->size.hosts;
}

void hostnames_index(struct fabric *fabric)
{
	struct host *hosts = AS_SEEN_BY(fabric, struct host, fabric->hosts);

	for (uint32_t i = 0; i < fabric->size.hosts; i++)
		hosts[i].first_in_bucket = NONE;
	for (uint32_t i = fabric->size.hosts; i--;) {
		struct host *bucket = &hosts[bucket_of(fabric, host_hostname(fabric, &hosts[i]))];

		hosts[i].next_in_bucket = bucket->first_in_bucket;
		bucket->first_in_bucket = i;
	}
}

const struct host *lookup_hostname(const struct fabric *fabric, const char *name)
{
	const struct host *found = nullptr;

	for (uint32_t i = fabric->hosts[bucket_of(fabric, name)].first_in_bucket; i != NONE;
	     i = fabric->hosts[i].next_in_bucket) {
		const struct host *host = &fabric->hosts[i];

		if (!hostnames_match(name, host_hostname(fabric, host)))
			continue;
		if (!strcasecmp(name, host_hostname(fabric, host)))
			return host;
		found = found ?: host;
	}
	return found;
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
