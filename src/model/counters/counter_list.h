/*
 * This list has every counter. Data is in words of 4 bytes, or on Omni-Path in flits of 8. Waiting
 * is in the port's ticks.
 *
 * ONE(id, name, parent) is one counter, by perfquery's name; MANY(id, name, parent, count) is one
 * for each VL, SL or lane, whose number follows the name. What a counter gains, its parent gains
 * too. FILED(id, name, parent, file, bits) is also in sysfs's counters/. The rest belong to
 * drivers: MLX5(id, file) to that one, ROCE(id, file) to it on Ethernet, HNS(id, file, parent) to
 * hns, RDMAVT(id, name) to qib and hfi1, and SHARED(id, file) to mlx5 and those two.
 * counter_files.c has the last two's names for them.
 */
#pragma once

/* clang-format off */
#define COUNTERS \
	FILED(SYMBOL_ERRORS,         "SymbolErrorCounter",           NONE, "symbol_error",                    16) \
	FILED(LINK_ERROR_RECOVERY,   "LinkErrorRecoveryCounter",     NONE, "link_error_recovery",              8) \
	FILED(LINK_DOWNED,           "LinkDownedCounter",            NONE, "link_downed",                      8) \
	FILED(RCV_ERRORS,            "PortRcvErrors",                NONE, "port_rcv_errors",                 16) \
	FILED(RCV_REMOTE_ERRORS,     "PortRcvRemotePhysicalErrors",  NONE, "port_rcv_remote_physical_errors", 16) \
	FILED(RCV_RELAY_ERRORS,      "PortRcvSwitchRelayErrors",     NONE, "port_rcv_switch_relay_errors",    16) \
	FILED(XMIT_DISCARDS,         "PortXmitDiscards",             NONE, "port_xmit_discards",              16) \
	FILED(XMIT_CONSTRAINT,       "PortXmitConstraintErrors",     NONE, "port_xmit_constraint_errors",      8) \
	FILED(RCV_CONSTRAINT,        "PortRcvConstraintErrors",      NONE, "port_rcv_constraint_errors",       8) \
	FILED(LINK_INTEGRITY_ERRORS, "LocalLinkIntegrityErrors",     NONE, "local_link_integrity_errors",      4) \
	FILED(BUFFER_OVERRUNS,       "ExcessiveBufferOverrunErrors", NONE, "excessive_buffer_overrun_errors",  4) \
	FILED(VL15_DROPPED,          "VL15Dropped",                  NONE, "VL15_dropped",                    16) \
	ONE(QP1_DROPPED,             "QP1Dropped",                   NONE) \
	FILED(XMIT_WAIT,             "PortXmitWait",                 NONE, "port_xmit_wait",                  32) \
	FILED(XMIT_WORDS,            "PortXmitData",                 NONE, "port_xmit_data",                  64) \
	FILED(RCV_WORDS,             "PortRcvData",                  NONE, "port_rcv_data",                   64) \
	/* A port returns credits once for each packet. */ \
	FILED(XMIT_PACKETS,   "PortXmitPkts",          RCV_FLOW_PACKETS,  "port_xmit_packets",      64) \
	FILED(RCV_PACKETS,    "PortRcvPkts",           XMIT_FLOW_PACKETS, "port_rcv_packets",       64) \
	FILED(XMIT_UNICAST,   "PortUnicastXmitPkts",   XMIT_PACKETS,      "unicast_xmit_packets",   64) \
	FILED(RCV_UNICAST,    "PortUnicastRcvPkts",    RCV_PACKETS,       "unicast_rcv_packets",    64) \
	FILED(XMIT_MULTICAST, "PortMulticastXmitPkts", XMIT_PACKETS,      "multicast_xmit_packets", 64) \
	FILED(RCV_MULTICAST,  "PortMulticastRcvPkts",  RCV_PACKETS,       "multicast_rcv_packets",  64) \
	\
	ONE(PHYSICAL_ERRORS,       "PortLocalPhysicalErrors",        RCV_ERRORS) \
	ONE(MALFORMED_ERRORS,      "PortMalformedPktErrors",         RCV_ERRORS) \
	ONE(OVERRUN_ERRORS,        "PortBufferOverrunErrors",        RCV_ERRORS) \
	ONE(DLID_ERRORS,           "PortDLIDMappingErrors",          RCV_RELAY_ERRORS) \
	ONE(VL_ERRORS,             "PortVLMappingErrors",            RCV_RELAY_ERRORS) \
	ONE(LOOPING_ERRORS,        "PortLoopingErrors",              RCV_RELAY_ERRORS) \
	ONE(INACTIVE_DISCARDS,     "PortInactiveDiscards",           XMIT_DISCARDS) \
	ONE(MTU_DISCARDS,          "PortNeighborMTUDiscards",        XMIT_DISCARDS) \
	ONE(LIFETIME_DISCARDS,     "PortSwLifetimeLimitDiscards",    XMIT_DISCARDS) \
	ONE(HEAD_OF_QUEUE_DISCARDS, "PortSwHOQLifetimeLimitDiscards", XMIT_DISCARDS) \
	ONE(OP_RCV_PACKETS,        "PortOpRcvPkts",                  RCV_UNICAST) \
	ONE(OP_RCV_WORDS,          "PortOpRcvData",                  NONE) \
	ONE(XMIT_FLOW_PACKETS,     "PortXmitFlowPkts",               NONE) \
	ONE(RCV_FLOW_PACKETS,      "PortRcvFlowPkts",                NONE) \
	ONE(RCV_FECN,              "PortPktRcvFECN",                 NONE) \
	ONE(RCV_BECN,              "PortPktRcvBECN",                 NONE) \
	ONE(CONGESTED_TIME,        "PortXmitTimeCong",               NONE) \
	MANY(SL_XMIT_WORDS,        "XmtDataSL",                      XMIT_WORDS,     16) \
	MANY(SL_RCV_WORDS,         "RcvDataSL",                      RCV_WORDS,      16) \
	MANY(SL_RCV_FECN,          "PortSLRcvFECN",                  RCV_FECN,       16) \
	MANY(SL_RCV_BECN,          "PortSLRcvBECN",                  RCV_BECN,       16) \
	MANY(VL_RCV_PACKETS,       "PortVLOpPackets",                OP_RCV_PACKETS, 16) \
	MANY(VL_RCV_WORDS,         "PortVLOpData",                   OP_RCV_WORDS,   16) \
	MANY(VL_FLOW_ERRORS,       "PortVLXmitFlowCtlUpdateErrors",  NONE,           16) \
	MANY(VL_XMIT_WAIT,         "PortVLXmitWait",                 XMIT_WAIT,      16) \
	MANY(VL_CONGESTION,        "SWPortVLCongestion",             CONGESTION,     16) \
	MANY(VL_CONGESTED_TIME,    "PortVLXmitTimeCong",             CONGESTED_TIME, 16) \
	\
	/* Only Omni-Path shows these. model/counters/waiting.h explains the cycles. */ \
	ONE(CONGESTION,            "SwPortCongestion",               NONE) \
	ONE(WASTED_TIME,           "PortXmitWastedBW",               NONE) \
	ONE(WAITING_WITH_DATA,     "PortXmitWaitData",               NONE) \
	ONE(BUBBLES,               "PortRcvBubble",                  NONE) \
	ONE(MARKS,                 "PortMarkFECN",                   NONE) \
	ONE(CONFIGURATION_ERRORS,  "FMConfigErrors",                 NONE) \
	ONE(UNCORRECTABLE_ERRORS,  "UncorrectableErrors",            NONE) \
	ONE(WAIT_CYCLES,           "WaitCycles",                     NONE) \
	ONE(LINK_UPS,              "SwLinkUp",                       NONE) \
	MANY(VL_WAIT_CYCLES,       "VLWaitCycles",                   WAIT_CYCLES,    16) \
	MANY(VL_XMIT_WORDS,        "PortVLXmitData",                 NONE,           16) \
	MANY(VL_XMIT_PACKETS,      "PortVLXmitPkts",                 NONE,           16) \
	MANY(VL_XMIT_DISCARDS,     "PortVLXmitDiscards",             NONE,           16) \
	MANY(VL_RCV_FECN,          "PortVLRcvFECN",                  RCV_FECN,       16) \
	MANY(VL_RCV_BECN,          "PortVLRcvBECN",                  RCV_BECN,       16) \
	MANY(VL_WASTED_TIME,       "PortVLXmitWastedBW",             WASTED_TIME,    16) \
	MANY(VL_WAITING_WITH_DATA, "PortVLXmitWaitData",             WAITING_WITH_DATA, 16) \
	MANY(VL_BUBBLES,           "PortVLRcvBubble",                BUBBLES,        16) \
	MANY(VL_MARKS,             "PortVLMarkFECN",                 MARKS,          16) \
	\
	ONE(SYNC_HEADER_ERRORS,    "SyncHeaderErrorCounter",         NONE) \
	ONE(UNKNOWN_BLOCKS,        "UnknownBlockCounter",            NONE) \
	ONE(FEC_CORRECTED,         "PortFECCorrectableBlockCtr",     NONE) \
	ONE(FEC_UNCORRECTED,       "PortFECUncorrectableBlockCtr",   NONE) \
	ONE(FEC_SYMBOLS,           "PortFECCorrectedSymbolCtr",      NONE) \
	MANY(LANE_ERRORS,          "ErrorDetectionCounterLane",      NONE,            12) \
	MANY(LANE_FEC_CORRECTED,   "FECCorrectableBlockCtrLane",     FEC_CORRECTED,   12) \
	MANY(LANE_FEC_UNCORRECTED, "FECUncorrectableBlockCtrLane",   FEC_UNCORRECTED, 12) \
	MANY(LANE_FEC_SYMBOLS,     "FECCorrectableSymbolCtrLane",    FEC_SYMBOLS,     12) \
	\
	/* These show in PortInfo and in the congestion log. */ \
	ONE(PKEY_VIOLATIONS,       "PkeyViolations",                 NONE) \
	ONE(QKEY_VIOLATIONS,       "QkeyViolations",                 NONE) \
	ONE(CONGESTION_EVENTS,     "LogEventsCounter",               NONE) \
	\
	MLX5(WRITE_REQUESTS,       "rx_write_requests") \
	MLX5(READ_REQUESTS,        "rx_read_requests") \
	MLX5(ATOMIC_REQUESTS,      "rx_atomic_requests") \
	MLX5(DCT_CONNECTS,         "rx_dct_connect") \
	MLX5(ICRC_ENCAPSULATED,    "rx_icrc_encapsulated") \
	MLX5(OUT_OF_BUFFER,        "out_of_buffer") \
	SHARED(OUT_OF_SEQUENCE,    "out_of_sequence") \
	SHARED(DUPLICATE_REQUESTS, "duplicate_request") \
	SHARED(RNR_RETRIES,        "rnr_nak_retry_err") \
	SHARED(SEQUENCE_NAKS,      "packet_seq_err") \
	SHARED(IMPLIED_NAKS,       "implied_nak_seq_err") \
	SHARED(ACK_TIMEOUTS,       "local_ack_timeout_err") \
	MLX5(REQUESTER_ERRORS,     "req_cqe_error") \
	MLX5(REQUESTER_FLUSHES,    "req_cqe_flush_error") \
	MLX5(REQUESTER_ACCESS,     "req_remote_access_errors") \
	MLX5(REQUESTER_INVALID,    "req_remote_invalid_request") \
	MLX5(RESPONDER_ERRORS,     "resp_cqe_error") \
	MLX5(RESPONDER_FLUSHES,    "resp_cqe_flush_error") \
	MLX5(RESPONDER_ACCESS,     "resp_remote_access_errors") \
	MLX5(RESPONDER_LENGTH,     "resp_local_length_error") \
	MLX5(ADAPTIVE_RETRIES,     "roce_adp_retrans") \
	MLX5(ADAPTIVE_TIMEOUTS,    "roce_adp_retrans_to") \
	MLX5(SLOW_RESTARTS,        "roce_slow_restart") \
	MLX5(SLOW_RESTART_CNPS,    "roce_slow_restart_cnps") \
	MLX5(SLOW_RESTART_MOVES,   "roce_slow_restart_trans") \
	\
	ROCE(CNPS_IGNORED,         "rp_cnp_ignored") \
	ROCE(CNPS_HANDLED,         "rp_cnp_handled") \
	ROCE(MARKED_PACKETS,       "np_ecn_marked_roce_packets") \
	ROCE(CNPS_SENT,            "np_cnp_sent") \
	\
	RDMAVT(DRIVER_DROPS,       "pkt_drops") \
	RDMAVT(LOOPBACKS,          "loop_pkts") \
	RDMAVT(ACKS,               "rc_acks") \
	RDMAVT(RESENDS,            "rc_resends") \
	RDMAVT(OTHER_NAKS,         "other_naks") \
	\
	HNS(HNS_RCV_RC,         "rx_rc_pkt",            HNS_RCV) \
	HNS(HNS_RCV_UC,         "rx_uc_pkt",            HNS_RCV) \
	HNS(HNS_RCV_UD,         "rx_ud_pkt",            HNS_RCV) \
	HNS(HNS_RCV_XRC,        "rx_xrc_pkt",           HNS_RCV) \
	HNS(HNS_RCV,            "rx_pkt",               HNS_BUFFERED) \
	HNS(HNS_RCV_ERRORS,     "rx_err_pkt",           NONE) \
	HNS(HNS_RCV_CNP,        "rx_cnp_pkt",           HNS_RCV) \
	HNS(HNS_XMIT_RC,        "tx_rc_pkt",            HNS_XMIT) \
	HNS(HNS_XMIT_UC,        "tx_uc_pkt",            HNS_XMIT) \
	HNS(HNS_XMIT_UD,        "tx_ud_pkt",            HNS_XMIT) \
	HNS(HNS_XMIT_XRC,       "tx_xrc_pkt",           HNS_XMIT) \
	HNS(HNS_XMIT,           "tx_pkt",               NONE) \
	HNS(HNS_XMIT_ERRORS,    "tx_err_pkt",           NONE) \
	HNS(HNS_XMIT_CNP,       "tx_cnp_pkt",           HNS_XMIT) \
	HNS(HNS_KEY_ERRORS,     "trp_get_mpt_err_pkt",  NONE) \
	HNS(HNS_FETCH_ERRORS,   "trp_get_irrl_err_pkt", NONE) \
	HNS(HNS_ECN_DOORBELLS,  "ecn_doorbell",         NONE) \
	HNS(HNS_BUFFERED,       "rx_buffer",            HNS_FRAMES) \
	HNS(HNS_FRAMES,         "trp_rx_sof",           NONE) \
	HNS(HNS_COMPLETIONS,    "cq_cqe",               NONE) \
	HNS(HNS_OFFLOADED,      "cq_poe",               NONE) \
	HNS(HNS_NOTIFICATIONS,  "cq_notify",            NONE)

enum counter {
#define ONE(id, ...)              CTR_##id,
#define FILED                     ONE
#define MLX5                      ONE
#define SHARED                    ONE
#define ROCE                      ONE
#define RDMAVT                    ONE
#define HNS                       ONE
#define MANY(id, name, up, count) CTR_##id, CTR_##id##_LAST = CTR_##id + (count) - 1,
	COUNTERS
#undef ONE
#undef FILED
#undef MLX5
#undef SHARED
#undef ROCE
#undef RDMAVT
#undef HNS
#undef MANY
	CTR_COUNT,
	CTR_NONE = CTR_COUNT,
	/* Those before it are in PortCounters and PortCountersExtended. */
	CTR_FIRST_OPTIONAL = CTR_PHYSICAL_ERRORS,
	CTR_FIRST_DRIVER = CTR_WRITE_REQUESTS,
};

#define DRIVER_COUNTERS (CTR_COUNT - CTR_FIRST_DRIVER)
/* clang-format on */
