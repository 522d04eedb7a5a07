/* This command stands in for ibsim, with its flags, its console and one adapter per program. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/ibsim/console.h"
#include "cli/start.h"

#define PROMPT "sim> "

enum {
	OWN_NO_CONSOLE,
	OWN_FILE,
	OWN_DUPLICATES,
	OWN_REMOTE,
	OWN_LISTEN,
	OWN_USAGE,
	OWN_VERSION
};

struct simulator {
	struct private_fabric fabric;
	const struct arguments *arguments;
	ARRAY(char *) commands; /* They come from the topology's `do` lines. */
	struct console console;
};

static void keep_command(void *simulator, const char *line)
{
	*array_push(&((struct simulator *)simulator)->commands) = format("%s", line);
}

static void adjust(struct start *start)
{
	struct simulator *simulator = container_of(start, struct simulator, fabric.start);

	start->server.name = fabric_name(simulator->arguments);
	start->server.manager.kind = &no_manager;
	start->server.starts_on_first_node = true;
	start->topology.keeps_adapters_apart = true;
	start->topology.may_repeat_guids = simulator->arguments->own[OWN_DUPLICATES];
	start->topology.take_command = keep_command;
	start->topology.context = simulator;
}

/* It returns once the user quits or the fabric stops, but not at the end of its input. */
static void converse(struct simulator *simulator, bool has_console)
{
	struct pollfd fds[] = { { simulator->fabric.lifeline, POLLIN },
		                { has_console ? STDIN_FILENO : -1, POLLIN } };
	struct console *console = &simulator->console;
	struct stat status;
	char *line = nullptr;
	size_t size = 0;

	/* While we hold a FIFO open for writing, it waits for the user's next command. */
	if (has_console && !fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode))
		open("/proc/self/fd/0", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	setvbuf(stdin, nullptr, _IONBF, 0);
	while (!console->has_quit) {
		fputs(fds[1].fd < 0 ? "" : PROMPT, console->out);
		fflush(nullptr);
		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) < 0 || fds[0].revents)
			break;
		if (getline(&line, &size, stdin) > 0)
			console_take(console, line);
		else
			fds[1].fd = -1;
	}
	free(line);
}

static int simulate(struct simulator *simulator)
{
	struct start *start = &simulator->fabric.start;
	struct error error;
	int status = 0;

	if (private_fabric_load(&simulator->fabric, simulator->arguments, adjust))
		return EXIT_FAILURE;
	for_each_node(node, &start->fabric)
		strcpy(node->device_name, "ibsim0");
	if (private_fabric_start(&simulator->fabric))
		return EXIT_FAILURE;
	simulator->console.fabric = &start->fabric;
	simulator->console.fabric_name = start->server.name;
	array_for_each(line, &simulator->commands) {
		if (!status && !console_run(&simulator->console, *line, &error)) {
			say("%s: do%s: %s", start->server.topology, *line, error.message);
			status = EXIT_FAILURE;
		}
	}
	if (!status) {
		puts("Network simulator ready.");
		converse(simulator, !simulator->arguments->own[OWN_NO_CONSOLE]);
	}
	private_fabric_stop(&simulator->fabric);
	return status;
}

static int ibsim(const struct arguments *arguments)
{
	const char *const *own = arguments->own;
	struct simulator simulator = { .arguments = arguments };
	int status;

	if (own[OWN_VERSION])
		return puts("fauxfab " FAUXFAB_VERSION) < 0;
	if (own[OWN_USAGE])
		return print_help(arguments->command);
	if (own[OWN_REMOTE] || own[OWN_LISTEN])
		return fail_usage(
			arguments->command,
			"there is no remote mode, which would let anyone on the network in; "
			"run programs on this machine, as with `ssh MACHINE fauxfab exec`");
	if (!arguments->operands.count)
		return fail_usage(arguments->command, "ibsim needs a TOPOLOGY");
	simulator.console.out = own[OWN_FILE] ? fopen(own[OWN_FILE], "we") : stdout;
	if (!simulator.console.out) {
		say("%s: %s", own[OWN_FILE], strerror(errno));
		return EXIT_FAILURE;
	}
	status = simulate(&simulator);
	array_for_each(line, &simulator.commands)
		free(*line);
	free(simulator.commands.items);
	if (own[OWN_FILE])
		fclose(simulator.console.out);
	return status;
}

#define NOT_NEEDED "accepted, and not needed"

const struct command ibsim_command = {
	.name = "ibsim",
	.operands = "TOPOLOGY",
	.summary = "Serve a fabric with ibsim's flags and console; exec stands for ibsim-run",
	.example = "ibsim -s net.topo",
	.options = BIT(OPTION_DEVICE) | BIT(OPTION_SEED),
	.own_options =
		(const struct option_spec[]){
			[OWN_NO_CONSOLE] = { "no-console", nullptr, "do not read commands", 'n' },
			[OWN_FILE] = { "file", "FILE", "write the console's output there", 'f' },
			[OWN_DUPLICATES] = { "Ignoredups", nullptr, "allow duplicate GUIDs", 'I' },
			[OWN_REMOTE] = { "remote", nullptr, "refused", 'r' },
			[OWN_LISTEN] = { "listen", "PORT", "refused", 'l' },
			[OWN_USAGE] = { "usage", nullptr, "show this", 'u' },
			[OWN_VERSION] = { "Version", nullptr, "show the version", 'V' },
			{ "start", nullptr, NOT_NEEDED, 's' },
			{ "Nodes", "N", NOT_NEEDED, 'N' },
			{ "Switches", "N", NOT_NEEDED, 'S' },
			{ "Ports", "N", NOT_NEEDED, 'P' },
			{ "Linearcap", "N", NOT_NEEDED, 'L' },
			{ "Mcastcap", "N", NOT_NEEDED, 'M' },
			{ "verbose", nullptr, NOT_NEEDED, 'v' },
			{ "debug", nullptr, NOT_NEEDED, 'd' },
			{ "parsedebug", nullptr, NOT_NEEDED, 'p' },
			{},
		},
	.max_operands = 1,
	.run = ibsim,
};
