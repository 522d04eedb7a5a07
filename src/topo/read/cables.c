/* ibdiagnet2's .cables has a block of "Name: value" lines for the module in each port. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "model/extras.h"
#include "topo/read/source.h"

struct owner {
	uint64_t guid;
	const struct node *node;
	UT_hash_handle hh;
};

struct reading {
	struct source *source;
	struct owner *owners, *by_guid;
	const struct port *port; /* It is null in a block that is left out. */
	struct module module;
	bool has_length, says_anything;
	unsigned strangers;
};

/* A block names its port by the port's GUID, or by its node's. */
static void index_guids(struct reading *reading)
{
	const struct fabric *fabric = reading->source->draft->fabric;
	struct owner *next = reading->owners =
		NEW(struct owner, (size_t)fabric->size.nodes + fabric->size.end_ports);

	for_each_node(node, fabric) {
		*next++ = (struct owner){ node->guid, node };
		for_each_end_port_of(port, fabric, node)
			*next++ = (struct owner){ port_end(fabric, port)->guid, node };
	}
	for (struct owner *owner = reading->owners; owner < next; owner++)
		HASH_ADD(hh, reading->by_guid, guid, sizeof(owner->guid), owner);
}

/* The file has few thresholds. Those that it lacks must not lie outside those that it has. */
static void end_block(struct reading *reading)
{
	struct module *module = &reading->module;

	if (!reading->port || !reading->says_anything)
		return;
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		int32_t *at = module->thresholds[gauge];

		at[HIGH_WARNING] = MIN(at[HIGH_WARNING], at[HIGH_ALARM]);
		at[LOW_WARNING] = MAX(at[LOW_WARNING], at[LOW_ALARM]);
	}
	module->is_separable = module_is_optical(module) && !reading->has_length;
	module->length_dm = reading->has_length ? module->length_dm : 0;
	*port_module_edit(reading->source->draft->fabric, reading->port) = *module;
}

static bool begin_block(struct reading *reading, const char *line)
{
	const struct fabric *fabric = reading->source->draft->fabric;
	const char *guid_text = strstr(line, "GUID=");
	uint64_t number, guid;
	struct owner *owner;

	end_block(reading);
	if (!take_decimal(&line, &number) || !guid_text || !take_text(&guid_text, "GUID=") ||
	    !take_hex(&guid_text, &guid))
		return source_fail(reading->source, "expected Port=NUMBER and GUID=0x...");
	HASH_FIND(hh, reading->by_guid, &guid, sizeof(guid), owner);
	reading->has_length = reading->says_anything = false;
	reading->port = owner && number && node_has_port(owner->node, number)
	                        ? node_port(fabric, owner->node, number)
	                        : nullptr;
	if (reading->port)
		reading->module = port_sound_module(fabric, reading->port);
	else if (!reading->strangers++)
		source_warn(reading->source,
		            "the topology has no port %" PRIu64 " of %#018" PRIx64
		            ", so this module and any like it are left out",
		            number, guid);
	return true;
}

static void take_form(struct module *module, const char *text)
{
	module->form = strcasestr(text, "OSFP")     ? FORM_OSFP
	               : strcasestr(text, "DD")     ? FORM_QSFP_DD
	               : strcasestr(text, "CMIS")   ? FORM_QSFP_CMIS
	               : strcasestr(text, "QSFP28") ? FORM_QSFP28
	               : strcasestr(text, "QSFP+")  ? FORM_QSFP_PLUS
	                                            : module->form;
}

static void take_technology(struct module *module, const char *text)
{
	if (strcasestr(text, "copper"))
		module->technology = strcasestr(text, "active") ? ACTIVE_COPPER : PASSIVE_COPPER;
	else if (strstr(text, "1310"))
		module->technology = strcasestr(text, "EML") ? EML_1310_NM : DFB_1310_NM;
	else
		module->technology = strstr(text, "1550") ? DFB_1550_NM : VCSEL_850_NM;
}

