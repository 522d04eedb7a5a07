/* A command's options and operands are parsed here, and its --help is printed. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "ipc/environment.h"
#include "ipc/folder.h"

#define DEFAULT_NAME "default"

#define GETOPT_OPERAND 1
#define GETOPT_OWN     256
#define GETOPT_FIRST   (GETOPT_OWN + MAX_OWN_OPTIONS)

static const struct option_spec options[OPTION_COUNT] = {
	[OPTION_NAME] = { "name", "NAME",
	                  "which fabric (default: $" ENV_NAME ", else \"" DEFAULT_NAME "\")" },
	[OPTION_JSON] = { "json", nullptr, "print the result as JSON" },
	[OPTION_DEVICE] = { "device", "KIND",
	                    "mlx5, mlx5-roce, qib, hfi1, hfi1-a0 or hns (default: by a file's "
	                    "ids, else mlx5)" },
	[OPTION_ROUTES] = { "routes", "FILE",
	                    "forwarding tables, as OpenSM, ibdiagnet or dump_fts gives them" },
	[OPTION_NAME_MAP] = { "node-name-map", "FILE",
	                      "names for nodes, as the diagnostics take them" },
	[OPTION_SM] = { "sm", "MANAGER", "builtin (default), opensm, opafm or none" },
	[OPTION_SM_ARG] = { "sm-arg", "ARG", "an argument for the manager; repeat it for more" },
	[OPTION_SEED] = { "seed", "N", "the seed of all that is random (default: 0)" },
	[OPTION_WITH_ROCE] = { "with-roce", nullptr, "give each host an Ethernet adapter too" },
	[OPTION_CM_TIMEOUT] = { "cm-timeout", "TIME",
	                        "rdma_cm's wait for each of its 16 tries (default: Linux's, about "
	                        "6s)" },
	[OPTION_SLOWDOWN] = { "slowdown", "N",
	                      "run all clocks N times slower, so that programs measure the links' "
	                      "real speed (default: 1)" },
	[OPTION_FOREGROUND] = { "foreground", nullptr,
	                        "serve in this process until it is stopped" },
	[OPTION_HOST] = { "host", "HOST", "the emulated host (default: the first host)" },
	[OPTION_SUPERVISE] = { "supervise", nullptr,
	                       "serve sysfs through seccomp too, as for Go programs" },
	[OPTION_TO] = { "to", "FORMAT", "ibnetdiscover, json, dot or svg, to standard output" },
	[OPTION_HELP] = { "help", nullptr, "show this" },
};

/* A command's own options fill the first slots, then the common ones. An unused slot is null. */
#define SLOTS (MAX_OWN_OPTIONS + OPTION_COUNT)

static const struct option_spec *option_in(const struct command *command, unsigned slot)
{
	unsigned common = slot - MAX_OWN_OPTIONS;
	const struct option_spec *own = command->own_options;

	if (slot >= MAX_OWN_OPTIONS)
		return (command->options | BIT(OPTION_NAME) | BIT(OPTION_HELP)) & BIT(common)
		               ? &options[common]
		               : nullptr;
	while (own && own->name && slot--)
		own++;
	return own && own->name ? own : nullptr;
}

int print_help(const struct command *command)
{
	printf("Usage: fauxfab %s %s%s[OPTIONS]%s\n\n%s.\n\nOptions:\n", command->name,
	       command->operands, *command->operands ? " " : "",
	       command->takes_program ? " [-- COMMAND...]" : "", command->summary);
	for (unsigned slot = 0; slot < SLOTS; slot++) {
		const struct option_spec *option = option_in(command, slot);

		if (option && option->letter)
			printf("  -%c, ", option->letter);
		if (option)
			printf("%s--%s %-*s %s\n", option->letter ? "" : "      ", option->name,
			       18 - (int)strlen(option->name), option->value ?: "", option->help);
	}
	printf("\nExample:\n  fauxfab %s\n", command->example);
	return EXIT_SUCCESS;
}

