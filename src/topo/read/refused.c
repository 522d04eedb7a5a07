/* These formats look like topologies but lack too much. Their readers say what to give instead. */
#include "base/text.h"
#include "topo/read/source.h"

/* A cable is "P1 -4x-10G-> MT25408 node07 P1", where the rate may be left out. */
static bool knows_ibdm(const char *line)
{
	line += strcspn(line, " \t\r\n");
	if (!take_blanks(&line) || *line != '-')
		return false;
	line += strspn(line, "-.0123456789xXGgFDR");
	return *line == '>' && line[-1] == '-' && is_blank(line[1]);
}

static bool refuse_ibdm(struct source *source)
{
	return source_fail(source,
	                   "this is ibdm's .topo format, which has no GUIDs or LIDs; give the "
	                   "folder that ibdiagnet wrote, or what ibnetdiscover prints");
}

const struct reader ibdm_reader = { knows_ibdm, refuse_ibdm };

static bool knows_routes(const char *line)
{
	take_text(&line, "osm_ucast_mgr_");
	return take_text(&line, "Unicast lids [") || take_text(&line, "dump_ucast_routes:");
}

static bool refuse_routes(struct source *source)
{
	return source_fail(source, "these are routes; give them with --routes, beside a topology");
}

const struct reader routes_as_topology_reader = { knows_routes, refuse_routes };
