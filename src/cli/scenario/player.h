/* Going through a scenario's steps on a running fabric. */
#pragma once

#include "base/random.h"
#include "cli/command.h"
#include "cli/scenario/scenario.h"
#include "cli/scenario/words.h"

struct player {
	const struct scenario *scenario;
	const char *fabric_name;
	struct random random;
	bool is_rehearsal; /* every step is judged once, and none is done */
	bool is_quiet;
	uint64_t begun_ns; /* on the fabric's clock */
	size_t rehearsed;
};

/* Says why, with the line, if it fails. */
bool player_play(struct player *player);

/* action.c: one try at a `do` or a `run`. Its output goes to `out`. */
enum attempt {
	ATTEMPT_WORKED,
	ATTEMPT_FAILED,
	ATTEMPT_IMPOSSIBLE, /* the scenario is at fault; that has been said */
};

enum attempt action_try(const struct player *player, const struct step *step,
                        const struct variable *variables, FILE *out, struct error *error);
