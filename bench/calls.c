/*
 * `calls WORK ARGUMENT` repeats one piece of a host's work, and prints its mean microseconds.
 * `calls serve HOST` is the other end of those that need one, until its input is closed.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define PORT        "18600"
#define LEAST_US    2e5
#define MOST_ROUNDS 4000

static void need(bool holds, const char *what)
{
	if (!holds)
		err(1, "%s", what);
}

static struct addrinfo *resolve(const char *host)
{
	struct addrinfo *found;

	need(!getaddrinfo(host, PORT, &(struct addrinfo){ .ai_family = AF_INET }, &found), host);
	return found;
}

static const struct addrinfo *address_of(const char *host)
{
	static const struct addrinfo *address;

	return address = address ?: resolve(host);
}

static int open_socket(int type)
{
	int fd = socket(AF_INET, type, 0);

	need(fd >= 0, "socket");
	return fd;
}

static void look_up(const char *host)
{
	freeaddrinfo(resolve(host));
}

static void read_file(const char *path)
{
	int fd = open(path, O_RDONLY);

	need(read(fd, (char[64]){}, 64) > 0, path);
	close(fd);
}

static void list_folder(const char *path)
{
	DIR *folder = opendir(path);

	need(folder, path);
	while (readdir(folder))
		;
	closedir(folder);
}

static void connect_stream(const char *host)
{
	int fd = open_socket(SOCK_STREAM);

	need(!connect(fd, address_of(host)->ai_addr, address_of(host)->ai_addrlen), "connect");
	need(!read(fd, &(char){}, 1), "read");
	close(fd);
}

static void exchange_datagram(const char *host)
{
	static int fd;

	fd = fd ?: open_socket(SOCK_DGRAM);
	need(sendto(fd, "", 1, 0, address_of(host)->ai_addr, address_of(host)->ai_addrlen) == 1 &&
	             recv(fd, &(char){}, 1, 0) == 1,
	     "sendto");
}

static struct ibv_qp_init_attr small_qp(void)
{
	return (struct ibv_qp_init_attr){ .cap = { 16, 16, 1, 1 }, .qp_type = IBV_QPT_RC };
}

static void connect_qp(const char *host)
{
	struct ibv_qp_init_attr wanted = small_qp();
	struct rdma_cm_id *id;

	need(!rdma_create_id(nullptr, &id, nullptr, RDMA_PS_TCP) &&
	             !rdma_resolve_addr(id, nullptr, address_of(host)->ai_addr, 2000) &&
	             !rdma_resolve_route(id, 2000) && !rdma_create_qp(id, nullptr, &wanted) &&
	             !rdma_connect(id, nullptr) && !rdma_disconnect(id),
	     "rdma_cm");
	rdma_destroy_ep(id);
}

static int bound_socket(const char *host, int type)
{
	int fd = open_socket(type);

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ true }, sizeof(int));
	need(!bind(fd, address_of(host)->ai_addr, address_of(host)->ai_addrlen), "bind");
	need(type == SOCK_DGRAM || !listen(fd, SOMAXCONN), "listen");
	return fd;
}

static void echo_datagram(int fd)
{
	struct sockaddr_in from;
	socklen_t size = sizeof(from);

	recvfrom(fd, &(char){}, 1, 0, (struct sockaddr *)&from, &size);
	sendto(fd, "", 1, 0, (struct sockaddr *)&from, size);
}

static void take_event(struct rdma_event_channel *channel)
{
	struct ibv_qp_init_attr wanted = small_qp();
	struct rdma_cm_event *pending, event;

	need(!rdma_get_cm_event(channel, &pending), "rdma_get_cm_event");
	event = *pending;
	rdma_ack_cm_event(pending);
	if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST)
		need(!rdma_create_qp(event.id, nullptr, &wanted) && !rdma_accept(event.id, nullptr),
		     "rdma_accept");
	if (event.event == RDMA_CM_EVENT_DISCONNECTED) {
		rdma_disconnect(event.id);
		rdma_destroy_ep(event.id);
	}
}

/* It returns null for the real machine's loopback, which has no adapter. */
static struct rdma_event_channel *listen_for_qps(const char *host)
{
	struct rdma_event_channel *channel;
	struct rdma_cm_id *id;

	if (!strcmp(host, "localhost"))
		return nullptr;
	channel = rdma_create_event_channel();
	need(channel && !rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP) &&
	             !rdma_bind_addr(id, address_of(host)->ai_addr) && !rdma_listen(id, 0),
	     "rdma_listen");
	return channel;
}

static void serve(const char *host)
{
	struct rdma_event_channel *channel = listen_for_qps(host);
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN },
		                { bound_socket(host, SOCK_STREAM), POLLIN },
		                { bound_socket(host, SOCK_DGRAM), POLLIN },
		                { channel ? channel->fd : -1, POLLIN } };

	dprintf(STDOUT_FILENO, "ready\n");
	while (poll(fds, ARRAY_SIZE(fds), -1) > 0 && !fds[0].revents) {
		if (fds[1].revents)
			close(accept(fds[1].fd, nullptr, nullptr));
		if (fds[2].revents)
			echo_datagram(fds[2].fd);
		if (fds[3].revents)
			take_event(channel);
	}
	exit(0);
}

static const struct work {
	const char *name;
	void (*run)(const char *argument);
} works[] = {
	{ "name", look_up },       { "read", read_file },        { "list", list_folder },
	{ "tcp", connect_stream }, { "udp", exchange_datagram }, { "cm", connect_qp },
	{ "serve", serve },
};

static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* The first round opens what the others use, and is not timed. */
static double mean_us(const struct work *work, const char *argument)
{
	unsigned rounds = 0;
	double begun_us;

	work->run(argument);
	for (begun_us = now_us(); rounds < MOST_ROUNDS && now_us() < begun_us + LEAST_US; rounds++)
		work->run(argument);
	return (now_us() - begun_us) / rounds;
}

int main(int argc, char **argv)
{
	for (const struct work *work = works; argc == 3 && work < works + ARRAY_SIZE(works); work++)
		if (!strcmp(work->name, argv[1]))
			return printf("%.3f\n", mean_us(work, argv[2])) < 0;
	errx(2, "usage: calls WORK ARGUMENT");
}