static void list_options(const struct command *command, struct option *list, char *letters)
{
	for (int slot = 0; slot < SLOTS; slot++) {
		const struct option_spec *option = option_in(command, slot);

		if (option && option->letter)
			letters +=
				sprintf(letters, "%c%s", option->letter, option->value ? ":" : "");
		if (option)
			*list++ = (struct option){ option->name,
				                   option->value ? required_argument : no_argument,
				                   nullptr, GETOPT_OWN + slot };
	}
	*list = (struct option){};
}

static int check(const struct arguments *arguments)
{
	const struct command *command = arguments->command;
	size_t count = arguments->operands.count;
	struct error error;

	if (count < command->min_operands)
		return fail_usage(command, "%s needs %s", command->name, command->operands);
	if (count > command->max_operands)
		return fail_usage(command, "unexpected \"%s\"%s",
		                  arguments->operands.items[command->max_operands],
		                  command->takes_program ? "; put -- before the command to run"
		                                         : "");
	return fabric_name_check(fabric_name(arguments), &error)
	               ? -1
	               : fail_usage(command, "%s", error.message);
}

int arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                    char **argv)
{
	/* With no operand of its own to tell it from, the program may come without "--". */
	char mode[4 + 2 * SLOTS] = { command->takes_program && !command->max_operands ? '+' : '-',
		                     ':', 'h' };
	struct option list[SLOTS + 1];
	int code;

	*arguments = (struct arguments){ .command = command };
	list_options(command, list, mode + strlen(mode));
	optind = 0;
	for (int at = 1;; at = optind) {
		/* The word before them stands for a program's name. */
		if (command->passes_words_on &&
		    (at == argc || strncmp(argv[at], "--", 2) != 0 || !argv[at][2])) {
			arguments->program = argv + at - 1;
			return check(arguments);
		}
		/* No option is a digit, so such a word is a negative number. */
		if (optind && at < argc && argv[at][0] == '-' && is_digit(argv[at][1]) &&
		    command->max_operands) {
			*array_push(&arguments->operands) = argv[optind++];
			continue;
		}
		code = getopt_long(argc, argv, mode, list, nullptr);
		if (code == -1)
			break;
		for (int slot = 0; slot < SLOTS; slot++)
			if (option_in(command, slot) && option_in(command, slot)->letter == code)
				code = GETOPT_OWN + slot;
		if (code == 'h' || code == GETOPT_FIRST + OPTION_HELP)
			return print_help(command);
		if (code == ':')
			return fail_usage(command, "%s needs a value", argv[at]);
		if (code == '?')
			return fail_usage(command, "%s has no option %s", command->name, argv[at]);
		if (code == GETOPT_OPERAND)
			*array_push(&arguments->operands) = optarg;
		else if (code < GETOPT_FIRST)
			arguments->own[code - GETOPT_OWN] = optarg ?: "";
		else
			arguments->options[code - GETOPT_FIRST] = optarg ?: "";
		if (code >= GETOPT_OWN && option_in(command, code - GETOPT_OWN)->repeats)
			*array_push(&arguments->repeated) = optarg;
		if (code == GETOPT_FIRST + OPTION_SM_ARG)
			*array_push(&arguments->sm_arguments) = optarg;
	}
	if (command->takes_program)
		arguments->program = optind < argc ? argv + optind : nullptr;
	else
		while (optind < argc)
			*array_push(&arguments->operands) = argv[optind++];
	return check(arguments);
}

void arguments_free(struct arguments *arguments)
{
	free(arguments->repeated.items);
	free(arguments->sm_arguments.items);
	free(arguments->operands.items);
}

const char *fabric_name(const struct arguments *arguments)
{
	const char *inherited = getenv(ENV_NAME) ?: getenv(ENV_IBSIM_NAME);

	return arguments->options[OPTION_NAME]
	               ?: inherited && *inherited ? inherited
	                                          : DEFAULT_NAME;
}
