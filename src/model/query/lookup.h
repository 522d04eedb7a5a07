/* These functions find things by the names that users type, and name them in return. */
#pragma once

#include "base/error.h"
#include "model/fabric.h"

/* A label holds a name for one expression, as in printf("%s", node_label(fabric, node).text). */
struct label {
	char text[DESCRIPTION_SIZE + 32];
};

/* It returns the id that ibnetdiscover gives. */
struct label node_guid_id(const struct node *node);
/* It returns the id that the topology gave, or else that one. */
struct label node_id(const struct fabric *fabric, const struct node *node);
/* It returns the description, or the id of a node that has none. */
struct label node_label(const struct fabric *fabric, const struct node *node);
struct label port_label(const struct fabric *fabric, const struct port *port);

/*
 * A name is a host name, a description, an id, or a node or port GUID. These return null for an
 * unknown or ambiguous one, with an error that lists the nearest names or the candidates.
 */
const struct node *lookup_node(const struct fabric *fabric, const char *name, struct error *error);
/* A port's name is NODE:NUMBER. An adapter with one cable, or a port GUID, needs no number. */
const struct port *lookup_port(const struct fabric *fabric, const char *name, struct error *error);
/* It returns the first real host if `name` is null. */
const struct host *lookup_host(const struct fabric *fabric, const char *name, struct error *error);

/* It works like lookup_host(), but a switch's name gives that switch's own processor. */
const struct host *lookup_machine(const struct fabric *fabric, const char *name,
                                  struct error *error);
/* It returns an adapter's host, or the host that stands for a switch's processor. */
const struct host *node_machine(const struct fabric *fabric, const struct node *node);
/* It returns null unless the name is a host's own, and not that of one of its adapters. */
const struct host *lookup_whole_host(const struct fabric *fabric, const char *name);
/* It goes by names on the network, which have no case and may have a domain. It may give null. */
const struct host *lookup_hostname(const struct fabric *fabric, const char *name);
/* It tells whether any node or host has this name, in either way, and perhaps more than one. */
bool lookup_knows(const struct fabric *fabric, const char *name);

/* It counts the adapters that come before this one on its host. */
unsigned adapter_ordinal(const struct fabric *fabric, const struct node *node);

/* A program that names no port works on this one, which is the first with a link. */
const struct port *host_default_port(const struct fabric *fabric, const struct host *host);
/* It returns a host's default port, or any port of an adapter by its own name. */
const struct port *lookup_host_port(const struct fabric *fabric, const char *name,
                                    struct error *error);
/* It also finds a switch's port, which is port 0 unless the name has a number. */
const struct port *lookup_any_port(const struct fabric *fabric, const char *name,
                                   struct error *error);
