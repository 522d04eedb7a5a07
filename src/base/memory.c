#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_FROM_BYTES (4 << 20)

static void *checked(void *memory)
{
	if (!memory) {
		fputs("fauxfab: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *zalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

static void *ask_for_huge_pages(char *start, size_t size)
{
	size_t into_page = (uintptr_t)start % getpagesize();

	if (size >= HUGE_FROM_BYTES)
		madvise(start - into_page, into_page + malloc_usable_size(start), MADV_HUGEPAGE);
	return start;
}

void *zalloc_huge(size_t count, size_t size)
{
	return ask_for_huge_pages(zalloc(count, size), count * size);
}

/* Faulting a large array in, page by page, costs more than most work on it. */
void *resize(void *memory, size_t count, size_t size)
{
	return ask_for_huge_pages(checked(reallocarray(memory, MAX(count, 1), size)), count * size);
}

char *format(const char *text, ...)
{
	va_list arguments;
	char *result;

	va_start(arguments, text);
	if (vasprintf(&result, text, arguments) < 0)
		result = nullptr;
	va_end(arguments);
	return checked(result);
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

void sort_numbers(uint64_t *numbers, size_t count)
{
	if (count)
		qsort(numbers, count, sizeof(*numbers), compare_numbers);
}
