/* opareport's snapshot has each port's counters and tables, and each switch's routes. */
#pragma once

#include "topo/read/source.h"

/* An entry is one number of a table. */
struct xml_entry {
	uint64_t value;
	uint32_t index;
	uint32_t node; /* It indexes the nodes of the XML. */
	uint8_t table, port, vl;
	uint8_t first_output, last_output; /* Only a map from SC to SC has these. */
};

struct xml_tables {
	ARRAY(struct xml_entry) entries;
	struct xml_entry next; /* The open elements have said this much of the next entry. */
	unsigned depth;        /* The open table has this depth, or 0 if there is none. */
	uint32_t count, label; /* It has had so many entries. The last attribute gave the label. */
	struct {
		char name[40];
		int counter;
	} counters[64];
};

/* The parser calls these for the elements in a node, and sets `next.node` and `next.port`. */
void xml_tables_start(struct xml_tables *tables, unsigned depth, const char *name,
                      const char **attributes);
/* It returns false if the element of a table holds no number. */
bool xml_tables_end(struct xml_tables *tables, unsigned depth, const char *name, const char *text);

/* It leaves out an entry for which the device has no room. */
void xml_entry_store(struct fabric *fabric, struct node *node, const struct xml_entry *entry);
