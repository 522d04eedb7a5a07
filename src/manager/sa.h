/* Subnet administration: answering one query. */
#pragma once

#include "manager/internal.h"

#define SA_MAX_RESPONSE (64 << 20)

/* 4.096 us times two to this power: about a second. */
#define PACKET_LIFE 18

struct query {
	struct manager *manager;
	struct port *seat;
	uint8_t mad[MAD_IB_SIZE];

	/* From sa_answer(). The caller frees the response. */
	uint8_t *response;
	size_t length, capacity;

	/* For the handlers. */
	const uint8_t *wanted; /* the record in the request */
	uint64_t components;
	unsigned record_size;
};

void sa_answer(struct query *query);

/* Handlers add their records, and return 0 or a status. */
unsigned sa_get_paths(struct query *query);
unsigned sa_get_members(struct query *query);
unsigned sa_join(struct query *query);
unsigned sa_leave(struct query *query);

/* Zeroed room for one more record. */
uint8_t *query_add(struct query *query);

/*
 * Takes the last record back unless it equals the wanted one in each of `components`. `widths` has
 * the bits of every component, and ends with 0.
 */
void query_filter(struct query *query, const uint16_t *widths, uint64_t components);

/* These find only what the seat can reach, and otherwise give NULL. */
struct port *query_port_by_lid(const struct query *query, uint32_t lid);
struct port *query_port_by_gid(const struct query *query, struct gid gid);

/*
 * The values of a selected field, in an order that its codes may lack. `have` is the most that is
 * possible, and is lowered if the query asks for less. Returns false if it cannot be met.
 */
bool query_select(const struct query *query, uint64_t pair, struct selected wanted, bool is_rate,
                  struct selected *have);
