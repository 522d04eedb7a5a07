#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/call.h"
#include "cli/program.h"
#include "host/program.h"

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static int dispatch(int count, char **words)
{
	const struct command *command;
	struct arguments arguments;
	int status;

	if (!count || asks_for_help(*words)) {
		print_commands(count ? stdout : stderr, nullptr);
		return count ? EXIT_SUCCESS : EXIT_USAGE;
	}
	if (count > 1 && asks_for_help(words[1]) && is_command_group(*words)) {
		print_commands(stdout, *words);
		return EXIT_SUCCESS;
	}
	if (!strcmp(*words, "--version"))
		return puts("fauxfab " FAUXFAB_VERSION) < 0;
	if (!strcmp(*words, "--choices"))
		return print_choices(count - 1, words + 1);
	command = command_find(&count, &words);
	if (!command)
		return EXIT_USAGE;
	status = arguments_parse(&arguments, command, count, words);
	if (status < 0)
		status = command->run(&arguments);
	arguments_free(&arguments);
	return status;
}

/* With a standard stream closed, the image would take its number and be written over. */
static void fill_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR | O_CLOEXEC);
}

/* preload/slow/ looks for it. This command may serve or watch any fabric, from any other. */
[[gnu::visibility("default"), gnu::used]] const bool fauxfab_keeps_real_time = true;

int main(int argc, char **argv)
{
	int status;

	fill_standard_streams();
	if (argc && program_is_ssh(*argv))
		return run_ssh(nullptr, argv);
	if (argc > 2 && !strcmp(argv[1], RUN_SSH))
		return run_ssh(argv[2], argv + 3);
	if (argc > 2 && !strcmp(argv[1], RUN_SUPERVISED))
		return run_supervised(argv[2], argv + 3);
	status = dispatch(argc - 1, argv + 1);
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	say("cannot write the result: %s", strerror(errno));
	return status ?: EXIT_FAILURE;
}
