/*
 * This reader takes ibnetdiscover's format, with the additions of ibdiagnet and of ibsim:
 *
 *   switchguid=0x2c903007b78b0(2c903007b78b0)
 *   Switch 36 "S-0002c903007b78b0"  # "leaf1" enhanced port 0 lid 19 lmc 0
 *   [3] "H-e41d2d03005cf34c"[1](e41d2d03005cf34c)  # "node07 HCA-1" lid 3 4xFDR
 *
 *   Ca 1 "H-e41d2d03005cf34c"  # "node07 HCA-1"
 *   [1](e41d2d03005cf34c) "S-0002c903007b78b0"[3]  # lid 3 lmc 0 "leaf1" lid 19 4xFDR
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "topo/read/source.h"

#define INCLUDE_MAX_DEPTH 9
#define MODULE_MAX        20

/* ibsim gives the sets of enabled widths and speeds in PortInfo's codes. */
struct masks {
	uint64_t width, speed, ext_speed;
};

struct guid_counter {
	uint64_t next, last_absolute;
	bool is_fresh; /* A line has just set it. */
};

struct state {
	struct source *source;
	struct draft *draft;
	struct draft_node *node; /* The current record is this node's. */
	struct guid_counter guids[NODE_ROUTER + 1];
	uint64_t port0_guid, system_guid;
	uint32_t vendor_id, device_id;
	bool has_system_guid;
	struct masks masks;
	char module[MODULE_MAX + 1];
	unsigned depth;
};

static bool read_lines(struct state *state);

static bool take_quoted(const char **cursor, const char **text, size_t *length)
{
	const char *open = skip_blanks(*cursor);
	const char *close = *open == '"' ? strchr(open + 1, '"') : nullptr;

	if (!close)
		return false;
	*text = open + 1;
	*length = close - *text;
	*cursor = close + 1;
	return true;
}

static bool take_labelled(const char **cursor, const char *label, uint64_t *value)
{
	const char *next = *cursor;

	if (!take_token(&next, label))
		return false;
	next = skip_blanks(next);
	if (!take_number(&next, value))
		return false;
	*cursor = next;
	return true;
}

static bool take_node_type(const char **cursor, enum node_type *type)
{
	if (take_text(cursor, "Switch"))
		*type = NODE_SWITCH;
	else if (take_text(cursor, "Ca") || take_text(cursor, "Hca"))
		*type = NODE_ADAPTER;
	else if (take_text(cursor, "Rt"))
		*type = NODE_ROUTER;
	else
		return false;
	return true;
}

/* It stops before the opening quote of the id. */
static bool take_node_start(const char **cursor, enum node_type *type, uint64_t *port_count)
{
	if (!take_node_type(cursor, type))
		return false;
	*cursor = skip_blanks(*cursor);
	return take_number(cursor, port_count) && *skip_blanks(*cursor) == '"';
}

/* Inside a module, "id" means "module#id" and "@alias" means "module@alias". */
static struct draft_node *mention(struct state *state, const char *id, size_t length, char joint)
{
	char full[MODULE_MAX + TOPO_MAX_ID + 3];
	bool is_alias = length && *id == '@';

	if ((*state->module || joint == '@') && length <= TOPO_MAX_ID &&
	    (is_alias || !(memchr(id, '@', length) || memchr(id, '#', length)))) {
		length = snprintf(full, sizeof(full), "%s%c%.*s", state->module,
		                  is_alias ? '@' : joint, (int)length - is_alias, id + is_alias);
		id = full;
	}
	return draft_mention(state->draft, state->source->place, id, length);
}

static bool take_id(struct state *state, const char **cursor, char joint, struct draft_node **node)
{
	const char *id;
	size_t length;

	if (!take_quoted(cursor, &id, &length))
		return source_fail(state->source, "expected a node's id in quotes");
	*node = mention(state, id, length, joint);
	return *node;
}

static uint64_t guid_in_id(const char *id)
{
	const char *digits = id + 2;
	uint64_t guid;

	return strlen(id) == sizeof("H-0123456789abcdef") - 1 && id[1] == '-' &&
	                       take_hex(&digits, &guid) && !*digits
	               ? guid
	               : 0;
}

static void give_identity(struct state *state, struct draft_node *node)
{
	struct guid_counter *counter = &state->guids[node->type];
	uint64_t in_id = guid_in_id(node->id);
	/* ibnetdiscover leaves out a system GUID of 0; in a file made by hand it is the node's. */
	bool is_dumped = in_id && counter->is_fresh && state->vendor_id != UNKNOWN_ID;

	node->guid = counter->is_fresh || !in_id ? counter->next : in_id;
	node->port0_guid = state->port0_guid;
	node->system_guid = state->system_guid;
	node->has_system_guid = state->has_system_guid || is_dumped;
	node->vendor_id = state->vendor_id;
	node->device_id = state->device_id;

	if (node->guid == counter->next)
		counter->next += node->type == NODE_SWITCH ? 1 : node->port_count + 1;
	counter->is_fresh = state->has_system_guid = false;
	state->port0_guid = state->system_guid = 0;
	state->vendor_id = UNKNOWN_ID;
}

