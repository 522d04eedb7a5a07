/* CableInfo reads a QSFP28 plug's memory, by SFF-8636. Every cable is two metres of copper. */
#include <stdio.h>

#include "agent/opa/agents.h"
#include "model/extras.h"

#define PAGE_BYTES 128

/* The fields lie at these addresses in the plug. */
enum {
	LOWER_IDENTIFIER = 0,
	STATUS = 2,
	IDENTIFIER = 128,
	CONNECTOR = 130,
	BIT_RATE = 140,
	LENGTH_M = 146,
	TECHNOLOGY = 147,
	VENDOR = 148,
	PART = 168,
	REVISION = 184,
	BASE_CHECKSUM = 191,
	SERIAL = 196,
	DATE = 212,
	EXTENDED_BIT_RATE = 222,
	EXTENDED_CHECKSUM = 223,
	CERTIFIED = 250,
	CERTIFIED_RATE = 252,
};

static const uint8_t every_cable[2 * PAGE_BYTES] = {
	[LOWER_IDENTIFIER] = 0x11,
	[STATUS] = 0x04, /* The plug has no further pages. */
	[IDENTIFIER] = 0x11,
	[CONNECTOR] = 0x23, /* The connector is not separable. */
	[BIT_RATE] = 0xff,  /* The extended bit rate applies. */
	[LENGTH_M] = 2,
	[TECHNOLOGY] = 0xa0, /* The cable is copper, not equalised. */
	[EXTENDED_BIT_RATE] = 103,
	[CERTIFIED] = 0xab,
	[CERTIFIED_RATE] = 0x02,
};

static void put_text(uint8_t *field, size_t size, const char *text)
{
	memcpy(memset(field, ' ', size), text, strnlen(text, size));
}

static void put_checksum(uint8_t *memory, unsigned first, unsigned at)
{
	while (first < at)
		memory[at] += memory[first++];
}

enum mad_status opa_cable_get(struct request *request, void *value)
{
	unsigned address = request->modifier >> 19 & 0xfff;
	unsigned length = modifier_cable_bytes(request->modifier);
	const struct port *port = opa_request_port(request);
	uint8_t memory[sizeof(every_cable)];
	char serial[17];

	if (!port || !port->number || address / PAGE_BYTES != (address + length - 1) / PAGE_BYTES)
		return MAD_INVALID_FIELD;
	if (!port_has_cable(request->fabric, port))
		return MAD_UNSUPPORTED;
	if (address >= sizeof(memory))
		return MAD_OK;

	memcpy(memory, every_cable, sizeof(memory));
	snprintf(serial, sizeof(serial), "FF%08u",
	         MIN(port_index(request->fabric, port), port->peer) + 1);
	put_text(memory + VENDOR, 16, "fauxfab");
	put_text(memory + PART, 16, "QSFP28-CU-2M");
	put_text(memory + REVISION, 2, "A");
	put_text(memory + SERIAL, 16, serial);
	put_text(memory + DATE, 8, "200101");
	put_checksum(memory, IDENTIFIER, BASE_CHECKSUM);
	put_checksum(memory, BASE_CHECKSUM + 1, EXTENDED_CHECKSUM);
	memcpy(value, memory + address, length);
	return MAD_OK;
}
