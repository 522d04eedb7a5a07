/* A source hands the text of a topology file, line by line, to the reader of its format. */
#pragma once

#include "topo/draft.h"

struct source {
	struct draft *draft;
	struct place place; /* The line last taken is here. */
	char *next, *end;
	bool was_utf16;
	bool is_packed; /* Zstandard has compressed it, and it is still as it was read. */
	char *buffer;   /* The source owns it; it may be null. */
};

/* These return false once they have set the draft's error. "-" is standard input. */
bool source_open(struct source *source, struct draft *draft, const char *path);
/* `text` stays the caller's. It is changed, and has room for one more byte. */
bool source_open_text(struct source *source, struct draft *draft, const char *name, char *text,
                      size_t size);
void source_close(struct source *source);

/* It returns the next line without its indentation and its ending, or null at the end. */
const char *source_line(struct source *source);

#define source_fail(source, ...) draft_fail((source)->draft, (source)->place, __VA_ARGS__)
#define source_warn(source, ...) draft_warn((source)->draft, (source)->place, __VA_ARGS__)

/*
 * The format with the most lines in a file decides which reader gets it. Each reader passes over
 * the lines that it does not know: banners, prompts, warnings and progress reports.
 */
struct reader {
	/* The line is not terminated, but ends in CR, LF or the text's final zero. */
	bool (*knows)(const char *line);
	bool (*read)(struct source *source);
};

extern const struct reader ibnetdiscover_reader, ports_reader, iblinkinfo_reader, lst_reader,
	opa_xml_reader, db_csv_reader, net_dump_reader, ibdm_reader, routes_as_topology_reader;

/* It gives the draft's nodes the names in a file. */
bool name_map_read(struct draft *draft, const char *path);
/* It gives the ports of the draft's image the modules of ibdiagnet2's .cables. */
bool cables_read(struct source *source);
/* It puts forwarding tables in the draft's image, and gives LIDs to the ports that lack them. */
bool routes_read(struct source *source, bool may_be_empty);