static bool take_address(struct state *state, const char **cursor, uint16_t *lid, uint8_t *lmc)
{
	uint64_t value;

	if (take_labelled(cursor, "lid", &value))
		*lid = draft_lid(value);
	if (!take_labelled(cursor, "lmc", &value))
		return true;
	*lmc = value;
	return value <= LMC_MAX ||
	       source_fail(state->source, "lmc %" PRIu64 "; the most is %d", value, LMC_MAX);
}

/* A description may hold quotes itself, so it runs to the last one on the line. */
static bool take_description(const char **cursor, const char **text, size_t *length)
{
	const char *open = skip_blanks(*cursor);
	const char *close = *open == '"' ? strrchr(open + 1, '"') : nullptr;

	if (!close)
		return false;
	*text = open + 1;
	*length = close - *text;
	*cursor = close + 1;
	return true;
}

/* ibsim also takes a description without quotes. */
static void take_bare_description(const char **cursor, const char **text, size_t *length)
{
	static const char *const enders[] = { " enhanced port ", " base port ", " lid ", " lmc " };
	const char *end = *cursor + strlen(*cursor);

	for (unsigned i = 0; i < ARRAY_SIZE(enders); i++) {
		const char *found = strstr(*cursor, enders[i]);

		end = found && found < end ? found : end;
	}
	*text = MIN(skip_blanks(*cursor), end);
	*cursor = end;
	while (end > *text && is_blank(end[-1]))
		end--;
	*length = end - *text;
}

static bool read_node_comment(struct state *state, const char *rest)
{
	struct draft_node *node = state->node;
	const char *text = nullptr;
	bool is_quoted = false;
	size_t length = 0;
	uint16_t lid = 0;

	if (take_token(&rest, "#")) {
		is_quoted = take_description(&rest, &text, &length);
		if (!is_quoted)
			take_bare_description(&rest, &text, &length);
	}
	if (is_quoted || length)
		draft_describe(state->draft, state->source->place, node, text, length, true);
	else if (!node->described)
		memcpy(node->description, node->id, strlen(node->id));

	node->enhanced_port0 = take_token(&rest, "enhanced");
	take_token(&rest, "base");
	if (take_token(&rest, "port"))
		take_token(&rest, "0");
	if (!take_address(state, &rest, &lid, &node->lmc))
		return false;
	node->lid = lid;
	node->lid_place = state->source->place;
	return true;
}

static bool read_node(struct state *state, const char *rest, enum node_type type,
                      uint64_t port_count)
{
	if (!port_count)
		return source_fail(state->source, "a node needs at least one port");
	if (!take_id(state, &rest, '#', &state->node) ||
	    !draft_declare(state->draft, state->source->place, state->node, type, port_count))
		return false;
	give_identity(state, state->node);
	return read_node_comment(state, rest);
}

static bool take_port_number(const char **cursor, uint64_t *number)
{
	const char *next = *cursor;

	if (!take_token(&next, "[") || !take_decimal(&next, number) || !take_text(&next, "]"))
		return false;
	*cursor = next;
	return true;
}

/* A port's number may be followed by a chassis's "[ext 6]", ibdiagnet's "(1/1/6)" and a GUID. */
static void take_port_suffixes(const char **cursor, uint64_t *guid)
{
	for (;;) {
		const char *open = skip_blanks(*cursor);
		const char *digits = open + 1;
		const char *close = *open == '('   ? strchr(open, ')')
		                    : *open == '[' ? strchr(open, ']')
		                                   : nullptr;

		if (!close)
			return;
		if (*open == '(' && (!take_hex(&digits, guid) || digits != close))
			*guid = 0;
		*cursor = close + 1;
	}
}

static void take_masks(const char *text, const char *end, struct masks *masks)
{
	for (const char *sign = text; (sign = memchr(sign, '=', end - sign)); sign++) {
		const char *value = sign + 1;

		if (sign > text && strchr("wse", sign[-1]))
			take_number(&value, sign[-1] == 'w'   ? &masks->width
			                    : sign[-1] == 's' ? &masks->speed
			                                      : &masks->ext_speed);
	}
}

static bool apply_masks(struct state *state, struct masks masks, struct draft_cable *cable)
{
	if (masks.width > 31 || masks.speed > 7 || masks.ext_speed > 15)
		return source_fail(state->source,
		                   "a mask is too large: w= goes to 31, s= to 7 and e= to 15");
	cable->widths = cable->widths ?: widths_decode(masks.width);
	cable->speeds = (masks.speed ? masks.speed : BIT(SPEED_QDR)) | masks.ext_speed << SPEED_FDR;
	return true;
}

