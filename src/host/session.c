#include "host/session.h"

#include <sys/stat.h>
#include <sys/uio.h>

#include "base/direct.h"
#include "base/text.h"
#include "ipc/door.h"

/* Once a server has ended, another user could have put a door in its place. */
static bool is_trusted(int image_fd)
{
	struct stat status;

	return !DIRECT(fstat, image_fd, &status) && (!status.st_uid || status.st_uid == geteuid());
}

static int call_and_await(int socket, const struct message *call, void (*await)(int), int *fds,
                          unsigned fd_count)
{
	int failure = message_post(socket, call);

	if (!failure && await)
		await(socket);
	return failure ?: call_await(socket, call->call, fds, fd_count);
}

/* It closes `socket`, which may be -errno instead. */
static int attach_by(struct fabric *fabric, int socket, void (*await)(int))
{
	int fds[2], failure;

	if (socket < 0)
		return socket;
	failure = call_and_await(socket, &(struct message){ .call = CALL_ATTACH }, await, fds,
	                         ARRAY_SIZE(fds));
	close(socket);
	if (failure)
		return failure;
	failure = !geteuid() || is_trusted(fds[0]) ? fabric_attach(fabric, fds[0], fds[1]) : -EPERM;
	close(fds[0]);
	close(fds[1]);
	return failure;
}

int image_attach(struct fabric *fabric, const char *folder)
{
	return attach_by(fabric, socket_connect(folder), nullptr);
}

int session_reach(const struct identity *identity)
{
	const char *key = identity_value(identity, IDENTITY_KEY);
	int fd = socket_connect(identity_value(identity, IDENTITY_FOLDER));

	return fd == -EACCES && *key ? door_knock(key) : fd;
}

int session_open(struct session *session)
{
	const struct identity *identity = session->identity;
	int failure = attach_by(&session->fabric, session_reach(identity), session->await);
	uint64_t host;

	if (failure)
		return failure;
	if (!parse_number(identity_value(identity, IDENTITY_HOST), 0,
	                  session->fabric.size.hosts - 1, &host)) {
		fabric_close(&session->fabric);
		return -ENODEV;
	}
	session->host = &session->fabric.hosts[host];
	return 0;
}

void session_explain(int fd, const struct identity *identity, int failure)
{
	const char *const words[] = {
		"fauxfab: this program has lost its fabric, in ",
		identity_value(identity, IDENTITY_FOLDER),
		": ",
		failure == -ENOENT ? "the fabric has stopped, or that folder is hidden from the "
				     "program, as by a private /tmp. In that case start the fabric "
				     "with XDG_RUNTIME_DIR set to a folder that both can see"
		: failure == -ECONNREFUSED ? "its server has died"
					   : strerrordesc_np(-failure),
		"\n",
	};
	struct iovec parts[ARRAY_SIZE(words)];

	for (unsigned i = 0; i < ARRAY_SIZE(words); i++)
		parts[i] = (struct iovec){ (char *)words[i], strlen(words[i]) };
	DIRECT(writev, fd, parts, ARRAY_SIZE(parts));
}

int session_ask(const struct session *session, struct message *call, int *connection)
{
	int fd = fabric_is_served(&session->fabric) ? session_reach(session->identity) : -EPIPE;
	int answer;

	if (fd < 0)
		return fd;
	call->value = (int32_t)session_host_index(session);
	answer = call_and_await(fd, call, session->await, nullptr, 0);
	if (connection && answer >= 0)
		*connection = fd;
	else
		close(fd);
	return answer;
}
