/*
 * One store holds all counters. Each has 64 bits and sticks at its maximum; MADs and sysfs are
 * views on it, each with its own width. A counter is the sum of three things: the packets that
 * programs have tallied on its link, meters that run with the fabric's clock, and plain events.
 */
#pragma once

#include "base/meter.h"
#include "model/counters/counter_list.h"
#include "model/fabric.h"

struct counter_info {
	const char *name;
	const char *file;       /* This is its name in sysfs's counters/, or null. */
	uint16_t first, parent; /* `first` is CTR_NONE unless the counter is one of many. */
	uint8_t file_width;
	uint64_t driver_traits; /* Adapters with one of these count it in their tallies. */
};

extern const struct counter_info counter_info[CTR_COUNT];

struct counter_name {
	char text[40];
};
struct counter_name counter_name(enum counter counter);
/* It finds a name as perfquery, opapmaquery or sysfs spells it, in any case, or returns -1. */
int counter_by_name(const char *name);

/* It returns the most arena that one port's counters can ever take. */
uint64_t counters_room(void);

/* A link layer is told of a counter that has risen, or that a steady rate is going to raise. */
struct rise {
	enum counter counter;
	const struct packet *cause; /* It may be null. */
	uint64_t due_ns;            /* It is 0 unless the rise is yet to come. */
};

/* A path goes there and back, each way with two LID-routed parts and a directed one. */
#define PATH_MAX_HOPS 1160

struct hop {
	uint32_t tally;
	uint32_t port; /* This is the sending port, or a switch's port 0. */
	uint16_t words;
	uint8_t vl, tag; /* model/vl.h explains these. */
};

/*
 * A path holds the links that a request and its response have crossed. They are not yet tallied,
 * because a reader may have to throw its work away.
 */
struct path {
	unsigned count;
	struct hop hops[PATH_MAX_HOPS];
};

/* It returns the first tally of a plane, which counters read from then on. */
static inline uint32_t tallies_of_plane(const struct fabric *fabric, unsigned sl, unsigned vl)
{
	unsigned plane = (sl < PLANE_SLS ? sl : 0) * PLANE_VLS + vl % PLANE_VLS;
	uint64_t bit = UINT64_C(1) << plane % 64;

	if (likely(!plane))
		return 0;
	if (!(load_once(fabric->used_planes[plane / 64]) & bit))
		fabric->used_planes[plane / 64] |= bit;
	return plane * cable_tallies(fabric->size);
}

/* Crossings are the packets and words in one direction of a link. Any process may add them. */
struct crossings {
	uint32_t tally, packets;
	uint64_t words;
};

static inline void crossings_commit(const struct fabric *fabric, struct crossings crossings)
{
	struct tally *tally = &fabric->tallies[crossings.tally];

	if (crossings.words == (uint64_t)crossings.packets * TALLY_USUAL_WORDS) {
		atomic_fetch_add_explicit(&fabric->usual_packets[crossings.tally],
		                          crossings.packets, memory_order_relaxed);
		return;
	}
	atomic_fetch_add_explicit(&tally->packets, crossings.packets, memory_order_relaxed);
	atomic_fetch_add_explicit(&tally->words, crossings.words, memory_order_relaxed);
}

/* It tallies the path and empties it. Any process may call it. */
void path_commit(const struct fabric *fabric, struct path *path);

/* Each adapter port has a tally for each driver counter, behind those of the links. */
static inline _Atomic uint64_t *adapter_tallies(const struct fabric *fabric,
                                                const struct port *port)
{
	return fabric->usual_packets + LINK_TALLIES(fabric->size) +
	       (size_t)port->end_port * DRIVER_COUNTERS;
}

/* These move a driver's counter, if the adapter has it. Any process may call them. */
static inline void adapter_add(const struct fabric *fabric, const struct port *port,
                               enum counter counter, uint64_t amount)
{
	if (port_profile(fabric, port)->traits & counter_info[counter].driver_traits)
		atomic_fetch_add_explicit(
			&adapter_tallies(fabric, port)[counter - CTR_FIRST_DRIVER], amount,
			memory_order_relaxed);
}