static void read_rate(struct state *state, const char *text, struct draft_cable *cable)
{
	const char *start = skip_blanks(text), *next = start;
	struct rate rate;

	if (take_width(&next, &rate.width))
		cable->widths = BIT(rate.width);
	if (cable->widths && take_speed(&next, &rate.speed))
		draft_cable_measure(cable, rate);
	else if (*start == '?' || (is_digit(*start) && strchr(start, 'x')))
		source_warn(state->source, "\"%.*s\" is no width and speed that is known",
		            (int)MIN(strcspn(start, " \t"), 20), start);
}

/* An adapter's own address comes first, then the far end's. It returns the rest, or null. */
static const char *read_port_comment(struct state *state, const char *rest,
                                     struct draft_cable *cable)
{
	struct draft_end *near = &cable->ends[0], *far = &cable->ends[1];
	const char *text;
	size_t length;

	if (near->node->type != NODE_SWITCH && !take_address(state, &rest, &near->lid, &near->lmc))
		return nullptr;
	if (take_description(&rest, &text, &length) && !strchr(far->node->id, '@'))
		draft_describe(state->draft, state->source->place, far->node, text, length, false);
	if (!take_address(state, &rest, &far->lid, &far->lmc))
		return nullptr;
	read_rate(state, rest, cable);
	return rest;
}

static bool read_port(struct state *state, const char *rest, uint64_t number)
{
	struct draft_cable cable = { .place = state->source->place, .ends[0].node = state->node };
	struct draft_end *near = &cable.ends[0], *far = &cable.ends[1];
	struct masks masks = state->masks;
	uint64_t far_number = 1;
	const char *comment;

	take_port_suffixes(&rest, &near->guid);
	if (*skip_blanks(rest) != '"')
		return true; /* The line may be a shell's job number. */
	if (!state->node)
		return source_fail(state->source, "a port, but no Switch, Ca or Rt line before it");
	if (!take_id(state, &rest, '#', &far->node))
		return false;
	if (!take_port_number(&rest, &far_number) && *skip_blanks(rest) == '[')
		return source_fail(state->source, "expected a port number in brackets after \"%s\"",
		                   far->node->id);
	take_port_suffixes(&rest, &far->guid);
	if (!draft_port_number(state->draft, cable.place, number, near) ||
	    !draft_port_number(state->draft, cable.place, far_number, far))
		return false;

	comment = strchrnul(rest, '#');
	take_masks(rest, comment, &masks);
	rest = *comment ? read_port_comment(state, comment + 1, &cable) : comment;
	if (!rest)
		return false;
	if (!cable.is_measured)
		take_masks(rest, rest + strlen(rest), &masks);
	return (cable.is_measured || apply_masks(state, masks, &cable)) &&
	       draft_add_cable(state->draft, &cable);
}

static bool read_alias(struct state *state, const char *rest, uint64_t number)
{
	struct draft_end end = { .node = state->node };
	struct draft_node *alias;

	if (!state->node)
		return source_fail(state->source,
		                   "an alias, but no Switch, Ca or Rt line before it");
	if (!take_id(state, &rest, '@', &alias) ||
	    !draft_port_number(state->draft, state->source->place, number, &end))
		return false;
	if (alias->declared || alias->alias_of)
		return source_fail(state->source, "duplicate alias \"%s\"", alias->id);
	alias->alias_of = state->node;
	alias->alias_port = end.number;
	return true;
}

static bool read_include(struct state *state, const char *rest)
{
	struct source *outer = state->source;
	struct source inner;
	const char *name;
	size_t length;
	char *path;
	bool ok;

	if (!take_quoted(&rest, &name, &length))
		return true;
	if (!state->draft->options->may_include)
		return source_fail(outer, "other files cannot be included here");
	if (state->depth == INCLUDE_MAX_DEPTH)
		return source_fail(outer, "files include each other more than %d deep",
		                   INCLUDE_MAX_DEPTH);
	path = format("%s%.*s", length == 1 && *name == '-' ? "./" : "", (int)length, name);
	ok = source_open(&inner, state->draft, path);
	if (ok) {
		state->source = &inner;
		state->depth++;
		ok = read_lines(state);
		state->depth--;
		state->source = outer;
	} else {
		struct error cause = *state->draft->error;

		source_fail(outer, "cannot include %s", cause.message);
	}
	source_close(&inner);
	free(path);
	return ok;
}

