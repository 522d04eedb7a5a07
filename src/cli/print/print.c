#include "cli/print/print.h"

void print_json(FILE *out, const json_t *value)
{
	json_write(out, value, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	fputc('\n', out);
}

void print_value(FILE *out, const json_t *value)
{
	char *text;

	if (json_is_integer(value)) {
		fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
		return;
	}
	text = format("%s", json_string_value(value) ?: "-");
	fputs(text_make_printable(text, false), out);
	free(text);
}

void print_padded(FILE *out, const json_t *text, int width)
{
	print_value(out, text);
	fprintf(out, "%*s", MAX(width - (int)json_string_length(text), 1), "");
}

static void print_counters(FILE *out, const json_t *result)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)result, name, value) {
		if (json_object_size(result) > 1)
			fprintf(out, "%-30s ", name);
		print_value(out, value);
		fputc('\n', out);
	}
}

static void print_lines(FILE *out, const json_t *texts)
{
	const json_t *text;
	size_t i;

	json_array_foreach(texts, i, text)
		fprintf(out, "%s\n", json_string_value(text));
}

bool print_result(FILE *out, const struct operation *operation, const json_t *result, bool as_json)
{
	static const struct {
		const struct operation *operation;
		printer *print;
	} printers[] = {
		{ &status_operation, print_status },
		{ &events_operation, print_events },
		{ &counter_get_operation, print_counters },
		{ &traffic_start_operation, print_ids },
		{ &traffic_list_operation, print_flows },
		{ &trace_operation, print_trace },
		{ &hosts_operation, print_lines },
		{ &connections_operation, print_connections },
	};

	if (as_json)
		print_json(out, result);
	for (unsigned i = 0; !as_json && i < ARRAY_SIZE(printers); i++)
		if (printers[i].operation == operation)
			printers[i].print(out, result);
	return operation->is_bad_news && operation->is_bad_news(result);
}
