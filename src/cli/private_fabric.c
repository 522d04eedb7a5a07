/* A private fabric lasts as long as this process wants it. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/program.h"
#include "cli/start.h"
#include "guest/guest.h"

int private_fabric_load(struct private_fabric *fabric, const struct arguments *arguments,
                        void (*adjust)(struct start *start))
{
	struct start *start = &fabric->start;
	int status = start_parse(start, arguments);
	struct error error;

	if (status)
		return status;
	/* Containers that share /tmp may share process ids too. */
	snprintf(fabric->own_name, sizeof(fabric->own_name), "run-%d-%05x", getpid(),
	         (unsigned)(monotonic_ns() & 0xfffff));
	start->server.name = arguments->options[OPTION_NAME] ?: fabric->own_name;
	if (adjust)
		adjust(start);
	return start_load(start, &error) ? 0 : fail(EXIT_CANNOT_START, &error);
}

int private_fabric_start(struct private_fabric *fabric)
{
	struct error error;

	signal(SIGCHLD, SIG_DFL);
	descendants_adopt();
	fabric->server = start_child(&fabric->start, &fabric->lifeline, &error);
	return fabric->server < 0 ? fail(EXIT_CANNOT_START, &error) : 0;
}

void private_fabric_stop(struct private_fabric *fabric)
{
	char *folder = folder_path(fabric->start.server.name);

	close(fabric->lifeline);
	/* A server that was killed may have been reaped, and its id given to another process. */
	if (!waitpid(fabric->server, nullptr, WNOHANG)) {
		kill(fabric->server, SIGCONT);
		waitpid(fabric->server, nullptr, 0);
	}
	descendants_end();
	folder_remove_unused(folder);
	free(folder);
}
