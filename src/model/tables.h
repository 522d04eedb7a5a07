/* Each of a manager's tables reads as its default until a write gives its owner a copy. */
#pragma once

#include "model/fabric.h"
#include "wire/port_info.h"

#define PKEY_MAX_ENTRIES 256
#define PKEY_FULL_MEMBER 0x8000
#define PKEY_DEFAULT     0xffff

#define GUID_MAX_ENTRIES 8

#define MULTICAST_MAX_ENTRIES 16384

#define NO_ROUTE 0xff

static inline uint16_t pkey_base(uint16_t pkey)
{
	return pkey & ~PKEY_FULL_MEMBER;
}

/* Two members of a partition may talk if one is a full member. */
static inline bool pkeys_may_talk(uint16_t a, uint16_t b)
{
	return pkey_base(a) == pkey_base(b) && (a | b) & PKEY_FULL_MEMBER;
}

/* It returns the most arena that the tables of a node and its ports can ever take. */
uint64_t tables_room(const struct profile *profile, struct table_sizes sizes, unsigned port_count);

/* It returns the table, which starts as a copy of `initial`. */
void *table_edit(struct fabric *fabric, _Atomic table_ref *table, const void *initial,
                 size_t bytes);

/* These put back the defaults, in the room that the tables have. */
void port_tables_reset(struct fabric *fabric, const struct port *port);
void forwarding_tables_reset(struct fabric *fabric, struct node *node);

unsigned pkey_table_size(const struct fabric *fabric, const struct port *port);
const uint16_t *pkey_table(const struct fabric *fabric, const struct port *port);
uint16_t *pkey_table_edit(struct fabric *fabric, const struct port *port);

/* Entry 0 is the port's own GUID; the others are 0 until a manager assigns them. */
uint64_t guid_table_get(const struct fabric *fabric, const struct end_port *end, unsigned index);
void guid_table_set(struct fabric *fabric, struct end_port *end, unsigned index, uint64_t guid);

/* A map has four bits for each SL, SL 0 in the top ones. `input` is 0 except on a switch. */
#define SL_TO_VL_DEFAULT UINT64_C(0x0123456701234567)

static inline uint64_t sl_to_vl_map(const struct fabric *fabric, const struct port *output,
                                    unsigned input)
{
	table_ref table = output->sl_to_vl;

	if (table)
		return ((const uint64_t *)arena_at(fabric, table))[input];
	/* Until told otherwise, a port uses only the VLs that it runs. */
	return SL_TO_VL_DEFAULT &
	       UINT64_C(0x1111111111111111) * (BIT(output->operational_vls - 1) - 1);
}

void sl_to_vl_set(struct fabric *fabric, const struct port *output, unsigned input, uint64_t map);

#define VL_ARBITRATION_MAX_ENTRIES 16

struct vl_arbitration {
	struct vl_weight low[VL_ARBITRATION_MAX_ENTRIES], high[VL_ARBITRATION_MAX_ENTRIES];
};

const struct vl_arbitration *vl_arbitration(const struct fabric *fabric, const struct port *port);
struct vl_arbitration *vl_arbitration_edit(struct fabric *fabric, const struct port *port);

/* It returns what the table holds for `lid`, even above the table's top. */
static inline unsigned linear_table_get(const struct fabric *fabric, const struct node *node,
                                        uint32_t lid)
{
	const _Atomic uint8_t *entries = arena_at(fabric, node->linear.entries);

	return lid < load_once(node->linear.size) ? load_once(entries[lid]) : NO_ROUTE;
}

void linear_table_read(const struct fabric *fabric, const struct node *node, uint32_t first,
                       uint8_t *ports, uint32_t count);

/* It returns the table, with its first `size` entries ready to be written. */
uint8_t *linear_table_edit(struct fabric *fabric, struct node *node, uint32_t size);

/* It does the same for the switch's plan. */
uint8_t *linear_plan_edit(struct fabric *fabric, struct node *node, uint32_t size);

/* An entry of the multicast table is a mask of ports, in words of 16. `group` counts from 0. */
static inline unsigned multicast_words(unsigned port_count)
{
	return port_count / 16 + 1;
}

uint16_t multicast_table_get(const struct fabric *fabric, const struct node *node, uint32_t group,
                             unsigned word);
void multicast_table_set(struct fabric *fabric, struct node *node, uint32_t group, unsigned word,
                         uint16_t ports);

/* It reserves a switch's forwarding tables. Their pages stay untouched until they are written. */
void forwarding_tables_init(struct fabric *fabric, struct node *node);
