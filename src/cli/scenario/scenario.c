#include "cli/scenario/scenario.h"

#include <errno.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/scenario/words.h"

#define MAX_BYTES (4 << 20)
#define MAX_STEPS 100000 /* Each use of an anchor counts. */
#define MAX_DEPTH 40

#define TOP_KEYS "version, fabric, seed or steps"
#define STEP_KEYS                                                                                  \
	"do, run, wait, steps, one-of, at, pick, repeat, every, host, expect, fails or within"

struct reader {
	struct scenario *scenario;
	struct error *error;
	unsigned depth;
};

#define refuse(...) failed(set_error(__VA_ARGS__))

static PRINTF(3, 4) bool set_error(struct reader *reader, yaml_mark_t mark, const char *format, ...)
{
	va_list arguments;

	error_set(reader->error, "%s:%zu: ", reader->scenario->path, mark.line + 1);
	va_start(arguments, format);
	error_append_v(reader->error, format, arguments);
	va_end(arguments);
	return false;
}

static const yaml_node_t *node_at(struct reader *reader, int index)
{
	return yaml_document_get_node(&reader->scenario->document, index);
}

struct entry {
	const char *key;
	const yaml_node_t *value;
	yaml_mark_t mark;
};

static bool read_text(struct reader *reader, struct entry entry, const char **text)
{
	*text = entry.value->type == YAML_SCALAR_NODE ? (const char *)entry.value->data.scalar.value
	                                              : "";
	return **text || refuse(reader, entry.mark,
	                        "%s needs a text; quote one that has \": \" in it", entry.key);
}

static bool read_time(struct reader *reader, struct entry entry, uint64_t *ns)
{
	const char *text;

	*ns = 0;
	return read_text(reader, entry, &text) &&
	       (!strcmp(text, "0") || parse_duration(text, ns) ||
	        refuse(reader, entry.mark,
	               "%s is %sa time with a unit, such as 10s or 1h30m, not \"%s\"", entry.key,
	               strcmp(entry.key, "wait") ? "" : "\"settled\" or ", text));
}

static bool read_number(struct reader *reader, struct entry entry, uint64_t *number)
{
	const char *text;

	return read_text(reader, entry, &text) &&
	       (parse_number(text, 0, UINT64_MAX, number) ||
	        refuse(reader, entry.mark, "%s is a whole number, not \"%s\"", entry.key, text));
}

static bool read_flag(struct reader *reader, struct entry entry, bool *flag)
{
	const char *text;

	if (!read_text(reader, entry, &text))
		return false;
	*flag = !strcasecmp(text, "true") || !strcasecmp(text, "yes");
	return *flag || !strcasecmp(text, "false") || !strcasecmp(text, "no") ||
	       refuse(reader, entry.mark, "%s is true or false, not \"%s\"", entry.key, text);
}

typedef bool entry_reader(struct reader *reader, struct entry entry, struct step *step);

static bool read_mapping(struct reader *reader, const yaml_node_t *node, entry_reader *read,
                         struct step *step)
{
	const yaml_node_pair_t *first = node->data.mapping.pairs.start;

	if (node->data.mapping.pairs.top - first > MAX_DEPTH)
		return refuse(reader, node->start_mark, "more than %d keys", MAX_DEPTH);
	for (const yaml_node_pair_t *pair = first; pair < node->data.mapping.pairs.top; pair++) {
		const yaml_node_t *key = node_at(reader, pair->key);
		struct entry entry = { nullptr, node_at(reader, pair->value), key->start_mark };

		if (!read_text(reader, (struct entry){ "a key", key, key->start_mark }, &entry.key))
			return false;
		for (const yaml_node_pair_t *other = first; other < pair; other++)
			if (!strcmp(entry.key,
			            (char *)node_at(reader, other->key)->data.scalar.value))
				return refuse(
					reader, entry.mark,
					"%s stands twice; does a \"-\" lack before this step?",
					entry.key);
		if (!read(reader, entry, step))
			return false;
	}
	return true;
}

#define for_each_item(it, node)                                                                    \
	for (const yaml_node_item_t *it = (node)->data.sequence.items.start;                       \
	     (it) < (node)->data.sequence.items.top; (it)++)

static bool count_step(struct reader *reader, yaml_mark_t mark)
{
	return ++reader->scenario->step_count <= MAX_STEPS ||
	       refuse(reader, mark, "more than %d steps and choices; use repeat", MAX_STEPS);
}

static bool read_pick(struct reader *reader, struct entry entry, struct step *step)
{
	struct pick *pick = array_push(&step->picks);

	*pick = (struct pick){ entry.key };
	if (variable_name_length(entry.key) != strlen(entry.key))
		return refuse(reader, entry.mark, "a name has letters, digits and _, unlike \"%s\"",
		              entry.key);
	if (entry.value->type != YAML_SEQUENCE_NODE)
		return read_text(reader, entry, &pick->kind);
	for_each_item(item, entry.value)
		if (!count_step(reader, entry.mark) ||
		    !read_text(reader,
		               (struct entry){ entry.key, node_at(reader, *item), entry.mark },
		               array_push(&pick->choices)))
			return false;
	return pick->choices.count || refuse(reader, entry.mark, "%s has no choices", entry.key);
}

