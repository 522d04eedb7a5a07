/* For each path that it is given as a line, this times calls on that file, in nanoseconds. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CALLS 1000

static void look(const char *path)
{
	stat(path, &(struct stat){});
}

static void read_whole(const char *path)
{
	int fd = open(path, O_RDONLY);

	(void)!read(fd, (char[64]){}, 64);
	close(fd);
}

static double time_ns(void (*call)(const char *path), const char *path)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (unsigned i = 0; i < CALLS; i++)
		call(path);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
	       CALLS;
}

int main(void)
{
	char path[PATH_MAX];

	while (scanf("%4095s", path) == 1) {
		printf("%.1f %.1f\n", time_ns(look, path), time_ns(read_whole, path));
		fflush(stdout);
	}
	return 0;
}
