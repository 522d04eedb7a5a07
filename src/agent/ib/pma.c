#include "agent/ib/pma.h"

#include "wire/class_info.h"

static enum mad_status capabilities_get(struct request *request, void *value)
{
	const struct profile *profile = node_profile(request->node);
	struct class_port_info *info = value;

	info->capabilities = profile->pma_capabilities;
	info->capabilities2 = profile->pma_capabilities2;
	return class_port_info_get(request, value);
}

/* Most optional attributes are one run of counters of one width, after the selection. */
/* clang-format off */
#define RUN(id, traits, first, count, width) \
	{ id, optional_counters_get, optional_counters_set, nullptr, TRAIT_OPTIONAL_COUNTERS | (traits), \
	  .detail = &(const struct counter_field){ first, 32, width, 0, (count) - 1 } }

static const struct attribute attributes[] = {
	{ PMA_ATTR_COUNTERS,          counters_get,          counters_set },
	{ PMA_ATTR_COUNTERS_EXTENDED, extended_counters_get, extended_counters_set },
	{ ATTR_CLASS_PORT_INFO,       capabilities_get,      nullptr,                &ib_class_port_info },
	{ PMA_ATTR_SAMPLES_CONTROL,   samples_control_get,   samples_control_set, &ib_samples_control },
	{ PMA_ATTR_SAMPLES_RESULT,    samples_result_get,    nullptr,                &ib_samples_result },
	{ PMA_ATTR_SAMPLES_RESULT_EXTENDED, samples_result_get, nullptr, &ib_samples_result_extended },
	{ PMA_ATTR_QIB_COUNTERS,      qib_counters_get,      qib_counters_set,    nullptr, TRAIT_QIB_COUNTERS,
	  .lead = PMA_DATA_OFFSET - MAD_HEADER_SIZE },
	RUN(PMA_ATTR_RCV_ERROR_DETAILS,    0,            CTR_PHYSICAL_ERRORS,    6, 16),
	RUN(PMA_ATTR_XMIT_DISCARD_DETAILS, 0,            CTR_INACTIVE_DISCARDS,  4, 16),
	RUN(PMA_ATTR_OP_RCV,               0,            CTR_OP_RCV_PACKETS,     2, 32),
	RUN(PMA_ATTR_FLOW_CONTROL,         0,            CTR_XMIT_FLOW_PACKETS,  2, 32),
	RUN(PMA_ATTR_VL_OP_PACKETS,        0,            CTR_VL_RCV_PACKETS,    16, 16),
	RUN(PMA_ATTR_VL_OP_DATA,           0,            CTR_VL_RCV_WORDS,      16, 32),
	RUN(PMA_ATTR_VL_FLOW_ERRORS,       0,            CTR_VL_FLOW_ERRORS,    16,  2),
	RUN(PMA_ATTR_VL_XMIT_WAIT,         0,            CTR_VL_XMIT_WAIT,      16, 16),
	RUN(PMA_ATTR_VL_CONGESTION,        TRAIT_SWITCH, CTR_VL_CONGESTION,     16, 16),
	RUN(PMA_ATTR_RCV_CONGESTION,       0,            CTR_RCV_FECN,           2, 32),
	RUN(PMA_ATTR_SL_RCV_FECN,          0,            CTR_SL_RCV_FECN,       16, 32),
	RUN(PMA_ATTR_SL_RCV_BECN,          0,            CTR_SL_RCV_BECN,       16, 32),
	RUN(PMA_ATTR_XMIT_CONGESTION,      0,            CTR_CONGESTED_TIME,     1, 32),
	RUN(PMA_ATTR_VL_CONGESTED_TIME,    0,            CTR_VL_CONGESTED_TIME, 15, 32),
	RUN(PMA_ATTR_SL_XMIT_DATA,         0,            CTR_SL_XMIT_WORDS,     16, 32),
	RUN(PMA_ATTR_SL_RCV_DATA,          0,            CTR_SL_RCV_WORDS,      16, 32),
	RUN(PMA_ATTR_EXTENDED_SPEEDS,      0,            0,                      1,  0),
	{},
};

const struct agent ib_pma = {
	DIALECT_IB, CLASS_PERFORMANCE, PMA_CLASS_VERSION, PMA_DATA_OFFSET,
	.attributes = attributes, .leaves = { METHOD_TRAP },
};

/* clang-format on */

static enum mad_status capabilities_fill(struct request *request, void *data)
{
	word_put(data, 1, node_profile(request->node)->pma_capabilities);
	return MAD_OK;
}

/*
 * For the kernel's sysfs, an Omni-Path device also serves these in InfiniBand's format. It fills in
 * what sysfs reads there, and leaves the rest as it was sent.
 */
/* clang-format off */
static const struct attribute of_opa[] = {
	{ PMA_ATTR_COUNTERS, error_counters_get, .is_in_place = true },
	{ PMA_ATTR_COUNTERS_EXTENDED, extended_counters_get, .is_in_place = true },
	{ ATTR_CLASS_PORT_INFO, capabilities_fill, .is_in_place = true },
	{},
};

const struct agent opa_ib_pma = {
	DIALECT_IB, CLASS_PERFORMANCE, PMA_CLASS_VERSION, PMA_DATA_OFFSET,
	.attributes = of_opa, .leaves = { METHOD_TRAP },
};
