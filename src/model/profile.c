#include "model/profile.h"

#include <string.h>

#define VENDOR_MELLANOX    0x0002c9
#define VENDOR_QLOGIC      0x001175
#define VENDOR_INTEL       VENDOR_QLOGIC /* Intel bought QLogic's InfiniBand business. */
#define VENDOR_SILVERSTORM 0x00066a
#define VENDOR_HUAWEI      0x0019e5

#define MELLANOX_TRAITS                                                                            \
	(TRAIT_MELLANOX | TRAIT_OPTIONAL_COUNTERS | TRAIT_CONGESTION | TRAIT_CONGESTION_LOG)

#define RDMAVT_TRAITS                                                                              \
	(TRAIT_ADAPTER | TRAIT_HOST_AGENTS | TRAIT_HOST_VERBS | TRAIT_SPARSE_NOTICES |             \
	 TRAIT_COUNTS_OWN_PORT | TRAIT_IGNORES_BAD_QKEY | TRAIT_CONGESTION | TRAIT_BOARD_FILES)

#define SWITCH_CAPABILITIES                                                                        \
	(CAP_TRAP | CAP_SL_MAPPING | CAP_SYSTEM_GUID | CAP_SWITCH_PKEY_TRAP |                      \
	 CAP_DIRECTED_NOTICE | CAP_MASK_NOTICE)

/*
 * Bits 6 to 15 stand for the details of errors and discards, and are as ibdiagnet2 found them. No
 * device counts looping, and an adapter neither maps VLs nor limits a packet's life.
 */
#define ADAPTER_OPTIONS UINT64_C(0x01fe000000ff33c0)
#define SWITCH_OPTIONS  UINT64_C(0x01ff000000fff7c0)

#define AGENTS(...)     ((const struct agent *const[]){ __VA_ARGS__, nullptr })
#define MELLANOX_AGENTS AGENTS(&ib_sma, &ib_pma, &ib_cca, &mellanox_agent)
#define OPA_AGENTS      AGENTS(&opa_sma, &opa_pma, &opa_ib_sma, &opa_ib_pma)

/* clang-format off */
#define BLANK(...)   ((const uint16_t[]){ __VA_ARGS__, CTR_NONE })
#define OPA_BLANKS   CTR_SYMBOL_ERRORS, CTR_VL15_DROPPED, CTR_QP1_DROPPED, CTR_XMIT_UNICAST, CTR_RCV_UNICAST

#define HFI1(name_, revision_, quirks) { \
	.name = (name_), \
	.driver = "hfi1_", \
	.pci = { "hfi1", 0x020800, 0x8086, 16 }, \
	.layer = LINK_OMNI_PATH, \
	.agents = OPA_AGENTS, \
	.traits = RDMAVT_TRAITS | TRAIT_HFI1 | TRAIT_QUEUES_TRAPS | TRAIT_PORT_WIDE_PKEYS | \
	          TRAIT_MARKS_BEFORE_KEYS | (quirks), \
	.vendor_id = VENDOR_INTEL, \
	.revision = (revision_), \
	.capabilities = CAP_PATH_MIGRATION | CAP_MASK_NOTICE, \
	.capabilities2 = CAP3_SHARED_BUFFERS, \
	.pma_capabilities = PMA_EXTENDED_WIDTH, \
	.blank_counters = BLANK(OPA_BLANKS, CTR_RCV_RELAY_ERRORS, CTR_CONGESTION, CTR_CONGESTED_TIME, \
	                        CTR_WASTED_TIME, CTR_WAITING_WITH_DATA, CTR_BUBBLES, CTR_MARKS), \
	.hw_counters = &hfi1_port_counters, \
	.device_hw_counters = &hfi1_device_counters, \
	.crc_modes = CRC_14_BITS | CRC_16_BITS | CRC_48_BITS, \
	.pkey_cap = 16, \
	.guid_cap = 5, \
	.vl_cap = VL_0_TO_7, \
	.vl_arbitration_cap = 16, \
	.response_time = 3, \
	.default_speed = SPEED_25G, \
	.top_speed = SPEED_25G, \
	.default_radix = 48, \
	.switch_profile = PROFILE_OPA_SWITCH, \
}

