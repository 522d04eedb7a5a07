#include "host/attach.h"

#include <unistd.h>

#include "ipc/message.h"

int host_attach(struct fabric *fabric, const char *folder, uint32_t host)
{
	int socket = socket_connect(folder);
	int fds[2], failure;

	if (socket < 0)
		return socket;
	failure =
		call_first(socket, &(struct message){ .call = CALL_ATTACH, .value = (int32_t)host },
	                   fds, ARRAY_SIZE(fds));
	close(socket);
	if (failure)
		return failure;
	failure = fabric_attach(fabric, fds[0], fds[1]);
	close(fds[0]);
	close(fds[1]);
	return failure;
}
