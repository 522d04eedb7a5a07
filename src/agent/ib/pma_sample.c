/* A sample counts over an interval that the device times itself. */
#include <assert.h>

#include "agent/ib/pma.h"
#include "model/extras.h"

static_assert(SAMPLE_MAX_SLOTS == PMA_SAMPLE_SLOTS, "the model holds every slot");

#define OPCODE_ANY          0xff
#define WIDTH_32_BITS       4
#define WIDTH_64_BITS       2
#define SLOT_HAS_MANDATORY  1 /* This bit is in a slot's mask. */
#define SLOTS_IN_FIRST_MASK 10

static const struct port *control_port(const struct request *request)
{
	return request->modifier ? nullptr : pma_port(request, request->mad[PMA_DATA_OFFSET + 1]);
}

static bool is_borrowed(const struct request *request, const struct sample *sample)
{
	return sample->status == SAMPLE_DONE && node_has(request->node, TRAIT_BORROWS_SAMPLER);
}

static enum sample_status shown_status(const struct sample *sample)
{
	return sample_is_in_progress(sample) ? sample->status : SAMPLE_DONE;
}

enum mad_status samples_control_get(struct request *request, void *value)
{
	const struct sample *sample = &port_extras(request->fabric, request->port)->sample;
	const struct port *port = control_port(request);
	struct samples_control *control = value;
	uint64_t masks = 0;

	control->port_number = request->mad[PMA_DATA_OFFSET + 1];
	if (!port)
		return MAD_INVALID_FIELD;
	for (unsigned slot = 0; slot < PMA_SAMPLE_SLOTS; slot++)
		masks = masks << 3 |
		        (slot < node_profile(request->node)->sample_slots ? SLOT_HAS_MANDATORY : 0);
	control->first_slot_masks = masks >> 3 * (PMA_SAMPLE_SLOTS - SLOTS_IN_FIRST_MASK);
	control->second_slot_masks = masks;
	control->opcode = node_has(request->node, TRAIT_OPTIONAL_COUNTERS) ? OPCODE_ANY : 0;
	control->options = node_profile(request->node)->sample_options;
	control->tick = port_tick_code(request->fabric, port);
	control->counter_width = WIDTH_32_BITS;
	control->status = is_borrowed(request, sample) ? SAMPLE_RUNNING : shown_status(sample);
	control->delay_ticks = sample->delay_ticks;
	control->interval_ticks = sample->interval_ticks;
	control->tag = sample->tag;
	memcpy(control->selectors, sample->selectors, sizeof(control->selectors));
	return MAD_OK;
}

/* While a sample is in progress this changes nothing; the caller can tell by the tag. */
enum mad_status samples_control_set(struct request *request, const void *value)
{
	const struct samples_control *want = value;
	const struct port *port = control_port(request);
	struct sample *sample;

	if (!port)
		return MAD_INVALID_FIELD;
	sample = &port_extras_edit(request->writer, request->port)->sample;
	if (sample_is_in_progress(sample))
		return MAD_OK;
	sample->status = SAMPLE_WAITING;
	sample->port_number = port->number;
	sample->delay_ticks = want->delay_ticks;
	sample->interval_ticks = want->interval_ticks;
	sample->tag = want->tag;
	memcpy(sample->selectors, want->selectors,
	       sizeof(uint16_t) * node_profile(request->node)->sample_slots);
	fabric_emit(request->writer, request->port, EVENT_SAMPLE_CHANGE);
	return MAD_OK;
}

/* qib gives the results that it last fetched from the chip, even during a new sample. */
enum mad_status samples_result_get(struct request *request, void *value)
{
	const struct sample *sample = &port_extras(request->fabric, request->port)->sample;
	uint64_t most = request->attribute->id == PMA_ATTR_SAMPLES_RESULT ? UINT32_MAX : UINT64_MAX;
	struct samples_result *result = value;

	result->tag = sample->tag;
	result->status = shown_status(sample);
	result->extended_width = is_borrowed(request, sample) ? 0 : WIDTH_64_BITS;
	if (sample->status == SAMPLE_UNREAD && request_may_write(request)) {
		sample_step(request->writer, request->port);
		fabric_emit(request->writer, request->port, EVENT_SAMPLE_CHANGE);
	}
	if (sample_is_in_progress(sample) && !node_has(request->node, TRAIT_BORROWS_SAMPLER))
		return MAD_OK;
	for (unsigned slot = 0; slot < PMA_SAMPLE_SLOTS; slot++)
		for (unsigned selector = 1; selector < SAMPLE_SELECTORS; selector++)
			if (sample->selectors[slot] == selector)
				result->counters[slot] = MIN(sample->results[selector], most);
	return MAD_OK;
}