static bool take_value(struct state *state, const char **cursor, uint64_t max, uint64_t *value)
{
	*cursor = skip_blanks(*cursor);
	if (take_number(cursor, value) && *value <= max && (!**cursor || strchr(" \t(#", **cursor)))
		return true;
	return source_fail(state->source,
	                   "expected a number up to %#" PRIx64 ", with 0x if it is hexadecimal",
	                   max);
}

static bool read_guid(struct state *state, const char *rest, enum node_type type)
{
	struct guid_counter *counter = &state->guids[type];
	bool has_sign = take_token(&rest, "=");
	bool is_offset = take_token(&rest, "+");
	uint64_t value;

	if (!has_sign && !is_offset)
		return true;
	if (!take_value(state, &rest, UINT64_MAX, &value))
		return false;
	if (!is_offset)
		counter->last_absolute = value;
	counter->next = is_offset ? counter->last_absolute + value : value;
	counter->is_fresh = true;
	take_port_suffixes(&rest, &state->port0_guid);
	state->node = nullptr;
	return true;
}

static bool take_key(const char **cursor, const char *key)
{
	const char *next = *cursor;

	if (!take_text(&next, key) || !take_token(&next, "="))
		return false;
	*cursor = next;
	return true;
}

static bool read_id(struct state *state, const char *rest, uint64_t max, uint32_t *id)
{
	uint64_t value;

	if (!take_value(state, &rest, max, &value))
		return false;
	*id = value;
	state->node = nullptr;
	return true;
}

static bool read_module(struct state *state, const char *rest)
{
	const char *name;
	size_t length;

	if (!take_quoted(&rest, &name, &length) || length > MODULE_MAX)
		return source_fail(state->source,
		                   "expected a module's name in quotes, of up to %d characters",
		                   MODULE_MAX);
	memcpy(state->module, name, length);
	state->module[length] = '\0';
	return true;
}

static bool read_setting(struct state *state, const char *line)
{
	if (take_key(&line, "vendid"))
		return read_id(state, line, 0xffffff, &state->vendor_id);
	if (take_key(&line, "devid"))
		return read_id(state, line, 0xffff, &state->device_id);
	if (take_key(&line, "sysimgguid")) {
		state->has_system_guid = true;
		return take_value(state, &line, UINT64_MAX, &state->system_guid);
	}
	if (take_text(&line, "switchguid"))
		return read_guid(state, line, NODE_SWITCH);
	if (take_text(&line, "caguid") || take_text(&line, "hcaguids"))
		return read_guid(state, line, NODE_ADAPTER);
	if (take_text(&line, "rtguid"))
		return read_guid(state, line, NODE_ROUTER);
	if (take_key(&line, "width"))
		return take_value(state, &line, 31, &state->masks.width);
	if (take_key(&line, "speed"))
		return take_value(state, &line, 7, &state->masks.speed);
	if (take_key(&line, "extspeed"))
		return take_value(state, &line, 15, &state->masks.ext_speed);
	if (take_key(&line, "module"))
		return read_module(state, line);
	if (take_text(&line, "include"))
		return read_include(state, line);
	if (take_text(&line, "do") && is_blank(*line)) {
		const struct topo_options *options = state->source->draft->options;

		if (options->take_command)
			options->take_command(options->context, line);
		else
			source_warn(state->source, "only `fauxfab ibsim` runs console commands");
	}
	return true;
}

static bool read_line(struct state *state, const char *line)
{
	const char *rest = line;
	enum node_type type;
	uint64_t number;

	if (take_port_number(&rest, &number))
		return read_port(state, rest, number);
	if (take_text(&rest, "@") && take_port_number(&rest, &number))
		return read_alias(state, rest, number);
	rest = line;
	if (take_node_start(&rest, &type, &number))
		return read_node(state, rest, type, number);
	return read_setting(state, line);
}

static bool read_lines(struct state *state)
{
	for (const char *line; (line = source_line(state->source));)
		if (*line && *line != '#' && !read_line(state, line))
			return false;
	return true;
}

static bool read_file(struct source *source)
{
	struct state state = {
		.source = source,
		.draft = source->draft,
		/* The GUIDs start as in ibsim, except that a router cannot have GUID 0. */
		.guids = { [NODE_ADAPTER] = { 0x100000, 0x100000 },
		           [NODE_SWITCH] = { 0x200000, 0x200000 },
		           [NODE_ROUTER] = { 0x300000, 0x300000 } },
		.vendor_id = UNKNOWN_ID,
		.device_id = UNKNOWN_ID,
		.masks = { .width = 2, .speed = 1 }, /* These mean 4x SDR. */
	};

	return read_lines(&state);
}

static bool knows(const char *line)
{
	const char *rest = line;
	enum node_type type;
	uint64_t number;

	return take_node_start(&rest, &type, &number) ||
	       (take_text(&line, "include") && take_token(&line, "\""));
}

const struct reader ibnetdiscover_reader = { knows, read_file };