static void take_firmware(struct module *module, const char *text)
{
	uint64_t major, minor, build;

	if (take_decimal(&text, &major) && take_text(&text, ".") && take_decimal(&text, &minor) &&
	    take_text(&text, ".") && take_decimal(&text, &build))
		module->firmware = (uint8_t)major << 24 | (uint8_t)minor << 16 | (uint16_t)build;
}

static void take_label(char *field, size_t size, const char *text)
{
	snprintf(field, size, "%s", text);
	for (; *field; field++)
		*field = *field < ' ' || *field > '~' ? '?' : *field;
}

/* It returns false unless the name is one of these. */
static bool take_identity(struct module *module, const char *name, const char *text)
{
	uint64_t oui;

	if (!strcmp(name, "Vendor"))
		take_label(module->vendor, sizeof(module->vendor), text);
	else if (!strcmp(name, "PN"))
		take_label(module->part, sizeof(module->part), text);
	else if (!strcmp(name, "SN"))
		take_label(module->serial, sizeof(module->serial), text);
	else if (!strcmp(name, "Rev"))
		take_label(module->revision, sizeof(module->revision), text);
	else if (!strcmp(name, "OUI") && take_hex(&text, &oui))
		module->oui = oui & 0xffffff;
	else if (!strcmp(name, "Identifier"))
		take_form(module, text);
	else if (!strcmp(name, "Type"))
		take_technology(module, text);
	else if (!strcmp(name, "FW Version"))
		take_firmware(module, text);
	else
		return false;
	return true;
}

struct measure {
	const char *name;
	enum gauge gauge;
	int threshold; /* It is -1 for a reading. */
};

/* A # stands for a lane, from 1. */
/* clang-format off */
static const struct measure measures[] = {
	{ "Temperature",                GAUGE_TEMPERATURE, -1 },
	{ "Supply Voltage Reporting",   GAUGE_VOLTAGE,     -1 },
	{ "RX# Power",                  GAUGE_RX_POWER,    -1 },
	{ "TX# Bias",                   GAUGE_TX_BIAS,     -1 },
	{ "TX# Power",                  GAUGE_TX_POWER,    -1 },
	{ "AlarmTemperatureHighThresh", GAUGE_TEMPERATURE, HIGH_ALARM },
	{ "AlarmTemperatureLowThresh",  GAUGE_TEMPERATURE, LOW_ALARM },
	{ "WarnTemperatureHighThresh",  GAUGE_TEMPERATURE, HIGH_WARNING },
	{ "WarnTemperatureLowThresh",   GAUGE_TEMPERATURE, LOW_WARNING },
	{ "AlarmVoltageHighThresh",     GAUGE_VOLTAGE,     HIGH_ALARM },
	{ "AlarmVoltageLowThresh",      GAUGE_VOLTAGE,     LOW_ALARM },
	{ "WarnVoltageHighThresh",      GAUGE_VOLTAGE,     HIGH_WARNING },
	{ "WarnVoltageLowThresh",       GAUGE_VOLTAGE,     LOW_WARNING },
	{ "RXPowerHighThresh",          GAUGE_RX_POWER,    HIGH_ALARM },
	{ "RXPowerLowThresh",           GAUGE_RX_POWER,    LOW_ALARM },
	{ "TXPowerHighThresh",          GAUGE_TX_POWER,    HIGH_ALARM },
	{ "TXPowerLowThresh",           GAUGE_TX_POWER,    LOW_ALARM },
	{ "TXBiasHighThresh",           GAUGE_TX_BIAS,     HIGH_ALARM },
	{ "TXBiasLowThresh",            GAUGE_TX_BIAS,     LOW_ALARM },
};

