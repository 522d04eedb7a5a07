/* ibdiagnet2's db_csv is read twice: for the cabling, and once that is built for the state. */
#pragma once

#include "topo/read/sections.h"

struct db_node {
	uint64_t guid;
	struct draft_node *drafted;
	UT_hash_handle hh;
	/* Port numbers index these. */
	struct db_port {
		struct draft_end end;
		struct rate rate;
		bool has_rate;
	} ports[];
};

struct db_csv {
	struct sections sections;
	struct draft *draft;
	struct db_node *nodes;
	size_t port_total;
	bool has_active_link;
};

/* These return null, with the row bad, unless the row names a node or port that the file has. */
struct db_node *db_node_of(const struct db_csv *db, struct row *row, const char *guid_column);
struct db_port *db_port_of(const struct db_csv *db, struct row *row, const char *guid_column,
                           const char *number_column);

/* A column of speeds has each field of PortInfo in a byte of its own. This gives it as a set. */
unsigned db_speeds(struct row *row, const char *column);

/* It puts all that the devices can hold in the image. */
bool db_csv_read_state(struct db_csv *db);
