#include <fcntl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/direct.h"
#include "host/net/ioctl.h"
#include "preload/cm_file.h"
#include "preload/config_file.h"
#include "preload/glance.h"
#include "preload/libc.h"
#include "preload/reread.h"
#include "preload/umad_file.h"
#include "preload/verbs_file.h"
#include "preload/wait.h"

/* A blocking read goes on after a signal if every handler that could have run asks for that. */
static bool signals_restart(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (!sigaction(number, nullptr, &action) && action.sa_handler != SIG_DFL &&
		    action.sa_handler != SIG_IGN && !(action.sa_flags & SA_RESTART))
			return false;
	}
	return true;
}

static ssize_t read_for(const void *caller, int fd, void *buffer, size_t size)
{
	ssize_t result;

	if (fd == GLANCE_FD)
		return libc_result(glance_read(buffer, size));
	if (descriptor_is(fd, FD_CM))
		return libc_result(-EINVAL);
	if (!is_umad(fd, caller))
		return libc_result(reread_here(fd)) ?: REAL(read)(fd, buffer, size);
	pthread_testcancel();
	while ((result = umad_file_read(fd, buffer, size)) == -EAGAIN &&
	       !(fcntl(fd, F_GETFL) & O_NONBLOCK))
		if (wait_poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, WAIT_FOREVER,
		              nullptr) < 0 &&
		    !signals_restart())
			return libc_result(-EINTR);
	return libc_result(result);
}

WRAPPER ssize_t read(int fd, void *buffer, size_t size)
{
	return descriptor_noted_kind(fd) == FD_FOREIGN && fd != GLANCE_FD
	               ? REAL(read)(fd, buffer, size)
	               : read_for(CALLER, fd, buffer, size);
}

WRAPPER ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
	return size > room ? REAL(__read_chk)(fd, buffer, size, room)
	                   : read_for(CALLER, fd, buffer, size);
}

static ssize_t write_value(int fd, const void *buffer, size_t size)
{
	ssize_t result = config_file_write(fd, buffer, size, DIRECT(lseek, fd, 0, SEEK_CUR));

	if (result > 0)
		DIRECT(lseek, fd, result, SEEK_CUR);
	return libc_result(result);
}

static ssize_t write_for(const void *caller, int fd, const void *buffer, size_t size)
{
	if (is_verbs(fd, caller))
		return libc_result(verbs_file_write(fd, buffer, size));
	if (descriptor_is(fd, FD_CM))
		return libc_result(cm_file_write(fd, buffer, size));
	if (!is_umad(fd, caller))
		return descriptor_is(fd, FD_VALUE) ? write_value(fd, buffer, size)
		                                   : REAL(write)(fd, buffer, size);
	pthread_testcancel();
	return libc_result(umad_file_write(fd, buffer, size));
}

WRAPPER ssize_t write(int fd, const void *buffer, size_t size)
{
	return write_for(CALLER, fd, buffer, size);
}

/* The kernel makes a call of each part, and stops at the first that fails or falls short. */
static ssize_t each_part(int fd, const struct iovec *parts, int count, bool writing)
{
	ssize_t total = 0;

	for (const struct iovec *part = parts; part < parts + count; part++) {
		ssize_t done = writing ? write_for(nullptr, fd, part->iov_base, part->iov_len)
		                       : read_for(nullptr, fd, part->iov_base, part->iov_len);

		if (done < 0)
			return total ? total : -1;
		total += done;
		if ((size_t)done < part->iov_len)
			break;
	}
	return total;
}

WRAPPER ssize_t readv(int fd, const struct iovec *parts, int count)
{
	if (is_umad(fd, nullptr))
		return each_part(fd, parts, count, false);
	return libc_result(reread_here(fd)) ?: REAL(readv)(fd, parts, count);
}

WRAPPER ssize_t writev(int fd, const struct iovec *parts, int count)
{
	return is_umad(fd, nullptr) ? each_part(fd, parts, count, true)
	                            : REAL(writev)(fd, parts, count);
}

static int ask_about_interfaces(const struct session *session, unsigned request, void *argument)
{
	struct ifconf *list = argument;

	if (request != SIOCGIFCONF)
		return interface_ioctl(session, request, argument);
	list->ifc_len =
		(int)(sizeof(struct ifreq) *
	              interface_list_addresses(session, list->ifc_req,
	                                       MAX(list->ifc_len, 0) / sizeof(struct ifreq)));
	return 0;
}

WRAPPER int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (argument && (request == SIOCGIFCONF || interface_ioctl_is_ours(request)) &&
	    session_get())
		return (int)libc_result(ask_about_interfaces(session_get(), request, argument));
	/* The answer is that of a kernel that takes commands only by write. */
	if (_IOC_TYPE(request) == RDMA_IOCTL_MAGIC && is_verbs(fd, nullptr))
		return (int)libc_result(-ENOTTY);
	if (_IOC_TYPE(request) != RDMA_IOCTL_MAGIC || !is_umad(fd, nullptr))
		return REAL(ioctl)(fd, request, argument);
	library_recognise(&libibumad, LIBIBUMAD, CALLER);
	return (int)libc_result(umad_file_ioctl(fd, (uint32_t)request, argument));
}
