/* These calls make the built-in manager one of the kinds that --sm chooses from. */
#include "base/text.h"
#include "manager/kind.h"
#include "manager/manager.h"

static bool parse_first_lid(const char *argument, uint64_t *lid)
{
	return take_text(&argument, "--first-lid=") && parse_number(argument, 1, LID_16B_MAX, lid);
}

static bool check_arguments(char *const *arguments, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (!parse_first_lid(arguments[i], &(uint64_t){ 0 }))
			return error_set(error,
			                 "the built-in manager takes only "
			                 "--sm-arg=--first-lid=LID, not \"%s\"",
			                 arguments[i]);
	return true;
}

static void start(struct management *management)
{
	uint64_t first_lid = management->first_lid ?: 1;

	for (size_t i = 0; i < management->options.argument_count; i++)
		parse_first_lid(management->options.arguments[i], &first_lid);
	management->first_lid = first_lid;
	management->state = manager_start(management->sim, first_lid, management->error);
	management->started(management, management->state);
}

/* It also stops for good when another comes, whose settings must last even after a --once. */
static void stop(struct management *management)
{
	if (management->state)
		manager_stop(management->state);
	management->state = nullptr;
}

static void describe(const struct management *management, struct manager_status *status)
{
	status->state = management->state ? "running" : "stepped aside";
	if (management->state)
		manager_is_coping(management->state, &status->trouble);
}

const struct manager_kind builtin_manager = {
	.name = "builtin",
	.start = start,
	.stop = stop,
	.step_aside = stop,
	.describe = describe,
	.check_arguments = check_arguments,
};
