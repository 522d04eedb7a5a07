#include "cli/ibsim/console.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/call.h"
#include "cli/print/print.h"
#include "model/extras.h"
#include "model/query/lookup.h"

#define FILES_MAX_DEPTH 9
#define WORDS_MAX       3

/* An order is one line of the console, taken apart. */
struct order {
	struct console *console;
	struct error *error;
	struct target {
		const struct node *node;
		const struct port *port; /* It is null if no port was named. */
	} targets[2];
	char words[WORDS_MAX][96];
};

static json_t *name_of(const struct order *order, const struct port *port)
{
	const struct fabric *fabric = order->console->fabric;

	return json_format("%s:%u", node_id(fabric, port_node(fabric, port)).text, port->number);
}

static json_t *target_name(const struct order *order)
{
	return json_text(node_id(order->console->fabric, order->targets->node).text);
}

/* A word that was left out is null. */
static json_t *word(const struct order *order, unsigned index)
{
	return *order->words[index] ? json_text(order->words[index]) : json_null();
}

static bool call(struct order *order, const struct operation *operation, json_t *arguments,
                 json_t **result)
{
	json_t *unused;

	if (operation_call(order->console->fabric_name, operation, arguments, result ?: &unused,
	                   order->error))
		return false;
	if (!result)
		json_decref(unused);
	return true;
}

/* It acts on the named port, or else on each that has a cable. It takes over `more`. */
static bool call_on_cables(struct order *order, const struct operation *operation, json_t *more)
{
	const struct target *target = order->targets;
	bool ok = true;

	for_each_port_of(port, order->console->fabric, target->node) {
		if (ok && (target->port ? port == target->port : port->peer != NONE)) {
			json_t *arguments = json_pack("{s:o}", "port", name_of(order, port));

			json_object_update(arguments, more);
			ok = call(order, operation, arguments, nullptr);
		}
	}
	json_decref(more);
	return ok;
}

static bool do_unlink(struct order *order)
{
	return call_on_cables(order, &link_down_operation, json_object());
}

static bool do_relink(struct order *order)
{
	return call_on_cables(order, &link_up_operation, json_object());
}

static const struct port *port_or_first(const struct order *order, unsigned index)
{
	const struct target *target = &order->targets[index];

	return target->port ?: node_port(order->console->fabric, target->node, 1);
}

static bool do_link(struct order *order)
{
	for (unsigned i = 0; i < ARRAY_SIZE(order->targets); i++)
		if (port_has_cable(order->console->fabric, port_or_first(order, i)))
			return error_set(
				order->error, "%s has a link already",
				port_label(order->console->fabric, port_or_first(order, i)).text);
	return call(order, &link_connect_operation,
	            json_pack("{s:o, s:o}", "port", name_of(order, port_or_first(order, 0)),
	                      "other", name_of(order, port_or_first(order, 1))),
	            nullptr);
}

static bool set_lid(struct order *order, const struct port *port, json_t *lid, json_t *lmc)
{
	return call(
		order, &node_lid_operation,
		json_pack("{s:o, s:o, s:o}", "node", name_of(order, port), "lid", lid, "lmc", lmc),
		nullptr);
}

static bool do_baselid(struct order *order)
{
	return set_lid(order, port_or_first(order, 0), word(order, 0), word(order, 1));
}

static bool do_clear(struct order *order)
{
	bool ok = do_unlink(order);

	for_each_end_port_of(port, order->console->fabric, order->targets->node)
		if (ok && (!order->targets->port || port == order->targets->port))
			ok = set_lid(order, port, json_string("0"), json_string("0"));
	return ok;
}

static bool do_guid(struct order *order)
{
	if (order->targets->port)
		return error_set(order->error, "a port's GUID follows its node's");
	return call(order, &node_guid_operation,
	            json_pack("{s:o, s:o}", "node", target_name(order), "guid", word(order, 0)),
	            nullptr);
}

static bool do_error(struct order *order)
{
	json_t *only = strtoul(order->words[1], nullptr, 0) ? word(order, 1) : nullptr;

	/* A rate of 0 ends both kinds. */
	if ((only || strtod(order->words[0], nullptr) == 0) &&
	    !call(order, &node_mute_operation,
	          json_pack("{s:o, s:o, s:o*}", "node", target_name(order), "percent",
	                    word(order, 0), "only", only),
	          nullptr))
		return false;
	return only ||
	       call_on_cables(order, &link_lossy_operation,
	                      json_pack("{s:o, s:s}", "percent", word(order, 0), "one-way", ""));
}

