/*
 * A verdict is a line for each finding, with its first details beneath it. Its names are labels,
 * and so can be printed as they are.
 */
#include "cli/print/print.h"

#define DETAILS_MAX  10
#define BUSIEST_MAX  3
#define FAILURES_MAX 20
#define INDENT       "  "

static void print_list(FILE *out, const json_t *list, size_t most, printer *print)
{
	for (size_t i = 0; i < MIN(json_array_size(list), most); i++) {
		fputs(INDENT, out);
		print(out, json_array_get(list, i));
		fputc('\n', out);
	}
	if (json_array_size(list) > most && most != BUSIEST_MAX)
		fputs(INDENT "and more, which --json lists\n", out);
}

static void print_island(FILE *out, const json_t *island)
{
	fprintf(out, "around %s: switches %lld, adapter ports %lld",
	        json_string_at(island, "first"), json_integer_at(island, "switches"),
	        json_integer_at(island, "adapter_ports"));
}

static void print_cut_off(FILE *out, const json_t *port)
{
	fprintf(out, "%s is cut off: %s", json_string_at(port, "port"),
	        json_string_at(port, "why"));
}

static void print_break(FILE *out, const json_t *entry)
{
	fprintf(out, "%lld end at %s, such as %s to %s: %s", json_integer_at(entry, "pairs"),
	        json_string_at(entry, "at"), json_string_at(entry, "from"),
	        json_string_at(entry, "to"), json_string_at(entry, "why"));
}

static void print_link(FILE *out, const json_t *link)
{
	fprintf(out, "%s - %s", json_string_at(link, "from"), json_string_at(link, "to"));
}

static void print_loop(FILE *out, const json_t *loop)
{
	const json_t *link;
	size_t i;

	fprintf(out, "%lld links and VLs wait for each other, such as these:",
	        json_integer_at(loop, "channels"));
	json_array_foreach(json_object_get(loop, "links"), i, link) {
		fprintf(out, "\n" INDENT INDENT "VL %lld of ", json_integer_at(link, "vl"));
		print_link(out, link);
	}
}

static void print_length(FILE *out, const json_t *length)
{
	fprintf(out, "%lld links for %lld pairs", json_integer_at(length, "links"),
	        json_integer_at(length, "pairs"));
}

static void print_busy_link(FILE *out, const json_t *link)
{
	print_link(out, link);
	fprintf(out, " carries %lld pairs at %s", json_integer_at(link, "pairs"),
	        json_string_at(link, "rate"));
}

static void print_slow_link(FILE *out, const json_t *link)
{
	print_link(out, link);
	fprintf(out, " runs at %s, and could be %s", json_string_at(link, "rate"),
	        json_string_at(link, "could_be"));
}

static void print_pairs(FILE *out, const json_t *verdict)
{
	fprintf(out, "Unreachable   %lld of %lld pairs\n",
	        json_integer_at(verdict, "unreachable_pairs"), json_integer_at(verdict, "pairs"));
	print_list(out, json_object_get(verdict, "cut_off_list"), DETAILS_MAX, print_cut_off);
	print_list(out, json_object_get(verdict, "break_list"), DETAILS_MAX, print_break);
	fprintf(out, "Credit loops  %lld on SL %lld\n", json_integer_at(verdict, "credit_loops"),
	        json_integer_at(verdict, "sl"));
	print_list(out, json_object_get(verdict, "loop_list"), DETAILS_MAX, print_loop);
}

static void print_verdict(FILE *out, const json_t *verdict)
{
	fprintf(out, "Islands       %lld\n", json_integer_at(verdict, "islands"));
	if (json_integer_at(verdict, "islands") > 1)
		print_list(out, json_object_get(verdict, "island_list"), DETAILS_MAX, print_island);
	print_pairs(out, verdict);
	fprintf(out, "Slow links    %lld\n", json_integer_at(verdict, "slow_links"));
	print_list(out, json_object_get(verdict, "slow_link_list"), DETAILS_MAX, print_slow_link);
	if (json_array_size(json_object_get(verdict, "path_lengths")))
		fputs("Path lengths\n", out);
	print_list(out, json_object_get(verdict, "path_lengths"), SIZE_MAX, print_length);
	if (json_array_size(json_object_get(verdict, "busiest_links")))
		fputs("Busiest links between switches, under all-to-all\n", out);
	print_list(out, json_object_get(verdict, "busiest_links"), BUSIEST_MAX, print_busy_link);
}

static void print_failure(FILE *out, const json_t *failure)
{
	fprintf(out, "%11lld %5lld %8.2fx %11lld  %s",
	        json_integer_at(failure, "unreachable_pairs"),
	        json_integer_at(failure, "credit_loops"), json_number_at(failure, "peak_load"),
	        json_integer_at(failure, "interrupted_pairs"), json_string_at(failure, "without"));
	if (json_string_at(failure, "peer"))
		fprintf(out, " - %s", json_string_at(failure, "peer"));
}

void print_check(FILE *out, const json_t *result)
{
	const json_t *before = json_object_get(result, "before_rerouting");
	const json_t *failures = json_object_get(result, "failures");

	if (before) {
		fputs("Before rerouting\n", out);
		print_pairs(out, before);
		fputs("\nAfter rerouting\n", out);
	}
	print_verdict(out, result);
	if (!failures)
		return;
	fprintf(out, "\nThe worst of %zu single failures\n", json_array_size(failures));
	fputs(INDENT "UNREACHABLE LOOPS PEAK LOAD INTERRUPTED  WITHOUT\n", out);
	print_list(out, failures, FAILURES_MAX, print_failure);
}
