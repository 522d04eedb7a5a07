/* On an emulated host, ssh to another runs the command there, which is on this machine. */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/program.h"
#include "cli/ssh_arguments.h"
#include "guest/guest.h"
#include "host/net/route.h"
#include "host/program.h"
#include "ipc/folder.h"
#include "model/query/lookup.h"

#define EXIT_SSH_FAILED 255

static const char *const sftp_servers[] = { "/usr/lib/openssh/sftp-server",
	                                    "/usr/libexec/openssh/sftp-server",
	                                    "/usr/lib/ssh/sftp-server" };

/* A login would set these again, or else they say where programs and fabrics are. */
static const char *const lasting_variables[] = {
	"HOME",         "USER",          "LOGNAME",   "SHELL", "PATH",   "LD_LIBRARY_PATH",
	"LANG",         "LC_*",          "TERM",      "TZ",    "TMPDIR", "XDG_RUNTIME_DIR",
	"*SAN_OPTIONS", "SSH_AUTH_SOCK", "FAUXFAB_*",
};

static bool lasts(const struct ssh_arguments *given, const char *name)
{
	for (unsigned i = 0; i < ARRAY_SIZE(lasting_variables); i++)
		if (!fnmatch(lasting_variables[i], name, 0))
			return true;
	array_for_each(pattern, &given->sent_variables)
		if (!fnmatch(*pattern, name, 0))
			return true;
	return false;
}

/* A script that counts on its variables, or on its working folder, would fail on a cluster. */
static void log_in(const struct ssh_arguments *given)
{
	const struct passwd *user = getpwuid(geteuid());
	const char *home = getenv("HOME") ?: user ? user->pw_dir : "/";

	if (chdir(home))
		(void)!chdir("/");
	for (char **entry = environ; *entry;) {
		char *name = format("%.*s", (int)strcspn(*entry, "="), *entry);

		entry += lasts(given, name) || !strchr(*entry, '=') || unsetenv(name);
		free(name);
	}
	array_for_each(entry, &given->set_variables)
		putenv(*entry);
	let_go_of(given->has_no_input ? STDIN_FILENO : -1, STDERR_FILENO);
}

static char *remote_command(const struct ssh_arguments *given)
{
	char *command = nullptr;
	size_t size;
	FILE *out;

	for (unsigned i = 0; given->is_subsystem && i < ARRAY_SIZE(sftp_servers); i++)
		if (*given->command && !strcmp(*given->command, "sftp") &&
		    !access(sftp_servers[i], X_OK))
			return format("%s", sftp_servers[i]);
	if (given->is_subsystem || !*given->command)
		return given->configured_command ? format("%s", given->configured_command)
		                                 : nullptr;
	out = open_memstream(&command, &size);
	for (char **word = given->command; *word; word++)
		fprintf(out, word == given->command ? "%s" : " %s", *word);
	fclose(out);
	return command;
}

static int run_on(const char *name, const struct fabric *fabric, const struct host *host,
                  const struct ssh_arguments *given)
{
	struct guest guest = guest_of(name, nullptr, fabric, host);
	char *command = remote_command(given);
	char *words[] = { user_shell(), command ? "-c" : nullptr, command, nullptr };
	struct error error;
	pid_t child;
	int status;

	if (given->refused || (given->is_subsystem && !command)) {
		say("ssh to an emulated host has no %s",
		    given->refused
		            ?: "subsystem but sftp, which needs sftp-server on this machine; try "
		               "scp -O");
		free(command);
		return EXIT_SSH_FAILED;
	}
	if (given->goes_behind && fork())
		_exit(EXIT_SUCCESS);
	child = child_start();
	if (!child) {
		log_in(given);
		_exit(guest_prepare(&guest, &error) ? start_program(words, false)
		                                    : fail(EXIT_SSH_FAILED, &error));
	}
	free(command);
	let_go_of(STDOUT_FILENO, STDERR_FILENO);
	status = child_wait(child, nullptr);
	return child > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SSH_FAILED;
}

