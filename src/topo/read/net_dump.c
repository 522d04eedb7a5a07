/*
 * ibdiagnet2's net_dump has a table for each switch, whose columns are found by their titles:
 *
 *   "leaf1", Mellanox, 0x0002c903007b78b0, LID 19
 *     #     : IB# : Sta : PhysSta : LWA : LSA : Neighbor Guid : N#    : NLID : Neighbor Description
 *     1/2/1 : 3   : ACT : LINK UP : 4x  : 100 : 0x2c903007b7900 : 1/9/2 : 4    : "spine1"
 */
#include <strings.h>

#include "base/text.h"
#include "topo/read/listing.h"

#define COLUMNS_MAX 32

enum column {
	LABEL,
	NUMBER,
	STATE,
	PHYS,
	WIDTH,
	SPEED,
	FAR_GUID,
	FAR_LABEL,
	FAR_LID,
	COLUMNS
};

static const char *const titles[COLUMNS] = {
	"#", "IB#", "Sta", "PhysSta", "LWA", "LSA", "Neighbor Guid", "N#", "NLID",
};

struct net_dump {
	struct listing listing;
	uint8_t place_of[COLUMNS]; /* A column that is absent has COLUMNS_MAX. */
};

/* The last cell is a description in quotes, which may hold colons itself. */
static void split(const char *line, struct word cells[COLUMNS_MAX + 1])
{
	for (unsigned i = 0; i < COLUMNS_MAX; i++) {
		size_t length = strcspn(line, ":\"");

		cells[i] = word_trim((struct word){ line, length });
		line += length + (line[length] == ':');
	}
	cells[COLUMNS_MAX] = word_of("");
}

static bool take_switch(const char *line, const char *end, struct listed_end *header)
{
	const char *close = *line == '"' ? memrchr(line + 1, '"', end - line - 1) : nullptr;
	const char *rest = close ? memmem(close, end - close, "0x", 2) : nullptr;

	if (!rest || close[1] != ',' || !take_hex(&rest, &header->port_guid) ||
	    !take_token(&rest, ",") || !take_token(&rest, "LID"))
		return false;
	take_blanks(&rest);
	take_number(&rest, &header->lid);
	listed_describe(header, line + 1, close);
	header->type = NODE_SWITCH;
	return true;
}

static bool knows(const char *line)
{
	return take_switch(line, line + strcspn(line, "\r\n"), &(struct listed_end){});
}

static void read_titles(struct net_dump *dump, const struct word *cells)
{
	for (unsigned column = 0; column < COLUMNS; column++) {
		uint8_t *place = &dump->place_of[column];

		for (*place = 0; *place < COLUMNS_MAX; ++*place)
			if (words_equal(cells[*place], word_of(titles[column])))
				break;
	}
}

static bool read_port(struct net_dump *dump, const char *line, const struct word *cells)
{
	const char *open = strchr(line, '"'), *close = strrchr(line, '"'), *text[COLUMNS];
	struct listed_port port = { .ends[0] = dump->listing.header };
	struct listed_end *near = &port.ends[0], *far = &port.ends[1];

	for (unsigned column = 0; column < COLUMNS; column++)
		text[column] = cells[dump->place_of[column]].text;
	/* Without a column of its own, the number is the label. */
	if (!take_decimal(&text[dump->place_of[NUMBER] == COLUMNS_MAX ? LABEL : NUMBER],
	                  &near->number))
		return true;
	near->label = cells[dump->place_of[LABEL]];
	port.state = port_state_in(text[STATE]);
	port.is_disabled = !strncasecmp(text[PHYS], "DIS", 3);
	port.has_width = take_width(&text[WIDTH], &port.rate.width);
	port.has_speed = take_lane_speed(&text[SPEED], &port.rate.speed);
	if (!take_hex(&text[FAR_GUID], &far->port_guid))
		return port.state == PORT_DOWN || *text[FAR_GUID] == ':'
		               ? listing_add(&dump->listing, port)
		               : source_fail(dump->listing.source,
		                             "expected a Neighbor Guid; is the line cut short?");
	if (open == close)
		return source_fail(
			dump->listing.source,
			"expected the far end's description in quotes; is the line cut short?");
	take_number(&text[FAR_LID], &far->lid);
	far->label = cells[dump->place_of[FAR_LABEL]];
	listed_describe(far, open + 1, close);
	return listing_add(&dump->listing, port);
}

static bool read_line(struct listing *listing, const char *line)
{
	struct net_dump *dump = container_of(listing, struct net_dump, listing);
	struct listed_end header = {};
	struct word cells[COLUMNS_MAX + 1];

	if (take_switch(line, line + strlen(line), &header)) {
		listing->header = header;
		return true;
	}
	split(line, cells);
	if (words_equal(*cells, word_of(titles[LABEL])) && cells[1].length)
		read_titles(dump, cells);
	return *line == '#' || !listing->header.type || read_port(dump, line, cells);
}

struct labelled {
	struct {
		uint64_t guid;
		char label[CAGE_LABEL_SIZE + 1];
	} key;
	uint64_t number;
	UT_hash_handle hh;
};

static void set_key(struct labelled *entry, const struct listed_end *end)
{
	memset(&entry->key, 0, sizeof(entry->key));
	entry->key.guid = end->port_guid;
	memcpy(entry->key.label, end->label.text, MIN(end->label.length, CAGE_LABEL_SIZE));
}

/* An adapter's label is its number, or its PCI address and then that, as in B184D0F0/0/0/1. */
static uint64_t number_in(struct word label)
{
	const char *slash = memrchr(label.text, '/', label.length);
	const char *digits = slash && *label.text == 'B' ? slash + 1 : label.text;
	uint64_t number = 0;

	return take_decimal(&digits, &number) && digits == label.text + label.length ? number : 0;
}

/* A far end is named by its label, whose number only that switch's own table tells. */
static bool number_far_ends(struct listing *listing)
{
	struct labelled *all = NEW(struct labelled, listing->ports.count), *table = nullptr;
	bool ok = true;

	array_for_each(port, &listing->ports) {
		struct labelled *entry = &all[port - listing->ports.items];

		set_key(entry, &port->ends[0]);
		entry->number = port->ends[0].number;
		HASH_ADD(hh, table, key, sizeof(entry->key), entry);
	}
	array_for_each(port, &listing->ports) {
		struct listed_end *far = &port->ends[1];
		struct labelled wanted, *found;

		if (!ok || !far->port_guid)
			continue;
		set_key(&wanted, far);
		HASH_FIND(hh, table, &wanted.key, sizeof(wanted.key), found);
		far->number = found ? found->number : number_in(far->label);
		ok = far->number ||
		     draft_fail(
			     listing->source->draft, port->place,
			     "the far end's port is \"%s\", which no line gives a number; is the "
			     "file cut short?",
			     wanted.key.label);
	}
	HASH_CLEAR(hh, table);
	free(all);
	return ok;
}

static bool read_file(struct source *source)
{
	/* A paste may lack the titles. These are the places that ibdiagnet 2.10 gives them. */
	struct net_dump dump = { { source }, { 0, 1, 2, 3, 5, 6, 9, 10, 11 } };

	return listing_finish(&dump.listing, listing_gather(&dump.listing, read_line) &&
	                                             number_far_ends(&dump.listing));
}

const struct reader net_dump_reader = { knows, read_file };
