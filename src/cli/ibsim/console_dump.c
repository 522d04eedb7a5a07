/* The console's Dump keeps the columns that ibsim's users parse. */
#include <inttypes.h>
#include <time.h>

#include "base/json.h"
#include "cli/ibsim/console.h"
#include "model/link.h"
#include "model/query/lookup.h"
#include "model/tables.h"

struct label console_id(const struct fabric *fabric, const struct node *node)
{
	struct label id = node_id(fabric, node);

	text_make_printable(id.text, false);
	return id;
}

static void dump_port(FILE *out, const struct fabric *fabric, const struct port *port)
{
	static const char *const states[] = { "", "Down", "Init", "Armed", "Active" };
	const struct port *peer = port_has_cable(fabric, port) ? port_peer(fabric, port) : nullptr;
	const struct end_port *end = port_end(fabric, port);

	fprintf(out, "%" PRIx64 "\t[%u]\t", end->guid, port->number);
	if (peer || !port->number)
		fprintf(out, "\"%s\"[%u]\t",
		        peer ? console_id(fabric, port_node(fabric, peer)).text : "Sma Port",
		        peer ? peer->number : 0);
	else
		fputs("\t\t", out);
	if (!port_is_external(fabric, port))
		fprintf(out, " lid %u lmc %u smlid %u", end->lid, end->lmc, end->sm_lid);
	fprintf(out, " %2ux %4.1fG %s/%s\n", width_lanes(port->rate.width),
	        speed_nominal_mbps(port->rate.speed) / 1000.0, states[port->state],
	        phys_state_name(port->phys_state));
}

static void dump_switch(FILE *out, const struct fabric *fabric, const struct node *node)
{
	fprintf(out, "#\tlinearcap %u FDBtop %u portchange %d\n", node->specs.sizes.linear,
	        node->linear.top, node->port_state_change);
	for (uint32_t first = 0; node->linear.top && first <= node->linear.top; first += 16) {
		fprintf(out, "#\tForwarding table %u-%u:", first, first + 15);
		for (uint32_t lid = first; lid < first + 16; lid++)
			fprintf(out, " [%u]%X", lid, linear_table_get(fabric, node, lid));
		fputc('\n', out);
	}
}

static void dump_node(FILE *out, const struct fabric *fabric, const struct node *node)
{
	static const char *const types[] = { "", "Ca", "Switch", "Rt" };

	fprintf(out, "\n%s %u \"%s\"\tnodeguid %" PRIx64 "\tsysimgguid %" PRIx64 "\n",
	        types[node->type], node->port_count, console_id(fabric, node).text, node->guid,
	        node->system_guid);
	if (node_is_switch(node))
		dump_switch(out, fabric, node);
	for (unsigned number = node_first_port_number(node); number <= node->port_count; number++)
		dump_port(out, fabric, node_port(fabric, node, number));
}

/* Each node is read on its own, since a manager's sweep would never leave time for all. */
bool console_dump(const struct console *console, const struct node *only)
{
	const struct fabric *fabric = console->fabric;
	enum read_outcome outcome = READ_VALID;
	uint32_t count = only ? 1 : fabric->size.nodes;
	char *text;
	size_t size;
	FILE *draft = open_memstream(&text, &size);

	fprintf(console->out, "# Net status - %s", ctime(&(time_t){ time(nullptr) }));
	for (uint32_t i = 0; outcome == READ_VALID && i < count; i++) {
		outcome = READ_AGAIN;
		for_each_reading(fabric, outcome) {
			fseek(draft, 0, SEEK_SET);
			dump_node(draft, fabric, only ?: &fabric->nodes[i]);
			fflush(draft);
		}
		fwrite(text, outcome == READ_VALID, size, console->out);
	}
	fclose(draft);
	free(text);
	return outcome == READ_VALID && fprintf(console->out, "#  dumped %u nodes\n", count);
}
