/* Every command that starts a fabric's server does it through these. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/progress.h"
#include "cli/start.h"
#include "manager/external/process.h"
#include "topo/summary.h"

#define DEFAULT_TOPOLOGY "fattree:16,radix=8"
#define DEFAULT_MANAGER  "builtin"

#define PROGRESS_EVERY_MS 250

static void warn(void *, const char *message)
{
	say("warning: %s", message);
}

int seed_parse(uint64_t *seed, const char *text, const struct arguments *arguments)
{
	if (parse_number(text ?: "0", 0, UINT64_MAX, seed))
		return 0;
	return fail_usage(arguments->command, "--seed is a whole number, not \"%s\"", text);
}

int topology_parse(struct topo_options *options, const struct arguments *arguments)
{
	const char *device = arguments->options[OPTION_DEVICE];

	*options = (struct topo_options){
		.profile = device ? profile_by_name(device) : PROFILE_FROM_IDS,
		.routes = arguments->options[OPTION_ROUTES],
		.name_map = arguments->options[OPTION_NAME_MAP],
		.may_include = true,
		.with_roce = arguments->options[OPTION_WITH_ROCE],
		.warn = warn,
	};
	if (device && options->profile < 0)
		return fail_usage(
			arguments->command,
			"--device is mlx5, mlx5-roce, qib, hfi1, hfi1-a0 or hns, not \"%s\"",
			device);
	return 0;
}

static int check_manager_arguments(const struct manager_kind *kind,
                                   const struct arguments *arguments)
{
	struct error error;

	if (kind->check_arguments && !kind->check_arguments(arguments->sm_arguments.items,
	                                                    arguments->sm_arguments.count, &error))
		return fail_usage(arguments->command, "%s", error.message);
	if (arguments->sm_arguments.count && !kind->check_arguments && !kind->program)
		return fail_usage(arguments->command, "--sm-arg needs a manager");
	return 0;
}

static int cm_timeout_parse(uint64_t *ns, const struct arguments *arguments)
{
	const char *text = arguments->options[OPTION_CM_TIMEOUT];

	if (!text || (parse_duration(text, ns) && *ns >= NS_PER_MS && *ns <= 3600 * NS_PER_S))
		return 0;
	return fail_usage(arguments->command, "--cm-timeout is a time from 1ms to 1h, not \"%s\"",
	                  text);
}

static int slowdown_factor_parse(uint64_t *factor, const struct arguments *arguments)
{
	const char *text = arguments->options[OPTION_SLOWDOWN];

	if (parse_number(text ?: "1", 1, SLOWDOWN_MAX, factor))
		return 0;
	return fail_usage(arguments->command,
	                  "--slowdown is a whole number from 1 to %d, not \"%s\"", SLOWDOWN_MAX,
	                  text);
}

int start_parse(struct start *start, const struct arguments *arguments)
{
	const char *const *options = arguments->options;
	const char *manager = options[OPTION_SM] ?: DEFAULT_MANAGER;

	start->server = (struct server_options){
		.name = fabric_name(arguments),
		.topology =
			arguments->operands.count ? arguments->operands.items[0] : DEFAULT_TOPOLOGY,
		.manager = { manager_by_name(manager), arguments->sm_arguments.items,
		             arguments->sm_arguments.count, arguments->sm_folder },
		.starter_fd = -1,
	};
	if (!start->server.manager.kind)
		return fail_usage(arguments->command,
		                  "--sm is builtin, opensm, opafm or none, not \"%s\"", manager);
	if (check_manager_arguments(start->server.manager.kind, arguments))
		return EXIT_USAGE;
	if (options[OPTION_ROUTES] && start->server.manager.kind->program)
		return fail_usage(arguments->command,
		                  "%s would replace the --routes with its own; leave out --sm",
		                  manager);
	if (seed_parse(&start->seed, options[OPTION_SEED], arguments) ||
	    cm_timeout_parse(&start->server.cm_timeout_ns, arguments) ||
	    slowdown_factor_parse(&start->server.slowdown, arguments) ||
	    topology_parse(&start->topology, arguments))
		return EXIT_USAGE;
	start->has_seed = options[OPTION_SEED];
	start->has_manager = options[OPTION_SM] || arguments->sm_arguments.count;
	if (start->topology.profile == PROFILE_FROM_IDS ||
	    link_layer(profiles[start->topology.profile].layer)->has_manager)
		return 0;
	if (start->server.manager.kind->program || arguments->sm_arguments.count)
		return fail_usage(arguments->command,
		                  "RoCE has no subnet manager; leave out --sm and --sm-arg");
	start->server.manager.kind = &no_manager;
	return 0;
}

/* A real manager is ready when it has made the links Active, which a twin's already are. */
static void await_manager(struct fabric *fabric)
{
	for_each_port(port, fabric) {
		if (!port_layer(port)->has_manager)
			continue;
		if (port->number && port->state > PORT_INIT)
			port->state = PORT_INIT;
		port_end(fabric, port)->sm_lid = 0;
	}
}

bool start_load(struct start *start, struct error *error)
{
	struct activity *activity = &start->saved.activity;
	const struct manager_kind **manager = &start->server.manager.kind;

	saved_loader_init(&start->saved, &start->topology);
	if (!topo_load(&start->fabric, start->server.topology, &start->topology, error)) {
		activity_free(activity);
		return false;
	}
	if (!start->saved.has_loaded || start->has_seed)
		activity_seed(activity, start->seed);
	if (start->saved.has_loaded && activity->manager == SAVED_WITHOUT_MANAGER &&
	    (!start->has_manager ||
	     (*manager == &builtin_manager && !fabric_layer(&start->fabric)->has_manager)))
		*manager = &no_manager;
	/* Whoever else comes will write the tables. */
	if (*manager != &builtin_manager)
		fabric_image(&start->fabric)->routing = ROUTING_FOREIGN;
	if ((*manager)->program)
		await_manager(&start->fabric);
	start->server.activity = activity;
	return true;
}

