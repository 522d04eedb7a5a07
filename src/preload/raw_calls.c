/* Node.js, Rust and Perl make some calls through syscall(), which leads to the same wrappers. */
#include "preload/raw_calls.h"

#include <dirent.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "base/direct.h"
#include "preload/libc.h"
#include "preload/path.h"
#include "preload/uring.h"

#define ARGUMENT_COUNT 6

int open_by_how(int folder_fd, const char *path, const struct open_how *how)
{
	REDIRECT to = path_redirect_how(folder_fd, path, how);

	/* The resolver has already held a detour to the call's limits. */
	return to.ours || to.path != path
	               ? open_redirected(folder_fd, &to, (int)how->flags, how->mode)
	               : (int)REAL(syscall)(SYS_openat2, folder_fd, path, how, sizeof(*how));
}

static long pass(long number, const long *a)
{
	return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* Unlike libc's function, the call is no cancellation point. */
static long open_raw(int folder_fd, const char *path, int flags, mode_t mode)
{
	int cancel_state, fd;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	fd = openat(folder_fd, path, flags, mode);
	pthread_setcancelstate(cancel_state, nullptr);
	return fd;
}

#define NUMBER(i)  ((int)a[i])
#define POINTER(i) pointer_from(a[i])

static long dispatch(long number, const long *a)
{
	switch (number) {
#ifdef SYS_open
	case SYS_open:
		return open_raw(AT_FDCWD, POINTER(0), NUMBER(1), NUMBER(2));
	case SYS_stat:
		return stat(POINTER(0), POINTER(1));
	case SYS_lstat:
		return lstat(POINTER(0), POINTER(1));
	case SYS_access:
		return access(POINTER(0), NUMBER(1));
	case SYS_readlink:
		return readlink(POINTER(0), POINTER(1), NUMBER(2));
#endif
	case SYS_openat:
		return open_raw(NUMBER(0), POINTER(1), NUMBER(2), NUMBER(3));
	case SYS_openat2:
		return a[2] && a[3] == sizeof(struct open_how)
		               ? open_by_how(NUMBER(0), POINTER(1), POINTER(2))
		               : pass(number, a);
	case SYS_fstat:
		return fstat(NUMBER(0), POINTER(1));
	case SYS_newfstatat:
		return fstatat(NUMBER(0), POINTER(1), POINTER(2), NUMBER(3));
	case SYS_statx:
		return statx(NUMBER(0), POINTER(1), NUMBER(2), NUMBER(3), POINTER(4));
	case SYS_faccessat:
	case SYS_faccessat2:
		return faccessat(NUMBER(0), POINTER(1), NUMBER(2),
		                 number == SYS_faccessat ? 0 : NUMBER(3));
	case SYS_readlinkat:
		return readlinkat(NUMBER(0), POINTER(1), POINTER(2), NUMBER(3));
	case SYS_getdents64:
		return getdents64(NUMBER(0), POINTER(1), (unsigned)a[2]);
	case SYS_chdir:
		return chdir(POINTER(0));
	case SYS_fchdir:
		return fchdir(NUMBER(0));
	case SYS_uname:
		return uname(POINTER(0));
	case SYS_io_uring_setup:
		return uring_setup(NUMBER(0), POINTER(1));
	case SYS_io_uring_enter:
		uring_before_enter(NUMBER(0), NUMBER(3));
		return pass(number, a);
	default:
		return pass(number, a);
	}
}

WRAPPER long syscall(long number, ...)
{
	long values[ARGUMENT_COUNT];
	va_list arguments;

	va_start(arguments, number);
	for (unsigned i = 0; i < ARGUMENT_COUNT; i++)
		values[i] = va_arg(arguments, long);
	va_end(arguments);
#ifndef DIRECT_MARK_REGISTER
	if (values[ARGUMENT_COUNT - 1] == DIRECT_MARK)
		return pass(number, values);
#endif
	return libc_is_ready ? dispatch(number, values) : pass(number, values);
}
