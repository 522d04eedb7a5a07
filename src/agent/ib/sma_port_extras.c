/* PortInfoExtended holds the forward error correction that PortInfo had no room for. */
#include "agent/ib/sma.h"
#include "model/link.h"
#include "wire/port_info.h"

#define FEC_CAPABLE 1 /* This bit is in the attribute's capability mask. */

#define FEC_SPEEDS 4 /* They are FDR to NDR. XDR has no field and shows as NDR. */

static unsigned fec_supported(const struct port *port, unsigned slot)
{
	if (!(port->speeds_supported & BIT(SPEED_FDR + slot)))
		return 0;
	return BIT(speed_fec_mode(SPEED_FDR + slot)) |
	       (SPEED_FDR + slot <= SPEED_EDR ? BIT(FEC_NONE) : 0);
}

enum mad_status port_info_extended_get(struct request *request, void *value)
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

enum mad_status port_info_extended_set(struct request *request, const void *value)
{
	struct port *port = port_edit(request->writer, request_port(request, request->modifier));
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
