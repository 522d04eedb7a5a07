#include <stdio.h>

#include "model/fabric.h"

struct node_specs specs_usual(const struct chip *chip)
{
	const struct profile *profile = &profiles[chip->profile];

	return (struct node_specs){
		.sizes = { profile->linear_cap, profile->multicast_cap, profile->pkey_cap,
		           profile->enforcement_cap },
		.revision = profile->major_revision << 16 | profile->revision,
		.capabilities = profile->capabilities,
		.firmware = { chip->firmware[0], chip->firmware[1], chip->firmware[2] },
		.guid_cap = profile->guid_cap,
		.response_time = profile->response_time,
		.sl_to_vl_options = 1, /* One Set may write the map of every port. */
		.vl_cap = profile->vl_cap,
		.vl_arbitration_cap = profile->vl_arbitration_cap,
	};
}

char *node_firmware(const struct node *node, char *text, size_t size)
{
	const uint16_t *version = node->specs.firmware;

	*text = '\0';
	if (version[0])
		snprintf(text, size, "%u.%u.%0*u", version[0], version[1],
		         node_has(node, TRAIT_HFI1) ? 1 : 4, version[2]);
	return text;
}
