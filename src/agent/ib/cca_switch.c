/* These attributes decide when a switch marks packets. */
#include "agent/ib/cca.h"

enum mad_status switch_congestion_get(struct request *request, void *value)
{
	const struct switch_congestion *has =
		&congestion_of(request->fabric, request->port)->of_switch;
	struct cc_switch_setting *setting = value;

	*setting = (struct cc_switch_setting){
		.control_map = has->control_map,
		.threshold = has->marking.threshold,
		.packet_size = has->marking.packet_size,
		.marking_rate = has->marking.rate,
		.starvation_threshold = has->starvation_threshold,
		.return_delay = has->return_delay,
	};
	memcpy(setting->victims, &has->victims, sizeof(setting->victims));
	memcpy(setting->starved, &has->starved, sizeof(setting->starved));
	return MAD_OK;
}

enum mad_status switch_congestion_set(struct request *request, const void *value)
{
	struct switch_congestion *has = &congestion_edit(request->writer, request->port)->of_switch;
	const struct cc_switch_setting *want = value;

	has->control_map = want->control_map;
	if (want->control_map & CC_SET_VICTIMS)
		memcpy(&has->victims, want->victims, sizeof(has->victims));
	if (want->control_map & CC_SET_STARVED)
		memcpy(&has->starved, want->starved, sizeof(has->starved));
	if (want->control_map & CC_SET_THRESHOLD) {
		has->marking.threshold = want->threshold;
		has->marking.packet_size = want->packet_size;
	}
	if (want->control_map & CC_SET_STARVATION) {
		has->starvation_threshold = want->starvation_threshold;
		has->return_delay = want->return_delay;
	}
	if (want->control_map & CC_SET_MARKING_RATE)
		has->marking.rate = want->marking_rate;
	return MAD_OK;
}

/* It returns 0 if the request's block lies past the switch's last port. */
static unsigned ports_in_block(const struct request *request)
{
	uint64_t first = (uint64_t)request->modifier * CC_PORTS_PER_BLOCK;

	return first > request->node->port_count
	               ? 0
	               : MIN(request->node->port_count + 1 - first, CC_PORTS_PER_BLOCK);
}

void cca_port_setting_get(const struct request *request, unsigned number, uint8_t *wire)
{
	const struct port_marking *has =
		&congestion_of(request->fabric, request->port)->of_switch.ports[number];

	ib_cc_port_setting.encode(
		&(struct cc_port_setting){ has->marking.rate, has->is_valid, has->is_for_starvation,
	                                   has->marking.threshold, has->marking.packet_size },
		wire);
}

void cca_port_setting_set(struct request *request, unsigned number, const uint8_t *wire)
{
	struct cc_port_setting want;

	ib_cc_port_setting.decode(wire, &want);
	congestion_edit(request->writer, request->port)->of_switch.ports[number] =
		(struct port_marking){ { want.parameter, want.threshold, want.packet_size },
		                       want.is_valid,
		                       want.is_for_starvation };
}

enum mad_status port_congestion_get(struct request *request, void *value)
{
	for (unsigned i = 0; i < ports_in_block(request); i++)
		cca_port_setting_get(request, request->modifier * CC_PORTS_PER_BLOCK + i,
		                     (uint8_t *)value + i * ib_cc_port_setting.wire_size);
	return ports_in_block(request) ? MAD_OK : MAD_INVALID_FIELD;
}

enum mad_status port_congestion_set(struct request *request, const void *value)
{
	for (unsigned i = 0; i < ports_in_block(request); i++)
		cca_port_setting_set(request, request->modifier * CC_PORTS_PER_BLOCK + i,
		                     (const uint8_t *)value + i * ib_cc_port_setting.wire_size);
	return MAD_OK;
}
