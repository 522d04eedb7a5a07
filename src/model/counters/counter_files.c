#include "model/counters/counter_files.h"

#include <strings.h>

#include "base/bits.h"

/* clang-format off */
#define FILES(name, width, ...) \
	static const struct counter_file name##_rows[] = { __VA_ARGS__ }; \
	const struct counter_files name = { name##_rows, ARRAY_SIZE(name##_rows), width }

/* The list of counters has these two drivers' names. */
#define ONE(...)
#define MANY(...)
#define FILED(...)
#define RDMAVT(...)
#define SHARED MLX5

#define MLX5(id, file) { file, CTR_##id },
#define HNS(...)
#define ROCE(...)
FILES(mlx5_counters, 32, COUNTERS);
#undef ROCE
#define ROCE MLX5
FILES(mlx5_roce_counters, 32, COUNTERS);
#undef MLX5
#undef HNS

#define MLX5(...)
#define HNS(id, file, parent) { file, CTR_##id },
FILES(hns_counters, 64, COUNTERS);

#define IS(name, id) { name, CTR_##id }
#define ZERO(name)   { name, CTR_NONE }

/* hfi1 has eight data VLs and VL 15. */
#define VL(name, vl, id, tail) { name #vl tail, CTR_##id + (vl) }
#define BY_VL(name, ...) \
	VL(name, 0, __VA_ARGS__), VL(name, 1, __VA_ARGS__), VL(name, 2, __VA_ARGS__), \
	VL(name, 3, __VA_ARGS__), VL(name, 4, __VA_ARGS__), VL(name, 5, __VA_ARGS__), \
	VL(name, 6, __VA_ARGS__), VL(name, 7, __VA_ARGS__), VL(name, 15, __VA_ARGS__)

FILES(qib_counters, 64,
	IS("pkt_drops", DRIVER_DROPS),      IS("loop_pkts", LOOPBACKS),
	IS("rc_acks", ACKS),                IS("rc_resends", RESENDS),
	IS("rc_timeouts", ACK_TIMEOUTS),    IS("rdma_seq", IMPLIED_NAKS),
	IS("seq_naks", SEQUENCE_NAKS),      IS("rnr_naks", RNR_RETRIES),
	IS("other_naks", OTHER_NAKS),       IS("rc_seqnak", OUT_OF_SEQUENCE),
	IS("rc_dupreq", DUPLICATE_REQUESTS),
	ZERO("rc_qacks"), ZERO("rc_delayed_comp"), ZERO("rc_crwaits"), ZERO("dmawait"),
	ZERO("unaligned"));

/* hfi1 puts ",32" behind the name of a counter that has so many bits in the chip. */
FILES(hfi1_port_counters, 64,
	ZERO("TxUnVLErr,32"), ZERO("TxInvalLen,32"), ZERO("TxMMLenErr,32"), ZERO("TxUnderrun,32"),
	ZERO("TxFlowStall,32"), ZERO("TxDropped,32"), ZERO("TxHdrErr,32"),
	IS("TxPkt", XMIT_PACKETS), { "TxWords", CTR_XMIT_WORDS, 1 }, IS("TxWait", WAIT_CYCLES),
	BY_VL("TxFlitVL", VL_XMIT_WORDS, ""),
	BY_VL("TxPktVL", VL_XMIT_PACKETS, ""),
	BY_VL("TxWaitVL", VL_WAIT_CYCLES, ""),
	IS("RxPkt", RCV_PACKETS), { "RxWords", CTR_RCV_WORDS, 1 },
	IS("SwLinkDown,32", LINK_DOWNED), IS("SwLinkUp,32", LINK_UPS), ZERO("UnknownFrame"),
	IS("XmitDscd,32", XMIT_DISCARDS), BY_VL("XmitDscdVl", VL_XMIT_DISCARDS, ",32"),
	IS("XmitCstrErr", XMIT_CONSTRAINT), IS("RcvCstrErr", RCV_CONSTRAINT),
	IS("LoopPkts", LOOPBACKS), IS("RcResend", RESENDS), IS("RnrNak", RNR_RETRIES),
	IS("OtherNak", OTHER_NAKS), IS("RcTimeOut", ACK_TIMEOUTS), IS("PktDrop", DRIVER_DROPS),
	ZERO("DmaWait"), IS("RcSeqNak", OUT_OF_SEQUENCE), IS("RcDupRew", DUPLICATE_REQUESTS),
	IS("RdmaSeq", IMPLIED_NAKS), ZERO("Unaligned"), IS("SeqNak", SEQUENCE_NAKS),
	ZERO("RcCrWait"), IS("RcAcks", ACKS), ZERO("RcQacks"), ZERO("RcDelayComp"));

FILES(hfi1_device_counters, 64,
	/* The link's own counters are those of the performance agent, with bubbles and marks. */
	IS("DcXmitFlits", XMIT_WORDS),        IS("DcRcvFlits", RCV_WORDS),
	IS("DcXmitPkts", XMIT_PACKETS),       IS("DcRcvPkts", RCV_PACKETS),
	IS("DcMcXmitPkts", XMIT_MULTICAST),   IS("DcMcRcvPkts", RCV_MULTICAST),
	BY_VL("DcRxFlitVl", VL_RCV_WORDS, ""), BY_VL("DcRxPktVl", VL_RCV_PACKETS, ""),
	IS("DcRcvFcn", RCV_FECN),             BY_VL("DcRcvFcnVl", VL_RCV_FECN, ""),
	IS("DcRcvBcn", RCV_BECN),             BY_VL("DcRcvBcnVl", VL_RCV_BECN, ""),
	IS("DcRcvBbl", BUBBLES),              BY_VL("DcRcvBblVl", VL_BUBBLES, ""),
	IS("DcMarkFcn", MARKS),               BY_VL("DcMarkFcnVl", VL_MARKS, ""),
	IS("DcRecvErr", RCV_ERRORS),          IS("DcRmtPhyErr", RCV_REMOTE_ERRORS),
	IS("DcUnctblErr", UNCORRECTABLE_ERRORS), IS("DcFmCfgErr", CONFIGURATION_ERRORS),
	IS("DcRxReplay", LINK_INTEGRITY_ERRORS), IS("DcLinkSeqCrc", LINK_ERROR_RECOVERY),
	IS("RcvOverflow,32", BUFFER_OVERRUNS),
	ZERO("DcReinitPeer"), ZERO("DcTxReplay"), ZERO("DcDroppedPkt"), ZERO("DcTotCrc"),
	ZERO("DcCrcLn0"), ZERO("DcCrcLn1"), ZERO("DcCrcLn2"), ZERO("DcCrcLn3"), ZERO("DcMultLn"),
	ZERO("RxLenErr,32"), ZERO("RxShrErr,32"), ZERO("RxICrcErr,32"), ZERO("RxEbpCnt,32"),
	/* These tell how the driver copes with the machine. */
	ZERO("Intr"), ZERO("RcvLimit"), ZERO("vTxWait"), ZERO("PioWait"), ZERO("PioDrain"),
	ZERO("KmemWait"), ZERO("TidWait"), ZERO("SendSched"),
	ZERO("DRIVER_KernIntr"), ZERO("DRIVER_ErrorIntr"), ZERO("DRIVER_Tx_Errs"),
	ZERO("DRIVER_Rcv_Errs"), ZERO("DRIVER_HW_Errs"), ZERO("DRIVER_NoPIOBufs"),
	ZERO("DRIVER_CtxtsOpen"), ZERO("DRIVER_RcvLen_Errs"), ZERO("DRIVER_EgrBufFull"),
	ZERO("DRIVER_EgrHdrFull"));
/* clang-format on */

uint64_t counter_file_value(const struct counter_files *files, unsigned row,
                            const uint64_t values[CTR_COUNT])
{
	const struct counter_file *file = &files->rows[row];

	return file->counter == CTR_NONE
	               ? 0
	               : values[file->counter] << file->shift & bits_max(files->width);
}

int counter_by_file(const char *name)
{
	static const struct counter_files *const all[] = { &qib_counters, &hfi1_port_counters,
		                                           &hfi1_device_counters };

	for (unsigned i = 0; i < ARRAY_SIZE(all); i++)
		for (const struct counter_file *file = all[i]->rows;
		     file < all[i]->rows + all[i]->count; file++)
			if (file->counter != CTR_NONE && !file->shift &&
			    !strcasecmp(name, file->name))
				return file->counter;
	return -1;
}
