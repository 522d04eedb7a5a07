/* Subnet administration answers queries from what the built-in manager has found. */
#pragma once

#include "manager/routing/subnet.h"
#include "wire/sa.h"

#define SA_MAX_RESPONSE (128 << 20)
/* A packet lives for 4.096 us times two to this power, which is about a second. */
#define PACKET_LIFE 18

struct sa {
	const struct subnet *subnet;
	ARRAY(struct group *) groups; /* Multicast LIDs index it, and it may have gaps. */
	uint32_t *by_guid;            /* It is null until a query needs it. */
};

struct query {
	struct sa *sa;
	const struct port *sm_port;
	uint8_t mad[MAD_MAX_SIZE];

	/* sa_answer() makes the response, and the caller frees it. */
	uint8_t *response;
	size_t length, capacity;

	/* The rest is for this folder. */
	const struct fabric *fabric;
	enum dialect dialect;
	struct sa_header header;
	const struct record_layout *record;
	const uint8_t *wanted;                       /* It points to the record in the request. */
	uint8_t mask[MAD_MAX_SIZE - SA_DATA_OFFSET]; /* It marks the bits of `wanted` that count. */
};

void sa_answer(struct query *query);
void sm_info_encode(const struct fabric *fabric, const struct port *sm_port, enum dialect dialect,
                    uint8_t *wire);

void groups_init(struct sa *sa);
/* It drops the members that are gone, and routes every group anew. */
void groups_update(struct sa *sa);
void groups_free(struct sa *sa);
/* It returns null if there is no such group, or if `member` is not null and not in it. */
const struct member_record *group_record(const struct sa *sa, struct gid gid,
                                         const struct port *member);

/* A handler adds the records that a query asks for, and returns 0 or a status. */
typedef unsigned query_handler(struct query *query);
/* An adder adds the records of one port. */
typedef void query_adder(struct query *query, const struct port *port);

query_handler sa_get_paths, sa_get_members, sa_join, sa_leave, sa_get_ports, sa_get_pkeys,
	sa_get_virtual_fabrics, sa_get_fabric_info;
query_adder sa_add_node, sa_add_link, sa_add_switch, sa_add_manager, sa_add_linear_table,
	sa_add_multicast_table, sa_add_cable;

/* It calls `add` for each end port or the one asked for. `all_ports` adds a switch's others. */
unsigned query_each_port(struct query *query, query_adder *add, bool all_ports);
/* It returns zeroed room for one more record. */
uint8_t *query_add(struct query *query);
/* It takes the last record back unless that equals the wanted one under the mask. */
void query_filter(struct query *query);
/* It adds and filters a record made of `id`, with the port's LID, and an attribute of its SMA. */
void query_add_attribute(struct query *query, const struct port *port, struct record_id id,
                         uint16_t attribute, uint32_t modifier);

/* A GUID that changes takes its links down, so it is enough to call this at each sweep. */
void gids_forget(struct sa *sa);

/* These find only what the SM port can reach, and otherwise give null. */
const struct port *query_port_by_lid(const struct query *query, uint32_t lid);
const struct port *query_port_by_gid(const struct query *query, struct gid gid);

/*
 * It meets the query's wish for an MTU, rate or lifetime, if `asked` has one, or returns false.
 * `have` is the most that is possible, and is lowered if the query wants less.
 */
bool query_select(struct selected asked, struct selected wanted, bool is_rate,
                  struct selected *have);
