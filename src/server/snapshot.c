/* Long work on a fabric is done by the command that wants it, on a copy from here. */
#include <unistd.h>

#include "model/copy.h"
#include "server/connection.h"

void snapshot_serve(struct connection *connection)
{
	struct emulator *emulator = &connection->server->emulator;
	struct activity activity;
	struct fabric copy;
	int failure, fd;

	activity = emulator_activity(emulator);
	fd = activity_pack(&activity);
	failure = fd < 0 ? fd : fabric_copy(&copy, connection->server->fabric);
	if (failure) {
		answer(connection->fd, failure, -1);
	} else {
		message_send(connection->fd,
		             &(struct message){ .call = CALL_ANSWER,
		                                .fds = { copy.image_fd, copy.tally_fd, fd },
		                                .fd_count = 3 });
		fabric_close(&copy);
	}
	if (fd >= 0)
		close(fd);
}
