/* A label is the name that we print. It belongs to one thing alone, and lookup.h finds it again. */
#pragma once

#include "base/text.h"
#include "model/fabric.h"

/* It holds a name for one expression, as in printf("%s", node_label(fabric, node).text). */
struct label {
	char text[DESCRIPTION_SIZE + 32];
};

/* It returns the id that ibnetdiscover gives. */
struct label node_guid_id(const struct node *node);
/* It returns the id that the topology gave, or else that one. */
struct label node_id(const struct fabric *fabric, const struct node *node);

/* It returns the first of the alias, the description and the ids that is this node's alone. */
struct label node_label(const struct fabric *fabric, const struct node *node);
struct label port_label(const struct fabric *fabric, const struct port *port);
/* It returns the host's name, or if others have that too the label of its first adapter. */
struct label host_label(const struct fabric *fabric, const struct host *host);

/* A node answers to these. The first three may be its label. */
enum name_kind {
	NAME_ALIAS,
	NAME_DESCRIPTION,
	NAME_ID,
	NAME_OF_SWITCH, /* This is the NAME in a managed Mellanox switch's "MF0;NAME:MODEL/U1". */
	NAME_OF_HOST,
	NAME_KINDS,
};

/* Names are compared as they are printed. One that is printed otherwise than it is goes in `room`.
 */
struct word name_as_printed(struct word name, struct label *room);
/* The word is empty if the node has no name of that kind. */
struct word node_name(const struct fabric *fabric, const struct node *node, enum name_kind kind,
                      struct label *room);

/* It reads a GUID as ibnetdiscover, sysfs or ibstat spells it, or gives 0. Short hex is a name. */
uint64_t guid_in_name(const char *text);