/* A number with no unit has the first of its gauge's. */
static const struct unit {
	const char *name;
	double size;
} units[GAUGE_COUNT][2] = {
	[GAUGE_TEMPERATURE] = { { "C",  UNITS_PER_DEGREE },      { "C",  UNITS_PER_DEGREE } },
	[GAUGE_VOLTAGE]     = { { "uV", UNITS_PER_VOLT / 1e6 },  { "V",  UNITS_PER_VOLT } },
	[GAUGE_RX_POWER]    = { { "uW", UNITS_PER_MW / 1e3 },    { "mW", UNITS_PER_MW } },
	[GAUGE_TX_BIAS]     = { { "mA", UNITS_PER_MA },          { "mA", UNITS_PER_MA } },
	[GAUGE_TX_POWER]    = { { "uW", UNITS_PER_MW / 1e3 },    { "mW", UNITS_PER_MW } },
};
/* clang-format on */

static const struct measure *find_measure(char *name, unsigned *lane)
{
	*lane = 0;
	if (strlen(name) > 3 && is_digit(name[2]) && name[3] == ' ') {
		*lane = name[2] - '1';
		name[2] = '#';
	}
	for (const struct measure *each = measures; each < measures + ARRAY_SIZE(measures); each++)
		if (!strcmp(name, each->name))
			return *lane < MODULE_LANES ? each : nullptr;
	return nullptr;
}

/* The tool gives -999.999 for a value that it lacks, and 0 for a threshold of such a gauge. */
static bool take_measure(struct reading *reading, char *name, char *text)
{
	unsigned lane;
	const struct measure *measure = find_measure(name, &lane);
	const struct unit *unit = measure ? units[measure->gauge] : nullptr;
	bool is_temperature = measure && measure->gauge == GAUGE_TEMPERATURE;
	double value;

	if (!measure)
		return true;
	text[strcspn(text, ",")] = '\0';
	if (!parse_measure(text, unit->name, -1e9, 1e9, &value) &&
	    !parse_measure(text, (++unit)->name, -1e9, 1e9, &value))
		return source_fail(reading->source, "\"%.40s\" is no amount of %s", text,
		                   unit->name);
	if (value <= -999 || (!is_temperature && (measure->threshold < 0 ? value < 0 : value <= 0)))
		return true;
	value = round(value * unit->size);
	if (is_temperature ? fabs(value) > INT16_MAX : value > UINT16_MAX)
		return source_fail(reading->source, "no module can measure %.40s", text);
	if (measure->threshold < 0)
		reading->module.readings[measure->gauge][lane] = (int32_t)value;
	else
		reading->module.thresholds[measure->gauge][measure->threshold] = (int32_t)value;
	return true;
}

static bool take_length(struct reading *reading, const char *text)
{
	double metres;

	if (!parse_measure(text, "m", 0, UINT16_MAX / 10.0, &metres))
		return source_fail(reading->source, "\"%.40s\" is no length in metres", text);
	reading->module.length_dm = (uint16_t)lround(10 * metres);
	reading->has_length = metres > 0;
	return true;
}

static void copy_word(char *room, size_t size, struct word word)
{
	word = word_trim(word);
	snprintf(room, size, "%.*s", (int)MIN(word.length, size), word.text);
}

static bool take_line(struct reading *reading, const char *line)
{
	const char *colon = strchr(line, ':');
	char name[40], text[80];

	if (take_text(&line, "Port="))
		return begin_block(reading, line);
	if (!reading->port || !colon)
		return true;
	copy_word(name, sizeof(name), (struct word){ line, colon - line });
	copy_word(text, sizeof(text), word_of(colon + 1));
	if (!*text || !strcasecmp(text, "NA") || !strncasecmp(text, "N/A", strlen("N/A")))
		return true;
	if (take_identity(&reading->module, name, text))
		return reading->says_anything = true;
	return strcmp(name, "Length") ? take_measure(reading, name, text)
	                              : take_length(reading, text);
}

bool cables_read(struct source *source)
{
	struct reading reading = { source };
	bool ok = true;

	index_guids(&reading);
	for (const char *line; ok && (line = source_line(source));)
		ok = take_line(&reading, line);
	end_block(&reading);
	HASH_CLEAR(hh, reading.by_guid);
	free(reading.owners);
	return ok;
}
