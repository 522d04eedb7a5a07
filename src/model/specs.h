/*
 * Specifications are what a device says of itself and no manager can change. Each device starts
 * with those of its profile and chip, and the twin of a real one takes that one's.
 */
#pragma once

#include "model/profile.h"

/* This is a table's place in the arena. 0 stands for the default, which costs no memory. */
typedef uint32_t table_ref;

#define PSID_SIZE       16
#define CAGE_LABEL_SIZE 23

/* The image has room for tables of these sizes. */
struct table_sizes {
	uint32_t linear;
	uint16_t multicast;
	uint16_t pkeys;          /* An end port has so many P_Keys. */
	uint16_t enforced_pkeys; /* A switch's external port has so many. */
};

struct node_specs {
	struct table_sizes sizes;
	uint32_t revision, capabilities;
	uint16_t firmware[3];
	uint8_t guid_cap, response_time, sl_to_vl_options;
	uint8_t vl_cap, vl_arbitration_cap; /* A port may have its own. */
	char psid[PSID_SIZE + 1];           /* It is empty unless it differs from the chip's. */
};

/* Only a twin's port has these. */
struct port_specs {
	uint32_t round_trip_latency;
	uint16_t max_credit_hint;
	uint8_t vl_cap, vl_arbitration_cap, mtu_cap;
	bool are_known;  /* Without this, the members above are unset. */
	bool hides_link; /* A base port 0 may leave every field about its link 0. */
	char cage_label[CAGE_LABEL_SIZE + 1];
};

struct node_specs specs_usual(const struct chip *chip, bool has_enhanced_port0);
/* It returns CapabilityMask2 for such a device, whose links reach `speed`. */
uint16_t specs_capabilities2(const struct chip *chip, bool has_enhanced_port0, enum speed speed);
