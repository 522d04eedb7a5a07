/* A scenario plays on a private fabric, or on one that is already running. */
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/scenario/player.h"
#include "cli/start.h"
#include "guest/guest.h"
#include "manager/external/process.h"

enum {
	OWN_CHECK,
	OWN_QUIET
};

static int perform(const struct scenario *scenario, const struct arguments *arguments,
                   const char *name)
{
	struct player player = { scenario, name, .is_quiet = arguments->own[OWN_QUIET] };
	struct player rehearser;

	if (seed_parse(&player.random.state, arguments->options[OPTION_SEED] ?: scenario->seed,
	               arguments))
		return EXIT_USAGE;
	rehearser = player;
	rehearser.is_rehearsal = true;
	if (!player_play(&rehearser))
		return EXIT_USAGE;
	return arguments->own[OWN_CHECK] || player_play(&player) ? EXIT_SUCCESS : EXIT_FAILURE;
}

struct texts {
	ARRAY(char *) list;
};

static void texts_free(struct texts *texts)
{
	array_for_each(text, &texts->list)
		free(*text);
	free(texts->list.items);
}

/* Files that the scenario's own --sm-arg names stay relative to it. New texts go in `made`. */
static void anchor_manager_files(struct arguments *fabric, struct texts *made)
{
	const struct manager_kind *kind = manager_by_name(fabric->options[OPTION_SM] ?: "");
	char **arguments = fabric->sm_arguments.items;

	for (size_t i = 0; kind && kind->program && i < fabric->sm_arguments.count; i++) {
		const char *path = manager_option_value(kind->program->input_files, arguments, i);

		if (path)
			arguments[i] = *array_push(&made->list) =
				manager_argument_anchor(arguments[i], path);
	}
}

/* What the command line says of the fabric overrules the file. */
static void overrule(struct arguments *fabric, const struct arguments *given, char *topology)
{
	for (unsigned i = 0; i < OPTION_COUNT; i++)
		fabric->options[i] = given->options[i] ?: fabric->options[i];
	if (given->options[OPTION_SM])
		fabric->sm_arguments.count = 0;
	array_for_each(argument, &given->sm_arguments)
		*array_push(&fabric->sm_arguments) = *argument;
	if (topology) {
		fabric->operands.count = 0;
		*array_push(&fabric->operands) = topology;
	}
}

static int perform_privately(const struct scenario *scenario, const struct arguments *arguments,
                             char *topology)
{
	char *line = format("up %s", scenario->fabric ?: "");
	struct arguments wanted = {};
	struct private_fabric fabric;
	int status = EXIT_USAGE;
	struct error error;
	struct texts anchored = {};
	struct words words;

	report_from(scenario->path, scenario->fabric_line);
	if (!words_read(&words, line, true, nullptr, &error)) {
		fail(0, &error);
	} else if (arguments_parse(&wanted, &up_command, (int)words.list.count, words.list.items) <
	           0) {
		wanted.options[OPTION_SEED] = scenario->seed ?: wanted.options[OPTION_SEED];
		if (arguments->sm_arguments.count) {
			anchor_manager_files(&wanted, &anchored);
			wanted.sm_folder = arguments->sm_folder;
		}
		overrule(&wanted, arguments, topology);
		status = private_fabric_load(&fabric, &wanted, nullptr)
		                 ?: private_fabric_start(&fabric);
	}
	report_from(nullptr, 0);
	if (!status) {
		struct arguments seeded = *arguments;

		seeded.options[OPTION_SEED] = wanted.options[OPTION_SEED];
		status = perform(scenario, &seeded, fabric.start.server.name);
		private_fabric_stop(&fabric);
	}
	arguments_free(&wanted);
	texts_free(&anchored);
	words_free(&words);
	free(line);
	return status == EXIT_CANNOT_START ? EXIT_FAILURE : status;
}

/* Paths in a scenario are relative to its own folder. */
static void enter_folder_of(const char *path)
{
	char *copy = format("%s", path);
	struct stat status;

	if (!stat(path, &status) && S_ISREG(status.st_mode) && strncmp(path, "/dev/", 5) != 0)
		(void)!chdir(dirname(copy));
	free(copy);
}

/* It returns the path that still holds in another folder. A new text goes in `made`. */
static char *anchor(const char *path, struct texts *made)
{
	char *whole = path ? realpath(path, nullptr) : nullptr;

	return *array_push(&made->list) = whole ?: path ? format("%s", path) : nullptr;
}

static int play(const struct arguments *arguments)
{
	const char *path = arguments->operands.items[0];
	struct texts made = {};
	char *topology = anchor(
		arguments->operands.count > 1 ? arguments->operands.items[1] : nullptr, &made);
	const char *const *options = arguments->options;
	char *users_folder = getcwd(nullptr, 0);
	struct arguments typed = *arguments;
	struct scenario scenario;
	struct error error;
	int status;

	if (!scenario_load(&scenario, path, &error)) {
		status = fail(EXIT_USAGE, &error);
	} else {
		/* Paths on the command line are relative to the user's folder, which we leave. */
		typed.sm_folder = users_folder;
		typed.options[OPTION_ROUTES] = anchor(options[OPTION_ROUTES], &made);
		typed.options[OPTION_NAME_MAP] = anchor(options[OPTION_NAME_MAP], &made);
		enter_folder_of(path);
		status = scenario.fabric || topology || options[OPTION_DEVICE] ||
		                         options[OPTION_SM] || options[OPTION_SM_ARG] ||
		                         options[OPTION_WITH_ROCE] || options[OPTION_ROUTES] ||
		                         options[OPTION_NAME_MAP]
		                 ? perform_privately(&scenario, &typed, topology)
		                 : perform(&scenario, arguments, fabric_name(arguments));
	}
	scenario_free(&scenario);
	free(users_folder);
	texts_free(&made);
	return status;
}

const struct command play_command = {
	.name = "play",
	.operands = "SCENARIO [TOPOLOGY]",
	.summary = "Play a YAML file of timed faults, traffic and checks",
	.example = "play bad-day.yaml cluster.ibnd --seed 7",
	.options = FABRIC_OPTIONS,
	.own_options =
		(const struct option_spec[]){
			[OWN_CHECK] = { "check", nullptr, "check every step, and do none" },
			[OWN_QUIET] = { "quiet", nullptr, "print only what fails", 'q' },
			{},
		},
	.min_operands = 1,
	.max_operands = 2,
	.run = play,
};