static bool do_performance_set(struct order *order)
{
	char *field = strchr(order->words[0], '.'), *value = strchr(order->words[0], '=');
	const struct port *port = port_or_first(order, 0);
	char name[sizeof(*order->words)], *suffix;

	if (!field || !value || value < field)
		return error_set(order->error, "expected ATTRIBUTE.FIELD=VALUE");
	*value++ = '\0';
	snprintf(name, sizeof(name), "%s", field + 1);
	suffix = strstr(name, "WaitCounters");
	if (suffix)
		memmove(suffix + strlen("Wait"), suffix + strlen("WaitCounters"),
		        strlen(suffix + strlen("WaitCounters")) + 1);
	if (!call(order, &counter_set_operation,
	          json_pack("{s:o, s:o, s:o}", "port", name_of(order, port), "counter",
	                    json_text(name), "value", json_text(value)),
	          nullptr))
		return false;
	fprintf(order->console->out, "%s[%u] %s has been set to %s\n",
	        console_id(order->console->fabric, order->targets->node).text, port->number,
	        order->words[0], value);
	return true;
}

static bool do_route(struct order *order)
{
	json_t *result;

	if (!call(order, &trace_operation,
	          json_pack("{s:o, s:o}", "from", word(order, 0), "to", word(order, 1)), &result))
		return false;
	print_trace(order->console->out, result);
	json_decref(result);
	return true;
}

static bool do_dump(struct order *order)
{
	return console_dump(order->console, order->targets->node) ||
	       error_set(order->error, STALLED_MESSAGE);
}

static bool do_attached(struct order *order)
{
	json_t *clients, *client;
	size_t i;

	if (!call(order, &clients_operation, json_object(), &clients))
		return false;
	json_array_foreach(clients, i, client) {
		fprintf(order->console->out, "Client %zu: pid %.0f connected at ", i,
		        json_number_at(client, "pid"));
		print_value(order->console->out, json_object_get(client, "port"));
		fputc('\n', order->console->out);
	}
	json_decref(clients);
	return true;
}

static bool do_disconnect(struct order *order)
{
	return call(order, &clients_operation, json_pack("{s:o}", "drop", word(order, 0)), nullptr);
}

static bool do_verbose(struct order *order)
{
	parse_number(order->words[0], 0, UINT32_MAX, &order->console->verbosity);
	fprintf(order->console->out, "simulator verbose level is %u\n",
	        (unsigned)order->console->verbosity);
	return true;
}

static bool do_wait(struct order *order)
{
	uint64_t seconds;

	if (!parse_number(order->words[0], 0, UINT32_MAX, &seconds))
		return error_set(order->error, "expected a whole number of seconds");
	fflush(order->console->out);
	sleep_ns(seconds * NS_PER_S);
	return true;
}

static bool do_quit(struct order *order)
{
	fputs("Exiting network simulator.\n", order->console->out);
	return order->console->has_quit = true;
}

/* The fabric serves from its start, since programs cannot wait for it as ibsim's do. */
static bool do_start(struct order *)
{
	return true;
}

static bool do_help(struct order *order);

static const struct verb {
	const char *name, *usage;
	uint8_t targets, words; /* It needs at least so many. */
	bool (*run)(struct order *order);
} verbs[] = {
	{ "Start", "", 0, 0, do_start },
	{ "Dump", "[\"NODE\"]", 0, 0, do_dump },
	{ "Route", "FROM-LID TO-LID", 0, 2, do_route },
	{ "Link", "\"NODE\"[PORT] \"NODE\"[PORT]", 2, 0, do_link },
	{ "Unlink", "\"NODE\"[PORT]", 1, 0, do_unlink },
	{ "ReLink", "\"NODE\"[PORT]", 1, 0, do_relink },
	{ "Clear", "\"NODE\"[PORT]", 1, 0, do_clear },
	{ "Guid", "\"NODE\" GUID", 1, 1, do_guid },
	{ "Baselid", "\"NODE\"[PORT] LID [LMC]", 1, 1, do_baselid },
	{ "Error", "\"NODE\"[PORT] PERCENT [ATTRIBUTE]", 1, 1, do_error },
	{ "PerformanceSet", "\"NODE\"[PORT] ATTRIBUTE.FIELD=VALUE", 1, 1, do_performance_set },
	{ "Attached", "", 0, 0, do_attached },
	{ "X", "CLIENT", 0, 1, do_disconnect },
	{ "Verbose", "[LEVEL]", 0, 0, do_verbose },
	{ "Wait", "SECONDS", 0, 1, do_wait },
	{ "Quit", "", 0, 0, do_quit },
	{ "Help", "", 0, 0, do_help },
	{ "?", "", 0, 0, do_help },
};

