/* A device profile holds, as data, all in which one kind of hardware differs from another. */
#pragma once

#include "model/counters/counter_files.h"
#include "model/link_layer.h"
#include "model/rate.h"

/* These values are the codes of NodeInfo. */
enum node_type {
	NODE_ADAPTER = 1,
	NODE_SWITCH,
	NODE_ROUTER,
};

/* The ids that ibnetdiscover prints begin with this letter. */
static inline char node_type_letter(enum node_type type)
{
	return "?HSR"[type];
}

/* These are the bits of PortInfo's CapabilityMask. */
enum port_capability {
	CAP_IS_SM = BIT(1),
	CAP_TRAP = BIT(3),
	CAP_PATH_MIGRATION = BIT(5),
	CAP_SL_MAPPING = BIT(6),
	CAP_SM_DISABLED = BIT(10),
	CAP_SYSTEM_GUID = BIT(11),
	CAP_SWITCH_PKEY_TRAP = BIT(12),
	CAP_CABLE_INFO = BIT(13),
	CAP_EXTENDED_SPEEDS = BIT(14),
	CAP_MASK2 = BIT(15),
	CAP_CONNECTION_MANAGER = BIT(16),
	CAP_REINIT = BIT(18),
	CAP_VENDOR_CLASS = BIT(20),
	CAP_DIRECTED_NOTICE = BIT(21),
	CAP_MASK_NOTICE = BIT(22),
	CAP_BOOT_MANAGEMENT = BIT(23),
	CAP_LINK_LATENCY = BIT(24),
	CAP_CLIENT_REREGISTER = BIT(25),
	CAP_OTHER_CHANGES_NOTICE = BIT(26),
	CAP_MULTICAST_TRAP_SUPPRESSION = BIT(29),
	CAP_MULTICAST_TOP = BIT(30),
};

enum port_capability2 {
	CAP2_SET_DESCRIPTION = BIT(0),
	CAP2_PORT_INFO_EXTENDED = BIT(1),
	CAP2_WIDTH_2X = BIT(4),
	CAP2_SPEED_HDR = BIT(5),
	CAP2_SPEED_NDR = BIT(10),
	CAP2_EXTENDED_SPEEDS_2 = BIT(11),
	CAP2_SPEED_XDR = BIT(12),
	CAP3_SHARED_BUFFERS = BIT(3), /* Omni-Path has a third mask in this one's place. */
};

/* An Omni-Path link guards its transfer packets with a CRC of one of these sizes. */
enum crc_mode {
	CRC_14_BITS = BIT(0),
	CRC_16_BITS = BIT(1),
	CRC_48_BITS = BIT(2),
};

enum pma_capability {
	PMA_ALL_PORTS = BIT(8),
	PMA_EXTENDED_WIDTH = BIT(9),
	PMA_XMIT_WAIT = BIT(12),
};

enum pma_capability2 {
	PMA2_EXTENDED_ERRORS = BIT(1),
	PMA2_QIB_COUNTERS = BIT(26),
};

/* A trait is something that a device has or does, and that no capability mask tells. */
enum trait : uint64_t {
	TRAIT_SWITCH = BIT(0),
	TRAIT_MELLANOX = BIT(1),               /* It has the vendor's attributes and registers. */
	TRAIT_IGNORES_BAD_TRANSITION = BIT(2), /* A refused change of state gets status 0. */
	TRAIT_ONE_MEMBERSHIP = BIT(3),  /* It cannot hold a P_Key as both full and limited. */
	TRAIT_COUNTS_OWN_PORT = BIT(4), /* It gives no counters of its other port. */
	TRAIT_PACKET_GAP = BIT(5),      /* It takes its switch's vendor Send about packet gaps. */
	TRAIT_ADAPTER = BIT(6),
	TRAIT_OPTIONAL_COUNTERS = BIT(7), /* It has every attribute that perfquery knows. */
	TRAIT_QIB_COUNTERS = BIT(8),
	TRAIT_MLX5_COUNTERS = BIT(9),
	TRAIT_CONGESTION = BIT(10),
	TRAIT_CONGESTION_LOG = BIT(11),    /* It has the key and the timestamp too. */
	TRAIT_STAGES_CONGESTION = BIT(12), /* Its settings show only once the table has come. */
	TRAIT_MANAGED_PORT0 = BIT(13),     /* A manager must activate even a base port 0. */
	TRAIT_HNS_COUNTERS = BIT(14),
	TRAIT_HFI1 = BIT(15), /* It has hfi1's files, traps, keys and way to count waiting. */
	TRAIT_CLAMPS_WAIT = BIT(16), /* A port's waiting never reads above its VLs' raw cycles. */
	TRAIT_IGNORES_BAD_QKEY = BIT(17), /* It drops such a packet without a count or a trap. */
	TRAIT_QIB = BIT(18),              /* It has qib's files and congestion class. */
	TRAIT_HOST_AGENTS = BIT(19),    /* Its agents are a driver, behind the host's MAD layer. */
	TRAIT_HOST_VERBS = BIT(20),     /* So are its transports, which count as rdmavt does. */
	TRAIT_SPARSE_NOTICES = BIT(21), /* Its traps omit GIDs, link errors and old values. */
	TRAIT_QUEUES_TRAPS = BIT(22),
	TRAIT_IGNORES_MARKS = BIT(23),      /* It returns no notification, and heeds none. */
	TRAIT_CHECKS_SELECT_LAST = BIT(24), /* It reads and clears its port despite PortSelect. */
	TRAIT_BORROWS_SAMPLER = BIT(25),    /* Between samples its driver counts waiting there. */
	TRAIT_FEW_EVENTS = BIT(26),         /* None tells of GIDs, the default key or idle links. */
	TRAIT_TRIES_BOTH_M_KEYS = BIT(27),  /* A wrong one also counts at the port asked about. */
	TRAIT_PORT_WIDE_PKEYS = BIT(28),    /* A queue pair takes any key of its port's table. */
	TRAIT_MARKS_BEFORE_KEYS = BIT(29),  /* It answers any mark, with that packet's own key. */
	TRAIT_BOARD_FILES = BIT(30),        /* Its sysfs has hw_rev and board_id. */
	TRAIT_TYPE_FILE = BIT(31),          /* Its sysfs has hca_type. */
	TRAIT_MLX5_ROCE = UINT64_C(1) << 32, /* It counts CNPs, and lists each GID for v1 too. */
	TRAIT_UNSET_LID_ONES = UINT64_C(1) << 33, /* Without a LID it shows 65535, and not 0. */
};

