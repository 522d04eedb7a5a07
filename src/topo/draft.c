#include "topo/draft.h"

#include <inttypes.h>
#include <stdio.h>

#define WARNINGS_MAX 20

void draft_init(struct draft *draft, struct fabric *fabric, const struct topo_options *options,
                struct error *error)
{
	*draft = (struct draft){
		.options = options, .error = error, .fabric = fabric, .most_bytes = TOPO_MAX_BYTES
	};
}

void draft_free(struct draft *draft)
{
	HASH_CLEAR(hh, draft->by_id);
	array_for_each(node, &draft->mentioned) {
		free((*node)->mapped_name);
		free(*node);
	}
	array_for_each(name, &draft->files)
		free(*name);
	free(draft->mentioned.items);
	free(draft->declared.items);
	free(draft->cables.items);
	free(draft->files.items);
}

struct place draft_add_file(struct draft *draft, const char *name)
{
	*array_push(&draft->files) = format("%s", name);
	return (struct place){ .file = draft->files.count - 1 };
}

static PRINTF(4, 0) void say(const struct draft *draft, struct error *message, struct place place,
                             const char *format, va_list arguments)
{
	error_set(message, "%s:", draft->files.items[place.file]);
	if (place.line)
		error_append(message, "%u:", place.line);
	error_append(message, " ");
	error_append_v(message, format, arguments);
}

bool draft_set_error(struct draft *draft, struct place place, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(draft, draft->error, place, format, arguments);
	va_end(arguments);
	return false;
}

void draft_warn(struct draft *draft, struct place place, const char *format, ...)
{
	struct error warning;
	va_list arguments;

	if (++draft->warnings > WARNINGS_MAX) {
		if (draft->warnings == WARNINGS_MAX + 1)
			draft->options->warn(draft->options->context,
			                     "further warnings are left out");
		return;
	}
	va_start(arguments, format);
	say(draft, &warning, place, format, arguments);
	va_end(arguments);
	draft->options->warn(draft->options->context, warning.message);
}

struct place_name draft_place_name(const struct draft *draft, struct place place, struct place from)
{
	struct place_name name;

	if (place.file == from.file)
		snprintf(name.text, sizeof(name.text), "line %u", place.line);
	else
		snprintf(name.text, sizeof(name.text), "%s:%u", draft->files.items[place.file],
		         place.line);
	return name;
}

const char *draft_node_name(const struct draft_node *node)
{
	return *node->id ? node->id : node->description;
}

static struct draft_node *node_new(struct draft *draft, struct place place, const char *id,
                                   size_t length)
{
	struct draft_node *node = zalloc(1, sizeof(*node) + length + 1);

	memcpy(node->id, id, length);
	node->place = place;
	node->vendor_id = node->device_id = UNKNOWN_ID;
	*array_push(&draft->mentioned) = node;
	return node;
}

struct draft_node *draft_mention(struct draft *draft, struct place place, const char *id,
                                 size_t length)
{
	struct draft_node *node;

	HASH_FIND(hh, draft->by_id, id, length, node);
	if (node)
		return node;
	if (!length || length > TOPO_MAX_ID)
		draft_fail(draft, place, "a node's id must have 1 to %d characters", TOPO_MAX_ID);
	else if (draft->mentioned.count == TOPO_MAX_NODES)
		draft_fail(draft, place, "more than %d nodes; a subnet has only %d LIDs",
		           TOPO_MAX_NODES, TOPO_MAX_LIDS);
	else
		node = node_new(draft, place, id, length);
	if (node)
		HASH_ADD_KEYPTR(hh, draft->by_id, node->id, length, node);
	return node;
}

struct draft_node *draft_mention_guid(struct draft *draft, struct place place, enum node_type type,
                                      uint64_t guid)
{
	char id[sizeof("H-0123456789abcdef")];
	struct draft_node *node = draft_mention(
		draft, place, id,
		snprintf(id, sizeof(id), "%c-%016" PRIx64, node_type_letter(type), guid));

	if (node)
		node->guid = guid;
	return node;
}

bool draft_declare(struct draft *draft, struct place place, struct draft_node *node,
                   enum node_type type, uint64_t port_count)
{
	if (node->declared || node->alias_of)
		return draft_fail(draft, place, "duplicate node \"%s\"; %s has it too", node->id,
		                  draft_place_name(draft, node->place, place).text);
	if (port_count > NODE_MAX_PORTS)
		return draft_fail(draft, place, "%" PRIu64 " ports; a node has at most %d",
		                  port_count, NODE_MAX_PORTS);
	node->declared = true;
	node->place = place;
	node->type = type;
	node->port_count = port_count;
	*array_push(&draft->declared) = node;
	return true;
}

struct draft_node *draft_add_node(struct draft *draft, enum node_type type, unsigned port_count)
{
	struct draft_node *node = node_new(draft, (struct place){}, "", 0);

	draft_declare(draft, node->place, node, type, port_count);
	return node;
}

/* The cut falls before a character of UTF-8, never inside one. */
static size_t description_length(const char *text, size_t length)
{
	if (length <= DESCRIPTION_SIZE)
		return length;
	length = DESCRIPTION_SIZE;
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

void draft_describe(struct draft *draft, struct place place, struct draft_node *node,
                    const char *text, size_t length, bool is_own_word)
{
	size_t kept = description_length(text, length);

	if (node->described && !memcmp(node->description, text, kept) && !node->description[kept])
		return;
	if (node->described)
		draft_warn(draft, place, "\"%s\" is described as \"%.*s\" here but as \"%s\" at %s",
		           node->id, (int)kept, text, node->description,
		           draft_place_name(draft, node->description_place, place).text);
	if (node->described && !is_own_word)
		return;
	if (kept < length)
		draft_warn(draft, place, "the description of \"%s\" is cut to %d bytes", node->id,
		           DESCRIPTION_SIZE);
	memset(node->description, 0, sizeof(node->description));
	memcpy(node->description, text, kept);
	node->description_place = place;
	node->described = true;
}

bool draft_port_number(struct draft *draft, struct place place, uint64_t number,
                       struct draft_end *end)
{
	if (!number || number > NODE_MAX_PORTS)
		return draft_fail(draft, place,
		                  "port %" PRIu64 "; a cable needs a port from 1 to %d", number,
		                  NODE_MAX_PORTS);
	end->number = number;
	end->node->highest_port = MAX(end->node->highest_port, end->number);
	return true;
}

bool draft_add_cable(struct draft *draft, const struct draft_cable *cable)
{
	if (draft->cables.count == TOPO_MAX_PORTS)
		return draft_fail(draft, cable->place, "more than %d ports", TOPO_MAX_PORTS);
	*array_push(&draft->cables) = *cable;
	return true;
}
