/* CableInfo reads a module's memory, with its pages laid end to end behind the lower half. */
#include "agent/opa/agents.h"
#include "model/module.h"

enum mad_status opa_cable_get(struct request *request, void *value)
{
	unsigned address = request->modifier >> 19 & 0xfff, half = address / MODULE_PAGE_BYTES;
	unsigned length = modifier_cable_bytes(request->modifier);
	const struct port *port = opa_request_port(request);
	uint8_t memory[2 * MODULE_PAGE_BYTES];
	struct module module;

	if (!port || !port->number || half != (address + length - 1) / MODULE_PAGE_BYTES)
		return MAD_INVALID_FIELD;
	if (!port_read_module(request->fabric, port, &module))
		return MAD_UNSUPPORTED;
	module_read_memory(&module, half - !!half, memory);
	memcpy(value, memory + !!half * MODULE_PAGE_BYTES + address % MODULE_PAGE_BYTES, length);
	return MAD_OK;
}
