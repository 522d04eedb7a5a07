/* Subnet administration: answering one query. */
#pragma once

#include "agent/agent.h"
#include "manager/internal.h"

#define SA_MAX_RESPONSE (128 << 20)

/* 4.096 us times two to this power: about a second. */
#define PACKET_LIFE 18

struct query {
	struct manager *manager;
	struct port *sm_port;
	uint8_t mad[MAD_MAX_SIZE];

	/* From sa_answer(). The caller frees the response. */
	uint8_t *response;
	size_t length, capacity;

	/* For the handlers. */
	const uint8_t *wanted; /* the record in the request */
	uint64_t components;
	unsigned record_size;
};

static inline bool query_is_opa(const struct query *query)
{
	return query->mad[MAD_CLASS_VERSION] == MAD_OPA_VERSION;
}

void sa_answer(struct query *query);

typedef void query_adder(struct query *query, struct port *port);

struct service {
	uint16_t attribute;
	uint8_t method; /* a Get also stands for a GetTable */
	uint16_t record_size;
	/* It has one of these. A handler adds its records, and returns 0 or a status. */
	unsigned (*handle)(struct query *query);
	query_adder *add_address, *add_port; /* see query_each_port() */
};

/* Ends with zeros. */
extern const struct service opa_services[];

unsigned sa_get_class_port_info(struct query *query);
unsigned sa_get_paths(struct query *query);
unsigned sa_get_members(struct query *query);
/* NULL if there is no such group, or if `member` is not NULL and not in it. */
const struct member_record *group_record(const struct manager *manager, struct gid gid,
                                         const struct port *member);
unsigned sa_join(struct query *query);
unsigned sa_leave(struct query *query);

/*
 * Calls `add` for each end port, or only for the one whose LID is the query's first component. With
 * `all_ports` a switch's other ports follow its port 0, on Omni-Path those that are up.
 */
unsigned query_each_port(struct query *query, query_adder *add, bool all_ports);
/* What a Get of the attribute would give, were it sent to the port's node. */
void query_ask_agent(const struct query *query, struct port *port,
                     const struct attribute *attribute, uint32_t modifier, uint8_t *wire,
                     size_t size);
/* Zeroed room for one more record. */
uint8_t *query_add(struct query *query);

/*
 * Takes the last record back unless it equals the wanted one in each of `components`. `widths` has
 * the bits of every component, and ends with 0.
 */
void query_filter(struct query *query, const uint16_t *widths, uint64_t components);

/* These find only what the sm_port can reach, and otherwise give NULL. */
struct port *query_port_by_lid(const struct query *query, uint32_t lid);
struct port *query_port_by_gid(const struct query *query, struct gid gid);

/*
 * The values of a selected field, in an order that its codes may lack. `have` is the most that is
 * possible, and is lowered if the query asks for less. Returns false if it cannot be met.
 */
bool query_select(const struct query *query, uint64_t pair, struct selected wanted, bool is_rate,
                  struct selected *have);