static inline void adapter_count(const struct fabric *fabric, const struct port *port,
                                 enum counter counter)
{
	adapter_add(fabric, port, counter, 1);
}

/* Only InfiniBand's 16 SLs have counters of their own. */
static inline enum counter sl_words_counter(unsigned sl, bool received)
{
	if (sl >= 16)
		return received ? CTR_RCV_WORDS : CTR_XMIT_WORDS;
	return (received ? CTR_SL_RCV_WORDS : CTR_SL_XMIT_WORDS) + sl;
}

/* It reads all counters since their last clear, as if `path`, which may be null, were tallied. */
void port_read_counters(const struct fabric *fabric, const struct port *port,
                        const struct path *path, uint64_t values[CTR_COUNT]);
uint64_t port_counter(const struct fabric *fabric, const struct port *port, enum counter counter);

/* It reads them as the port's performance agent reports them, which leaves some at 0. */
void port_report_counters(const struct fabric *fabric, const struct port *port,
                          const struct path *path, uint64_t values[CTR_COUNT]);
/* Totals are what tallies and meters have ever counted, modulo 2^64. No clear touches them. */
void port_read_totals(const struct fabric *fabric, const struct port *port, const struct path *path,
                      uint64_t totals[CTR_COUNT]);

/* Only the writer calls the rest. */

void port_count(struct fabric *fabric, const struct port *port, enum counter counter,
                uint64_t amount);
/* It leaves the counter's parents as they are. */
void port_count_alone(struct fabric *fabric, const struct port *port, enum counter counter,
                      uint64_t amount);
/* It sets each of `count` counters, but not their parents. */
void port_set_counters(struct fabric *fabric, const struct port *port, const struct path *path,
                       const uint16_t *counters, unsigned count, uint64_t value);

void port_clear_all_counters(struct fabric *fabric, const struct port *port);
/* These carry the counters over a change of the totals: the caller reads before and holds after. */
void port_read_raw_counters(const struct fabric *fabric, const struct port *port,
                            const struct path *path, uint64_t values[CTR_COUNT]);
void port_hold_counters(struct fabric *fabric, const struct port *port,
                        const uint64_t values[CTR_COUNT]);

/* It only stores the value, and needs the port's current totals. */
void port_hold_counter(struct fabric *fabric, const struct port *port, enum counter counter,
                       uint64_t value, const uint64_t totals[CTR_COUNT]);

static inline void port_clear_counter(struct fabric *fabric, const struct port *port,
                                      enum counter counter)
{
	port_set_counters(fabric, port, nullptr, &(uint16_t){ counter }, 1, 0);
}

/* An accrual lets one piece of code count both a single packet and a flow of them. */
struct accrual {
	struct fabric *fabric;
	bool is_rate; /* If so, amounts are for each second from `now_ns` on. */
	uint64_t now_ns;
	bool is_undone; /* It takes back rates that the very same amounts have added. */
};

static inline void meter_accrue(struct meter *meter, const struct accrual *accrual, double amount)
{
	if (accrual->is_undone)
		meter_slow_down(meter, amount, accrual->now_ns);
	else if (accrual->is_rate)
		meter_speed_up(meter, amount, accrual->now_ns);
	else
		meter_add(meter, amount);
}

void port_accrue(const struct accrual *accrual, const struct port *port, enum counter counter,
                 double amount);
/* It adds unicast data in one direction of a link, which both ends count. */
void tally_accrue(const struct accrual *accrual, uint32_t tally, unsigned sl, unsigned vl,
                  double words, double packets);
/* A tally that goes to a new cable must bring no fractions from the old one. */
void tally_forget_flows(struct fabric *fabric, uint32_t tally);
/* It sets every rate back to 0. */
void counters_stop(struct fabric *fabric, uint64_t now_ns);
