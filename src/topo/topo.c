#include "topo/topo.h"

#include <sys/stat.h>

#include "base/text.h"
#include "model/query/islands.h"
#include "model/query/lookup.h"
#include "topo/dumps.h"
#include "topo/generate/generate.h"
#include "topo/read/source.h"

#define ISLANDS_NAMED_MAX 8
#define VOTING_LINES      8192

static const struct reader *const readers[] = {
	&ibnetdiscover_reader, &ports_reader,   &iblinkinfo_reader,
	&lst_reader,           &opa_xml_reader, &db_csv_reader,
	&net_dump_reader,      &ibdm_reader,    &routes_as_topology_reader,
};

/* A vote counts one format's lines. A line that no reader knows goes with the one before. */
struct vote {
	uint32_t lines, first_line;
};

static void take_votes(const struct source *source, struct vote votes[ARRAY_SIZE(readers)])
{
	struct vote *current = nullptr;
	uint32_t number = 1, counted = 0;

	for (const char *line = source->next; line < source->end && counted < VOTING_LINES;) {
		for (unsigned i = 0; i < ARRAY_SIZE(readers); i++) {
			if (readers[i]->knows(skip_blanks(line))) {
				current = &votes[i];
				current->first_line = current->first_line ?: number;
				break;
			}
		}
		line += strcspn(line, "\r\n");
		line += 1 + (line[0] == '\r' && line[1] == '\n');
		number++;
		if (current) {
			current->lines++;
			counted++;
		}
	}
}

static bool is_saved(const struct source *source)
{
	const char *text = source->next + strspn(source->next, " \t\r\n");

	while (*text == '#') {
		text += strcspn(text, "\r\n");
		text += strspn(text, " \t\r\n");
	}
	return take_text(&text, SAVED_MARK);
}

/* A terminal's log may hold the output of several commands. */
static bool read_source(struct source *source)
{
	struct vote votes[ARRAY_SIZE(readers)] = {}, *winner = votes;
	struct topo_loader *saved = source->draft->options->saved;
	struct place place = source->place;

	if (saved && (source->is_packed || is_saved(source)))
		return saved->read(saved, source);
	take_votes(source, votes);
	for (struct vote *vote = votes; vote < votes + ARRAY_SIZE(votes); vote++)
		winner = vote->lines > winner->lines ? vote : winner;
	for (struct vote *vote = votes; vote < votes + ARRAY_SIZE(votes); vote++) {
		place.line = vote->first_line;
		if (vote->lines && vote != winner)
			draft_warn(source->draft, place,
			           "this is another tool's output than that from line %u on, and "
			           "is left out",
			           winner->first_line);
	}
	if (winner->lines)
		return readers[winner - votes]->read(source);
	source->place.line = 1;
	return source_fail(source, "no nodes: expected what ibnetdiscover or iblinkinfo prints, a "
	                           "file of ibdiagnet's, opareport's XML, or a file for ibsim");
}

static void name_islands(struct draft *draft, const struct islands *islands)
{
	const struct fabric *fabric = draft->fabric;
	struct error list;

	error_set(&list, "the fabric is %zu disconnected islands:", islands->list.count);
	for (size_t i = 0; i < MIN(islands->list.count, ISLANDS_NAMED_MAX); i++) {
		const struct island *island = &islands->list.items[i];

		error_append(&list, "%s \"%s\" (%u node%s)", i ? "," : "",
		             node_label(fabric, port_node(fabric, island->first)).text,
		             island->size, island->size > 1 ? "s" : "");
	}
	if (islands->list.count > ISLANDS_NAMED_MAX)
		error_append(&list, " and more");
	draft->options->warn(draft->options->context, list.message);
}

/* The first label costs a search of all names, which a whole fabric is spared. */
static void warn_of_islands(struct draft *draft)
{
	struct islands islands;

	islands_find(draft->fabric, &islands);
	if (islands.list.count > 1U + draft->options->with_roce)
		name_islands(draft, &islands);
	islands_free(&islands);
}

static bool load_source(struct source *source, bool opened)
{
	struct draft *draft = source->draft;
	bool ok = opened && read_source(source);

	source_close(source);
	ok = ok && (draft->is_built || draft_build(draft));
	if (ok && !draft->is_saved)
		warn_of_islands(draft);
	return ok;
}

static bool load_routes(struct draft *draft, const char *path, bool may_be_empty)
{
	struct source source;
	bool ok;

	draft->bytes_read = 0;
	draft->most_bytes = ROUTES_MAX_BYTES;
	ok = source_open(&source, draft, path) && routes_read(&source, may_be_empty);
	source_close(&source);
	return ok;
}

static bool load_cables(struct draft *draft, const char *path)
{
	struct source source;
	bool ok;

	draft->bytes_read = 0;
	draft->most_bytes = ROUTES_MAX_BYTES;
	ok = source_open(&source, draft, path) && cables_read(&source);
	source_close(&source);
	return ok;
}

static bool finish(struct draft *draft, bool ok)
{
	ok = ok && (!draft->options->routes || load_routes(draft, draft->options->routes, false));
	if (!ok && draft->is_built)
		fabric_close(draft->fabric);
	draft_free(draft);
	return ok;
}

/* A run that skipped the routing stage leaves a file of routes that has none. */
static bool load_folder(struct draft *draft, const char *path)
{
	struct source source;
	struct dumps dumps;
	bool ok = dumps_find(&dumps, path, draft->error) &&
	          load_source(&source, source_open(&source, draft, dumps.topology));

	if (ok && dumps.routes && !draft->options->routes && draft_keeps_state(draft, PROFILE_MLX5))
		ok = load_routes(draft, dumps.routes, true);
	if (ok && dumps.cables)
		ok = load_cables(draft, dumps.cables);
	free(dumps.cables);
	free(dumps.topology);
	free(dumps.routes);
	return ok;
}

bool topo_load(struct fabric *fabric, const char *source, const struct topo_options *options,
               struct error *error)
{
	struct source file;
	struct draft draft;
	struct stat status;

	draft_init(&draft, fabric, options, error);
	if (is_generator(source))
		return finish(&draft, generate(&draft, source) && draft_build(&draft));
	if (!stat(source, &status) && S_ISDIR(status.st_mode))
		return finish(&draft, load_folder(&draft, source));
	return finish(&draft, load_source(&file, source_open(&file, &draft, source)));
}

bool topo_load_text(struct fabric *fabric, const char *name, char *text, size_t size,
                    const struct topo_options *options, struct error *error)
{
	struct source file;
	struct draft draft;

	draft_init(&draft, fabric, options, error);
	return finish(&draft,
	              load_source(&file, source_open_text(&file, &draft, name, text, size)));
}
