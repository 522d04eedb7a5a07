/* `node set` gives a node other firmware, a worse slot, or trouble with its box. */
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "model/hardware.h"
#include "ops/node.h"

#define NUMA_NODE_MAX 1023

struct values {
	struct nodes nodes;
	uint8_t key;
	const char *text;
};

static bool take_firmware(const char *text, struct hardware_faults *faults)
{
	for (unsigned i = 0; i < ARRAY_SIZE(faults->firmware); i++) {
		uint64_t part;

		if ((i && !take_text(&text, ".")) || !take_decimal(&text, &part) ||
		    part > UINT16_MAX)
			return false;
		faults->firmware[i] = part;
	}
	return !*text && *faults->firmware;
}

static bool take_psid(const char *text, struct hardware_faults *faults)
{
	return copy_printable(faults->psid, sizeof(faults->psid), text);
}

static bool take_lanes(const char *text, struct hardware_faults *faults)
{
	double lanes;

	if (!parse_measure(text + (*text == 'x' || *text == 'X'), "x", 1, 16, &lanes))
		return false;
	faults->slot.lanes = BIT(top_bit((unsigned)lanes));
	return faults->slot.lanes == lanes;
}

static bool take_generation(const char *text, struct hardware_faults *faults)
{
	bool is_named = !strncasecmp(text, "gen", strlen("gen"));
	double number;

	if (!parse_measure(text + (is_named ? strlen("gen") : 0), is_named ? "" : "GT/s", 1, 64,
	                   &number))
		return false;
	for (unsigned generation = 1; generation <= PCI_GENERATION_MAX; generation++) {
		faults->slot.generation = generation;
		if (number == (is_named ? generation : pci_gt_per_s(generation)))
			return true;
	}
	return false;
}

static bool take_numa_node(const char *text, struct hardware_faults *faults)
{
	double number = 0;

	faults->has_numa_node = parse_measure(text, "", -1, NUMA_NODE_MAX, &number);
	faults->numa_node = (int16_t)number;
	return faults->has_numa_node && faults->numa_node == number;
}

static bool take_temperature(const char *text, struct hardware_faults *faults)
{
	double degrees = 0;

	faults->has_temperature = parse_measure(text, "C", -50, 200, &degrees);
	faults->temperature = (int16_t)(degrees * EIGHTHS);
	return faults->has_temperature;
}

/* It takes "N:" if that is there, and leaves `*number` alone otherwise. */
static void take_which(const char **text, uint64_t *number)
{
	const char *rest = *text;
	uint64_t found;

	if (take_decimal(&rest, &found) && take_text(&rest, ":")) {
		*number = found;
		*text = rest;
	}
}

static bool take_fan(const char *text, struct hardware_faults *faults)
{
	uint64_t fan = 1;
	double rpm = 0;

	take_which(&text, &fan);
	if (--fan >= FANS)
		return false;
	faults->odd_fans &= ~BIT(fan);
	faults->fan_rpm[fan] = 0;
	if (!strcasecmp(text, "ok"))
		return true;
	if (strcasecmp(text, "failed") != 0 && !parse_measure(text, "rpm", 0, UINT16_MAX, &rpm))
		return false;
	faults->odd_fans |= BIT(fan);
	faults->fan_rpm[fan] = (uint16_t)rpm;
	return true;
}

static bool take_supply(const char *text, struct hardware_faults *faults)
{
	static const char *const states[] = { "ok", "failed", "absent" };
	uint64_t supply = 0;

	take_which(&text, &supply);
	for (unsigned state = 0; supply < POWER_SUPPLIES && state < ARRAY_SIZE(states); state++) {
		faults->supplies[supply] = state;
		if (!strcasecmp(text, states[state]))
			return true;
	}
	return false;
}

