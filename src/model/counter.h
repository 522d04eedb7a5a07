/*
 * The one counter store. Every counter has 64 bits and sticks at its maximum; MADs and sysfs are
 * views on it, each with its own width. Data is counted in words of 4 bytes.
 */
#pragma once

#include "model/fabric.h"

/* Identifier, perfquery's name, sysfs's name, and the width of the sysfs file in bits. */
/* clang-format off */
#define COUNTERS(X) \
	X(SYMBOL_ERRORS,         "SymbolErrorCounter",           "symbol_error",                    16) \
	X(LINK_ERROR_RECOVERY,   "LinkErrorRecoveryCounter",     "link_error_recovery",              8) \
	X(LINK_DOWNED,           "LinkDownedCounter",            "link_downed",                      8) \
	X(RCV_ERRORS,            "PortRcvErrors",                "port_rcv_errors",                 16) \
	X(RCV_REMOTE_ERRORS,     "PortRcvRemotePhysicalErrors",  "port_rcv_remote_physical_errors", 16) \
	X(RCV_RELAY_ERRORS,      "PortRcvSwitchRelayErrors",     "port_rcv_switch_relay_errors",    16) \
	X(XMIT_DISCARDS,         "PortXmitDiscards",             "port_xmit_discards",              16) \
	X(XMIT_CONSTRAINT,       "PortXmitConstraintErrors",     "port_xmit_constraint_errors",      8) \
	X(RCV_CONSTRAINT,        "PortRcvConstraintErrors",      "port_rcv_constraint_errors",       8) \
	X(LINK_INTEGRITY_ERRORS, "LocalLinkIntegrityErrors",     "local_link_integrity_errors",      4) \
	X(BUFFER_OVERRUNS,       "ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors",  4) \
	X(VL15_DROPPED,          "VL15Dropped",                  "VL15_dropped",                    16) \
	X(QP1_DROPPED,           "QP1Dropped",                   NULL,                               0) \
	X(XMIT_WAIT,             "PortXmitWait",                 "port_xmit_wait",                  32) \
	X(XMIT_WORDS,            "PortXmitData",                 "port_xmit_data",                  64) \
	X(RCV_WORDS,             "PortRcvData",                  "port_rcv_data",                   64) \
	X(XMIT_PACKETS,          "PortXmitPkts",                 "port_xmit_packets",               64) \
	X(RCV_PACKETS,           "PortRcvPkts",                  "port_rcv_packets",                64) \
	X(XMIT_UNICAST,          "PortUnicastXmitPkts",          "unicast_xmit_packets",            64) \
	X(RCV_UNICAST,           "PortUnicastRcvPkts",           "unicast_rcv_packets",             64) \
	X(XMIT_MULTICAST,        "PortMulticastXmitPkts",        "multicast_xmit_packets",          64) \
	X(RCV_MULTICAST,         "PortMulticastRcvPkts",         "multicast_rcv_packets",           64)

enum counter {
#define X(id, ...) CTR_##id,
	COUNTERS(X)
#undef X
	CTR_COUNT,
};
/* clang-format on */

struct counter_info {
	const char *name, *sysfs_name;
	uint8_t sysfs_width;
};

extern const struct counter_info counter_info[CTR_COUNT];

/* A counter reads as `held`, plus what its link's tally has gained since `tally_seen`. */
struct counters {
	uint64_t held[CTR_COUNT], tally_seen[CTR_COUNT];
};

/* There and back, each way with two LID-routed parts and a directed one. */
#define TRAIL_MAX_HOPS 1160

struct hop {
	uint32_t channel;
	uint32_t port; /* that sends, or a switch's port 0 */
	uint32_t words;
};

/*
 * The links that a request and its response have crossed, but that are not yet tallied: a reader
 * may have to throw its work away.
 */
struct trail {
	unsigned count;
	struct hop hops[TRAIL_MAX_HOPS];
};

/* Tallies the trail and empties it. Any process may. */
void trail_commit(const struct fabric *fabric, struct trail *trail);

/* All counters since their last clear, as if `trail` (or NULL) were tallied. */
void port_read_counters(const struct fabric *fabric, const struct port *port,
                        const struct trail *trail, uint64_t values[CTR_COUNT]);

/* The rest is for the writer. */
void port_count(struct fabric *fabric, struct port *port, enum counter counter, uint64_t amount);
void port_set_counter(struct fabric *fabric, struct port *port, const struct trail *trail,
                      enum counter counter, uint64_t value);

/* Either spelling, in any case; or -1. */
int counter_by_name(const char *name);
