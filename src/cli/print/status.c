#include "cli/print/print.h"

#define PROBLEMS_SHOWN 10
#define NAMES_SHOWN    8

void print_events(FILE *out, const json_t *events)
{
	const json_t *event;
	size_t i;

	json_array_foreach(events, i, event) {
		time_t seconds = (time_t)json_number_at(event, "unix_time");
		char clock[16];

		strftime(clock, sizeof(clock), "%T", localtime(&seconds));
		fprintf(out, "  %s  ", clock);
		print_value(out, json_object_get(event, "text"));
		fputc('\n', out);
	}
}

static void print_names(FILE *out, const json_t *names)
{
	size_t count = json_array_size(names);

	for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++) {
		fputs(i ? ", " : "", out);
		print_value(out, json_array_get(names, i));
	}
	if (count > NAMES_SHOWN)
		fprintf(out, " and %zu more", count - NAMES_SHOWN);
	fputc('\n', out);
}

static void print_split(FILE *out, const json_t *status)
{
	const json_t *islands = json_object_get(status, "islands");
	const json_t *cut_off = json_object_get(status, "hosts_cut_off");
	size_t count = json_array_size(islands);

	if (count)
		fprintf(out, "\nThe fabric is split into %zu islands\n", count);
	for (size_t i = 0; i < MIN(count, PROBLEMS_SHOWN); i++) {
		const json_t *island = json_array_get(islands, i);
		const json_t *hosts = json_object_get(island, "hosts"),
			     *switches = json_object_get(island, "switches");

		fprintf(out, "  %zu host%s%s", json_array_size(hosts),
		        json_array_size(hosts) == 1 ? "" : "s",
		        json_array_size(switches) ? " with " : ": ");
		print_names(out, json_array_size(switches) ? switches : hosts);
	}
	if (count > PROBLEMS_SHOWN)
		fprintf(out, "  and %zu more\n", count - PROBLEMS_SHOWN);
	if (json_array_size(cut_off)) {
		fputs("\nHosts cut off: ", out);
		print_names(out, cut_off);
	}
}

static void print_some_connections(FILE *out, const json_t *status)
{
	size_t count = json_integer_at(status, "connections");

	if (count)
		fputs("\nPrograms' connections\n", out);
	print_first_connections(out, json_object_get(status, "connection_list"), PROBLEMS_SHOWN);
	if (count > PROBLEMS_SHOWN)
		fprintf(out, "  and %zu more\n", count - PROBLEMS_SHOWN);
}

static void print_trouble(FILE *out, const json_t *status)
{
	const json_t *problems = json_object_get(status, "problems");
	size_t count = json_integer_at(status, "problem_count");

	fprintf(out, count ? "\nProblems   %zu\n" : "Problems   none\n", count);
	for (size_t i = 0; i < MIN(count, PROBLEMS_SHOWN); i++) {
		fputs("  ", out);
		print_value(out, json_object_get(json_array_get(problems, i), "text"));
		fputc('\n', out);
	}
	if (count > PROBLEMS_SHOWN)
		fprintf(out, "  and %zu more\n", count - PROBLEMS_SHOWN);
	print_split(out, status);
	print_some_connections(out, status);
	if (json_array_size(json_object_get(status, "events")))
		fputs("\nLatest events\n", out);
	print_events(out, json_object_get(status, "events"));
}

static void print_pace(FILE *out, const json_t *status)
{
	json_int_t slowdown = json_integer_at(status, "slowdown");
	json_int_t advice = json_integer_at(status, "suggested_slowdown");

	if (slowdown > 1)
		fprintf(out, "Slowdown   %lld\n", slowdown);
	if (advice)
		fprintf(out, "Machine    cannot keep up with the links; try --slowdown %lld\n",
		        advice);
}

void print_status(FILE *out, const json_t *status)
{
	static const char *const rows[][2] = {
		{ "name", "Fabric" },
		{ "topology", "Topology" },
		{ "pid", "Server" },
		{ "folder", "Folder" },
		{ "sm", "Manager" },
		{ "sm_state", "  state" },
		{ "sm_pid", "  pid" },
		{ "sm_log", "  log" },
		{ "hosts", "Hosts" },
		{ "adapters", "Adapters" },
		{ "switches", "Switches" },
		{ "links", "Links" },
		{ "links_active", "  Active" },
		{ "links_down", "  Down" },
		{ "flows", "Flows" },
		{ "flows_blocked", "  blocked" },
		{ "connections", "Connected" },
		{ "clock", "Clock" },
		{ "busy_with", "Busy" },
	};

	for (unsigned i = 0; i < ARRAY_SIZE(rows); i++) {
		const json_t *value = json_object_get(status, rows[i][0]);

		if (json_is_null(value))
			continue;
		fprintf(out, "%-10s ", rows[i][1]);
		print_value(out, value);
		fputc('\n', out);
	}
	print_pace(out, status);
	print_trouble(out, status);
}
