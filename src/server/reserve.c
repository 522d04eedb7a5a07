#include "server/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define RESERVED_DESCRIPTORS 24

/* Nothing short of taking them tells how many are free. */
bool reserve_is_whole(int fd)
{
	int copies[RESERVED_DESCRIPTORS];
	unsigned count = 0;

	while (count < ARRAY_SIZE(copies) && (copies[count] = fcntl(fd, F_DUPFD_CLOEXEC, 0)) >= 0)
		count++;
	for (unsigned i = 0; i < count; i++)
		close(copies[i]);
	return count == ARRAY_SIZE(copies);
}

bool reserve_refuses(struct connection *connection)
{
	if (reserve_is_whole(connection->fd))
		return false;
	journal_note_failure(&connection->server->emulator.sim.journal,
	                     format("a program was refused a device, since " OUT_OF_DESCRIPTORS));
	answer(connection->fd, -ENFILE, -1);
	return true;
}
