/* An operation declares its parameters, gets their values parsed and checked, and returns JSON. */
#pragma once

#include "model/query/lookup.h"
#include "ops/emulator.h"

#define OPERATION_MAX_PARAMETERS 12

#define EFFORT_OF_ROW 16 /* An item of a long result takes this much of a task. */

struct invocation {
	struct emulator *emulator;
	struct fabric *fabric;
	const json_t *arguments;
	struct error *error;
	bool is_usage_error; /* An argument was malformed, whatever the fabric. */
};

/* Each file of operations defines this for itself, and its parameters name the members. */
struct values;
#define VALUES_MAX_SIZE 256

/* The types from TYPE_PORT on are names, which are looked up after the others have been parsed. */
enum parameter_type {
	TYPE_FLAG,
	TYPE_TEXT,
	/* These are whole numbers, of the member's own size. */
	TYPE_NUMBER,
	TYPE_TIME,
	TYPE_SIZE,
	TYPE_WIDTH,
	TYPE_SPEED,
	TYPE_MTU,
	TYPE_CHOICE,
	/* These are doubles. */
	TYPE_PERCENT,
	TYPE_FREQUENCY,
	TYPE_RATE,

	TYPE_PORT,
	TYPE_CABLE, /* The port must have a cable when the operation runs. */
	TYPE_ANY_PORT,
	TYPE_HOST_PORT,
	TYPE_NODE,
	TYPE_HOST,
	TYPE_OWN,
};

struct parameter {
	const char *name;
	enum parameter_type type;
	uint16_t offset, size; /* They place its value in `struct values`, which starts as zeros. */
	const char *help;      /* An option has it, and an operand does not. */
	const char *word;      /* Unless it is null, usage shows it for the value. */
	const char *fallback;  /* It is parsed when the parameter is not given. */
	bool is_optional;
	uint64_t min, max;    /* A maximum of 0 sets no limit. */
	const char *expected; /* Unless it is null, a refusal says this of the right values. */
	const char *const *choices; /* The value is an index, so they may have gaps. */
	unsigned choice_count;
	/* TYPE_OWN has it. It sets the error if it fails. */
	bool (*parse)(struct invocation *invocation, const char *text, void *value);
};

#define CHOICES(list) .choices = (list), .choice_count = ARRAY_SIZE(list)
#define NO_LIMIT      "0xffffffffffffffff" /* It serves as a fallback. */
#define AS(type, member)                                                                           \
	TYPE_##type, offsetof(struct values, member), sizeof(((struct values *)0)->member)

/* An operation may run at its own moment, and at those that come before it here. */
enum moment {
	BETWEEN_TASKS,
	AT_REST,      /* It changes nothing, so it may run between two events of the clock. */
	AT_ANY_YIELD, /* It is also brief, and needs no rates or routes. */
};

struct operation {
	const char *name;    /* It has one or two words. */
	const char *summary; /* It is null for one that users do not call. */
	const char *example;
	struct parameter parameters[OPERATION_MAX_PARAMETERS]; /* The operands come first. */
	enum moment moment;
	/* If set, it judges the values together and changes nothing. A rehearsal ends with it. */
	bool (*check)(struct invocation *invocation, const struct values *given);
	/* It returns a new reference, or null with the error set. */
	json_t *(*run)(struct invocation *invocation, const struct values *given);
	/* If set, it undoes a run whose caller has gone before the consequences were worked out. */
	void (*take_back)(struct emulator *emulator, const json_t *result);
	/* If set, it says whether the result, though it is shown, makes the command fail. */
	bool (*is_bad_news)(const json_t *result);
};

static inline bool operation_only_looks(const struct operation *operation)
{
	return operation->moment != BETWEEN_TASKS;
}

/* It returns the text of an argument, or null if that was not given. */
static inline const char *argument(const struct invocation *invocation, const char *name)
{
	return json_string_at(invocation->arguments, name);
}

bool parameters_parse(struct invocation *invocation, const struct parameter *parameters,
                      void *values);
/* These set a usage error, and return false. */
bool argument_refuse(struct invocation *invocation, const char *name, const char *expected);
bool invocation_misused(struct invocation *invocation, const char *message);
/* It sets the error, and returns null. */
#define invocation_fail(invocation, ...)                                                           \
	((void)error_set((invocation)->error, __VA_ARGS__), nullptr)

/* It refuses two ports of different link layers. */
bool layers_match(struct invocation *invocation, const struct port *a, const struct port *b);
/* It lists the main counters, and all that are not 0. */
json_t *counters_json(const uint64_t values[CTR_COUNT]);

static inline json_t *port_json(const struct fabric *fabric, const struct port *port)
{
	return json_text(port_label(fabric, port).text);
}
