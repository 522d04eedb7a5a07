/*
 * What loopback sockets give two processes: half the mean round trip of a UDP ping-pong in
 * microseconds, and the Gb/s of one TCP stream of 64 KiB writes.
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

static double ping_pong_us(void)
{
	struct sockaddr_in here, there;
	int ours = bound_socket(SOCK_DGRAM, &here), theirs = bound_socket(SOCK_DGRAM, &there);
	uint64_t begun_ns;

	connect_to(ours, &there);
	connect_to(theirs, &here);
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
	struct sockaddr_in here, there;
	int listener = bound_socket(SOCK_STREAM, &there), ours;
	uint64_t begun_ns;

	listen(listener, 1);
	if (!fork()) {
		for (int fd = accept(listener, nullptr, nullptr);
		     read(fd, buffer, sizeof(buffer)) > 0;)
			;
		_exit(0);
	}
	ours = bound_socket(SOCK_STREAM, &here);
	connect_to(ours, &there);
	begun_ns = monotonic_ns();
	for (unsigned i = 0; i < WRITES; i++)
		send(ours, buffer, sizeof(buffer), 0);
	close(ours);
	wait(nullptr);
	return 8.0 * sizeof(buffer) * WRITES / (double)(monotonic_ns() - begun_ns);
}

int main(void)
{
	double latency_us = ping_pong_us();

	printf("%.3f %.3f\n", latency_us, stream_gbps());
	return 0;
}
