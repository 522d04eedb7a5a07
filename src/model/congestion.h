/* Each port of an adapter, and each switch as a whole, has congestion settings and a log. */
#pragma once

#include "model/fabric.h"
#include "wire/congestion.h"

#define CCT_BLOCK_ENTRIES 64
#define CCT_MAX_BLOCKS    31
#define LOG_MAX_EVENTS    96 /* Omni-Path's log holds so many. */

#define CONGESTION_TIME_UNIT_NS 1024

/* The mask has a bit for each port or SL. Bit 0 is the lowest of the last byte, as on the wire. */
struct wide_mask {
	uint8_t bytes[32];
};

static inline bool wide_mask_has(const struct wide_mask *mask, unsigned bit)
{
	return mask->bytes[31 - bit / 8] >> bit % 8 & 1;
}

struct marking {
	uint16_t rate; /* So many packets pass between marks. */
	/* A threshold of 0 never marks. The least size that is marked is in units of 64 bytes. */
	uint8_t threshold, packet_size;
};

struct switch_congestion {
	uint32_t control_map;
	struct wide_mask victims, starved;
	struct marking marking;
	uint16_t return_delay;
	uint8_t starvation_threshold;
	struct port_marking {
		struct marking marking;
		bool is_valid, is_for_starvation;
	} ports[NODE_MAX_PORTS + 1];
};

struct reactions {
	struct cc_adapter_setting setting;
	struct cc_sl_setting by_sl[32];
};

struct adapter_congestion {
	struct reactions reactions, staged; /* Only TRAIT_STAGES_CONGESTION uses `staged`. */
	uint16_t limit, received; /* `limit` is the last index in use; `received` counts entries. */
	uint16_t table[CCT_MAX_BLOCKS * CCT_BLOCK_ENTRIES];
};

/* It stands for one event, or for a run of them that a flow causes at a steady rate. */
struct congestion_event {
	uint64_t first_ns, last_ns;
	float per_s; /* It is 0 for a single event. */
	uint32_t slid, dlid, qp, remote_qp;
	uint8_t sl, transport;
	bool goes_on; /* Its last time is then the present. */
};

/* The masks have a bit for each port of a switch, or for each SL of an adapter. */
struct congestion_log {
	struct wide_mask since_read, now;
	unsigned capacity;
	/* hfi1's log is a ring of single events. Any other has one entry for each connection. */
	bool is_ring;
	uint64_t ended; /* So many events came before those that go on. */
	struct congestion_event events[LOG_MAX_EVENTS]; /* The latest comes first. */
};

struct congestion {
	struct key_guard key;
	struct congestion_log log;
	union {
		struct switch_congestion of_switch;
		struct adapter_congestion of_adapter;
	};
};

/* All ports of a switch share the switch's state. It reads as zeros until it is first written. */
const struct congestion *congestion_of(const struct fabric *fabric, const struct port *port);
struct congestion *congestion_edit(struct fabric *fabric, const struct port *port);

/* It gives the settings by which an adapter slows down, which are zeros if it never does. */
const struct adapter_congestion *congestion_heeded(const struct fabric *fabric,
                                                   const struct port *port);

/* It returns the share of packets of this size that a port marks while it is congested. */
double congestion_marks(const struct fabric *fabric, const struct port *port, double packet_bytes,
                        bool is_victim);

/* It returns the share of its link that a table entry leaves a sender. */
double congestion_throttle(const struct adapter_congestion *adapter, unsigned index);

/* It adds an event, and sets `bit` in the log's `since_read`. */
void congestion_log_note(struct congestion_log *log, struct congestion_event event, unsigned bit);
/* It adds an event that goes on until congestion_log_end(), which ends all such events. */
void congestion_log_add(struct congestion_log *log, struct congestion_event event, unsigned bit);
void congestion_log_end(struct congestion_log *log, uint64_t now_ns);

/* It is told an event of a log, the time at which that came, and its place in the attribute. */
typedef void congestion_log_visitor(void *context, const struct congestion_event *event,
                                    uint64_t at_ns, unsigned slot);
void congestion_log_visit(const struct congestion_log *log, uint64_t now_ns,
                          congestion_log_visitor *visit, void *context);
