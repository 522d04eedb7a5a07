#include "model/specs.h"

static const struct measured *measured_of(const struct chip *chip, bool has_enhanced_port0)
{
	return (has_enhanced_port0 ? chip->measured_managed : nullptr) ?: chip->measured;
}

struct node_specs specs_usual(const struct chip *chip, bool has_enhanced_port0)
{
	const struct profile *profile = &profiles[chip->profile];
	const struct measured *says =
		measured_of(chip, has_enhanced_port0)
			?: &(struct measured){
				  .capabilities = profile->capabilities,
				  .multicast_cap = profile->multicast_cap,
				  .vl_cap = profile->vl_cap,
				  .response_time = profile->response_time,
				  .sl_to_vl_options =
					  1, /* One Set may write the map of every port. */
			  };

	return (struct node_specs){
		.sizes = { profile->linear_cap, says->multicast_cap, profile->pkey_cap,
		           profile->enforcement_cap },
		.revision = profile->major_revision << 16 | profile->revision,
		.capabilities = says->capabilities,
		.firmware = { chip->firmware[0], chip->firmware[1], chip->firmware[2] },
		.guid_cap = profile->guid_cap,
		.response_time = says->response_time,
		.sl_to_vl_options = says->sl_to_vl_options,
		.vl_cap = says->vl_cap,
		.vl_arbitration_cap = profile->vl_arbitration_cap,
	};
}

uint16_t specs_capabilities2(const struct chip *chip, bool has_enhanced_port0, enum speed speed)
{
	const struct profile *profile = &profiles[chip->profile];
	const struct measured *says = measured_of(chip, has_enhanced_port0);
	uint16_t mask = says ? says->capabilities2 : profile->capabilities2;

	if (!(profile->capabilities & CAP_MASK2))
		return profile->layer == LINK_OMNI_PATH ? mask : 0;
	if (speed >= SPEED_HDR)
		mask |= CAP2_SPEED_HDR | CAP2_WIDTH_2X;
	if (speed >= SPEED_NDR)
		mask |= CAP2_SPEED_NDR;
	if (speed >= SPEED_XDR)
		mask |= CAP2_SPEED_XDR | CAP2_EXTENDED_SPEEDS_2;
	return mask;
}
