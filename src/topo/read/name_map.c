/* A map of names has lines such as `0x0002c903007b78b0 "leaf1"`, as the diagnostics take them. */
#include "base/text.h"
#include "topo/read/source.h"

struct entry {
	struct draft_node *node;
	UT_hash_handle hh;
};

static bool take_name(struct source *source, const char *rest, struct word *name)
{
	const char *close = *rest == '"' ? strchr(rest + 1, '"') : strchrnul(rest, '#');

	if (!close)
		return source_fail(source, "the name has no closing quote");
	rest += *rest == '"';
	*name = word_trim((struct word){ rest, close - rest });
	return (name->length && name->length <= DESCRIPTION_SIZE) ||
	       source_fail(source, "a name must have 1 to %d bytes", DESCRIPTION_SIZE);
}

static bool read_lines(struct source *source, const struct entry *by_guid)
{
	unsigned lines = 0, used = 0;

	for (const char *line; (line = source_line(source));) {
		const struct entry *entry;
		struct word name;
		uint64_t guid;

		if (!*line || *line == '#')
			continue;
		if (!take_hex(&line, &guid) || !take_blanks(&line))
			return source_fail(source, "expected a GUID and a name, as in "
			                           "0x0002c903007b78b0 \"leaf1\"");
		if (!take_name(source, line, &name))
			return false;
		HASH_FIND(hh, by_guid, &guid, sizeof(guid), entry);
		lines++;
		if (!entry)
			continue;
		used++;
		free(entry->node->mapped_name);
		entry->node->mapped_name = format("%.*s", (int)name.length, name.text);
	}
	/* One map often serves several fabrics, so a line about another is no fault. */
	if (lines && !used)
		draft_warn(source->draft, (struct place){ source->place.file },
		           "none of its GUIDs is that of a node here");
	return true;
}

bool name_map_read(struct draft *draft, const char *path)
{
	struct entry *entries = NEW(struct entry, draft->declared.count), *by_guid = nullptr;
	struct source source;
	bool ok;

	for (size_t i = 0; i < draft->declared.count; i++) {
		struct entry *entry = &entries[i];

		entry->node = draft->declared.items[i];
		HASH_ADD_KEYPTR(hh, by_guid, &entry->node->guid, sizeof(uint64_t), entry);
	}
	ok = source_open(&source, draft, path) && read_lines(&source, by_guid);
	source_close(&source);
	HASH_CLEAR(hh, by_guid);
	free(entries);
	return ok;
}
