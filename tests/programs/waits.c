/*
 * Waits for 10 ms in each of libc's ways, and prints for each how many microseconds its own clock
 * and the kernel's have moved.
 */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <threads.h>

#include "base/clock.h"
#include "base/direct.h"

#define MS      10
#define SPAN    (&(struct timespec){ 0, MS * NS_PER_MS })
#define SPAN_US ((struct timeval){ 0, MS * 1000L })

static uint64_t kernels_ns(void)
{
	struct timespec now = {};

	DIRECT(clock_gettime, CLOCK_MONOTONIC, &now);
	return timespec_to_ns(now);
}

static struct timespec *soon(clockid_t clock)
{
	static struct timespec time;

	clock_gettime(clock, &time);
	time = timespec_from_ns(timespec_to_ns(time) + MS * NS_PER_MS);
	return &time;
}

#define TIME(...)                                                                                  \
	do {                                                                                       \
		uint64_t real_ns = kernels_ns(), own_ns = monotonic_ns();                          \
                                                                                                   \
		__VA_ARGS__;                                                                       \
		own_ns = monotonic_ns() - own_ns;                                                  \
		printf("%lu %lu %s\n", own_ns / 1000, (kernels_ns() - real_ns) / 1000,             \
		       #__VA_ARGS__);                                                              \
	} while (false)

static void sleeps(void)
{
	int set = epoll_create1(0), word = 0;
	struct epoll_event event;

	TIME(usleep(MS * 1000));
	TIME(nanosleep(SPAN, nullptr));
	TIME(thrd_sleep(SPAN, nullptr));
	TIME(clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, soon(CLOCK_BOOTTIME), nullptr));
	TIME(poll(nullptr, 0, MS));
	TIME(ppoll(nullptr, 0, SPAN, nullptr));
	TIME(select(0, nullptr, nullptr, nullptr, &SPAN_US));
	TIME(pselect(0, nullptr, nullptr, nullptr, SPAN, nullptr));
	TIME(epoll_wait(set, &event, 1, MS));
	TIME(epoll_pwait(set, &event, 1, MS, nullptr));
	TIME(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, SPAN));
	TIME(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, soon(CLOCK_MONOTONIC), 0, -1));
}

static void locks(void)
{
	pthread_cond_t on_wall = PTHREAD_COND_INITIALIZER, steady;
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_condattr_t attributes;
	sem_t semaphore;

	sem_init(&semaphore, false, 0);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&steady, &attributes);
	pthread_mutex_lock(&lock);
	TIME(sem_timedwait(&semaphore, soon(CLOCK_REALTIME)));
	TIME(sem_clockwait(&semaphore, CLOCK_MONOTONIC, soon(CLOCK_MONOTONIC)));
	TIME(pthread_cond_timedwait(&on_wall, &lock, soon(CLOCK_REALTIME)));
	TIME(pthread_cond_timedwait(&steady, &lock, soon(CLOCK_MONOTONIC)));
	TIME(pthread_mutex_timedlock(&lock, soon(CLOCK_REALTIME)));
	pthread_mutex_unlock(&lock);
}

static void timers(void)
{
	int fd = timerfd_create(CLOCK_MONOTONIC, 0), ends[2];
	sigset_t alarms;
	timer_t timer;

	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarms, nullptr);
	timer_create(CLOCK_REALTIME, nullptr, &timer);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &SPAN_US, sizeof(struct timeval));
	TIME(sigtimedwait(&alarms, nullptr, SPAN));
	TIME(ualarm(MS * 1000, 0), sigwaitinfo(&alarms, nullptr));
	TIME(timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){ {}, *soon(CLOCK_REALTIME) },
	                   nullptr),
	     sigwaitinfo(&alarms, nullptr));
	TIME(timerfd_settime(fd, 0, &(struct itimerspec){ {}, *SPAN }, nullptr),
	     poll(&(struct pollfd){ fd, POLLIN }, 1, -1));
	TIME(recv(ends[0], &(char){ 0 }, 1, 0));
}

int main(void)
{
	sleeps();
	locks();
	timers();
}
