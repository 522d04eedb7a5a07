#include "preload/scratch.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

/* Keeping one spares most calls a new mapping. */
static void *_Atomic spare;

void *scratch_take(void)
{
	void *scratch = atomic_exchange(&spare, NULL);
	int saved = errno;

	if (!scratch)
		scratch = mmap(NULL, SCRATCH_BYTES, PROT_READ | PROT_WRITE,
		               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	errno = saved;
	return scratch == MAP_FAILED ? NULL : scratch;
}

void scratch_give_back(void *scratch)
{
	void *surplus = scratch ? atomic_exchange(&spare, scratch) : NULL;

	if (surplus)
		munmap(surplus, SCRATCH_BYTES);
}
