/* Finding things by the names that users type, and naming them in return. */
#pragma once

#include "base/error.h"
#include "model/fabric.h"

/* Holds a name for the length of an expression: printf("%s", node_label(fabric, node).text). */
struct label {
	char text[DESCRIPTION_SIZE + 32];
};

/* The id that ibnetdiscover would give, or the one that the topology did. */
struct label node_id(const struct fabric *fabric, const struct node *node);
/* The description, or the id of a node that has none. */
struct label node_label(const struct fabric *fabric, const struct node *node);
struct label port_label(const struct fabric *fabric, const struct port *port);

/*
 * A name is a host name, a description, an id, or a node or port GUID. These return NULL for an
 * unknown or ambiguous one, with an error that lists the nearest names or the candidates.
 */
const struct node *lookup_node(const struct fabric *fabric, const char *name, struct error *error);
/* NODE:NUMBER; a node with one cable, or a port GUID, needs no number. */
const struct port *lookup_port(const struct fabric *fabric, const char *name, struct error *error);
/* With no name, the first real host. */
const struct host *lookup_host(const struct fabric *fabric, const char *name, struct error *error);

/* The same, or for a switch's name its own processor. */
const struct host *lookup_machine(const struct fabric *fabric, const char *name,
                                  struct error *error);
/* A node's own host, or that of a switch's processor. */
const struct host *node_machine(const struct fabric *fabric, const struct node *node);
/* NULL unless the name is a host's own, and not one of its adapters'. */
const struct host *lookup_whole_host(const struct fabric *fabric, const char *name);

/* The port on which a program that names none would work: the first one with a link. */
const struct port *host_default_port(const struct fabric *fabric, const struct host *host);
/* That port of a host, or any port of an adapter by its own name. */
const struct port *lookup_host_port(const struct fabric *fabric, const char *name,
                                    struct error *error);
/* The same, or a switch's port, which is 0 unless it is named. */
const struct port *lookup_any_port(const struct fabric *fabric, const char *name,
                                   struct error *error);
