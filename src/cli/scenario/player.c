#include "cli/scenario/player.h"

#include <inttypes.h>

#include "base/clock.h"
#include "cli/call.h"
#include "cli/commands/wait.h"
#include "cli/print/print.h"

#define REHEARSED_MAX 1000000
#define PICK_ATTEMPTS 32 /* A pick tries so often for a value that no other name has. */

static bool ask(const struct player *player, const struct operation *operation, json_t *arguments,
                json_t **result)
{
	struct error error;

	return !operation_call(player->fabric_name, operation, arguments, result, &error) ||
	       fail(false, &error);
}

struct clock_reading {
	uint64_t now_ns;
	struct slowdown slowdown; /* It has only its factor. */
	bool is_paused;
};

static bool read_clock(const struct player *player, struct clock_reading *reading)
{
	json_t *clock;

	if (!ask(player, &clock_operation, json_object(), &clock))
		return false;
	*reading = (struct clock_reading){ json_integer_at(clock, "time_ns"),
		                           { json_integer_at(clock, "slowdown") },
		                           json_is_true(json_object_get(clock, "paused")) };
	json_decref(clock);
	return true;
}

/* It waits until `ns` after `since_ns`, which for NO_TIME is now. A paused clock is moved there. */
static bool wait_until(const struct player *player, uint64_t since_ns, uint64_t ns)
{
	struct clock_reading clock;
	uint64_t now_ns, end_ns;
	json_t *result;

	if (player->is_rehearsal)
		return true;
	if (!read_clock(player, &clock))
		return false;
	now_ns = clock.now_ns;
	end_ns = add_saturating(MIN(since_ns, now_ns), ns);
	if (end_ns <= now_ns)
		return true;
	fflush(stdout);
	if (!clock.is_paused) {
		sleep_ns(slowdown_span(&clock.slowdown, end_ns - now_ns));
		return true;
	}
	if (!ask(player, &clock_advance_operation,
	         json_pack("{s:o}", "time", json_sprintf("%" PRIu64 "ns", end_ns - now_ns)),
	         &result))
		return false;
	json_decref(result);
	return true;
}

static void announce(const struct player *player, const struct step *step,
                     const struct variable *variables)
{
	uint64_t ms;
	struct clock_reading clock;
	struct words words;
	json_t *text;

	if (player->is_quiet || player->is_rehearsal || !read_clock(player, &clock))
		return;
	ms = (clock.now_ns - player->begun_ns) / NS_PER_MS;
	printf("[%02" PRIu64 ":%02u:%02u.%03u] %s", ms / 3600000, (unsigned)(ms / 60000 % 60),
	       (unsigned)(ms / 1000 % 60), (unsigned)(ms % 1000),
	       step->action == ACTION_RUN ? "$ " : "");
	text = json_text(words_read(&words, step->text, false, variables, &(struct error){ "" })
	                         ? *words.list.items
	                         : step->text);
	print_value(stdout, text);
	putchar('\n');
	json_decref(text);
	words_free(&words);
}

/* It tries once, and applies `fails` and `expect`. `*output` is null if it went straight out. */
static enum attempt judge(const struct player *player, const struct step *step,
                          const struct variable *variables, const char *expected, char **output,
                          struct error *error)
{
	size_t size = 0;
	FILE *out = expected || player->is_quiet || step->within_ns != NO_TIME
	                    ? open_memstream(output, &size)
	                    : stdout;
	enum attempt attempt = action_try(player, step, variables, out, error);

	if (attempt == ATTEMPT_FAILED && step->should_fail && step->action == ACTION_DO)
		fprintf(out, "%s\n", text_make_printable(error->message, true));
	if (out != stdout)
		fclose(out);
	if (attempt == ATTEMPT_IMPOSSIBLE || player->is_rehearsal)
		return attempt;
	if (attempt == ATTEMPT_WORKED && step->should_fail)
		error_set(error, "this should have failed");
	if ((attempt == ATTEMPT_FAILED) != step->should_fail)
		return ATTEMPT_FAILED;
	if (!expected || memmem(*output, size, expected, strlen(expected)))
		return ATTEMPT_WORKED;
	error_set(error, "the output lacks \"%s\"", expected);
	return ATTEMPT_FAILED;
}

static bool act(const struct player *player, const struct step *step,
                const struct variable *variables)
{
	uint64_t begun_ns = monotonic_ns();
	enum attempt attempt = ATTEMPT_FAILED;
	struct words expected;
	char *output = nullptr;
	struct error error;

	if (words_read(&expected, step->expect ?: "", false, variables, &error)) {
		announce(player, step, variables);
		do {
			free(output);
			output = nullptr;
			attempt = judge(player, step, variables,
			                step->expect ? *expected.list.items : nullptr, &output,
			                &error);
		} while (attempt == ATTEMPT_FAILED && step->within_ns != NO_TIME &&
		         pause_before_retry(begun_ns, step->within_ns));
	}
	if (output && (!player->is_quiet || attempt != ATTEMPT_WORKED))
		fputs(output, stdout);
	fflush(stdout);
	free(output);
	words_free(&expected);
	return attempt == ATTEMPT_FAILED ? fail(false, &error) : attempt == ATTEMPT_WORKED;
}

