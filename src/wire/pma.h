/* The performance class has these attributes. Only those for sampling have layouts here. */
#pragma once

#include "wire/layout.h"

#define PMA_CLASS_VERSION 1
#define PMA_DATA_OFFSET   64
#define PMA_DATA_SIZE     192

#define PMA_SAMPLE_SLOTS 15

enum pma_attribute {
	PMA_ATTR_SAMPLES_CONTROL = 0x0010,
	PMA_ATTR_SAMPLES_RESULT = 0x0011,
	PMA_ATTR_COUNTERS = 0x0012,
	PMA_ATTR_RCV_ERROR_DETAILS = 0x0015,
	PMA_ATTR_XMIT_DISCARD_DETAILS = 0x0016,
	PMA_ATTR_OP_RCV = 0x0017,
	PMA_ATTR_FLOW_CONTROL = 0x0018,
	PMA_ATTR_VL_OP_PACKETS = 0x0019,
	PMA_ATTR_VL_OP_DATA = 0x001a,
	PMA_ATTR_VL_FLOW_ERRORS = 0x001b,
	PMA_ATTR_VL_XMIT_WAIT = 0x001c,
	PMA_ATTR_COUNTERS_EXTENDED = 0x001d,
	PMA_ATTR_SAMPLES_RESULT_EXTENDED = 0x001e,
	PMA_ATTR_EXTENDED_SPEEDS = 0x001f,
	PMA_ATTR_VL_CONGESTION = 0x0030,
	PMA_ATTR_RCV_CONGESTION = 0x0031,
	PMA_ATTR_SL_RCV_FECN = 0x0032,
	PMA_ATTR_SL_RCV_BECN = 0x0033,
	PMA_ATTR_XMIT_CONGESTION = 0x0034,
	PMA_ATTR_VL_CONGESTED_TIME = 0x0035,
	PMA_ATTR_SL_XMIT_DATA = 0x0036,
	PMA_ATTR_SL_RCV_DATA = 0x0037,
	/* The next five are Omni-Path's. */
	PMA_ATTR_PORT_STATUS = 0x0040,
	PMA_ATTR_CLEAR_PORT_STATUS = 0x0041,
	PMA_ATTR_DATA_COUNTERS = 0x0042,
	PMA_ATTR_ERROR_COUNTERS = 0x0043,
	PMA_ATTR_ERROR_INFO = 0x0044,
	PMA_ATTR_QIB_COUNTERS = 0xff00,
};

struct samples_control {
	uint64_t options;
	uint32_t delay_ticks, interval_ticks;
	uint32_t first_slot_masks;  /* Ten slots have three bits each for what they can count. */
	uint16_t second_slot_masks; /* The other five slots have theirs here. */
	uint16_t tag, selectors[PMA_SAMPLE_SLOTS];
	uint8_t opcode, port_number, tick, counter_width, status;
};

struct samples_result {
	uint64_t counters[PMA_SAMPLE_SLOTS];
	uint16_t tag;
	uint8_t status, extended_width;
};

extern const struct layout ib_samples_control, ib_samples_result, ib_samples_result_extended;
