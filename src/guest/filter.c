#include "guest/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "base/direct.h"

int filter_load(scmp_filter_ctx filter, unsigned flags)
{
	struct sock_filter code[BPF_MAXINSNS];
	int fd = memfd_create("fauxfab-filter", MFD_CLOEXEC);
	long size = fd < 0 ? -errno
	                   : seccomp_export_bpf(filter, fd) ?: DIRECT(pread64, fd, code, sizeof(code), 0);

	close(fd);
	/* Without the last flag, a filter slows every program. */
	return (int)(size < 0 ? size
	                      : DIRECT(seccomp, SECCOMP_SET_MODE_FILTER,
	                               flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
	                               (&(struct sock_fprog){ size / sizeof(*code), code })));
}
