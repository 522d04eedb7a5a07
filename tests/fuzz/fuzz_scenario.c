/* Any text as a scenario, and each of its commands as words. */
#include <string.h>

#include "cli/scenario/scenario.h"
#include "cli/scenario/words.h"

static void split(const struct step *step)
{
	struct words words;

	words_read(&words, step->text ?: "", step->action == ACTION_DO,
	           &(struct variable){ "cable", "leaf1:5" }, &(struct error){ "" });
	words_free(&words);
	array_for_each(inner, &step->steps)
		split(inner);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct scenario scenario;

	if (scenario_parse(&scenario, "fuzz", (const char *)bytes, size, &(struct error){ "" }))
		split(&scenario.all);
	scenario_free(&scenario);
	return 0;
}
