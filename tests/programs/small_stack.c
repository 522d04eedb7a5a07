/* Makes calls in a signal handler whose stack has the usual 8 KiB, and prints what they gave. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <unistd.h>

/* With the kernel's own frame, which grows with the processor's registers, that makes 8 KiB. */
#define HANDLER_BYTES 4608
#define GUARD_BYTES   65536

static const char *path;
static char text[64];
static volatile sig_atomic_t failures;

static void use_file(int)
{
	int fd = open(path, O_RDONLY);
	struct stat status;
	fd_set writers;

	FD_ZERO(&writers);
	FD_SET(STDOUT_FILENO, &writers);
	failures += read(fd, text, sizeof(text) - 1) <= 0 || lseek(fd, 0, SEEK_SET) || close(fd);
	failures += stat(path, &status) || access(path, R_OK) || !mkdir(path, 0700) || !rmdir(path);
	failures += rename(path, path) && *path != '/';
	failures += select(STDOUT_FILENO + 1, nullptr, &writers, nullptr, nullptr) != 1;
}

static char *stack_top;
static size_t frame_bytes;

static void measure_frame(int)
{
	frame_bytes = stack_top - (char *)__builtin_frame_address(0);
}

static void run_on_stack(void (*handler)(int signal), size_t size)
{
	char *room = mmap(nullptr, GUARD_BYTES + size, PROT_READ | PROT_WRITE,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	stack_top = room + GUARD_BYTES + size;
	failures +=
		mprotect(room, GUARD_BYTES, PROT_NONE) ||
		sigaltstack(&(stack_t){ .ss_sp = room + GUARD_BYTES, .ss_size = size }, nullptr) ||
		sigaction(SIGUSR1,
	                  &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
	                  nullptr) ||
		raise(SIGUSR1);
}

int main(int argc, char **argv)
{
	path = argv[argc - 1];
	run_on_stack(measure_frame, GUARD_BYTES);
	run_on_stack(use_file, frame_bytes + HANDLER_BYTES);
	fputs(text, stdout);
	return failures;
}
