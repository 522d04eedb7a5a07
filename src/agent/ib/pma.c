/* The performance agent. */
#include "agent/ib/pma.h"

#include "wire/class_info.h"
#include "wire/smp.h"

static enum mad_status class_port_info_get(struct request *request, void *value)
{
	const struct profile *profile = node_profile(request->node);
	struct class_port_info *info = value;

	info->capabilities = profile->pma_capabilities;
	info->capabilities2 = profile->pma_capabilities2;
	return agent_class_port_info.get(request, value);
}

static const struct attribute class_port_info = {
	.id = ATTR_CLASS_PORT_INFO,
	.layout = { [DIALECT_IB] = &ib_class_port_info },
	.get = class_port_info_get,
};

static const struct agent pma = {
	.class_version = PMA_CLASS_VERSION,
	.data_offset = PMA_DATA_OFFSET,
	.data_size = PMA_DATA_SIZE,
	.attributes = (const struct attribute *const[]){ &pma_counters, &pma_counters_extended,
	                                                 &class_port_info, &pma_samples_control,
	                                                 &pma_samples_result,
	                                                 &pma_samples_result_extended,
	                                                 &pma_qib_counters, NULL },
	.find_more = pma_optional_counters,
};

enum agent_verdict pma_receive(struct request *request, uint8_t *mad)
{
	return agent_dispatch(&pma, request, mad);
}

/* For the kernel's sysfs, an Omni-Path device gives these much in InfiniBand's format. */
static const struct agent for_opa = {
	.class_version = PMA_CLASS_VERSION,
	.data_offset = PMA_DATA_OFFSET,
	.data_size = PMA_DATA_SIZE,
	.attributes = (const struct attribute *const[]){ &pma_counters, &pma_counters_extended,
	                                                 &class_port_info, NULL },
};

enum agent_verdict pma_receive_for_opa(struct request *request, uint8_t *mad)
{
	if (!request->is_set)
		return agent_dispatch(&for_opa, request, mad);
	mad_make_response(mad, MAD_UNSUPPORTED);
	return AGENT_REPLIED;
}