const struct profile profiles[PROFILE_COUNT] = {
	[PROFILE_MLX5] = {
		.name = "mlx5",
		.driver = "mlx5_",
		.pci = { "mlx5_core", 0x020700, 0x15b3, 16, "5.0-0" },
		.agents = MELLANOX_AGENTS,
		.traits = TRAIT_ADAPTER | MELLANOX_TRAITS | TRAIT_MLX5_COUNTERS |
			  TRAIT_BOARD_FILES | TRAIT_TYPE_FILE | TRAIT_UNSET_LID_ONES,
		.hw_counters = &mlx5_counters,
		.sample_slots = 15,
		.sample_options = ADAPTER_OPTIONS,
		.tick_code = 7,
		.vendor_id = VENDOR_MELLANOX,
		.capabilities = 0xa651e848, /* A ConnectX-6 reports this. */
		.capabilities2 = CAP2_PORT_INFO_EXTENDED,
		.pma_capabilities = 0x5a00,
		.pma_capabilities2 = PMA2_EXTENDED_ERRORS,
		.pkey_cap = 128,
		.guid_cap = 8,
		.vl_cap = VL_0_TO_7,
		.vl_arbitration_cap = 8,
		.response_time = 16,
		.default_speed = SPEED_HDR,
		.top_speed = SPEED_XDR,
		.switch_profile = PROFILE_MELLANOX_SWITCH,
	},
	[PROFILE_MLX5_ROCE] = {
		.name = "mlx5-roce",
		.driver = "mlx5_",
		.pci = { "mlx5_core", 0x020000, 0x15b3, 16, "5.0-0" },
		.layer = LINK_ETHERNET,
		.traits = TRAIT_ADAPTER | TRAIT_MELLANOX | TRAIT_MLX5_COUNTERS | TRAIT_MLX5_ROCE |
			  TRAIT_BOARD_FILES | TRAIT_TYPE_FILE,
		.hw_counters = &mlx5_roce_counters,
		.tick_code = 7,
		.vendor_id = VENDOR_MELLANOX,
		.capabilities = CAP_CONNECTION_MANAGER,
		.pkey_cap = 1,
		.guid_cap = 8,
		.vl_cap = VL_0_TO_7,
		.vl_arbitration_cap = 8,
		.default_speed = SPEED_HDR,
		.top_speed = SPEED_XDR,
		.switch_profile = PROFILE_ETHERNET_SWITCH,
	},
	[PROFILE_QIB] = {
		.name = "qib",
		.driver = "qib",
		.pci = { "ib_qib", 0x0c0600, 0x1077, 8, "1.11" },
		.agents = AGENTS(&ib_sma, &ib_pma, &ib_cca),
		.traits = RDMAVT_TRAITS | TRAIT_QIB | TRAIT_IGNORES_BAD_TRANSITION |
			  TRAIT_ONE_MEMBERSHIP | TRAIT_PACKET_GAP | TRAIT_QIB_COUNTERS |
			  TRAIT_STAGES_CONGESTION | TRAIT_IGNORES_MARKS | TRAIT_CHECKS_SELECT_LAST |
			  TRAIT_BORROWS_SAMPLER | TRAIT_FEW_EVENTS | TRAIT_TRIES_BOTH_M_KEYS |
			  TRAIT_TYPE_FILE,
		.blank_counters = BLANK(CTR_RCV_RELAY_ERRORS, CTR_XMIT_CONSTRAINT, CTR_RCV_CONSTRAINT,
					CTR_QP1_DROPPED),
		.diag_counters = &qib_counters,
		.sample_slots = 5,
		.tick_ns = 4,
		.vendor_id = VENDOR_QLOGIC,
		.revision = 2,
		.major_revision = 6,
		.capabilities = CAP_TRAP | CAP_PATH_MIGRATION | CAP_SL_MAPPING | CAP_SYSTEM_GUID |
				CAP_CONNECTION_MANAGER | CAP_DIRECTED_NOTICE | CAP_MASK_NOTICE |
				CAP_LINK_LATENCY | CAP_CLIENT_REREGISTER | CAP_OTHER_CHANGES_NOTICE,
		.pma_capabilities = PMA_EXTENDED_WIDTH,
		.pma_capabilities2 = PMA2_QIB_COUNTERS,
		.pkey_cap = 4,
		.guid_cap = 5,
		.vl_cap = VL_0_TO_1,
		.vl_arbitration_cap = 16,
		.response_time = 3,
		.default_speed = SPEED_QDR,
		.top_speed = SPEED_QDR,
		.switch_profile = PROFILE_PLAIN_SWITCH,
	},
	[PROFILE_HNS] = {
		.name = "hns",
		.driver = "hns_",
		.pci = { "hns3", 0x020000, VENDOR_HUAWEI, 16 },
		.layer = LINK_ETHERNET,
		.traits = TRAIT_ADAPTER | TRAIT_HNS_COUNTERS,
		.hw_counters = &hns_counters,
		.tick_code = 7,
		.vendor_id = VENDOR_HUAWEI,
		.revision = 0x30,
		.capabilities = CAP_CONNECTION_MANAGER | CAP_REINIT | CAP_VENDOR_CLASS |
				CAP_BOOT_MANAGEMENT,
		.pkey_cap = 1,
		.guid_cap = 8,
		.vl_cap = VL_0_TO_7,
		.vl_arbitration_cap = 8,
		.default_speed = SPEED_HDR,
		.top_speed = SPEED_HDR,
		.switch_profile = PROFILE_ETHERNET_SWITCH,
	},
	[PROFILE_HFI1] = HFI1("hfi1", 0x11, 0),
	[PROFILE_HFI1_A0] = HFI1("hfi1-a0", 0, TRAIT_CLAMPS_WAIT),
	[PROFILE_MELLANOX_SWITCH] = {
		.agents = MELLANOX_AGENTS,
		.traits = TRAIT_SWITCH | MELLANOX_TRAITS,
		.sample_slots = 15,
		.sample_options = SWITCH_OPTIONS,
		.tick_code = 7,
		.vendor_id = VENDOR_MELLANOX,
		.revision = 0xa0,
		.capabilities = SWITCH_CAPABILITIES | CAP_EXTENDED_SPEEDS | CAP_MASK2 |
				CAP_VENDOR_CLASS | CAP_MULTICAST_TOP,
		.capabilities2 = CAP2_PORT_INFO_EXTENDED,
		.pma_capabilities = 0x5300,
		.pma_capabilities2 = PMA2_EXTENDED_ERRORS,
		.pkey_cap = 8,
		.enforcement_cap = 32,
		.linear_cap = 49152,
		.multicast_cap = 4096,
		.guid_cap = 1,
		.vl_cap = VL_0_TO_7,
		.vl_arbitration_cap = 8,
		.response_time = 16,
		.top_speed = SPEED_XDR,
	},
	[PROFILE_PLAIN_SWITCH] = {
		.agents = AGENTS(&ib_sma, &ib_pma),
		.traits = TRAIT_SWITCH,
		.sample_slots = 15,
		.tick_code = 7,
		.vendor_id = VENDOR_SILVERSTORM,
		.revision = 2,
		.capabilities = SWITCH_CAPABILITIES,
		.pma_capabilities = PMA_ALL_PORTS | PMA_EXTENDED_WIDTH | PMA_XMIT_WAIT,
		.pkey_cap = 8,
		.enforcement_cap = 32,
		.linear_cap = 49152,
		.multicast_cap = 1024,
		.guid_cap = 1,
		.vl_cap = VL_0_TO_7,
		.vl_arbitration_cap = 8,
		.response_time = 16,
		.top_speed = SPEED_QDR,
	},
	[PROFILE_ETHERNET_SWITCH] = {
		.layer = LINK_ETHERNET,
		.traits = TRAIT_SWITCH,
		.tick_code = 7,
		.vendor_id = VENDOR_HUAWEI,
		.pkey_cap = 1,
		.enforcement_cap = 1,
		.linear_cap = 49152,
		.guid_cap = 1,
		.vl_cap = VL_0_TO_7,
		.vl_arbitration_cap = 8,
		.top_speed = SPEED_XDR,
	},
	[PROFILE_OPA_SWITCH] = {
		.layer = LINK_OMNI_PATH,
		.agents = OPA_AGENTS,
		.traits = TRAIT_SWITCH | TRAIT_CONGESTION | TRAIT_MANAGED_PORT0 | TRAIT_IGNORES_BAD_QKEY,
		.vendor_id = VENDOR_INTEL,
		.revision = 0x11,
		.capabilities = CAP_MASK_NOTICE,
		.capabilities2 = CAP3_SHARED_BUFFERS,
		.pma_capabilities = PMA_EXTENDED_WIDTH,
		.blank_counters = BLANK(OPA_BLANKS),
		.crc_modes = CRC_14_BITS | CRC_16_BITS,
		.pkey_cap = 8,
		.enforcement_cap = 32,
		.linear_cap = 0x20000, /* This leaves room for LIDs that need 16B packets. */
		.multicast_cap = 8192,
		.guid_cap = 1,
		.vl_cap = VL_0_TO_7,
		.vl_arbitration_cap = 16,
		.response_time = 8,
		.top_speed = SPEED_25G,
	},
};

