/*
 * These structs hold every fault that a user can give a fabric. They lie in the image and hold no
 * pointers. All zeros is a sound port or node. Only the writer calls the functions.
 */
#pragma once

#include "model/module.h"

struct fabric;
struct node;
struct port;

#define ERRORS_MAX_PER_S   1000000000
#define FLAP_MIN_PERIOD_NS (100 * NS_PER_MS)

/* A flapping link goes down and comes back by itself; sim/flap.c keeps its time. */
struct flap {
	uint64_t period_ns, down_ns; /* A period of 0 means no flapping. */
	uint64_t count;              /* It falls so many more times, or with 0 for ever. */
	uint64_t next_ns;            /* It next changes then, on the fabric's clock. */
};

struct port_faults {
	double loss;         /* This share of arriving packets is damaged. */
	double errors_per_s; /* These come while the link is up, whatever is sent. */
	double ber;          /* This share of arriving bits is wrong, before FEC. */
	struct module_faults module;
	struct flap flap; /* Only the cable's lower end has it. */
	/* Both ends of a cable agree on these. */
	uint16_t speeds_lost;
	uint8_t widths_lost;
	uint8_t stuck_in; /* It is PORT_DOWN for Polling, PORT_INIT, or 0. */
	bool is_unplugged;
	/* These keep what the port had before a fault replaced it. */
	bool has_false_lid, was_recabled;
	uint8_t true_lmc;
	uint32_t true_lid, planned_peer;
};

struct node_faults {
	uint64_t true_guid; /* It is 0 unless the node has been given another. */
	uint64_t delay_ns;  /* Its answers come this late. */
	/* It ignores this share of requests: all kinds, or one class, or one attribute. */
	struct muting {
		float share;
		uint16_t attribute;
		uint8_t class;
		bool fails_reads; /* Its host's kernel is new enough to fail a read of a counter. */
	} muting;
	bool is_off;
};

/* It returns the share of such requests that are ignored. Readers call this too. */
static inline float muting_share(const struct muting *muting, uint8_t class, uint16_t attribute)
{
	bool is_meant = (!muting->class || muting->class == class) &&
	                (!muting->attribute || muting->attribute == attribute);

	return is_meant ? muting->share : 0;
}

/* Each of these takes either end of a cable. */
void link_set_plugged(struct fabric *fabric, struct port *port, bool plugged);
/* The link falls at once, unless the period is 0, which leaves it as it is. */
void link_set_flap(struct fabric *fabric, struct port *port, struct flap flap);
/* The cable damages these shares of the packets that come to the port, and that leave it. */
void link_set_loss(struct fabric *fabric, struct port *port, double coming, double leaving);
void port_set_error_rate(struct fabric *fabric, struct port *port, double per_s);
/* The link falls if the port then hears too little, and rises if it hears enough again. */
void port_set_signal(struct fabric *fabric, struct port *port, double ber,
                     const struct module_faults *module);
/* The link restarts, and gets no further than that state. With 0 it gets all the way. */
void link_set_stuck(struct fabric *fabric, struct port *port, unsigned state);
/* The cable becomes unfit for these widths and speeds, and a link that is up restarts. */
void link_set_limits(struct fabric *fabric, struct port *port, unsigned widths, unsigned speeds);
/* An Omni-Path link that is up loses lanes, and goes on if both ends allow that. */
void link_lose_lanes(struct fabric *fabric, struct port *port, unsigned width);
/* It undoes all of the above, but does not plug the cable in. */
void link_clear_faults(struct fabric *fabric, struct port *port);

void port_set_false_lid(struct fabric *fabric, struct port *port, uint32_t lid, uint8_t lmc);
/* The GUIDs of the node's ports move by as much, and its links train again. */
void node_set_guid(struct fabric *fabric, struct node *node, uint64_t guid);

/* These undo every fault, and bring the links up at once. */
void link_mend(struct fabric *fabric, struct port *port);
void node_mend(struct fabric *fabric, struct node *node);
void fabric_mend(struct fabric *fabric);