static bool read_step(struct reader *reader, const yaml_node_t *node, struct step *step);

static bool read_steps(struct reader *reader, struct entry entry, struct step *parent)
{
	uint64_t last_at_ns = 0;

	if (entry.value->type != YAML_SEQUENCE_NODE ||
	    entry.value->data.sequence.items.start == entry.value->data.sequence.items.top)
		return refuse(reader, entry.mark, "%s is a list, with \"- \" before each step",
		              entry.key);
	if (++reader->depth > MAX_DEPTH)
		return refuse(reader, entry.mark, "steps hold themselves, or nest too deeply");
	for_each_item(item, entry.value) {
		const yaml_node_t *node = node_at(reader, *item);
		struct step *step = array_push(&parent->steps);

		if (!read_step(reader, node, step))
			return false;
		if (step->at_ns < last_at_ns && parent->action == ACTION_STEPS)
			return refuse(reader, node->start_mark,
			              "this is at an earlier time than a step before it");
		last_at_ns = step->at_ns == NO_TIME ? last_at_ns : step->at_ns;
	}
	reader->depth--;
	return true;
}

static bool read_action(struct reader *reader, struct entry entry, enum action action,
                        struct step *step)
{
	if (step->action)
		return refuse(reader, entry.mark, "a step does one thing; put \"- \" before %s",
		              entry.key);
	step->action = action;
	if (action >= ACTION_STEPS)
		return read_steps(reader, entry, step);
	step->line = entry.mark.line + 1;
	if (!read_text(reader, entry, &step->text))
		return false;
	if (action == ACTION_WAIT && !strcmp(step->text, "settled"))
		step->action = ACTION_SETTLE;
	return step->action != ACTION_WAIT || read_time(reader, entry, &step->wait_ns);
}

static bool read_step_entry(struct reader *reader, struct entry entry, struct step *step)
{
	static const char *const actions[] = { [ACTION_DO] = "do",
		                               [ACTION_RUN] = "run",
		                               [ACTION_WAIT] = "wait",
		                               [ACTION_STEPS] = "steps",
		                               [ACTION_ONE_OF] = "one-of" };

	for (unsigned action = 0; action < ARRAY_SIZE(actions); action++)
		if (actions[action] && !strcmp(entry.key, actions[action]))
			return read_action(reader, entry, action, step);
	if (!strcmp(entry.key, "at"))
		return read_time(reader, entry, &step->at_ns);
	if (!strcmp(entry.key, "every"))
		return read_time(reader, entry, &step->every_ns);
	if (!strcmp(entry.key, "within"))
		return read_time(reader, entry, &step->within_ns);
	if (!strcmp(entry.key, "repeat"))
		return read_number(reader, entry, &step->repeat);
	if (!strcmp(entry.key, "host"))
		return read_text(reader, entry, &step->host);
	if (!strcmp(entry.key, "expect"))
		return read_text(reader, entry, &step->expect);
	if (!strcmp(entry.key, "fails"))
		return read_flag(reader, entry, &step->should_fail);
	if (strcmp(entry.key, "pick") != 0)
		return refuse(reader, entry.mark, "a step has no key \"%s\"; it takes " STEP_KEYS,
		              entry.key);
	return entry.value->type == YAML_MAPPING_NODE
	               ? read_mapping(reader, entry.value, read_pick, step)
	               : refuse(reader, entry.mark,
	                        "pick gives names to kinds, as in {cable: trunk}");
}

static bool read_step(struct reader *reader, const yaml_node_t *node, struct step *step)
{
	yaml_mark_t mark = node->start_mark;

	*step = (struct step){
		.line = mark.line + 1, .at_ns = NO_TIME, .within_ns = NO_TIME, .repeat = 1
	};
	if (!count_step(reader, mark))
		return false;
	if (node->type != YAML_MAPPING_NODE)
		return read_action(reader, (struct entry){ "a step", node, mark }, ACTION_DO, step);
	if (!read_mapping(reader, node, read_step_entry, step))
		return false;
	if (!step->action && step->at_ns == NO_TIME)
		return refuse(reader, mark, "a step needs one of do, run, wait, steps and one-of");
	if (step->host && step->action != ACTION_RUN)
		return refuse(reader, mark, "host goes with run");
	if (step->action == ACTION_DO || step->action == ACTION_RUN)
		return true;
	if (step->expect || step->should_fail)
		return refuse(reader, mark, "expect and fails go with do or run");
	return step->within_ns == NO_TIME || step->action == ACTION_SETTLE ||
	       refuse(reader, mark, "within goes with do, run or \"wait: settled\"");
}

