#include "base/units.h"
#include "cli/print/print.h"

void print_ids(FILE *out, const json_t *result)
{
	print_value(out, json_object_get(result, "id"));
	if (!json_equal(json_object_get(result, "id"), json_object_get(result, "last_id"))) {
		fputc('-', out);
		print_value(out, json_object_get(result, "last_id"));
	}
	fputc('\n', out);
}

static void print_state(FILE *out, const json_t *row)
{
	print_value(out, json_object_get(row, "state"));
	if (!json_is_null(json_object_get(row, "problem"))) {
		fputs("; ", out);
		print_value(out, json_object_get(row, "problem"));
	}
	fputc('\n', out);
}

void print_flows(FILE *out, const json_t *flows)
{
	const json_t *flow;
	size_t i;

	if (json_array_size(flows))
		fprintf(out, "%6s  %-16s %-16s %12s %10s  %s\n", "ID", "FROM", "TO", "RATE",
		        "BYTES", "STATE");
	json_array_foreach(flows, i, flow) {
		fprintf(out, "%6" JSON_INTEGER_FORMAT "  ", json_integer_at(flow, "id"));
		print_padded(out, json_object_get(flow, "from"), 17);
		print_padded(out, json_object_get(flow, "to"), 17);
		fprintf(out, "%12s %10s  ",
		        format_quantity(json_number_value(json_object_get(flow, "rate_bps")), "b/s")
		                .text,
		        format_quantity(json_count_value(json_object_get(flow, "bytes")), "B")
		                .text);
		print_state(out, flow);
	}
}

void print_first_connections(FILE *out, const json_t *connections, size_t most)
{
	if (json_array_size(connections))
		fprintf(out, "  %-20s %-20s %-16s %-4s %10s  %s\n", "FROM", "TO", "PROGRAM", "TYPE",
		        "BYTES", "STATE");
	for (size_t i = 0; i < MIN(json_array_size(connections), most); i++) {
		const json_t *connection = json_array_get(connections, i);

		fputs("  ", out);
		print_padded(out, json_object_get(connection, "from"), 21);
		print_padded(out, json_object_get(connection, "to"), 21);
		print_padded(out, json_object_get(json_object_get(connection, "program"), "name"),
		             17);
		print_padded(out, json_object_get(connection, "transport"), 5);
		fprintf(out, "%10s  ",
		        format_quantity(json_count_value(json_object_get(connection, "bytes")), "B")
		                .text);
		print_state(out, connection);
	}
}

void print_connections(FILE *out, const json_t *connections)
{
	print_first_connections(out, connections, SIZE_MAX);
}

void print_trace(FILE *out, const json_t *result)
{
	const json_t *hops = json_object_get(result, "hops"),
		     *drop = json_object_get(result, "drop");
	const json_t *hop;
	size_t i;

	if (json_array_size(hops))
		fprintf(out, "%3s  %-23s %-23s %2s  %-8s %s\n", "HOP", "FROM", "TO", "VL", "LINK",
		        "LOAD");
	json_array_foreach(hops, i, hop) {
		fprintf(out, "%3zu  ", i + 1);
		print_padded(out, json_object_get(hop, "from"), 24);
		print_padded(out, json_object_get(hop, "to"), 24);
		fprintf(out, "%2.0f  ", json_number_at(hop, "vl"));
		print_padded(out, json_object_get(hop, "rate"), 9);
		fprintf(out, "%s (%.0f%%)",
		        format_quantity(json_number_at(hop, "load_bps"), "b/s").text,
		        100 * json_number_at(hop, "load"));
		if (json_number_at(hop, "waiting") > 0)
			fprintf(out, ", waits %.0f%%", 100 * json_number_at(hop, "waiting"));
		if (json_number_at(hop, "loss") > 0)
			fprintf(out, ", damages %g%%", 100 * json_number_at(hop, "loss"));
		fputc('\n', out);
	}
	fputs(json_is_null(drop) ? "arrives at " : "dropped at ", out);
	print_value(out, json_is_null(drop) ? json_object_get(result, "to")
	                                    : json_object_get(drop, "port"));
	if (!json_is_null(drop))
		fprintf(out, ": %s", json_string_at(drop, "reason"));
	fputc('\n', out);
}
