/* The arguments of every operation become typed values here. */
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "ops/operation.h"

static const char *const expectations[TYPE_PORT] = {
	[TYPE_NUMBER] = "a whole number from 0 to 2^64 - 1",
	[TYPE_TIME] = "a number with a unit, such as 10s, 250ms or 1h30m",
	[TYPE_SIZE] = "a size above 0, such as 1GB or 64KiB",
	[TYPE_WIDTH] = "1x, 2x, 3x, 4x, 8x or 12x",
	[TYPE_SPEED] = "from SDR to XDR, or on Omni-Path 12.5G or 25G",
	[TYPE_MTU] = "256, 512, 1024, 2048 or 4096, or on Omni-Path 8192 or 10240",
	[TYPE_PERCENT] = "a number from 0 to 100",
	[TYPE_FREQUENCY] = "like 100/s, 5/min or 3/h, up to 10^9/s",
	[TYPE_RATE] = "above 0 and have a unit, as 40Gb/s or 5GB/s do",
};

static bool (*const real_parsers[])(const char *text,
                                    double *value) = { [TYPE_PERCENT] = parse_percent,
	                                               [TYPE_FREQUENCY] = parse_frequency,
	                                               [TYPE_RATE] = parse_bits_per_s };

bool argument_refuse(struct invocation *invocation, const char *name, const char *expected)
{
	invocation->is_usage_error = true;
	return failed(error_set(invocation->error, "the %s must be %s, not \"%s\"", name, expected,
	                        argument(invocation, name)));
}

bool invocation_misused(struct invocation *invocation, const char *message)
{
	invocation->is_usage_error = true;
	return failed(error_set(invocation->error, "%s", message));
}

bool layers_match(struct invocation *invocation, const struct port *a, const struct port *b)
{
	return a->layer == b->layer ||
	       error_set(invocation->error, "one of these ports is %s, and the other is %s",
	                 port_layer(a)->name, port_layer(b)->name);
}

static bool parse_choice(const struct parameter *parameter, const char *text, uint64_t *index)
{
	for (*index = 0; *index < parameter->choice_count; ++*index)
		if (parameter->choices[*index] && !strcasecmp(parameter->choices[*index], text))
			return true;
	return false;
}

static bool parse_whole(const struct link_layer *layer, const struct parameter *parameter,
                        const char *text, uint64_t *value)
{
	uint8_t code = MTU_256;
	bool ok;

	switch (parameter->type) {
	case TYPE_NUMBER:
		return parse_number(text, 0, UINT64_MAX, value);
	case TYPE_TIME:
		return parse_duration(text, value);
	case TYPE_SIZE:
		return parse_bytes(text, value);
	case TYPE_CHOICE:
		return parse_choice(parameter, text, value);
	case TYPE_WIDTH:
		ok = take_width_or_lanes(&text, &code) && !*text;
		break;
	case TYPE_SPEED:
		ok = take_speed(&text, &code) && !*text && code >= layer->low_speed &&
		     code <= layer->top_speed;
		break;
	default:
		while (code <= layer->top_mtu &&
		       !parse_number(text, mtu_bytes(code), mtu_bytes(code), value))
			code++;
		ok = code <= layer->top_mtu;
	}
	*value = code;
	return ok;
}

static bool parse_plain(const struct link_layer *layer, const struct parameter *parameter,
                        const char *text, void *value)
{
	uint64_t whole = true, max = parameter->max ?: UINT64_MAX;
	double *real = value;

	if (parameter->type == TYPE_TEXT) {
		*(const char **)value = text;
		return true;
	}
	if (parameter->type >= TYPE_PERCENT)
		return real_parsers[parameter->type](text, real) &&
		       *real >= (double)parameter->min && *real <= (double)max;
	if (parameter->type != TYPE_FLAG && !parse_whole(layer, parameter, text, &whole))
		return false;
	member_store(value, parameter->size, whole);
	return whole >= parameter->min && whole <= max;
}

static bool look_up(struct invocation *invocation, const struct parameter *parameter,
                    const char *name, void *value)
{
	const struct fabric *fabric = invocation->fabric;
	struct error *error = invocation->error;
	const void *found;

	if (parameter->type == TYPE_OWN)
		return parameter->parse(invocation, name, value);
	if (parameter->type == TYPE_HOST)
		found = lookup_host(fabric, name, error);
	else if (parameter->type == TYPE_NODE)
		found = lookup_node(fabric, name, error);
	else if (parameter->type == TYPE_ANY_PORT)
		found = lookup_any_port(fabric, name, error);
	else if (parameter->type == TYPE_HOST_PORT)
		found = lookup_host_port(fabric, name, error);
	else
		found = lookup_port(fabric, name, error);
	memcpy(value, &found, sizeof(found));
	return found;
}

static bool parse(struct invocation *invocation, const struct parameter *parameter, char *values)
{
	const char *text = argument(invocation, parameter->name) ?: parameter->fallback;

	if (!text)
		return parameter->help || parameter->is_optional ||
		       error_set(invocation->error, "the %s is missing", parameter->name);
	if (parameter->type >= TYPE_PORT)
		return look_up(invocation, parameter, text, values + parameter->offset);
	return parse_plain(fabric_layer(invocation->fabric), parameter, text,
	                   values + parameter->offset) ||
	       argument_refuse(invocation, parameter->name,
	                       parameter->expected ?: expectations[parameter->type]);
}

bool parameters_parse(struct invocation *invocation, const struct parameter *parameters,
                      void *values)
{
	for (int names = false; names <= true; names++)
		for (const struct parameter *parameter = parameters; parameter->name; parameter++)
			if ((parameter->type >= TYPE_PORT) == names &&
			    !parse(invocation, parameter, values))
				return false;
	return true;
}
