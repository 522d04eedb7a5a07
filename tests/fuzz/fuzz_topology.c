/* Any text, for whichever reader it looks like. */
#include <string.h>

#include "base/memory.h"
#include "topo/topo.h"

static void ignore_warning(void *, const char *)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct topo_options options = { .profile = PROFILE_FROM_IDS, .warn = ignore_warning };
	char *text = memcpy(resize(nullptr, size + 1, 1), bytes, size);
	struct fabric fabric;
	struct error error;

	if (topo_load_text(&fabric, "fuzz", text, size, &options, &error))
		fabric_close(&fabric);
	free(text);
	return 0;
}
