#include <unistd.h>

#include "cli/call.h"
#include "cli/print/print.h"
#include "ipc/folder.h"
#include "ipc/message.h"

#define PATIENCE_NS NS_PER_S

static json_t *describe_silent(const char *name, const struct error *error)
{
	int socket = folder_connect(name, &(struct error){ "" });
	pid_t server = socket_peer(socket).pid;

	close(socket);
	return json_pack("{s:s, s:i, s:o}", "name", name, "pid", server, "error",
	                 json_text(error->message));
}

/* A fabric that fails at once is starting or stopping, and is left out. */
static void add_status(void *fabrics, const char *name)
{
	struct error error;
	json_t *status;
	enum operation_outcome outcome = request_send(
		PATIENCE_NS, name, request_for(&status_operation, json_object()), &status, &error);

	if (outcome == OPERATION_DONE)
		json_array_append_new(fabrics, status);
	if (outcome == OPERATION_UNANSWERED)
		json_array_append_new(fabrics, describe_silent(name, &error));
}

static void print_table(const json_t *fabrics)
{
	const json_t *status;
	size_t i;

	if (json_array_size(fabrics))
		printf("%-20s %8s %7s %9s  %-8s %s\n", "NAME", "PID", "HOSTS", "SWITCHES",
		       "MANAGER", "TOPOLOGY");
	json_array_foreach(fabrics, i, status) {
		const char *name = "", *manager = "";
		int pid = 0, hosts = 0, switches = 0;

		json_unpack((json_t *)status, "{s:s, s:i, s?i, s?i, s?s}", "name", &name, "pid",
		            &pid, "hosts", &hosts, "switches", &switches, "sm", &manager);
		printf("%-20s %8d ", name, pid);
		if (!json_object_get(status, "error"))
			printf("%7d %9d  %-8s ", hosts, switches, manager);
		print_value(stdout, json_object_get(status, "error")
		                            ?: json_object_get(status, "topology"));
		putchar('\n');
	}
}

static int list(const struct arguments *arguments)
{
	json_t *fabrics = json_array();

	folders_sweep(add_status, fabrics);
	if (arguments->options[OPTION_JSON])
		print_json(stdout, fabrics);
	else
		print_table(fabrics);
	json_decref(fabrics);
	return EXIT_SUCCESS;
}

const struct command list_command = {
	.name = "list",
	.operands = "",
	.summary = "List your running fabrics",
	.example = "list --json",
	.options = BIT(OPTION_JSON),
	.run = list,
};
