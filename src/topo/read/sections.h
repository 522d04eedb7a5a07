/* ibdiagnet2's db_csv is many tables of CSV, each between START_NAME and END_NAME. */
#pragma once

#include <csv.h>

#include "topo/read/source.h"

struct numbered_line {
	const char *text;
	uint32_t number;
};

struct section {
	const char *name;
	size_t first_line, end_line; /* The first is the header. */
};

struct sections {
	struct source *source;
	ARRAY(struct numbered_line) lines;
	ARRAY(struct section) list;
};

/* It takes all of the source's lines. The caller frees the sections, also on failure. */
bool sections_find(struct sections *sections, struct source *source);
void sections_free(struct sections *sections);
bool sections_have(const struct sections *sections, const char *name);

struct cells {
	ARRAY(size_t) starts;
	char *text;
	size_t used;
};

/* A row is one line of a section. After the first error it stays bad, and yields nothing new. */
struct row {
	struct source *source;
	const char *section;
	struct csv_parser parser;
	struct cells header, cells;
	bool is_first, is_bad;
	/* Callers name columns by literals, so a name's address finds its column again. */
	struct {
		const char *name;
		size_t column;
	} found[251];
};

/* It calls `take` for each row, until one is bad. A section that is absent has no rows. */
bool section_read(const struct sections *sections, const char *name,
                  void (*take)(void *context, struct row *row), void *context);

#define row_fail(row, ...)                                                                         \
	((row)->is_bad = (row)->is_bad || !source_fail((row)->source, __VA_ARGS__))

static inline const char *cell_text(const struct cells *cells, size_t column)
{
	return column < cells->starts.count ? cells->text + cells->starts.items[column] : "";
}

/* It returns `otherwise` for a cell that is missing, or says that the device gave no value. */
uint64_t row_number_at(struct row *row, size_t column, uint64_t most, uint64_t otherwise);
uint64_t row_number(struct row *row, const char *column, uint64_t most, uint64_t otherwise);
/* Here such a cell makes the row bad. */
uint64_t row_required(struct row *row, const char *column, uint64_t most);
/* It returns "" for one. */
const char *row_text(struct row *row, const char *column);
bool row_has(struct row *row, const char *column);