static bool do_help(struct order *order)
{
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++)
		fprintf(order->console->out, "\t%s %s\n", verb->name, verb->usage);
	fputs("\t!FILE\n\t# COMMENT\n", order->console->out);
	return true;
}

static bool take_target(struct order *order, const char **cursor, struct target *target)
{
	const struct fabric *fabric = order->console->fabric;
	size_t length = strcspn(*cursor, "\"");
	enum read_outcome outcome = READ_AGAIN;
	struct label name;
	uint64_t number;

	snprintf(name.text, sizeof(name.text), "%.*s", (int)length, *cursor);
	*cursor += length;
	take_text(cursor, "\"");
	for_each_reading(fabric, outcome)
		target->node = lookup_node(fabric, name.text, order->error);
	if (outcome != READ_VALID)
		return error_set(order->error, STALLED_MESSAGE);
	if (!target->node || !take_token(cursor, "["))
		return target->node;
	if (!take_decimal(cursor, &number) || !take_text(cursor, "]") ||
	    !node_has_port(target->node, number))
		return error_set(order->error, "\"%s\" has no such port", name.text);
	target->port = node_port(fabric, target->node, number);
	return true;
}

static bool run_verb(struct order *order, const struct verb *verb, const char *rest)
{
	unsigned targets = 0, words = 0;

	while (targets < ARRAY_SIZE(order->targets) && take_token(&rest, "\""))
		if (!take_target(order, &rest, &order->targets[targets++]))
			return false;
	for (int used; words < WORDS_MAX && sscanf(rest, "%95s%n", order->words[words], &used) == 1;
	     words++)
		rest += used;
	if (targets < verb->targets || words < verb->words)
		return error_set(order->error, "usage: %s %s", verb->name, verb->usage);
	return verb->run(order);
}

static bool run_file(struct console *console, const char *rest, struct error *error)
{
	char *path = format("%.*s", (int)strcspn(rest, "\r\n"), rest), *line = nullptr;
	FILE *in = console->depth < FILES_MAX_DEPTH ? fopen(path, "re") : (errno = ELOOP, nullptr);
	bool ok = in || error_set(error, "%s: %s", path, strerror(errno));
	size_t size = 0;

	console->depth++;
	while (in && !console->has_quit && getline(&line, &size, in) > 0)
		console_take(console, line);
	console->depth--;
	if (in)
		fclose(in);
	free(line);
	free(path);
	return ok;
}

bool console_run(struct console *console, const char *line, struct error *error)
{
	size_t length;

	take_text(&line, "\xef\xbb\xbf");
	line = skip_blanks(line);
	length = strcspn(line, " \t\r\n\"");
	if (take_text(&line, "!"))
		return run_file(console, skip_blanks(line), error);
	if (*line == '#')
		fprintf(console->out, "%.*s\n", (int)strcspn(line, "\r\n"), line);
	if (*line == '#' || (!length && *line != '"'))
		return true;
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++)
		if (length == strlen(verb->name) && !strncasecmp(line, verb->name, length))
			return run_verb(&(struct order){ console, error }, verb, line + length);
	return error_set(error, "command '%.*s' unknown - skipped", (int)length, line);
}

void console_take(struct console *console, const char *line)
{
	struct error error;

	if (!console_run(console, line, &error)) {
		json_t *text = json_format("# %s", error.message);

		print_value(console->out, text);
		fputc('\n', console->out);
		json_decref(text);
	}
	fflush(console->out);
}