/* Each row has a key, its parser, what that takes, and the traits of which a node needs one. */
/* clang-format off */
#define KEYS(X) \
	X("firmware",     take_firmware,    "a version such as 28.41.1000", TRAIT_MELLANOX | TRAIT_HFI1 | TRAIT_HNS_COUNTERS) \
	X("psid",         take_psid,        "1 to 16 characters of ASCII", TRAIT_MELLANOX) \
	X("pcie-width",   take_lanes,       "1, 2, 4, 8 or 16", TRAIT_ADAPTER) \
	X("pcie-speed",   take_generation,  "2.5, 5, 8, 16, 32 or 64 GT/s, or gen1 to gen6", TRAIT_ADAPTER) \
	X("numa",         take_numa_node,   "a node from 0 to 1023, or -1 for none", TRAIT_ADAPTER) \
	X("temperature",  take_temperature, "from -50 to 200 C", TRAIT_MELLANOX | TRAIT_HFI1) \
	X("fan",          take_fan,         "failed, ok or a speed in rpm, perhaps after a fan's number from 1 to 6, " \
	                                    "as in 3:failed", TRAIT_SWITCH) \
	X("power-supply", take_supply,      "failed, absent or ok, perhaps after 0: or 1:", TRAIT_SWITCH)

#define X(name, ...) name,
static const char *const key_names[] = { KEYS(X) };
#undef X

static const struct key {
	bool (*take)(const char *text, struct hardware_faults *faults);
	const char *expected;
	uint64_t traits;
} keys[] = {
#define X(name, ...) { __VA_ARGS__ },
	KEYS(X)
#undef X
};
/* clang-format on */

/* A slot that is as good as the adapter is no fault. */
static bool faults_after(struct invocation *invocation, const struct values *given,
                         const struct node *node, struct hardware_faults *faults)
{
	const struct key *key = &keys[given->key];
	struct pci_link best = node_pci_capability(node), *slot = &faults->slot;

	*faults = node_hardware(invocation->fabric, node)->faults;
	if (!key->take(given->text, faults))
		return argument_refuse(invocation, "value", key->expected);
	if (slot->lanes > best.lanes || slot->generation > best.generation)
		return error_set(invocation->error, "%s can do no more than x%u at %g GT/s",
		                 node_label(invocation->fabric, node).text, best.lanes,
		                 pci_gt_per_s(best.generation));
	slot->lanes = slot->lanes == best.lanes ? 0 : slot->lanes;
	slot->generation = slot->generation == best.generation ? 0 : slot->generation;
	return true;
}

static bool check_set(struct invocation *invocation, const struct values *given)
{
	struct hardware_faults faults;
	bool suits_any = false;

	for_each_named(node, invocation->fabric, given->nodes) {
		if (!node_has(node, keys[given->key].traits))
			continue;
		if (!faults_after(invocation, given, node, &faults))
			return false;
		suits_any = true;
	}
	return suits_any || error_set(invocation->error, "%s is a kind of device that shows no %s",
	                              node_label(invocation->fabric, given->nodes.first).text,
	                              key_names[given->key]);
}

static json_t *run_set(struct invocation *invocation, const struct values *given)
{
	struct hardware_faults faults;

	for_each_named(node, invocation->fabric, given->nodes)
		if (node_has(node, keys[given->key].traits) &&
		    faults_after(invocation, given, node, &faults))
			node_set_hardware_faults(invocation->fabric, node, faults);
	return node_json(invocation->fabric, given->nodes.first);
}

const struct operation node_set_operation = {
	.name = "node set",
	.summary = "Set a node's firmware, psid, pcie-width, pcie-speed, numa, temperature, fan or power-supply",
	.example = "node set host3 pcie-width 8",
	.parameters = {
		{ NODES },
		{ "key", AS(CHOICE, key), CHOICES(key_names),
		  .expected = "firmware, psid, pcie-width, pcie-speed, numa, temperature, fan or power-supply" },
		{ "value", AS(TEXT, text) },
	},
	.check = check_set,
	.run = run_set,
};
