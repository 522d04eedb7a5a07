/* Congestion control: the settings and the log of an adapter's port, or of a whole switch. */
#pragma once

#include "model/fabric.h"
#include "wire/congestion.h"

#define CCT_BLOCK_ENTRIES 64
#define CCT_MAX_BLOCKS    31
#define LOG_MAX_EVENTS    96 /* on Omni-Path */

#define CONGESTION_TIME_UNIT_NS 1024

/* A bit for each port or SL; bit 0 is the lowest of the last byte, as on the wire. */
struct wide_mask {
	uint8_t bytes[32];
};

static inline bool wide_mask_has(const struct wide_mask *mask, unsigned bit)
{
	return mask->bytes[31 - bit / 8] >> bit % 8 & 1;
}

struct marking {
	uint16_t rate;                  /* packets between marks */
	uint8_t threshold, packet_size; /* 0 never marks; the least size, in 64 bytes */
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
	struct reactions reactions, staged; /* the second for TRAIT_STAGES_CONGESTION */
	uint16_t limit, received;           /* the last index in use; how many entries have come */
	uint16_t table[CCT_MAX_BLOCKS * CCT_BLOCK_ENTRIES];
};

struct congestion_event {
	uint64_t last_ns;
	uint32_t slid, dlid, qp;
	uint8_t sl, transport;
	bool goes_on; /* so its last time is now */
};

/* The masks are of a switch's ports or an adapter's SLs. */
struct congestion_log {
	struct wide_mask since_read, now;
	unsigned capacity;
	struct congestion_event events[LOG_MAX_EVENTS]; /* the latest first */
};

struct congestion {
	struct key_guard key;
	struct congestion_log log;
	union {
		struct switch_congestion of_switch;
		struct adapter_congestion of_adapter;
	};
};

/* For any port of a switch, the switch's. All zeros until it is first written. */
const struct congestion *congestion_of(const struct fabric *fabric, const struct port *port);
struct congestion *congestion_edit(struct fabric *fabric, const struct port *port);

/* The share of packets of this size that a port marks while it is congested. */
double congestion_marks(const struct fabric *fabric, const struct port *port, double packet_bytes,
                        bool is_victim);

/* The share of its link that a table entry leaves a sender. */
double congestion_throttle(const struct adapter_congestion *adapter, unsigned index);

/* Adds an event at `bit` of the log's masks. */
void congestion_log_note(struct congestion_log *log, struct congestion_event event, unsigned bit);
/* Adds an event that goes on. */
void congestion_log_add(struct congestion_log *log, struct congestion_event event, unsigned bit);
/* Ends all that go on. */
void congestion_log_end(struct congestion_log *log, uint64_t now_ns);
