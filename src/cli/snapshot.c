#include "cli/snapshot.h"

#include <unistd.h>

#include "cli/call.h"
#include "cli/progress.h"
#include "ipc/folder.h"
#include "ipc/message.h"

bool snapshot_take(struct snapshot *snapshot, const char *fabric_name, struct error *error)
{
	int socket = folder_connect(fabric_name, error), fds[3], failure;
	bool is_silent;

	if (socket < 0)
		return false;
	failure = message_post(socket, &(struct message){ .call = CALL_SNAPSHOT });
	progress_begin("copying the fabric");
	is_silent = !failure && !await_server(socket, fabric_name, 0, error);
	progress_end();
	if (is_silent) {
		close(socket);
		return false;
	}
	failure = failure ?: call_await(socket, CALL_SNAPSHOT, fds, ARRAY_SIZE(fds));
	close(socket);
	if (failure)
		return error_set(error, "the fabric \"%s\" gave no copy of itself: %s", fabric_name,
		                 strerror(-failure));
	*snapshot = (struct snapshot){ fds[0], fds[1], fds[2] };
	return true;
}

int snapshot_open(const struct snapshot *snapshot, struct fabric *fabric)
{
	return fabric_attach_privately(fabric, snapshot->image_fd, snapshot->tally_fd);
}

bool snapshot_open_first(const struct snapshot *snapshot, struct fabric *fabric,
                         struct error *error)
{
	int failure = snapshot_open(snapshot, fabric);

	return !failure || error_set(error, "cannot open the fabric's copy: %s",
	                             failure == -EPROTO ? "its server is of another version"
	                                                : strerror(-failure));
}

void snapshot_close(struct snapshot *snapshot)
{
	close(snapshot->image_fd);
	close(snapshot->tally_fd);
	close(snapshot->activity_fd);
}
