/* These let a wrapper stand in for a function of libc, and call the one behind it. */
#pragma once

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/direct.h"
#include "base/util.h"

static_assert(sizeof(long) == 8, "the functions that end in 64 are taken to equal the plain ones");

#define WRAPPER __attribute__((visibility("default")))

/* It exports `function` under another name too. */
#define ALSO(name, function)                                                                       \
	extern typeof(function) also_##name __asm__(#name)                                         \
		__attribute__((alias(#function), visibility("default"), copy(function)))
#if !__has_attribute(copy)
#define copy(function) used
#endif

struct real_function {
	void *_Atomic address;
	const char *name;
};

/*
 * It gives a function's next definition. The linker gathers these, so all are looked up early. What
 * a wrapper has seen needs no supervisor, for which it would wait, and might be interrupted.
 */
#define REAL(function)                                                                             \
	({                                                                                         \
		static struct real_function next_                                                  \
			__attribute__((section("real_functions"))) = { .name = #function };        \
		void *real_ = load_once(next_.address);                                            \
                                                                                                   \
		real_ = real_ ?: libc_find(&next_);                                                \
		direct_mark_next_call();                                                           \
		(typeof(&(function)))real_;                                                        \
	})

/* This is false until this library's constructors have run. */
extern bool libc_is_ready;

[[gnu::cold]] void *libc_find(struct real_function *function);

struct thread_state {
	int error, cancel_state;
};

static inline struct thread_state thread_state_save(void)
{
	struct thread_state state = { errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
	return state;
}

static inline void thread_state_restore(const struct thread_state *state)
{
	pthread_setcancelstate(state->cancel_state, nullptr);
	errno = state->error;
}

/*
 * This hides the rest of a block from the program: errno is put back at its end, and the thread is
 * not cancelled in it, where it may hold a lock or be halfway through a call to the server.
 */
#define UNNOTICED UNNOTICED_AS(state_)
#define UNNOTICED_AS(name)                                                                         \
	__attribute__((cleanup(thread_state_restore), unused)) struct thread_state name =          \
		thread_state_save()

/* libc declares that some arguments are never null, and yet has an answer for that. */
static inline bool is_null(const void *argument)
{
	__asm__("" : "+r"(argument));
	return !argument;
}

/* It turns our "result or -errno" into libc's convention. */
static inline ssize_t libc_result(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}
