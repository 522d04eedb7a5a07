#include "model/query/labels.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/memory.h"

struct label node_guid_id(const struct node *node)
{
	struct label label;

	snprintf(label.text, sizeof(label.text), "%c-%016" PRIx64, node_type_letter(node->type),
	         node_true_guid(node));
	return label;
}

static struct label label_of(struct word word)
{
	struct label label;

	*(char *)mempcpy(label.text, word.text, MIN(word.length, sizeof(label.text) - 1)) = '\0';
	return label;
}

struct label node_id(const struct fabric *fabric, const struct node *node)
{
	return node->id ? label_of(word_of(arena_at(fabric, node->id))) : node_guid_id(node);
}

static struct word raw_name(const struct fabric *fabric, const struct node *node,
                            enum name_kind kind)
{
	const char *text = node->description;

	switch (kind) {
	case NAME_ALIAS:
		return word_of(arena_find(fabric, node->alias));
	case NAME_DESCRIPTION:
		return word_of(text);
	case NAME_ID:
		return word_of(arena_find(fabric, node->id));
	case NAME_OF_SWITCH:
		return take_text(&text, "MF0;") ? (struct word){ text, strcspn(text, ":") }
		                                : word_of("");
	default:
		return word_of(node->host == NONE ? ""
		                                  : host_name(fabric, &fabric->hosts[node->host]));
	}
}

struct word name_as_printed(struct word name, struct label *room)
{
	for (size_t i = 0; i < name.length; i++) {
		if (name.text[i] < ' ' || name.text[i] > '~') {
			*room = label_of(name);
			return word_of(text_make_printable(room->text, false));
		}
	}
	return name;
}

struct word node_name(const struct fabric *fabric, const struct node *node, enum name_kind kind,
                      struct label *room)
{
	return name_as_printed(raw_name(fabric, node, kind), room);
}

static struct label name_as_label(const struct fabric *fabric, const struct node *node,
                                  enum name_kind kind)
{
	return label_of(node_name(fabric, node, kind, &(struct label){}));
}

uint64_t guid_in_name(const char *text)
{
	uint64_t guid, part;
	const char *start;

	if (text[0] && strchr("HSR", text[0]) && text[1] == '-')
		text += 2;
	start = text;
	if (!take_hex(&text, &guid))
		return 0;
	while (strlen(start) == sizeof("0000:0000:0000:0000") - 1 && take_text(&text, ":") &&
	       take_hex(&text, &part))
		guid = guid << 16 | part;
	return !*text && (start[1] == 'x' || text - start >= 12) ? guid : 0;
}

/* A use tells who answers to one name. */
struct use {
	struct word name;
	const struct node *first;
	bool has_other_nodes, has_other_hosts;
};

struct uses {
	struct use *slots;
	size_t size;
	ARRAY(struct label *) copies; /* Names that are printed otherwise lie in these. */
};

static struct use *use_of(const struct uses *uses, struct word name)
{
	uint64_t hash = 0;
	size_t at;

	for (size_t i = 0; i < name.length; i++)
		hash = hash * 131 + (uint8_t)name.text[i];
	at = random_mix(hash) % uses->size;
	while (uses->slots[at].first && !words_equal(uses->slots[at].name, name))
		at = (at + 1) % uses->size;
	return &uses->slots[at];
}

/* It returns null for a name that the node lacks. */
static const struct use *add_use(struct uses *uses, const struct fabric *fabric,
                                 const struct node *node, enum name_kind kind)
{
	struct label room;
	struct word name = node_name(fabric, node, kind, &room);
	struct use *use;

	if (!name.length)
		return nullptr;
	if (name.text == room.text)
		name.text = memcpy(*array_push(&uses->copies) = NEW(struct label, 1), &room,
		                   sizeof(room));
	use = use_of(uses, name);
	use->name = name;
	use->first = use->first ?: node;
	use->has_other_nodes |= node != use->first;
	use->has_other_hosts |= node->host != use->first->host;
	return use;
}

/* The name must not be taken for an option, a GUID or a port. */
static bool can_be_typed(const struct uses *uses, struct word name)
{
	struct label label = label_of(name);
	const char *colon = strrchr(label.text, ':');

	if (colon && parse_number(colon + 1, 0, UINT64_MAX, &(uint64_t){ 0 }) &&
	    use_of(uses, (struct word){ label.text, colon - label.text })->first)
		return false;
	return *name.text != '-' && !guid_in_name(label.text);
}

/* Each node gets a bit for each kind of name that is fit to be a label. */
static uint8_t *find_fit_names(const struct fabric *fabric)
{
	struct uses uses = { .size = (size_t)NAME_KINDS * fabric->size.nodes + 1 };
	const struct use **found = NEW(const struct use *, uses.size);
	uint8_t *fit = NEW(uint8_t, fabric->size.nodes);

	uses.slots = NEW(struct use, uses.size);
	for_each_node(node, fabric)
		for (unsigned kind = 0; kind < NAME_KINDS; kind++)
			found[node_index(fabric, node) * NAME_KINDS + kind] =
				add_use(&uses, fabric, node, kind);
	for (size_t i = 0; i < uses.size; i++) {
		const struct use *use = found[i];
		unsigned kind = i % NAME_KINDS;

		if (use && !(kind == NAME_OF_HOST ? use->has_other_hosts : use->has_other_nodes) &&
		    can_be_typed(&uses, use->name))
			fit[i / NAME_KINDS] |= BIT(kind);
	}
	free(found);
	array_for_each(copy, &uses.copies)
		free(*copy);
	free(uses.copies.items);
	free(uses.slots);
	return fit;
}

/* A reader, which only names a few nodes in an error, cannot know when descriptions change. */
static unsigned fit_names(const struct fabric *fabric, const struct node *node)
{
	uint8_t *all = fabric->fit_names ?: find_fit_names(fabric);
	unsigned fit = all[node_index(fabric, node)];

	if (fabric->writer)
		fabric->writer->fit_names = all;
	else if (all != fabric->fit_names)
		free(all);
	return fit;
}

struct label node_label(const struct fabric *fabric, const struct node *node)
{
	unsigned fit = fit_names(fabric, node) & (BIT(NAME_ID + 1) - 1);

	return fit ? name_as_label(fabric, node, __builtin_ctz(fit)) : node_guid_id(node);
}

struct label port_label(const struct fabric *fabric, const struct port *port)
{
	struct label label = node_label(fabric, port_node(fabric, port));
	size_t used = strlen(label.text);

	snprintf(label.text + used, sizeof(label.text) - used, ":%u", port->number);
	return label;
}

struct label host_label(const struct fabric *fabric, const struct host *host)
{
	const struct node *first = &fabric->nodes[host->first_adapter];

	return fit_names(fabric, first) & BIT(NAME_OF_HOST)
	               ? name_as_label(fabric, first, NAME_OF_HOST)
	               : node_label(fabric, first);
}