/* It returns null with no error for a name that is not the fabric's. */
static const struct host *find_destination(const struct fabric *fabric, const struct host *from,
                                           const char *name, struct error *error)
{
	uint32_t address;
	const struct host *host = host_by_network_name(fabric, name, &address);
	struct interface interface;
	struct in_addr number;

	if (inet_aton(name, &number)) {
		address = ntohl(number.s_addr);
		if (!network_of(fabric, address))
			return nullptr;
		host = interface_by_address(fabric, address, &interface) ? interface.host : nullptr;
	} else if (!host && lookup_knows(fabric, name) &&
	           (host = lookup_machine(fabric, name, error))) {
		address = host_address(fabric, host);
	} else if (!host) {
		return nullptr;
	}
	if (host && host_has_power(fabric, host) &&
	    (!address || host_route_find(fabric, from, 0, address).is_open))
		return host;
	error_set(error, "ssh: connect to host %s port 22: %s", name, strerror(EHOSTUNREACH));
	return nullptr;
}

/* It takes the next ssh in PATH if `path` leads back to this program, or is null. */
static int run_real_ssh(const char *path, char **words)
{
	char *own = realpath("/proc/self/exe", nullptr), found[PATH_MAX], id[16];
	const char *search = getenv("PATH");
	struct error error;

	while (!path || !strcmp(realpath(path, (char[PATH_MAX]){}) ?: "", own ?: "")) {
		if (program_find("ssh", &search, found)) {
			say("ssh: that is no emulated host, and this machine has no real ssh");
			free(own);
			return EXIT_SSH_FAILED;
		}
		path = found;
	}
	free(own);
	sprintf(id, "%d", getpid());
	setenv(ENV_REAL_SSH, id, true);
	guest_exec_path(path, words, &error);
	return fail(EXIT_SSH_FAILED, &error);
}

int run_ssh(const char *path, char **words)
{
	static struct identity identity;
	struct ssh_arguments given;
	struct error error = { "" };
	const struct host *host;
	struct session session = { .identity = &identity };
	int failure;

	ssh_arguments_parse(&given, words);
	identity_take_own(&identity);
	if (!given.destination || !*identity.entries[IDENTITY_FOLDER])
		return run_real_ssh(path, words);
	/* Without its fabric we cannot tell which names must stay off the real machines. */
	failure = session_open(&session);
	if (failure) {
		session_explain(STDERR_FILENO, &identity, failure);
		return EXIT_SSH_FAILED;
	}
	host = find_destination(&session.fabric, session.host, given.destination, &error);
	if (!host)
		return *error.message ? fail(EXIT_SSH_FAILED, &error) : run_real_ssh(path, words);
	return run_on(nullptr, &session.fabric, host, &given);
}

static int ssh(const struct arguments *arguments)
{
	const char *name = fabric_name(arguments);
	struct error error = { "" };
	struct ssh_arguments given;
	const struct host *host;
	struct folder visited;
	struct fabric fabric;
	int socket, failure;

	ssh_arguments_parse(&given, arguments->program);
	if (!given.destination)
		return fail_usage(arguments->command, "ssh needs HOST");
	socket = folder_visit(&visited, name, &error);
	if (socket < 0)
		return fail(EXIT_SSH_FAILED, &error);
	failure = image_attach(&fabric, visited.path);
	if (failure) {
		error_set(&error, "cannot read the fabric: %s", strerror(-failure));
		return fail(EXIT_SSH_FAILED, &error);
	}
	close(socket);
	folder_leave(&visited);
	host = find_destination(&fabric, lookup_machine(&fabric, nullptr, &error),
	                        given.destination, &error);
	if (!host && !*error.message)
		lookup_machine(&fabric, given.destination, &error);
	return host ? run_on(name, &fabric, host, &given) : fail(EXIT_SSH_FAILED, &error);
}

const struct command ssh_command = {
	.name = "ssh",
	.operands = "[SSH-OPTIONS] HOST [COMMAND...]",
	.summary = "Run a command on an emulated host as ssh would, but on this machine",
	.example = "ssh node07 'ibstat | grep Rate'",
	.passes_words_on = true,
	.run = ssh,
};
