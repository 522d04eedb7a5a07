/*
 * The gateway's words lie in the open file itself, so reading them needs no help. The process runs
 * a command itself too, unless that would change the image.
 */
#include "preload/config_file.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/vendor/gateway.h"
#include "base/direct.h"
#include "preload/libc.h"
#include "preload/reread.h"

/* Each descriptor has a mailbox of its own, so a tool that is killed leaves no lock behind. */
struct opening {
	uint64_t inode;
	struct mailbox mailbox, before;
};

static struct opening *openings[DESCRIPTOR_LIMIT];

static struct opening *opening_of(int fd)
{
	struct opening *opening = openings[fd] = openings[fd] ?: calloc(1, sizeof(*opening));

	if (opening && opening->inode != descriptors[fd].file.inode)
		*opening = (struct opening){ descriptors[fd].file.inode };
	return opening;
}

static int ask_server(const struct sysfs_file *file, struct mailbox *mailbox)
{
	struct message call = { CALL_MAILBOX, (int32_t)port_index(file->fabric, file->port),
		                mailbox, sizeof(*mailbox) };
	int fd = session_reach(this_process()->identity), result = fd;

	if (fd >= 0) {
		result = call_first_for_body(fd, &call, mailbox, sizeof(*mailbox));
		close(fd);
	}
	return result < 0 ? -ENODEV : 0;
}

static int run_command(const struct sysfs_file *file, struct opening *opening)
{
	struct register_access access = { file->fabric, nullptr, file->node, file->port };
	enum read_outcome outcome = READ_AGAIN;
	bool is_done = false;

	opening->before = opening->mailbox;
	for_each_reading(file->fabric, outcome) {
		opening->mailbox = opening->before;
		is_done = mailbox_run(access, &opening->mailbox);
	}
	if (outcome != READ_VALID)
		return -EBUSY;
	return is_done ? 0 : ask_server(file, &opening->mailbox);
}

static int write_gateway(int fd, const struct sysfs_file *file, unsigned offset, uint32_t word)
{
	struct opening *opening = opening_of(fd);
	uint8_t capability[GATEWAY_BYTES];

	if (!opening)
		return -ENOMEM;
	if (DIRECT(pread64, fd, capability, GATEWAY_BYTES, GATEWAY_AT) != GATEWAY_BYTES)
		return -ENODEV;
	gateway_write(file->node, capability, &opening->mailbox, offset, word);
	DIRECT(pwrite64, fd, capability, GATEWAY_BYTES, GATEWAY_AT);
	return opening->mailbox.control & MAILBOX_BUSY ? run_command(file, opening) : 0;
}

/* The rest of the space takes a write, and stays as it is. */
ssize_t config_file_write(int fd, const void *bytes, size_t size, off_t offset)
{
	UNNOTICED;
	const struct sysfs_file *file = reread_file(fd);
	uint32_t word;

	if (file->kind != SYSFS_CONFIG || geteuid())
		return -EBADF;
	if (sysfs_is_gone(file) || !fabric_is_served(file->fabric))
		return -ENODEV;
	if (size != sizeof(word) || offset < GATEWAY_AT || offset >= GATEWAY_AT + GATEWAY_BYTES ||
	    !node_has(file->node, TRAIT_MELLANOX))
		return (ssize_t)size;
	memcpy(&word, bytes, size);
	return write_gateway(fd, file, offset - GATEWAY_AT, le32toh(word)) ?: (ssize_t)size;
}

WRAPPER ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	return descriptor_is(fd, FD_VALUE) ? libc_result(config_file_write(fd, bytes, size, offset))
	                                   : REAL(pwrite)(fd, bytes, size, offset);
}
ALSO(pwrite64, pwrite);
