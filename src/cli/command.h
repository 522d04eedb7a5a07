/* A command declares its operands and options, and gets them parsed. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define EXIT_USAGE 2

enum option_id {
	OPTION_NAME,
	OPTION_JSON,
	OPTION_DEVICE,
	OPTION_ROUTES,
	OPTION_NAME_MAP,
	OPTION_SM,
	OPTION_SM_ARG,
	OPTION_SEED,
	OPTION_WITH_ROCE,
	OPTION_CM_TIMEOUT,
	OPTION_SLOWDOWN,
	OPTION_FOREGROUND,
	OPTION_HOST,
	OPTION_SUPERVISE,
	OPTION_TO,
	OPTION_HELP,
	OPTION_COUNT,
};

#define FABRIC_OPTIONS                                                                             \
	(BIT(OPTION_DEVICE) | BIT(OPTION_SM) | BIT(OPTION_SM_ARG) | BIT(OPTION_SEED) |             \
	 BIT(OPTION_WITH_ROCE) | BIT(OPTION_CM_TIMEOUT) | BIT(OPTION_SLOWDOWN) |                   \
	 BIT(OPTION_ROUTES) | BIT(OPTION_NAME_MAP))

#define MAX_OWN_OPTIONS 17

struct option_spec {
	const char *name;
	const char *value; /* Usage shows this word for it. A flag has null. */
	const char *help;
	char letter;  /* Unless it is 0, this is its short form. */
	bool repeats; /* All its values count. A command has at most one such option. */
};

struct arguments {
	const struct command *command;
	const char *options[OPTION_COUNT]; /* One is null if not given; a flag is "". */
	const char *own[MAX_OWN_OPTIONS];  /* The command's own work the same way. */
	ARRAY(char *) repeated;
	ARRAY(char *) sm_arguments;
	const char *sm_folder; /* Their paths start here, or for null in the working folder. */
	ARRAY(char *) operands;
	char **program; /* It holds what follows "--", or is null. */
};

struct command {
	const char *name; /* It has one or two words. */
	const char *operands, *summary, *example;
	unsigned options;                      /* Every command also takes --name and --help. */
	const struct option_spec *own_options; /* The list ends with zeros, or is null. */
	unsigned min_operands, max_operands;
	bool takes_program;
	bool passes_words_on; /* From the first word that is no long option, all are in `program`.
	                       */
	const struct operation *operation; /* Its parameters give the operands and own options. */
	int (*run)(const struct arguments *arguments);
};

extern const struct command run_command, up_command, exec_command, down_command, list_command,
	topo_command, sample_command, sysfs_command, capture_command, play_command, wait_command,
	web_command, ibsim_command, ssh_command, check_command, save_command;

const struct command *commands_all(void);
#define for_each_command(it) for (const struct command *it = commands_all(); (it)->name; (it)++)
/* A group is the first word of a two-word command. */
bool is_command_group(const char *word);
/* With a `group`, it prints only the commands that start with that word. */
void print_commands(FILE *out, const char *group);
/* It moves to the name's last word, as arguments_parse() wants, or says why it returns null. */
const struct command *command_find(int *count, char ***words);

/* It returns -1 to go on, or the status to exit with. */
int arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                    char **argv);
void arguments_free(struct arguments *arguments);
int print_help(const struct command *command);
/* The name comes from --name, $FAUXFAB_NAME or $IBSIM_SOCKNAME, or else is "default". */
const char *fabric_name(const struct arguments *arguments);

/* These print to standard error, and return `status` or EXIT_USAGE. */
void say(const char *format, ...) PRINTF(1, 2);
int fail(int status, const struct error *error);
int fail_usage(const struct command *command, const char *format, ...) PRINTF(2, 3);
/* Later messages name this line of a file. Line 0 ends that. */
void report_from(const char *path, size_t line);
