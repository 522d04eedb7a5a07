/* A player goes through a scenario's steps on a running fabric. */
#pragma once

#include "base/random.h"
#include "cli/command.h"
#include "cli/scenario/scenario.h"
#include "cli/scenario/words.h"

struct player {
	const struct scenario *scenario;
	const char *fabric_name;
	struct random random;
	bool is_rehearsal; /* Every step is checked, and none is done. */
	bool is_quiet;
	uint64_t begun_ns; /* It is a time on the fabric's clock. */
	size_t rehearsed;
};

/* If it fails, it says why and at which line. */
bool player_play(struct player *player);

enum attempt {
	ATTEMPT_WORKED,
	ATTEMPT_FAILED,
	ATTEMPT_IMPOSSIBLE, /* The scenario is at fault, and the user has been told. */
};

/* It tries a `do` or a `run` once. The output goes to `out`. */
enum attempt action_try(const struct player *player, const struct step *step,
                        const struct variable *variables, FILE *out, struct error *error);
