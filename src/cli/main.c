/* Choosing the subcommand. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cli.h"
#include "server/operation.h"

#define COMMANDS_MAX  48
#define OPERANDS_SIZE 64

struct commands {
	struct command all[COMMANDS_MAX];
	char operands[COMMANDS_MAX][OPERANDS_SIZE];
	unsigned count;
};

static void commands_gather(struct commands *commands)
{
	static const struct command *const own[] = {
		&run_command,  &up_command,     &exec_command,  &down_command,   &list_command,
		&topo_command, &sample_command, &sysfs_command, &capture_command
	};

	commands->count = 0;
	for (unsigned i = 0; i < ARRAY_SIZE(own); i++)
		commands->all[commands->count++] = *own[i];
	for (const struct operation *const *entry = operations; *entry; entry++) {
		if (!(*entry)->summary)
			continue;
		commands->all[commands->count] = operation_command(
			*entry, commands->operands[commands->count], OPERANDS_SIZE);
		commands->count++;
	}
}

/* What follows the first word of the command's name, if that word is `word`. */
static const char *after_word(const struct command *command, const char *word)
{
	const char *rest = command->name;

	return *word && take_text(&rest, word) && (!*rest || take_text(&rest, " ")) ? rest : NULL;
}

/* With a `group`, only the commands that start with that word. */
static void print_commands(FILE *out, const struct commands *commands, const char *group)
{
	fprintf(out, "Usage: fauxfab COMMAND [OPTIONS]\n\n%sCommands:\n",
	        group ? ""
	              : "Emulates an InfiniBand, Omni-Path or RoCE fabric, with no hardware and no "
	                "root.\n\n");
	for (const struct command *command = commands->all;
	     command < commands->all + commands->count; command++)
		if (!group || after_word(command, group))
			fprintf(out, "  %s %-*s %s\n", command->name,
			        32 - (int)strlen(command->name), command->operands,
			        command->summary);
	fputs("\n`fauxfab COMMAND --help` shows a command's options and an example.\n", out);
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static int explain_unknown(const struct commands *commands, const char *word, const char *second)
{
	const struct command *nearest = commands->all;

	for (const struct command *command = commands->all;
	     command < commands->all + commands->count; command++) {
		if (after_word(command, word)) {
			bool wanted = asks_for_help(second);

			if (!wanted)
				say(*second ? "%s has no command \"%s\""
				            : "%s needs one more word%s",
				    word, second);
			print_commands(wanted ? stdout : stderr, commands, word);
			return wanted ? EXIT_SUCCESS : EXIT_USAGE;
		}
		if (text_distance(word, command->name) < text_distance(word, nearest->name))
			nearest = command;
	}
	if (*word == '-')
		return fail_usage(NULL, "the command comes first, and options such as %s after it",
		                  word);
	return fail_usage(NULL, "no command is called \"%s\"; the nearest is \"%s\"", word,
	                  nearest->name);
}

static int run(const struct command *command, int argc, char **argv)
{
	struct arguments arguments;
	int status = arguments_parse(&arguments, command, argc, argv);

	if (status < 0)
		status = command->run(&arguments);
	arguments_free(&arguments);
	return status;
}

static int dispatch(int argc, char **argv)
{
	const char *second = argc > 2 ? argv[2] : "";
	struct commands commands;

	commands_gather(&commands);
	if (argc < 2 || asks_for_help(argv[1])) {
		print_commands(argc < 2 ? stderr : stdout, &commands, NULL);
		return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("fauxfab " FAUXFAB_VERSION);
		return EXIT_SUCCESS;
	}
	for (const struct command *command = commands.all; command < commands.all + commands.count;
	     command++) {
		const char *rest = after_word(command, argv[1]);
		int words = rest && *rest ? 2 : 1;

		if (rest && (!*rest || !strcmp(rest, second)))
			return run(command, argc - words, argv + words);
	}
	return explain_unknown(&commands, argv[1], second);
}

/* With a standard stream closed, the image would take its number and be written over. */
static void fill_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	int status;

	fill_standard_streams();
	status = dispatch(argc, argv);
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	say("cannot write the result: %s", strerror(errno));
	return status ?: EXIT_FAILURE;
}