static bool read_top_entry(struct reader *reader, struct entry entry, struct step *all)
{
	struct scenario *scenario = reader->scenario;
	uint64_t number = 0;

	if (!strcmp(entry.key, "steps"))
		return read_steps(reader, entry, all);
	if (!strcmp(entry.key, "seed"))
		return read_number(reader, entry, &number) &&
		       read_text(reader, entry, &scenario->seed);
	if (!strcmp(entry.key, "version"))
		return read_number(reader, entry, &number) &&
		       (number == SCENARIO_VERSION ||
		        refuse(reader, entry.mark,
		               "this fauxfab reads scenarios of version %d only",
		               SCENARIO_VERSION));
	if (strcmp(entry.key, "fabric") != 0)
		return refuse(reader, entry.mark,
		              "a scenario has no key \"%s\"; it takes " TOP_KEYS, entry.key);
	scenario->fabric_line = entry.mark.line + 1;
	return read_text(reader, entry, &scenario->fabric);
}

static bool refuse_syntax(struct reader *reader, const yaml_parser_t *parser, const char *text)
{
	yaml_mark_t mark = parser->problem_mark;

	for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
		mark.line += text[i] == '\n';
	return refuse(reader, mark, "%s %s%s", parser->problem ?: "no memory",
	              parser->context ?: "in the YAML",
	              parser->error == YAML_READER_ERROR ? "; save it as UTF-8"
	              : parser->buffer.pointer && *parser->buffer.pointer == '\t'
	                      ? "; indent with spaces, not tabs"
	                      : "");
}

/* libyaml slows down with depth and anchors, and loads just the first of several documents. */
static bool check_shape(struct reader *reader, yaml_parser_t *parser, const char *text)
{
	unsigned depth = 0, documents = 0, anchors = 0;

	for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
		yaml_event_t event;
		yaml_mark_t mark;

		if (!yaml_parser_parse(parser, &event))
			return refuse_syntax(reader, parser, text);
		type = event.type;
		mark = event.start_mark;
		depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
		depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
		documents += type == YAML_DOCUMENT_START_EVENT;
		anchors += type >= YAML_SCALAR_EVENT && type != YAML_SEQUENCE_END_EVENT &&
		           type != YAML_MAPPING_END_EVENT && event.data.scalar.anchor;
		yaml_event_delete(&event);
		if (depth > MAX_DEPTH || anchors > MAX_STEPS / 100)
			return refuse(reader, mark, "more than %d levels, or %d anchors", MAX_DEPTH,
			              MAX_STEPS / 100);
		if (documents > 1)
			return refuse(reader, mark,
			              "a file holds one scenario, and a second starts here");
	}
	return true;
}

static bool parse(struct reader *reader, const char *text, size_t size)
{
	bool ok = true;

	for (unsigned pass = 0; ok && pass < 2; pass++) {
		yaml_parser_t parser;

		yaml_parser_initialize(&parser);
		yaml_parser_set_input_string(&parser, (const uint8_t *)text, size);
		ok = !pass ? check_shape(reader, &parser, text)
		           : yaml_parser_load(&parser, &reader->scenario->document) ||
		                     refuse_syntax(reader, &parser, text);
		yaml_parser_delete(&parser);
	}
	return ok;
}

bool scenario_parse(struct scenario *scenario, const char *name, const char *text, size_t size,
                    struct error *error)
{
	struct reader reader = { scenario, error };
	const yaml_node_t *root;

	*scenario =
		(struct scenario){ name, .all = { ACTION_STEPS, .at_ns = NO_TIME, .repeat = 1 } };
	if (size > MAX_BYTES)
		return error_set(error, "%s: a scenario has at most %d MiB", name, MAX_BYTES >> 20);
	if (!parse(&reader, text, size))
		return false;
	root = yaml_document_get_root_node(&scenario->document);
	if (root && root->type == YAML_SEQUENCE_NODE)
		return read_steps(&reader, (struct entry){ "a scenario", root, root->start_mark },
		                  &scenario->all);
	if (root && root->type == YAML_MAPPING_NODE &&
	    !read_mapping(&reader, root, read_top_entry, &scenario->all))
		return false;
	return scenario->all.steps.count ||
	       refuse(&reader, (yaml_mark_t){}, "a scenario needs steps");
}

bool scenario_load(struct scenario *scenario, const char *path, struct error *error)
{
	FILE *in = strcmp(path, "-") ? fopen(path, "re") : stdin;
	char *text = resize(nullptr, MAX_BYTES + 1, 1);
	size_t size = in ? fread(text, 1, MAX_BYTES + 1, in) : 0;
	bool ok;

	*scenario = (struct scenario){};
	ok = in && !ferror(in) ? scenario_parse(scenario, path, text, size, error)
	                       : error_set(error, "%s: %s", path, strerror(errno));
	if (in && in != stdin)
		fclose(in);
	free(text);
	return ok;
}

static void step_free(struct step *step)
{
	array_for_each(pick, &step->picks)
		free(pick->choices.items);
	array_for_each(inner, &step->steps)
		step_free(inner);
	free(step->picks.items);
	free(step->steps.items);
}

void scenario_free(struct scenario *scenario)
{
	step_free(&scenario->all);
	yaml_document_delete(&scenario->document);
}
