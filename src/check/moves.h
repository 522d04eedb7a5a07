/* After one link's loss few routes move, so a survey need only follow those again. */
#pragma once

#include "check/survey.h"

struct moves {
	struct survey *survey;
	struct table *before; /* These are copies of the tables that the survey was taken with. */
	uint32_t lid_count;
	uint32_t *party_at; /* LIDs index it. It has 1 more than the party's index, or 0. */
	uint32_t *first_group,
		*next_group; /* Each switch has a list of the groups that start there. */

	ARRAY(uint64_t) entries; /* Each has a LID in its upper half, and a switch in its lower. */
	ARRAY(struct routes_to) routes;
	ARRAY(uint32_t) groups;
	uint32_t *queue, *stamps, stamp;
};

void moves_init(struct moves *moves, struct survey *survey);
void moves_free(struct moves *moves);

/* It finds the routes that the fabric's tables have moved, and has the survey count them so. */
void moves_apply(struct moves *moves);
/* The survey counts them as before. */
void moves_undo(struct moves *moves);
/* The fabric's tables become as before. */
void moves_restore_tables(const struct moves *moves, struct fabric *fabric);
