/* An Omni-Path port has this state beyond InfiniBand's. It reads as at power-on until written. */
#pragma once

#include "model/counters/counter_list.h"
#include "model/fabric.h"
#include "wire/opa.h"

#define OPA_MAP_SIZE  32 /* There are so many SLs, SCs and VLs. */
#define OPA_DATA_VLS  8
#define SC_MANAGEMENT 15

#define OPA_BUFFER_SPACE 0x880 /* The unit is 64 bytes. */
#define OPA_VL15_CREDITS 0x110

#define FORMATS_9B_AND_16B 0xa

#define PKEY_LIMITED_MANAGER 0x7fff
#define PKEY_FULL_MANAGER    0xffff
#define PKEY_APPLICATIONS    0x8001 /* Managers put this in the first slot. */
#define PKEY_MANAGER_SLOT    2

/* These values are the codes of PortInfo. */
enum down_reason {
	DOWN_FIRST_ERROR = 1, /* Each bit of PortErrorAction has a reason, from here on. */
	DOWN_UNKNOWN = 33,
	DOWN_NEIGHBOR_UNKNOWN = 36,
	DOWN_FM_BOUNCE = 39,
	DOWN_WIDTH_POLICY = 41,
	DOWN_SMA_DISABLED = 61,
};

#define INIT_REASON_LINK_UP   1
#define INIT_REASON_TRANSIENT 8 /* The reasons from here on end when the link next rises. */

/* A port remembers the first error of each of these kinds. They are in the order of ErrorInfo. */
enum latch {
	LATCH_RECEIVE,
	LATCH_OVERRUN,
	LATCH_XMIT_CONSTRAINT,
	LATCH_RCV_CONSTRAINT,
	LATCH_RELAY,
	LATCH_UNCORRECTABLE,
	LATCH_CONFIGURATION,
	LATCH_COUNT,
};

/* The port restarts its link when the clock gets here, if the counter's total has come that far. */
struct bounce {
	uint64_t due_ns, total;
	uint16_t counter;
	uint8_t reason; /* It is 0 unless a bounce is pending. */
};

struct sc_map {
	uint8_t to[OPA_MAP_SIZE];
};

enum sc_map_id {
	MAP_SL_TO_SC,
	MAP_SC_TO_SL,
	MAP_SC_TO_VL,
	MAP_SC_TO_NEIGHBOR_VL,
	MAP_COUNT,
};

struct opa_port {
	struct sc_map maps[MAP_COUNT];
	_Atomic table_ref sc_to_sc; /* On a switch it holds a map for each input port. */
	uint8_t mtu[16];            /* Each VL has its own. */
	uint8_t data_vls;
	uint8_t remappings[OPA_MAP_SIZE]; /* These count how often each SL has got another SC. */
	struct buffer_limits buffers[1 + 16]; /* The first is for all VLs together. */
	uint8_t starved_vls;                  /* Their buffers leave them no credits. */

	bool is_configured, is_beaconing;
	bool is_unmanaged; /* The adapter's switch port lets it manage nothing. */
	uint8_t init_reason, down_reason, neighbor_down_reason;
	uint8_t downgrade_widths; /* The link may go on at these after losing lanes. */
	uint8_t lanes_lost;       /* The link has lost so many since it trained. */
	/* A manager's wish takes effect at training. With 0, all supported modes are enabled. */
	uint8_t crc_wanted, crc_enabled, crc_active;
	uint8_t lanes_at_last_reading; /* model/counters/waiting.h explains these two. */
	_Atomic table_ref cycles_read;
	struct latched_error latches[LATCH_COUNT];
	uint32_t error_actions, trap_qp;
	struct bounce bounce;

	/* A manager expects to read these back. Nothing else looks at them. */
	uint64_t preemption;
	uint32_t attached_lid, flow_control_mask, sa_qp;
	uint16_t mode, interleave, preempting_limit, pkey_8b, pkey_10b, formats;
	uint8_t credit_rate, queue_limits[OPA_MAP_SIZE];
};

extern const struct opa_port opa_port_initial;

static inline const struct opa_port *opa_port(const struct fabric *fabric, const struct port *port)
{
	return arena_find(fabric, port->opa) ?: &opa_port_initial;
}

struct opa_port *opa_port_edit(struct fabric *fabric, const struct port *port);

/* It returns the most arena that this state takes for one port. */
uint64_t opa_port_room(unsigned inputs);

/* The map tells how a switch changes the SC of what comes in by `input` and leaves by `output`. */
static inline const struct sc_map *sc_to_sc(const struct fabric *fabric, const struct port *output,
                                            unsigned input)
{
	const struct sc_map *maps = arena_find(fabric, opa_port(fabric, output)->sc_to_sc);

	return maps ? &maps[input] : &opa_port_initial.maps[MAP_SL_TO_SC];
}

void sc_to_sc_set(struct fabric *fabric, const struct port *output, unsigned input,
                  const struct sc_map *map);

/* It returns a bit for each data VL that has any limit of its own. */
unsigned opa_vls_with_credits(const struct opa_port *opa);

/* It tells whether the far end lets this adapter hold the full management key. */
bool opa_may_manage(const struct fabric *fabric, const struct port *port);

/* The link state machine calls this. The first reason stays until a manager clears it. */
void opa_note_down_reason(struct fabric *fabric, const struct port *port, enum down_reason reason);
/* It ends the port's pending bounce, and restarts the link if the error has really come. */
void opa_bounce(struct fabric *fabric, struct port *port);