/* Only the loaded fabric can tell, since a file may decide its kind. */
static bool manager_fits(const struct start *start, struct error *error)
{
	const struct manager_kind *kind = start->server.manager.kind;
	const struct link_layer *layer = fabric_layer(&start->fabric);

	if (kind->program && !layer->has_manager)
		return error_set(error, "RoCE has no subnet manager; leave out --sm and --sm-arg");
	return !kind->program || kind->program->layer == layer ||
	       error_set(error,
	                 kind == &opensm_manager ? "an Omni-Path fabric takes --sm opafm, not %s"
	                                         : "--sm %s is for Omni-Path; add --device hfi1",
	                 kind->name);
}

/* The folder is private, so the usual mask is safe, and makes sysfs look as on a real host. */
static bool claim(struct start *start, struct error *error)
{
	mode_t mask = umask(022);
	bool ok;

	folders_sweep(nullptr, nullptr);
	ok = manager_fits(start, error) && folder_claim(&start->folder, start->server.name, error);
	umask(mask);
	return ok;
}

static bool serve(struct start *start, struct error *error)
{
	bool ok;

	umask(022);
	signal(SIGPIPE, SIG_IGN);
	ok = server_run(&start->fabric, &start->folder, &start->server, error);
	folder_release(&start->folder);
	return ok;
}

static bool announce(const struct server_options *options, const char *warning)
{
	if (*warning)
		warn(nullptr, warning);
	say("the fabric \"%s\" is ready", options->name);
	return false;
}

bool start_here(struct start *start, struct error *error)
{
	start->server.on_ready = announce;
	return claim(start, error) && serve(start, error);
}

struct verdict {
	bool is_ready;
	struct error text; /* It is a warning or "" if ready, and else the reason. */
};

static void tell_starter(int fd, bool is_ready, const char *text)
{
	struct verdict verdict = { is_ready };

	error_set(&verdict.text, "%s", text);
	send(fd, &verdict, sizeof(verdict), MSG_NOSIGNAL);
}

static bool report_and_stay_tied(const struct server_options *options, const char *warning)
{
	tell_starter(options->starter_fd, true, warning);
	return true;
}

static bool report_and_let_go(const struct server_options *options, const char *warning)
{
	/* We keep no file system busy, but leave late, as the manager may have relative paths. */
	[[maybe_unused]] int failure = chdir("/");

	tell_starter(options->starter_fd, true, warning);
	return false;
}

/* A pipe that the server kept open would hang whoever reads `fauxfab up`'s output. */
static void drop_inherited_descriptors(const struct start *start)
{
	const int kept[] = { start->fabric.image_fd, start->fabric.tally_fd, start->folder.fd,
		             start->server.starter_fd };
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int highest = 0;

	for (int fd = 0; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	for (unsigned i = 0; i < ARRAY_SIZE(kept); i++)
		highest = MAX(highest, kept[i]);
	closefrom(highest + 1);
	for (int fd = STDERR_FILENO + 1; fd < highest; fd++) {
		bool keep = false;

		for (unsigned i = 0; i < ARRAY_SIZE(kept); i++)
			keep |= fd == kept[i];
		if (!keep)
			close(fd);
	}
}

[[noreturn]] static void be_server(struct start *start)
{
	struct error error;
	sigset_t none;
	bool ok;

	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
	drop_inherited_descriptors(start);
	malloc_trim(0);
	ok = serve(start, &error);
	if (!ok)
		tell_starter(start->server.starter_fd, false, error.message);
	_exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void show_progress(const struct start *start, int fd)
{
	progress_begin("starting");
	while (isatty(STDERR_FILENO) &&
	       !poll(&(struct pollfd){ fd, POLLIN }, 1, PROGRESS_EVERY_MS)) {
		struct summary summary = fabric_summary(&start->fabric);

		progress_say("waiting for %s: %u of %u links Active",
		             start->server.manager.kind->name, summary.links_active, summary.links);
	}
	progress_end();
}

static bool await_ready(const struct start *start, int fd, struct error *error)
{
	struct verdict verdict = { false, { "the server stopped before the fabric was ready" } };

	show_progress(start, fd);
	TEMP_FAILURE_RETRY(recv(fd, &verdict, sizeof(verdict), 0));
	*error = verdict.text;
	if (verdict.is_ready && *error->message)
		warn(nullptr, error->message);
	return verdict.is_ready;
}

pid_t start_child(struct start *start, int *lifeline, struct error *error)
{
	int pair[2] = { -1, -1 };
	pid_t server = -1;

	if (!claim(start, error))
		return -1;
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		server = fork();
	if (server < 0) {
		error_set(error, "cannot start the server: %s", strerror(errno));
		folder_release(&start->folder);
		return -1;
	}
	if (!server) {
		start->server.starter_fd = pair[1];
		start->server.on_ready = lifeline ? report_and_stay_tied : report_and_let_go;
		be_server(start);
	}
	start->fabric.writer = nullptr;
	close(pair[1]);
	close(start->folder.fd);
	if (!await_ready(start, pair[0], error)) {
		waitpid(server, nullptr, 0);
		folder_remove_unused(start->folder.path);
		server = -1;
	}
	free(start->folder.path);
	if (lifeline && server > 0)
		*lifeline = pair[0];
	else
		close(pair[0]);
	return server;
}
