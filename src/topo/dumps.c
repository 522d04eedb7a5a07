#include "topo/dumps.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"

struct folder_listing {
	const char *path;
	struct dirent **entries;
	int count;
};

/* The first pattern that matches decides, and must match just one file. */
static bool choose(const struct folder_listing *folder, const char *const *patterns, char **path,
                   struct error *error)
{
	const char *found = nullptr;

	for (; !found && *patterns; patterns++) {
		for (int i = 0; i < folder->count; i++) {
			const char *name = folder->entries[i]->d_name;

			if (fnmatch(*patterns, name, FNM_PERIOD))
				continue;
			if (found)
				return error_set(error, "%s: has both %s and %s; name one file",
				                 folder->path, found, name);
			found = name;
		}
	}
	*path = found ? format("%s/%s", folder->path, found) : nullptr;
	return true;
}

bool dumps_find(struct dumps *dumps, const char *path, struct error *error)
{
	static const char *const topologies[] = {
		"ibdiagnet2.db_csv", "*.db_csv", "*.ibnetdiscover", "*.net_dump",
		"ibdiagnet*.lst",    "*.lst",    nullptr,
	};
	static const char *const routes[] = { "ibdiagnet2.fdbs", "opensm-lfts.dump",
		                              "ibdiagnet.fdbs", "*.fdbs", nullptr };
	static const char *const cables[] = { "ibdiagnet2.cables", "*.cables", nullptr };
	struct folder_listing folder = { path };
	bool ok;

	*dumps = (struct dumps){};
	folder.count = scandir(path, &folder.entries, nullptr, alphasort);
	if (folder.count < 0)
		return error_set(error, "%s: %s", path, strerror(errno));
	ok = choose(&folder, topologies, &dumps->topology, error) &&
	     choose(&folder, routes, &dumps->routes, error) &&
	     choose(&folder, cables, &dumps->cables, error) &&
	     (dumps->topology ||
	      error_set(error,
	                "%s: is a folder, with no .db_csv, .net_dump, .ibnetdiscover or .lst "
	                "file",
	                path));
	while (folder.count--)
		free(folder.entries[folder.count]);
	free(folder.entries);
	return ok;
}
