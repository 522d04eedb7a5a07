#include "preload/libc.h"

#include "ipc/environment.h"

extern struct real_function __start_real_functions[] __attribute__((visibility("hidden")));
extern struct real_function __stop_real_functions[] __attribute__((visibility("hidden")));

bool libc_is_ready;

void *libc_find(struct real_function *function)
{
	int saved = errno;

	function->address = dlsym(RTLD_NEXT, function->name);
	errno = saved;
	return function->address;
}

/* dlsym() takes a lock and much stack, so a signal handler must not be the first to need it. */
[[gnu::constructor]] static void find_all(void)
{
	for (struct real_function *it = __start_real_functions; it < __stop_real_functions; it++)
		if (!it->address && !libc_find(it))
			dlerror();
	libc_is_ready = true;
}

/* AddressSanitizer asks for this, which counts even where a script has replaced ASAN_OPTIONS. */
WRAPPER const char *__asan_default_options(void)
{
	return ASAN_ALLOW_PRELOAD;
}
