#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n)            (1U << (n))

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#undef MIN
#undef MAX
/* Each argument is evaluated once, since many read a clock or a word that others write. */
#define MIN(a, b)            PICK(a, <, b, __COUNTER__)
#define MAX(a, b)            PICK(a, >, b, __COUNTER__)
#define PICK(a, beats, b, n) PICK_AS(a, beats, b, n)
#define PICK_AS(a, beats, b, n)                                                                    \
	({                                                                                         \
		typeof(1 ? (a) : (b)) first##n = (a), second##n = (b);                             \
		first##n beats second##n ? first##n : second##n;                                   \
	})

#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define ROUND_UP(n, d)     (DIV_ROUND_UP(n, d) * (d))

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE       inline __attribute__((always_inline))
#define PRINTF(text, first) __attribute__((format(printf, text, first)))

/* This loads an atomic word whose value matters, and not its order among other loads. */
#define load_once(word) atomic_load_explicit(&(word), memory_order_relaxed)

#define CACHE_LINE 64

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S  UINT64_C(1000000000)

/* It returns the number of the highest set bit. `mask` must not be 0. */
static inline unsigned top_bit(uint32_t mask)
{
	return 31 - __builtin_clz(mask);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* The kernel's interfaces pass addresses as numbers. */
static inline void *pointer_from(uint64_t address)
{
	return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Compilers give x86 the instruction for this only if told of a newer processor. */
static inline void prefetch_for_writing(const uint8_t *line)
{
#if defined(__x86_64__)
	__asm__("prefetchw %0" : : "m"(*line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* It tells the processor that the caller is in a wait loop. */
static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}
