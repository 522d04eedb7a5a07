/* With --device, a topology that was made for other hardware is converted here. */
#include "topo/draft.h"

#define OPA_SPEEDS (BIT(SPEED_12G5) | BIT(SPEED_25G))

static void forget_ids(struct draft *draft)
{
	array_for_each(node, &draft->mentioned)
		(*node)->vendor_id = (*node)->device_id = UNKNOWN_ID;
}

static void convert_to_opa(struct draft *draft, bool was_opa)
{
	if (!was_opa)
		forget_ids(draft);
	array_for_each(cable, &draft->cables) {
		if (!was_opa)
			cable->ends[0].guid = cable->ends[1].guid = 0;
		if (!(cable->speeds & OPA_SPEEDS))
			cable->speeds = BIT(SPEED_25G);
		if (cable->widths > BIT(WIDTH_4X))
			cable->widths = BIT(WIDTH_4X);
	}
}

static bool convert_to_ib(struct draft *draft, bool was_opa)
{
	if (was_opa)
		forget_ids(draft);
	array_for_each(cable, &draft->cables) {
		if (cable->speeds & OPA_SPEEDS)
			draft_cable_measure(cable, rate_as_ib(draft_cable_rate(cable)));
		if (cable->widths == BIT(WIDTH_3X))
			return draft_fail(draft, cable->place, "only an Omni-Path link can be 3x");
	}
	return true;
}

bool draft_convert(struct draft *draft)
{
	int profile = draft->options->profile;
	bool was_opa = draft->layer == LINK_OMNI_PATH;

	array_for_each(cable, &draft->cables)
		was_opa |= cable->speeds & OPA_SPEEDS;
	draft->layer = profile != PROFILE_FROM_IDS ? profiles[profile].layer
	               : was_opa                   ? LINK_OMNI_PATH
	                                           : LINK_INFINIBAND;
	if (draft->layer != LINK_OMNI_PATH)
		return convert_to_ib(draft, was_opa);
	convert_to_opa(draft, was_opa);
	return true;
}
