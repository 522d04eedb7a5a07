#include "base/scratch.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/direct.h"
#include "base/util.h"

/* A few buffers are kept, so that most calls need no new mapping. */
static void *_Atomic spares[8];

void *scratch_take(void)
{
	void *scratch = nullptr;
	int saved = errno;

	for (unsigned i = 0; !scratch && i < ARRAY_SIZE(spares); i++)
		scratch = atomic_exchange(&spares[i], nullptr);
	if (!scratch)
		scratch = mmap(nullptr, SCRATCH_BYTES, PROT_READ | PROT_WRITE,
		               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	errno = saved;
	return scratch == MAP_FAILED ? nullptr : scratch;
}

void scratch_give_back(void *scratch)
{
	for (unsigned i = 0; scratch && i < ARRAY_SIZE(spares); i++)
		scratch = atomic_exchange(&spares[i], scratch);
	if (scratch)
		DIRECT(munmap, scratch, SCRATCH_BYTES);
}
