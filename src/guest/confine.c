/*
 * The preload hides real RDMA devices only from programs that load it. These are the kernel's own
 * barriers, which no program can shed.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/direct.h"
#include "guest/filter.h"
#include "guest/guest.h"
#include "host/vfs/place.h"
#include "ipc/environment.h"

/* The kernel's headers lack Landlock's interface before 5.13. */
#define CALL_CREATE_RULESET 444
#define CALL_ADD_RULE       445
#define CALL_RESTRICT_SELF  446
#define ASK_FOR_VERSION     1
#define RULE_PATH_BENEATH   1
#define FILE_ACCESS         (BIT(1) | BIT(2)) /* The bits mean writing and reading. */
/* Without this right a file cannot move to another folder. Version 1 cannot grant it. */
#define ACCESS_REFER         BIT(13)
#define ACCESS_REFER_VERSION 2

struct path_rule {
	uint64_t access;
	int32_t fd;
} __attribute__((packed));

/* A program may switch to these, and a filter that does not know them would kill it. */
static const uint32_t other_architectures[] = {
#if defined(__x86_64__)
	SCMP_ARCH_X86,
	SCMP_ARCH_X32,
#elif defined(__aarch64__)
	SCMP_ARCH_ARM,
#endif
	SCMP_ARCH_NATIVE,
};

/* A second such rule would come after the supervisor's, and so take the call back from that. */
static bool bars_netlink_already(void)
{
	long fd = getenv(ENV_SUPERVISED) ? DIRECT(socket, AF_NETLINK, SOCK_RAW, NETLINK_RDMA) : -1;

	DIRECT(close, fd);
	return fd == -ENOSYS;
}

static int add_rules(scmp_filter_ctx filter)
{
	int failure = 0;

	for (const uint32_t *architecture = other_architectures;
	     !failure && *architecture != SCMP_ARCH_NATIVE; architecture++)
		failure = seccomp_arch_add(filter, *architecture);
	if (!failure)
		failure = seccomp_rule_add(
			filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
			SCMP_A1(SCMP_CMP_MASKED_EQ, 0xff00, RDMA_IOCTL_MAGIC << 8));
	/* Nobody listens to this filter, so the call fails unless a supervisor's takes it over. */
	if (!failure && !bars_netlink_already())
		failure = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(socket), 2,
		                           SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_NETLINK),
		                           SCMP_A2(SCMP_CMP_MASKED_EQ, UINT32_MAX, NETLINK_RDMA));
	return failure;
}

static int filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int failure = filter ? add_rules(filter) : -ENOMEM;

	if (!failure)
		failure = filter_load(filter, 0);
	seccomp_release(filter);
	return failure;
}

static int allow_entry(int rules, uint64_t access, int folder_fd, const struct dirent *entry)
{
	/* The calls here are direct, since this program may itself run on an emulated host. */
	int fd = (int)DIRECT(openat, folder_fd, entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct path_rule rule = { .fd = fd };
	struct stat status;
	int failure = 0;

	if (fd < 0)
		return 0;
	if (!fstat(fd, &status) && !S_ISLNK(status.st_mode)) {
		rule.access = S_ISDIR(status.st_mode) ? access : FILE_ACCESS;
		if (syscall(CALL_ADD_RULE, rules, RULE_PATH_BENEATH, &rule, 0) && errno != EBADFD)
			failure = -errno;
	}
	close(fd);
	return failure;
}

static bool is_dev(const char *name)
{
	return !strcmp(name, "dev");
}

/* Beside the kernel's RDMA nodes, these are the ways of vendors' tools into an adapter. */
static bool reaches_adapters(const char *name)
{
	return !strcmp(name, "infiniband") || !strcmp(name, "mst") || !strcmp(name, "fwctl") ||
	       is_mstflints(name);
}

static int allow_all_but(int rules, uint64_t access, const char *path,
                         bool (*is_barred)(const char *name))
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? nullptr : fdopendir(fd);
	const struct dirent *entry;
	int failure = 0;

	if (!folder)
		return -errno;
	while (!failure && (entry = readdir(folder)))
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    !is_barred(entry->d_name))
			failure = allow_entry(rules, access, fd, entry);
	closedir(folder);
	return failure;
}

/* The class is there without a device too, as soon as the kernel's RDMA core is loaded. */
static bool machine_has_rdma(void)
{
	long class = DIRECT(openat, AT_FDCWD, "/sys/class/infiniband", O_DIRECTORY | O_CLOEXEC);
	struct dirent64 entries[2];
	long size = DIRECT(getdents64, class, entries, sizeof(entries));

	DIRECT(close, class);
	/* "." and ".." take the least room that an entry can. */
	return size > 2 * (long)ROUND_UP(offsetof(struct dirent64, d_name) + sizeof(".."), 8) ||
	       !DIRECT(faccessat, AT_FDCWD, "/dev/infiniband", F_OK);
}

/*
 * Landlock can only allow, so everything else in / and /dev is named. It takes away more than that
 * (see docs/promises.md), so it is used only where there is something to protect.
 */
static int bar_device_nodes(void)
{
	long version =
		machine_has_rdma() ? syscall(CALL_CREATE_RULESET, nullptr, 0, ASK_FOR_VERSION) : 0;
	uint64_t handled = FILE_ACCESS | (version >= ACCESS_REFER_VERSION ? ACCESS_REFER : 0);
	int rules, failure;

	if (version < 1)
		return 0;
	rules = (int)syscall(CALL_CREATE_RULESET, &handled, sizeof(handled), 0);
	if (rules < 0)
		return -errno;
	failure = allow_all_but(rules, handled, "/", is_dev);
	if (!failure)
		failure = allow_all_but(rules, handled, "/dev", reaches_adapters);
	if (!failure && syscall(CALL_RESTRICT_SELF, rules, 0))
		failure = -errno;
	close(rules);
	return failure;
}

bool confine(struct error *error)
{
	int failure = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ? -errno : filter_calls();

	if (failure)
		return error_set(error, "cannot bar real RDMA devices with seccomp: %s",
		                 strerror(-failure));
	failure = bar_device_nodes();
	if (failure == -E2BIG)
		return error_set(
			error,
			"too many fabrics or sandboxes inside each other; Landlock allows 16");
	return !failure ||
	       error_set(error, "cannot bar /dev/infiniband with Landlock: %s", strerror(-failure));
}
