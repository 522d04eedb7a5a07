#include "topo/read/sections.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define SECTIONS_MAX 1000

/* ibdiagnet2 writes this, or all ones, where a device lacks a counter. */
#define NOT_SUPPORTED (UINT64_MAX - 1)

/* A spreadsheet pads a section's first and last lines with separators. */
static bool is_name(const char *line, const char *name)
{
	size_t length = strspn(name, NAME_LETTERS);

	return !strncmp(line, name, length) && !line[length + strspn(line + length, ",; \t")];
}

static const struct section *section_named(const struct sections *sections, const char *name)
{
	array_for_each(section, &sections->list)
		if (is_name(section->name, name))
			return section;
	return nullptr;
}

bool sections_have(const struct sections *sections, const char *name)
{
	return section_named(sections, name);
}

static bool take_section(struct sections *sections, const char *name)
{
	struct source *source = sections->source;
	struct section section = { name, sections->lines.count };
	struct place start = source->place;
	int length = (int)strspn(name, NAME_LETTERS);

	if (is_name(name, "NODES") && section_named(sections, name))
		return source_fail(source, "a second START_NODES; give one run of ibdiagnet2");
	if (sections->list.count == SECTIONS_MAX)
		return source_fail(source, "more than %d sections", SECTIONS_MAX);
	for (const char *line; (line = source_line(source));) {
		if (!strncmp(line, "END_", strlen("END_")) &&
		    is_name(line + strlen("END_"), name)) {
			section.end_line = sections->lines.count;
			*array_push(&sections->list) = section;
			return true;
		}
		if (*line != '#' && line[strspn(line, ", \t")])
			*array_push(&sections->lines) =
				(struct numbered_line){ line, source->place.line };
	}
	return draft_fail(source->draft, start,
	                  "this section has no END_%.*s; is the file cut short?", length, name);
}

bool sections_find(struct sections *sections, struct source *source)
{
	*sections = (struct sections){ source };
	for (const char *line; (line = source_line(source));)
		if (take_text(&line, "START_") && !take_section(sections, line))
			return false;
	return true;
}

void sections_free(struct sections *sections)
{
	free(sections->lines.items);
	free(sections->list.items);
}

static void add_cell(void *text, size_t length, void *context)
{
	struct cells *cells = context;

	*array_push(&cells->starts) = cells->used;
	if (length)
		memcpy(cells->text + cells->used, text, length);
	cells->text[cells->used + length] = '\0';
	cells->used += length + 1;
}

static void split(struct row *row, struct cells *cells, struct numbered_line line)
{
	size_t length = strlen(line.text);

	row->source->place.line = line.number;
	cells->text = resize(cells->text, length + 1, 1);
	cells->starts.count = cells->used = 0;
	csv_parse(&row->parser, line.text, length, add_cell, nullptr, cells);
	csv_fini(&row->parser, add_cell, nullptr, cells);
}

bool section_read(const struct sections *sections, const char *name,
                  void (*take)(void *context, struct row *row), void *context)
{
	const struct section *section = section_named(sections, name);
	struct row row = { sections->source, name };

	if (!section)
		return true;
	csv_init(&row.parser, 0);
	for (size_t i = section->first_line; !row.is_bad && i < section->end_line; i++) {
		split(&row, i == section->first_line ? &row.header : &row.cells,
		      sections->lines.items[i]);
		row.is_first = i == section->first_line + 1;
		if (i != section->first_line)
			take(context, &row);
	}
	csv_free(&row.parser);
	free(row.header.text);
	free(row.header.starts.items);
	free(row.cells.text);
	free(row.cells.starts.items);
	return !row.is_bad;
}

/* It returns SIZE_MAX if there is no such column. */
static size_t column_named(struct row *row, const char *name)
{
	auto found = &row->found[(uintptr_t)name % ARRAY_SIZE(row->found)];

	if (found->name == name)
		return found->column;
	found->name = name;
	for (found->column = row->header.starts.count; found->column--;)
		if (!strcasecmp(cell_text(&row->header, found->column), name))
			break;
	return found->column;
}

static bool says_nothing(const char *text)
{
	return !*text || !strcmp(text, "N/A") || !strcmp(text, "NA") || !strcmp(text, "-1") ||
	       !strcmp(text, "ERR");
}

uint64_t row_number_at(struct row *row, size_t column, uint64_t most, uint64_t otherwise)
{
	const char *text = cell_text(&row->cells, column);
	uint64_t value;

	if (parse_number(text, 0, most, &value))
		return value >= NOT_SUPPORTED && text[1] == 'x' ? otherwise : value;
	if (!says_nothing(text))
		row_fail(row, "%s is \"%.40s\"; expected a whole number up to %" PRIu64,
		         cell_text(&row->header, column), text, most);
	return otherwise;
}

uint64_t row_number(struct row *row, const char *column, uint64_t most, uint64_t otherwise)
{
	return row_number_at(row, column_named(row, column), most, otherwise);
}

bool row_has(struct row *row, const char *column)
{
	return column_named(row, column) != SIZE_MAX;
}

const char *row_text(struct row *row, const char *column)
{
	const char *text = cell_text(&row->cells, column_named(row, column));

	return says_nothing(text) ? "" : text;
}

uint64_t row_required(struct row *row, const char *column, uint64_t most)
{
	if (!row_has(row, column))
		row_fail(row, "%s has no column %s; its columns must be parted by commas",
		         row->section, column);
	else if (!*row_text(row, column))
		row_fail(row, "this row has no %s", column);
	return row_number(row, column, most, 0);
}
