/*
 * The adapter touches the program's memory only here. That may have gone unseen, as when free()
 * returns it to the kernel. What is written there is then lost, and it reads as zeros.
 */
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include "verbs/region.h"

#define COPY_STEP_BYTES 2048
#define LEAST_PAGE      4096

enum touch {
	TOUCH_READ,
	TOUCH_WRITE,
	TOUCH_ATOMIC, /* The other bytes are a `struct atomic`. */
};

struct atomic {
	const struct frame *request;
	uint64_t result;
};

struct attempt {
	sigjmp_buf way_out;
	const uint8_t *memory;
	size_t size;
};

[[gnu::tls_model("initial-exec")]] static thread_local struct attempt *volatile attempt;

void context_survive_fault(const void *address, const void *signal_context)
{
	if (!attempt || (uintptr_t)address - (uintptr_t)attempt->memory >= attempt->size)
		return;
	pthread_sigmask(SIG_SETMASK, &((const ucontext_t *)signal_context)->uc_sigmask, nullptr);
	siglongjmp(attempt->way_out, 1);
}

/* libc moves longer runs with a string instruction, which is slow on another processor's lines. */
static uint8_t *copy(uint8_t *to, const uint8_t *from, size_t size)
{
	for (size_t step; size; size -= step, from += step) {
		step = MIN(size, COPY_STEP_BYTES);
		__asm__("" : "+r"(step)); /* This keeps the compiler from using it too. */
		to = mempcpy(to, from, step);
	}
	return to;
}

/* Programs watch the end of a buffer to see a write arrive, so that comes last. */
static void copy_in_order(uint8_t *to, const uint8_t *from, size_t size)
{
	size_t body = size - MIN(size, sizeof(uint64_t));
	uint8_t *end = copy(to, from, body);

	atomic_thread_fence(memory_order_release);
	memcpy(end, from + body, size - body);
}

static void apply(_Atomic uint64_t *word, struct atomic *atomic)
{
	uint64_t seen = atomic->request->compare;

	if (atomic->request->kind & FRAME_ADD)
		seen = atomic_fetch_add(word, atomic->request->operand);
	else
		atomic_compare_exchange_strong(word, &seen, atomic->request->operand);
	atomic->result = seen;
}

[[gnu::noinline]] static void touch(enum touch how, void *memory, void *other, size_t size)
{
	if (how == TOUCH_READ)
		copy(other, memory, size);
	else if (how == TOUCH_WRITE)
		copy_in_order(memory, other, size);
	else
		apply(memory, other);
}

/* It returns false if the memory is gone, in part or whole. */
static bool try_to_touch(enum touch how, void *memory, void *other, size_t size)
{
	struct attempt own;

	own.memory = memory;
	own.size = size;
	if (sigsetjmp(own.way_out, false)) {
		attempt = nullptr;
		return false;
	}
	attempt = &own;
	touch(how, memory, other, size);
	attempt = nullptr;
	return true;
}

/* A remnant starts and ends with a page or with its region, so it has all of a piece or none. */
static uint8_t *whereabouts(const struct remnant *remnant, uint8_t *memory)
{
	while (remnant && (uintptr_t)memory - remnant->start >= remnant->length)
		remnant = remnant->next;
	return remnant ? (uint8_t *)remnant->copy + ((uintptr_t)memory - remnant->start) : memory;
}

[[gnu::cold]] static void touch_each_page(enum touch how, const struct part *part, uint8_t *other)
{
	for (size_t at = 0, size; at < part->length; at += size) {
		size = MIN(part->length - at,
		           LEAST_PAGE - (uintptr_t)(part->start + at) % LEAST_PAGE);
		if (!try_to_touch(how, whereabouts(part->remnants, part->start + at), other + at,
		                  size) &&
		    how == TOUCH_READ)
			memset(other + at, 0, size);
	}
}

static void touch_span(enum touch how, const struct span *span, uint8_t *other)
{
	for (const struct part *part = span->parts; part < span->parts + span->count;
	     other += part++->length)
		if (part->remnants || !try_to_touch(how, part->start, other, part->length))
			touch_each_page(how, part, other);
}

void span_read(const struct span *span, uint8_t *bytes)
{
	touch_span(TOUCH_READ, span, bytes);
}

void span_write(const struct span *span, const uint8_t *bytes)
{
	touch_span(TOUCH_WRITE, span, (uint8_t *)bytes);
}

uint64_t span_apply_atomic(const struct span *span, const struct frame *request)
{
	struct atomic atomic = { request };

	touch_span(TOUCH_ATOMIC, span, (uint8_t *)&atomic);
	return atomic.result;
}
