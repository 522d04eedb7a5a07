/* Standing in for libc's functions, and calling the ones behind us. */
#pragma once

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/util.h"

static_assert(sizeof(long) == 8, "the functions that end in 64 are taken to equal the plain ones");

#define WRAPPER __attribute__((visibility("default")))

/* Exports `function` under another name too. */
#define ALSO(name, function)                                                                       \
	extern __typeof__(function) also_##name __asm__(#name)                                     \
		__attribute__((alias(#function), visibility("default"), copy(function)))
#if !__has_attribute(copy)
#define copy(function) used
#endif

/* The next definition of a function, looked up at its first use. */
#define REAL(function)                                                                             \
	({                                                                                         \
		static void *_Atomic next_;                                                        \
		void *real_ = atomic_load_explicit(&next_, memory_order_relaxed);                  \
		(__typeof__(&(function)))(real_ ? real_ : libc_find(&next_, #function));           \
	})

static inline __attribute__((cold)) void *libc_find(void *_Atomic *cache, const char *name)
{
	int saved = errno;

	*cache = dlsym(RTLD_NEXT, name);
	errno = saved;
	return *cache;
}

/* Turns our "0 or -errno" into libc's convention. */
static inline ssize_t libc_result(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}
