/*
 * What loopback sockets give two processes: half the mean round trip of a UDP and of a TCP
 * ping-pong in microseconds, and the Gb/s of one TCP stream of 64 KiB writes.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define ROUND_TRIPS 20000
#define WRITES      50000

static char buffer[65536];

static int bound_socket(int type, struct sockaddr_in *address)
{
	int fd = socket(AF_INET, type, 0);

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	if (fd < 0 || bind(fd, (struct sockaddr *)address, sizeof(*address)) ||
	    getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }))
		err(1, "bind");
	return fd;
}

static void connect_to(int fd, const struct sockaddr_in *address)
{
	if (connect(fd, (const struct sockaddr *)address, sizeof(*address)))
		err(1, "connect");
}

static void connect_pair(int type, int *ours, int *theirs)
{
	struct sockaddr_in here, there;

	*ours = bound_socket(type, &here);
	*theirs = bound_socket(type, &there);
	if (type == SOCK_STREAM)
		listen(*theirs, 1);
	connect_to(*ours, &there);
	if (type == SOCK_STREAM)
		*theirs = accept(*theirs, nullptr, nullptr);
	else
		connect_to(*theirs, &here);
}

static double ping_pong_us(int type)
{
	uint64_t begun_ns;
	int ours, theirs;

	connect_pair(type, &ours, &theirs);
	if (!fork()) {
		for (unsigned i = 0; i < ROUND_TRIPS; i++)
			send(theirs, buffer, recv(theirs, buffer, 2, 0), 0);
		_exit(0);
	}
	begun_ns = monotonic_ns();
	for (unsigned i = 0; i < ROUND_TRIPS; i++)
		recv(ours, buffer, send(ours, buffer, 2, 0), 0);
	wait(nullptr);
	return (double)(monotonic_ns() - begun_ns) / 2e3 / ROUND_TRIPS;
}

static double stream_gbps(void)
{
	uint64_t begun_ns;
	int ours, theirs;

	connect_pair(SOCK_STREAM, &ours, &theirs);
	if (!fork()) {
		close(ours);
		while (read(theirs, buffer, sizeof(buffer)) > 0)
			;
		_exit(0);
	}
	begun_ns = monotonic_ns();
	for (unsigned i = 0; i < WRITES; i++)
		send(ours, buffer, sizeof(buffer), 0);
	close(ours);
	wait(nullptr);
	return 8.0 * sizeof(buffer) * WRITES / (double)(monotonic_ns() - begun_ns);
}

int main(void)
{
	double udp_us = ping_pong_us(SOCK_DGRAM), tcp_us = ping_pong_us(SOCK_STREAM);

	printf("%.3f %.3f %.3f\n", udp_us, tcp_us, stream_gbps());
	return 0;
}
