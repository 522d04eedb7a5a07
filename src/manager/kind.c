#include "manager/kind.h"

static void start_none(struct management *management)
{
	management->started(management, true);
}

const struct manager_kind no_manager = { .name = "none", .start = start_none };

const struct manager_kind *manager_by_name(const char *name)
{
	static const struct manager_kind *const kinds[] = { &builtin_manager, &opensm_manager,
		                                            &opafm_manager, &no_manager };

	for (unsigned i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i]->name, name))
			return kinds[i];
	return nullptr;
}

struct manager_status management_status(const struct management *management)
{
	struct manager_status status = {};

	if (management->is_stopped)
		status.state = "starting";
	else if (management->options.kind->describe)
		management->options.kind->describe(management, &status);
	return status;
}
