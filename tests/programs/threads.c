/* Threads that use a umad file on the smallest stack, and are cancelled in each way of waiting. */
#include <fcntl.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAD_BYTES 256
#define ISSM      "/dev/infiniband/issm0"

static int port, agent;
static void *message;

/* It asks for the counters at LID 1, which is among the deepest of answers. */
static int send_request(void)
{
	static const uint8_t request[] = { 1, 4, 1, 1, [17] = 0x1d, [65] = 1 };
	uint8_t *mad = umad_get_mad(message);

	for (unsigned i = 0; i < MAD_BYTES; i++)
		mad[i] = i < sizeof(request) ? request[i] : 0;
	umad_set_addr(message, 1, 1, 0, (int)0x80010000);
	return umad_send(port, agent, message, MAD_BYTES, 1000, 0);
}

static void *ask(void *unused)
{
	return !send_request() && umad_recv(port, message, &(int){ MAD_BYTES }, 5000) == agent &&
	                       !umad_status(message)
	               ? message
	               : unused;
}

static void *wait_by_library(void *unused)
{
	umad_recv(port, message, &(int){ MAD_BYTES }, -1);
	return unused;
}

static void *wait_by_read(void *unused)
{
	fcntl(port, F_SETFL, 0);
	(void)!read(port, message, umad_size() + MAD_BYTES);
	return unused;
}

static void *wait_by_select(void *unused)
{
	fd_set readers;

	FD_ZERO(&readers);
	FD_SET(port, &readers);
	select(port + 1, &readers, nullptr, nullptr, nullptr);
	return unused;
}

static void *wait_for_issm(void *unused)
{
	open(ISSM, O_RDWR);
	return unused;
}

/* The message is there, and a pending cancellation must still come first. */
static void *read_when_cancelled(void *unused)
{
	send_request();
	pthread_cancel(pthread_self());
	(void)!read(port, message, umad_size() + MAD_BYTES);
	return unused;
}

/* It is the process's first look at the fabric, and stat() is no cancellation point. */
static void *stat_when_cancelled(void *unused)
{
	pthread_cancel(pthread_self());
	return stat(ISSM, &(struct stat){}) ? unused : &port;
}

/* Cancels it after `delay_us`, unless that is 0. */
static void *run(void *(*body)(void *), unsigned delay_us)
{
	pthread_attr_t attributes;
	pthread_t thread;
	void *result;

	pthread_attr_init(&attributes);
	if (body == ask)
		pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	pthread_create(&thread, &attributes, body, nullptr);
	if (delay_us) {
		usleep(delay_us);
		pthread_cancel(thread);
	}
	pthread_join(thread, &result);
	return result;
}

#define CHECK(condition) ((condition) ? 0 : puts(#condition))

int main(void)
{
	int issm;

	CHECK(run(stat_when_cancelled, 0) == &port);
	port = umad_open_port(nullptr, 0);
	agent = umad_register(port, 4, 1, 0, nullptr);
	message = umad_alloc(1, umad_size() + MAD_BYTES);
	CHECK(run(ask, 0) == message);
	for (unsigned delay_us = 1000; delay_us < 40000; delay_us *= 3) {
		CHECK(run(wait_by_library, delay_us) == PTHREAD_CANCELED);
		CHECK(run(wait_by_select, delay_us) == PTHREAD_CANCELED);
		CHECK(run(wait_by_read, delay_us) == PTHREAD_CANCELED);
	}
	CHECK(run(read_when_cancelled, 0) == PTHREAD_CANCELED);

	issm = open(ISSM, O_RDWR);
	CHECK(run(wait_for_issm, 50000) == PTHREAD_CANCELED);
	close(issm);
	CHECK(open(ISSM, O_RDWR | O_NONBLOCK) >= 0);
	puts("done");
	return 0;
}
