/* What the subcommands share. */
#pragma once

#include "base/memory.h"
#include "guest/supervisor.h"
#include "ops/operation.h"
#include "topo/topo.h"

#define EXIT_USAGE 2

enum option_id {
	OPTION_NAME,
	OPTION_JSON,
	OPTION_DEVICE,
	OPTION_SM,
	OPTION_SM_ARG,
	OPTION_SEED,
	OPTION_WITH_ROCE,
	OPTION_FOREGROUND,
	OPTION_HOST,
	OPTION_SUPERVISE,
	OPTION_TO,
	OPTION_HELP,
	OPTION_COUNT,
};

#define FABRIC_OPTIONS                                                                             \
	(BIT(OPTION_DEVICE) | BIT(OPTION_SM) | BIT(OPTION_SM_ARG) | BIT(OPTION_SEED) |             \
	 BIT(OPTION_WITH_ROCE))

struct command;

struct arguments {
	const struct command *command;
	const char *options[OPTION_COUNT];      /* NULL if not given, "" for a flag */
	const char *own[OPERATION_MAX_OPTIONS]; /* the same for the command's own */
	ARRAY(char *) sm_arguments;
	const char *sm_folder; /* from which their paths start; NULL for the working folder */
	ARRAY(char *) operands;
	char **program; /* what follows "--"; NULL if nothing does */
};

struct command {
	const char *name; /* one or two words */
	const char *operands, *summary, *example;
	unsigned options;                      /* besides --name and --help */
	const struct option_spec *own_options; /* NULL, or ends with zeros */
	unsigned min_operands, max_operands;
	bool takes_program;
	int (*run)(const struct arguments *arguments);
};

extern const struct command run_command, up_command, exec_command, down_command, list_command,
	topo_command, sample_command, sysfs_command, capture_command, play_command, wait_command,
	web_command, ibsim_command;

/* commands.c */
const struct command *commands_all(void);
#define for_each_command(it) for (const struct command *it = commands_all(); (it)->name; (it)++)
/* Whether it is the first of two words. */
bool is_command_group(const char *word);
/* With a `group`, only the commands that start with that word. */
void print_commands(FILE *out, const char *group);
/* Moves on to the last word of its name, as arguments_parse() wants. Says why if there is none. */
const struct command *command_find(int *count, char ***words);

/* arguments.c. Returns -1 to go on, or the status to exit with. */
int arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                    char **argv);
void arguments_free(struct arguments *arguments);
int print_help(const struct command *command);
/* --name, $FAUXFAB_NAME, $IBSIM_SOCKNAME or "default". */
const char *fabric_name(const struct arguments *arguments);

/* report.c: these print to standard error, and return `status` or EXIT_USAGE. */
void say(const char *format, ...) PRINTF(1, 2);
int fail(int status, const struct error *error);
int fail_usage(const struct command *command, const char *format, ...) PRINTF(2, 3);
void print_json(FILE *out, const json_t *value);
/* From now on messages are about this line of a file. Line 0 ends that. */
void report_from(const char *path, size_t line);

/* operation.c: runs a command that is an entry of the table of operations. */
struct command operation_command(const struct operation *operation, char *operands, size_t size);
json_t *operation_arguments(const struct operation *operation, const struct arguments *arguments);
/* Returns whether it is bad news. */
bool operation_show(const struct operation *operation, const struct arguments *arguments,
                    const json_t *result, FILE *out);
/* Has the server run one with the command's operands and own options. Returns the exit status. */
int operation_ask(const struct arguments *arguments, const struct operation *operation,
                  json_t **result);

/* start.c */

struct start {
	struct server_options server;
	struct topo_options topology;
	struct fabric fabric;
	struct folder folder;
};

/* These read the options that describe a fabric, and return 0 or EXIT_USAGE. */
int topology_parse(struct topo_options *options, const struct arguments *arguments);
int start_parse(struct start *start, const struct arguments *arguments);
/* Serves the loaded fabric in this process until it is stopped. */
bool start_here(struct start *start, struct error *error);
/*
 * Serves it in a child, and waits until it is ready. With a `lifeline` the child stops when that
 * descriptor is closed. Returns the child's pid, or -1.
 */
pid_t start_child(struct start *start, int *lifeline, struct error *error);

/* private_fabric.c */
struct private_fabric {
	struct start start;
	char own_name[32];
	pid_t server;
	int lifeline;
};

/* These return 0, or say why not and return the status to exit with. `adjust` may be NULL. */
int private_fabric_load(struct private_fabric *fabric, const struct arguments *arguments,
                        void (*adjust)(struct start *start));
int private_fabric_start(struct private_fabric *fabric);
/* It also ends whatever its programs have left running. */
void private_fabric_stop(struct private_fabric *fabric);

/* wait.c */
#define SETTLE_TIMEOUT_NS (60 * NS_PER_S)
bool wait_until_settled(const char *name, uint64_t timeout_ns, struct error *error);
/* Sleeps a little, unless the time is up. */
bool pause_before_retry(uint64_t begun_ns, uint64_t timeout_ns);
void sleep_ns(uint64_t ns);

/*
 * exec.c: becomes the program, or the user's shell. Returns the status to exit with if it cannot.
 */
int become_program(const struct arguments *arguments, const char *name, uint32_t host);
/* The index of a host, or for NULL of the default. */
bool machine_index(const char *fabric, const char *host, uint32_t *index, struct error *error);
/* That of --host, else of $SIM_HOST. */
bool find_host(const struct arguments *arguments, uint32_t *index, struct error *error);

/* child.c */

/* Like fork(), and says why if it fails. The child dies with this process. */
pid_t child_start(void);
/* Passes signals on, and serves `supervisor` (or NULL). Returns a status as waitpid() gives it. */
int child_wait(pid_t child, struct supervisor *supervisor);
/* Dies of the same signal, or returns the same exit status. */
int child_end_as(int status);

/* descendants.c */

/* Call it before anything is started. From then on orphans become children of this process. */
void descendants_adopt(void);
/* Ends all that is left of them. */
void descendants_end(void);
