#include "ipc/door.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/direct.h"
#include "ipc/message.h"

#define KEY_FILE   "key"
#define KEY_LENGTH (sizeof(struct door_key) - 1)

static struct sockaddr_un address_of(const char *key)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "fauxfab-door-%.*s",
	         (int)KEY_LENGTH / 2, key);
	return address;
}

static int make_key(int folder_fd, struct door_key *key)
{
	int fd = openat(folder_fd, KEY_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), failure;
	uint64_t words[KEY_LENGTH / 16];

	if (fd < 0)
		return -errno;
	failure = getentropy(words, sizeof(words));
	for (unsigned i = 0; !failure && i < ARRAY_SIZE(words); i++)
		sprintf(key->text + 16 * i, "%016" PRIx64, words[i]);
	failure = failure || write(fd, key->text, KEY_LENGTH) < 0 ? -errno : 0;
	close(fd);
	return failure;
}

int door_open(int folder_fd, struct door_key *key)
{
	int failure = make_key(folder_fd, key);
	struct sockaddr_un address = address_of(key->text);
	int door = failure ?: (int)DIRECT(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	failure = door < 0 ? 0 : (int)DIRECT(bind, door, &address, sizeof(address));
	if (failure)
		close(door);
	return failure ?: door;
}

struct door_key door_key_read(const char *folder)
{
	struct door_key key;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" KEY_FILE, folder);
	direct_read_text(path, key.text, sizeof(key.text));
	return key;
}

static int hand_in(const char *key, int end)
{
	struct sockaddr_un address = address_of(key);
	int door = (int)DIRECT(socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), failure;

	if (door < 0)
		return door;
	failure = (int)DIRECT(connect, door, &address, sizeof(address))
	                  ?: message_post(door, &(struct message){ .body = key,
	                                                           .body_size = strlen(key),
	                                                           .fds = { end },
	                                                           .fd_count = 1 });
	close(door);
	return failure;
}

int door_knock(const char *key)
{
	int pair[2], failure;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	failure = hand_in(key, pair[1]);
	close(pair[1]);
	if (failure)
		close(pair[0]);
	return failure ?: pair[0];
}

int door_answer(int door, const struct door_key *key)
{
	char offered[MESSAGE_MAX_BODY + 1];
	struct message knock;
	int failure = message_receive(door, &knock, offered, MSG_DONTWAIT);
	unsigned differences = 0;

	if (failure)
		return failure;
	/* The time that this takes must not tell how much of the key was right. */
	for (size_t i = 0; knock.body_size == KEY_LENGTH && i < KEY_LENGTH; i++)
		differences |= offered[i] ^ key->text[i];
	if (knock.body_size == KEY_LENGTH && !differences && knock.fd_count == 1)
		return knock.fds[0];
	message_close_fds(&knock);
	return -EACCES;
}