static bool play(struct player *player, const struct step *step, const struct variable *variables,
                 uint64_t since_ns);

static bool play_inner(struct player *player, const struct step *step,
                       const struct variable *variables)
{
	struct clock_reading clock = {};

	if (!player->is_rehearsal && !read_clock(player, &clock))
		return false;
	if (step->action == ACTION_ONE_OF && !player->is_rehearsal)
		return play(player,
		            &step->steps.items[random_below(&player->random, step->steps.count)],
		            variables, clock.now_ns);
	array_for_each(inner, &step->steps)
		if (!play(player, inner, variables, clock.now_ns))
			return false;
	return true;
}

static bool perform(struct player *player, const struct step *step,
                    const struct variable *variables)
{
	struct error error;

	switch (step->action) {
	case ACTION_DO:
	case ACTION_RUN:
		return act(player, step, variables);
	case ACTION_WAIT:
		return wait_until(player, NO_TIME, step->wait_ns);
	case ACTION_SETTLE:
		return player->is_rehearsal ||
		       wait_until_settled(player->fabric_name,
		                          step->within_ns == NO_TIME ? SETTLE_TIMEOUT_NS
		                                                     : step->within_ns,
		                          &error) ||
		       fail(false, &error);
	default:
		return play_inner(player, step, variables);
	}
}

static bool is_taken(const struct variable *variable, const char *value)
{
	while (variable && strcmp(variable->value, value) != 0)
		variable = variable->outer;
	return variable;
}

/* A rehearsal's rounds go through the choices in turn. */
static json_t *choose(struct player *player, const struct pick *pick,
                      const struct variable *variables, uint64_t round)
{
	json_t *value = nullptr;

	if (!pick->kind)
		return json_text(
			pick->choices.items[(player->is_rehearsal ? round
		                                                  : random_next(&player->random)) %
		                            pick->choices.count]);
	for (unsigned i = 0;
	     i < PICK_ATTEMPTS && (!value || is_taken(variables, json_string_value(value))); i++) {
		json_decref(value);
		if (!ask(player, &pick_operation,
		         json_pack("{s:o, s:o}", "kind", json_text(pick->kind), "chance",
		                   json_sprintf("%" PRIu64, random_next(&player->random))),
		         &value))
			return nullptr;
	}
	return value;
}

/* It gives values to the step's picks from `index` on, and then performs the step. */
static bool pick_and_perform(struct player *player, const struct step *step, size_t index,
                             const struct variable *outer, uint64_t round)
{
	json_t *value;
	bool ok;

	if (index == step->picks.count)
		return perform(player, step, outer);
	value = choose(player, &step->picks.items[index], outer, round);
	ok = value && pick_and_perform(player, step, index + 1,
	                               &(struct variable){ step->picks.items[index].name,
	                                                   json_string_value(value), outer },
	                               round);
	json_decref(value);
	return ok;
}

static uint64_t rounds_to_rehearse(const struct step *step)
{
	uint64_t rounds = 1;

	array_for_each(pick, &step->picks)
		rounds = MAX(rounds, pick->choices.count);
	return rounds;
}

/* `since_ns` is when the list that holds the step began. */
static bool play(struct player *player, const struct step *step, const struct variable *variables,
                 uint64_t since_ns)
{
	uint64_t rounds = player->is_rehearsal ? rounds_to_rehearse(step) : step->repeat;
	struct clock_reading first = {};

	report_from(player->scenario->path, step->line);
	if (step->at_ns != NO_TIME && !wait_until(player, since_ns, step->at_ns))
		return false;
	if (step->every_ns && !read_clock(player, &first))
		return false;
	for (uint64_t round = 0; round < rounds; round++) {
		report_from(player->scenario->path, step->line);
		if (player->is_rehearsal && ++player->rehearsed > REHEARSED_MAX) {
			say("the choices in these lists have more than %d combinations",
			    REHEARSED_MAX);
			return false;
		}
		if (step->every_ns && round &&
		    !wait_until(player, first.now_ns, round * step->every_ns))
			return false;
		if (!pick_and_perform(player, step, 0, variables, round))
			return false;
	}
	return true;
}

bool player_play(struct player *player)
{
	struct clock_reading clock = {};
	bool ok = read_clock(player, &clock);

	player->begun_ns = clock.now_ns;
	ok = ok && play(player, &player->scenario->all, nullptr, player->begun_ns);
	report_from(nullptr, 0);
	return ok;
}
