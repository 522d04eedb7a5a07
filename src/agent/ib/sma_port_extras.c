/* What PortInfo had no room for: forward error correction, and Mellanox's FDR10. */
#include "agent/ib/sma.h"
#include "model/link.h"
#include "wire/port_info.h"

#define FEC_CAPABLE 1 /* in the attribute's capability mask */

#define FEC_SPEEDS 4 /* FDR to NDR; XDR has no field and shows as NDR */

#define MELLANOX_FDR10 1

static unsigned fec_supported(const struct port *port, unsigned slot)
{
	if (!(port->speeds_supported & BIT(SPEED_FDR + slot)))
		return 0;
	return BIT(speed_fec_mode(SPEED_FDR + slot)) |
	       (SPEED_FDR + slot <= SPEED_EDR ? BIT(FEC_NONE) : 0);
}

static enum mad_status extended_get(struct request *request, void *value)
{
	const struct port *port = request_port(request, request->modifier);
	struct port_info_extended *info = value;

	if (!port)
		return MAD_INVALID_FIELD;
	info->capabilities = FEC_CAPABLE;
	for (unsigned slot = 0; slot < FEC_SPEEDS; slot++) {
		info->fec_supported[slot] = fec_supported(port, slot);
		info->fec_enabled[slot] = info->fec_supported[slot];
		if (port->fec_disabled & BIT(slot))
			info->fec_enabled[slot] &= BIT(FEC_NONE);
	}
	info->fec_active = port_fec_mode(port);
	return MAD_OK;
}

static enum mad_status extended_set(struct request *request, const void *value)
{
	struct port *port = request_port(request, request->modifier);
	const struct port_info_extended *want = value;
	enum mad_status status = MAD_OK;

	if (!port)
		return MAD_INVALID_FIELD;
	for (unsigned slot = 0; slot < FEC_SPEEDS; slot++) {
		unsigned modes = want->fec_enabled[slot];

		if (modes & ~fec_supported(port, slot))
			status = MAD_INVALID_FIELD;
		else if (modes == BIT(FEC_NONE))
			port->fec_disabled |= BIT(slot);
		else if (modes)
			port->fec_disabled &= ~BIT(slot);
	}
	return status;
}

const struct attribute sma_port_info_extended = {
	.id = SM_ATTR_PORT_INFO_EXTENDED,
	.needs_traits = TRAIT_MELLANOX,
	.layout = { [DIALECT_IB] = &ib_port_info_extended },
	.get = extended_get,
	.set = extended_set,
};

static enum mad_status mellanox_get(struct request *request, void *value)
{
	const struct port *port = request_port(request, request->modifier);
	struct mellanox_port_info *info = value;

	if (!port)
		return MAD_INVALID_FIELD;
	info->speed_supported = port->speeds_supported & BIT(SPEED_FDR10) ? MELLANOX_FDR10 : 0;
	info->speed_enabled = port->speeds_enabled & BIT(SPEED_FDR10) ? MELLANOX_FDR10 : 0;
	info->speed_active = port->rate.speed == SPEED_FDR10 ? MELLANOX_FDR10 : 0;
	return MAD_OK;
}

static enum mad_status mellanox_set(struct request *request, const void *value)
{
	struct port *port = request_port(request, request->modifier);
	const struct mellanox_port_info *want = value;
	unsigned fdr10 = want->speed_enabled & MELLANOX_FDR10 ? BIT(SPEED_FDR10) : 0;

	if (!port || fdr10 & ~port->speeds_supported)
		return MAD_INVALID_FIELD;
	if (want->state_change_enable & MELLANOX_FDR10)
		port->speeds_enabled = (port->speeds_enabled & ~BIT(SPEED_FDR10)) | fdr10;
	return MAD_OK;
}

const struct attribute sma_mellanox_port_info = {
	.id = SM_ATTR_MELLANOX_PORT_INFO,
	.needs_traits = TRAIT_MELLANOX,
	.layout = { [DIALECT_IB] = &ib_mellanox_port_info },
	.get = mellanox_get,
	.set = mellanox_set,
};
