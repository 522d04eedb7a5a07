#include "model/query/cages.h"

#include <stdio.h>
#include <string.h>

#include "model/extras.h"

#define DEVICE_ID_QUANTUM_2 0xd2f2
#define QUANTUM_2_PORTS     64 /* Each cage has two, and in split mode each of those is two. */

/* Unless a file has given the label, a Quantum-2 is ASIC/CAGE/PORT, and perhaps /SPLIT. */
static const char *cage_label(const struct fabric *fabric, const struct port *port,
                              char text[CAGE_LABEL_SIZE + 1])
{
	const struct node *node = port_node(fabric, port);
	const char *given = port_extras(fabric, port)->specs.cage_label;
	bool is_split = node->port_count >= 2 * QUANTUM_2_PORTS;
	unsigned whole = (port->number - 1U) >> is_split;

	if (*given || node->device_id != DEVICE_ID_QUANTUM_2 || whole >= QUANTUM_2_PORTS)
		return given;
	snprintf(text, CAGE_LABEL_SIZE + 1, is_split ? "1/%u/%u/%u" : "1/%u/%u", whole / 2 + 1,
	         whole % 2 + 1, (port->number - 1U) % 2 + 1);
	return text;
}

const struct port *port_in_cage(const struct fabric *fabric, const struct node *node,
                                const char *label)
{
	char text[CAGE_LABEL_SIZE + 1];

	for_each_port_of(port, fabric, node)
		if (*label && !strcmp(cage_label(fabric, port, text), label))
			return port;
	return nullptr;
}
