/* These functions relate hosts to their adapters and their names on the network. */
#pragma once

#include "model/fabric.h"

/* It returns an adapter's host, or the host that stands for a switch's processor. */
const struct host *node_machine(const struct fabric *fabric, const struct node *node);
/* One name may have a domain that the other lacks. */
bool hostnames_match(const char *a, const char *b);
/* It ignores case, and stops at `end`. */
uint64_t hostname_hash(const char *name, char end);
/* The writer calls this once all hosts have their hostnames. */
void hostnames_index(struct fabric *fabric);
/* It goes by names on the network, which have no case and may have a domain. It may give null. */
const struct host *lookup_hostname(const struct fabric *fabric, const char *name);

/* It counts the adapters that come before this one on its host. */
unsigned adapter_ordinal(const struct fabric *fabric, const struct node *node);

/* A program that names no port works on this one, which is the first with a link. */
const struct port *host_default_port(const struct fabric *fabric, const struct host *host);

/* Each adapter has a PCI bus of its own. */
static inline unsigned adapter_pci_bus(const struct fabric *fabric, const struct node *adapter)
{
	return 1 + adapter_ordinal(fabric, adapter);
}
