/* These functions find things by the names that users type. */
#pragma once

#include "base/error.h"
#include "model/query/hosts.h"
#include "model/query/labels.h"

/*
 * A name is one of labels.h, or a node or port GUID, or failing those HOST:DEVICE or a LID. These
 * return null for an unknown or ambiguous one, with an error that lists the nearest names or the
 * candidates.
 */
const struct node *lookup_node(const struct fabric *fabric, const char *name, struct error *error);
/* A port is NODE:NUMBER or NODE:CAGE. An adapter's GUID, LID or only cable needs no more. */
const struct port *lookup_port(const struct fabric *fabric, const char *name, struct error *error);
/* It returns the first real host if `name` is null. */
const struct host *lookup_host(const struct fabric *fabric, const char *name, struct error *error);

/* It works like lookup_host(), but a switch's name gives that switch's own processor. */
const struct host *lookup_machine(const struct fabric *fabric, const char *name,
                                  struct error *error);
/* It returns null unless the name is a host's own, and not that of one of its adapters. */
const struct host *lookup_whole_host(const struct fabric *fabric, const char *name);
/* It tells whether a name is meant for a node, and not for one of a node's ports. */
bool lookup_is_node(const struct fabric *fabric, const char *name);
/* It tells whether any node or host has this name, in either way, and perhaps more than one. */
bool lookup_knows(const struct fabric *fabric, const char *name);

/* It returns a host's default port, or any port of an adapter by its own name. */
const struct port *lookup_host_port(const struct fabric *fabric, const char *name,
                                    struct error *error);
/* It also finds a switch's port, which is port 0 unless the name has a number. */
const struct port *lookup_any_port(const struct fabric *fabric, const char *name,
                                   struct error *error);
