/* This runs a command without the calls that a container is refused by default. */
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

int main(int, char **argv)
{
	const int refused[] = { SCMP_SYS(unshare),     SCMP_SYS(setns),          SCMP_SYS(mount),
		                SCMP_SYS(pidfd_getfd), SCMP_SYS(io_uring_setup), SCMP_SYS(kcmp) };
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	for (unsigned i = 0; i < sizeof(refused) / sizeof(*refused); i++)
		seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), refused[i], 0);
	return seccomp_load(filter) ?: execvp(argv[1], argv + 1);
}