/* These values are the codes of PortInfo. */
enum mtu {
	MTU_256 = 1,
	MTU_512,
	MTU_1024,
	MTU_2048,
	MTU_4096,
	MTU_8192, /* Only Omni-Path has the last two. */
	MTU_10240,
};

static inline unsigned mtu_bytes(enum mtu mtu)
{
	return MIN(128U << mtu, 10240);
}

#define ADAPTER_LATENCY_NS 400 /* It takes this long to send, and as long to receive. */
#define ADAPTER_ACK_DELAY  16  /* An adapter may take so long to acknowledge. This means 268 ms. */

enum vl_range {
	VL_0 = 1,
	VL_0_TO_1,
	VL_0_TO_3,
	VL_0_TO_7,
	VL_0_TO_14,
};

enum profile_id {
	PROFILE_MLX5,
	PROFILE_QIB,
	PROFILE_HNS,
	PROFILE_HFI1,
	PROFILE_HFI1_A0,
	PROFILE_MELLANOX_SWITCH,
	PROFILE_PLAIN_SWITCH,
	PROFILE_ETHERNET_SWITCH,
	PROFILE_OPA_SWITCH,
	PROFILE_MLX5_ROCE,
	PROFILE_COUNT,
};

/* agent/ defines these. The last two answer in InfiniBand's format on an Omni-Path device. */
extern const struct agent ib_sma, ib_pma, ib_cca, mellanox_agent, opa_sma, opa_pma, opa_ib_sma,
	opa_ib_pma;

struct pci_identity {
	const char *driver;
	uint32_t class;
	uint16_t vendor;
	uint8_t lanes;
	const char *version; /* It is null for a module that states none. */
};

struct profile {
	const char *name;   /* --device spells it so. It is null for a switch. */
	const char *driver; /* This is a device's name without its number. */
	struct pci_identity pci;
	uint8_t layer;
	const struct agent *const *agents; /* The list ends with null. */
	uint64_t traits;
	uint32_t vendor_id;
	uint16_t revision, major_revision; /* NodeInfo shows the second in its upper half. */
	uint32_t capabilities;
	uint16_t capabilities2;
	uint16_t pma_capabilities;
	uint32_t pma_capabilities2;
	uint64_t sample_options;        /* It has a bit for each optional counter. */
	const uint16_t *blank_counters; /* Its agent leaves these 0. CTR_NONE ends them, if any. */
	const struct counter_files *hw_counters, *device_hw_counters, *diag_counters;
	uint16_t pkey_cap;        /* An end port has so many P_Keys. */
	uint16_t enforcement_cap; /* A switch's external port has so many. */
	uint32_t linear_cap, multicast_cap;
	uint8_t guid_cap, vl_cap, vl_arbitration_cap, response_time;
	uint8_t sample_slots, crc_modes;
	uint8_t tick_code, tick_ns; /* One is set. A code stands for a number of bit times. */
	uint8_t default_speed, top_speed, default_radix;
	uint8_t switch_profile; /* Generated fabrics put this between these adapters. */
};

/* A real device has said this of itself, and it overrules the profile. */
struct measured {
	uint32_t capabilities;
	uint16_t capabilities2, multicast_cap;
	uint8_t vl_cap, response_time, sl_to_vl_options;
};

/* Each profile stands for a family of these chips. */
struct chip {
	uint8_t profile, top_speed;
	uint16_t device_id;
	uint16_t firmware[3];
	const char *name, *board_id;
	uint8_t pci_generation;
	uint8_t process_nm;
	uint16_t hardware_id; /* Mellanox's tools know a chip by this. */
	/* Both may be null. The second is for a switch with an enhanced port 0. */
	const struct measured *measured, *measured_managed;
};

extern const struct profile profiles[PROFILE_COUNT];

/* It returns the profile of the adapter that --device names, or -1. */
int profile_by_name(const char *name);

bool profile_leaves_blank(const struct profile *profile, enum counter counter);

bool profile_knows_vendor(uint32_t vendor_id);

/* It returns the closest profile for a node of a file. A `vendor_id` of 0 means unknown. */
enum profile_id profile_for(enum node_type type, uint32_t vendor_id, enum speed top_speed);

/* It returns the chip with this id, or else the family's first that reaches `speed`. */
const struct chip *profile_chip(enum profile_id profile, uint16_t device_id, enum speed speed);

static inline unsigned vl_range_count(enum vl_range range)
{
	return MIN(BIT(range - 1), 15);
}
