#include <string.h>
#include <unistd.h>

#include "cli/print/print.h"
#include "cli/start.h"
#include "topo/summary.h"
#include "topo/write/write.h"

static const struct format {
	const char *name;
	void (*write)(FILE *out, const struct fabric *fabric);
} formats[] = {
	{ "ibnetdiscover", write_ibnetdiscover },
	{ "json", write_json },
	{ "dot", write_dot },
	{ "svg", write_svg },
};

static void print_summary(const json_t *summary)
{
	static const char *const rows[][2] = {
		{ "hosts", "Hosts" },     { "adapters", "Adapters" }, { "switches", "Switches" },
		{ "routers", "Routers" }, { "links", "Links" },
	};
	const char *rate;
	json_t *count;

	for (unsigned i = 0; i < ARRAY_SIZE(rows); i++)
		printf("%-11s %6" JSON_INTEGER_FORMAT "\n", rows[i][1],
		       json_integer_at(summary, rows[i][0]));
	json_object_foreach(json_object_get(summary, "rates"), rate, count)
		printf("  %-9s %6" JSON_INTEGER_FORMAT "\n", rate, json_integer_value(count));
}

static void summarise(const struct fabric *fabric, bool as_json)
{
	struct summary counts = fabric_summary(fabric);
	json_t *summary = summary_json(&counts);

	if (as_json)
		print_json(stdout, summary);
	else
		print_summary(summary);
	json_decref(summary);
}

static int topo(const struct arguments *arguments)
{
	const char *to = arguments->options[OPTION_TO];
	const struct format *format = formats;
	struct topo_options options;
	struct saved_loader saved;
	struct fabric fabric;
	bool is_loaded;
	struct error error;
	int status = topology_parse(&options, arguments);

	if (status)
		return status;
	while (to && strcmp(format->name, to) != 0)
		if (++format == formats + ARRAY_SIZE(formats))
			return fail_usage(arguments->command,
			                  "--to is ibnetdiscover, json, dot or svg, not \"%s\"",
			                  to);
	if (to && arguments->options[OPTION_JSON])
		return fail_usage(arguments->command, "--json is for the summary; give it or --to");
	saved_loader_init(&saved, &options);
	is_loaded = topo_load(&fabric, arguments->operands.items[0], &options, &error);
	activity_free(&saved.activity);
	if (!is_loaded)
		return fail(EXIT_FAILURE, &error);
	/* A file keeps each description as it is, so that it reads back the same. */
	if (isatty(STDOUT_FILENO))
		for_each_node(node, &fabric)
			text_make_printable(node->description, false);
	if (to)
		format->write(stdout, &fabric);
	else
		summarise(&fabric, arguments->options[OPTION_JSON]);
	return EXIT_SUCCESS;
}

const struct command topo_command = {
	.name = "topo",
	.operands = "TOPOLOGY",
	.summary = "Check and summarise a topology, or convert it",
	.example = "topo cluster.ibnd --to svg >cluster.svg",
	.options = BIT(OPTION_DEVICE) | BIT(OPTION_ROUTES) | BIT(OPTION_NAME_MAP) | BIT(OPTION_TO) |
	           BIT(OPTION_JSON),
	.min_operands = 1,
	.max_operands = 1,
	.run = topo,
};