#define HFI1_BOARD "Intel Omni-Path HFI Adapter 100 Series, 1 Port, PCIe x16"

static const struct measured connectx7 =        { 0xa751e848, 0x432,     0, VL_0_TO_3, 16, 1 };
static const struct measured quantum2 =         { 0xe550c848, 0x43b,  8192, VL_0_TO_7, 19, 3 };
static const struct measured managed_quantum2 = { 0xe750d848, 0x43a, 10240, VL_0_TO_7, 19, 3 };

#define CONNECTX(profile, of_connectx7) \
	{ profile, SPEED_FDR, 0x1013, { 12, 28, 2006 }, "ConnectX4", "MT_2180110032", 3, 28, 0x209 }, \
	{ profile, SPEED_EDR, 0x1017, { 16, 35, 3006 }, "ConnectX5", "MT_0000000010", 3, 16, 0x20d }, \
	{ profile, SPEED_HDR, 0x101b, { 20, 39, 1002 }, "ConnectX6", "MT_0000000223", 4, 16, 0x20f }, \
	{ profile, SPEED_NDR, 0x1021, { 28, 41, 1000 }, "ConnectX7", "MT_0000000838", 5,  7, 0x218, of_connectx7 }, \
	{ profile, SPEED_XDR, 0x1023, { 40, 44, 1036 }, "ConnectX8", "MT_0000001167", 6,  5, 0x21e }

/* The chips are grouped by profile, and each group is in order of speed. */
static const struct chip chips[] = {
	CONNECTX(PROFILE_MLX5, &connectx7),
	{ PROFILE_QIB,  SPEED_QDR, 0x7322, { 0, 0, 0 }, "InfiniPath_QLE7340", "InfiniPath_QLE7340", 2 },
	{ PROFILE_MELLANOX_SWITCH, SPEED_FDR, 0xc738, { 9, 4, 5110 },     "SwitchX",   "MT_1010210020", 0, 40, 0x245 },
	{ PROFILE_MELLANOX_SWITCH, SPEED_EDR, 0xcf08, { 15, 2010, 4102 }, "SwitchIB2", "MT_2640110032", 0, 28, 0x24b },
	{ PROFILE_MELLANOX_SWITCH, SPEED_HDR, 0xd2f0, { 27, 2012, 1010 }, "Quantum",   "MT_0000000062", 0, 16, 0x24d },
	{ PROFILE_MELLANOX_SWITCH, SPEED_NDR, 0xd2f2, { 31, 2012, 1068 }, "Quantum2",  "MT_0000000577", 0,  7, 0x257,
	  &quantum2, &managed_quantum2 },
	{ PROFILE_MELLANOX_SWITCH, SPEED_XDR, 0xd2f4, { 35, 2014, 2152 }, "Quantum3",  "MT_0000001089", 0,  5, 0x25b },
	{ PROFILE_PLAIN_SWITCH,    SPEED_QDR, 0x7320, { 0, 0, 0 }, "TrueScale", "" },
	{ PROFILE_HNS,  SPEED_HDR, 0xa228, { 0, 9, 40 }, "HIP09", "", 4 },
	CONNECTX(PROFILE_MLX5_ROCE, nullptr),
	{ PROFILE_ETHERNET_SWITCH, SPEED_XDR, 0, { 0, 0, 0 }, "Ethernet", "" },
	{ PROFILE_HFI1,    SPEED_25G, 0x24f0, { 1, 27, 0 }, "hfi1", HFI1_BOARD, 3 },
	{ PROFILE_HFI1_A0, SPEED_25G, 0x24f0, { 1, 27, 0 }, "hfi1", HFI1_BOARD, 3 },
	{ PROFILE_OPA_SWITCH, SPEED_25G, 0x2718, { 0, 0, 0 }, "OmniPath", "" },
};
/* clang-format on */

int profile_by_name(const char *name)
{
	for (int id = 0; id < PROFILE_COUNT; id++)
		if (profiles[id].name && !strcmp(profiles[id].name, name))
			return id;
	return -1;
}

bool profile_leaves_blank(const struct profile *profile, enum counter counter)
{
	for (const uint16_t *blank = profile->blank_counters; blank && *blank != CTR_NONE; blank++)
		if (*blank == counter)
			return true;
	return false;
}

bool profile_knows_vendor(uint32_t vendor_id)
{
	for (int id = 0; id < PROFILE_COUNT; id++)
		if (profiles[id].vendor_id == vendor_id && profiles[id].agents)
			return true;
	return false;
}

enum profile_id profile_for(enum node_type type, uint32_t vendor_id, enum speed top_speed)
{
	bool qlogic = vendor_id == VENDOR_QLOGIC || vendor_id == VENDOR_SILVERSTORM;
	/* Only Mellanox's silicon goes past QDR, whoever sells it. */
	bool mellanox = top_speed > SPEED_QDR || !vendor_id || vendor_id == VENDOR_MELLANOX;

	if (speed_is_opa(top_speed))
		return type == NODE_SWITCH ? PROFILE_OPA_SWITCH : PROFILE_HFI1;
	if (type == NODE_SWITCH)
		return mellanox ? PROFILE_MELLANOX_SWITCH : PROFILE_PLAIN_SWITCH;
	return qlogic && !mellanox ? PROFILE_QIB : PROFILE_MLX5;
}

const struct chip *profile_chip(enum profile_id profile, uint16_t device_id, enum speed speed)
{
	const struct chip *best = nullptr;

	for (const struct chip *chip = chips; chip < chips + ARRAY_SIZE(chips); chip++) {
		if (chip->profile != profile)
			continue;
		if (chip->device_id == device_id)
			return chip;
		if (!best || best->top_speed < speed)
			best = chip;
	}
	return best;
}
