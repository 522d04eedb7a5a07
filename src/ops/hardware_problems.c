/* These are the words in which `status` tells of modules and of the hardware around a chip. */
#include <math.h>

#include "model/noise.h"
#include "ops/problems.h"

static void describe_reading(const struct module *module, enum gauge gauge, unsigned lane,
                             struct error *text)
{
	double value = module->readings[gauge][lane];
	double dbm = 10 * log10(MAX(value, 1) / UNITS_PER_MW);

	if (gauge == GAUGE_TEMPERATURE)
		error_append(text, ", has a module at %.4g C", value / UNITS_PER_DEGREE);
	else if (gauge == GAUGE_VOLTAGE)
		error_append(text, ", has a module at %.3g V", value / UNITS_PER_VOLT);
	else if (gauge == GAUGE_TX_BIAS)
		error_append(text, ", drives a laser with %.3g mA", value / UNITS_PER_MA);
	else
		error_append(text, ", %s %.1f dBm", gauge == GAUGE_RX_POWER ? "receives" : "sends",
		             dbm);
}

/* Of the lanes that were given a value or have passed a threshold, it names the worst. */
static void describe_gauge(const struct module *module, enum gauge gauge, unsigned set_lanes,
                           bool judges, struct error *text)
{
	static const char *const passed[] = { "high alarm", "low alarm", "high warning",
		                              "low warning" };
	const int32_t *readings = module->readings[gauge];
	unsigned lanes = 0, threshold = 0, worst;

	while (judges && threshold < THRESHOLD_COUNT &&
	       !(lanes = module_lanes_past(module, gauge, threshold)))
		threshold++;
	if (!lanes && !set_lanes)
		return;
	worst = __builtin_ctz(lanes ?: set_lanes);
	for (unsigned lane = 0; lane < gauge_lanes(gauge); lane++)
		if ((lanes ?: set_lanes) & BIT(lane) && readings[lane] < readings[worst])
			worst = lane;
	describe_reading(module, gauge, worst, text);
	if ((lanes ?: set_lanes) != BIT(gauge_lanes(gauge)) - 1)
		error_append(text, " on lane %u", worst + 1);
	if (lanes)
		error_append(text, " (%s)", passed[threshold]);
}

/* A link that is down for another reason has no light, which is no news. */
void describe_module(const struct fabric *fabric, const struct port *port, struct error *text)
{
	const struct port_extras *extras = port_extras(fabric, port);
	const struct module_faults *faults = &extras->faults.module;
	const unsigned set_lanes[GAUGE_COUNT] = { [GAUGE_TEMPERATURE] = faults->has_temperature,
		                                  [GAUGE_RX_POWER] = faults->dimmed_lanes };
	struct module module;

	if (extras->faults.ber > 0)
		error_append(text, ", has a raw bit error rate of %g", extras->faults.ber);
	if (*faults->vendor)
		error_append(text, ", has a module from \"%s\"", faults->vendor);
	if (*faults->serial)
		error_append(text, ", has a module with the serial \"%s\"", faults->serial);
	if ((!extras->module && !module_has_faults(faults)) ||
	    !port_read_module(fabric, port, &module))
		return;
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		describe_gauge(&module, gauge, set_lanes[gauge],
		               gauge < GAUGE_RX_POWER || set_lanes[gauge] ||
		                       port->state != PORT_DOWN,
		               text);
}

void describe_hardware(const struct fabric *fabric, const struct node *node, struct error *text)
{
	const struct hardware_faults *faults = &node_hardware(fabric, node)->faults;
	double degrees = (double)node_temperature(fabric, node) / EIGHTHS;

	if (*faults->firmware)
		error_append(text, ", has firmware %s", node_firmware_text(fabric, node).text);
	if (*faults->psid)
		error_append(text, ", has the PSID \"%s\"", faults->psid);
	if (faults->slot.lanes || faults->slot.generation)
		error_append(text, ", has a PCIe link of only x%u at %g GT/s",
		             node_pci_link(fabric, node).lanes,
		             pci_gt_per_s(node_pci_link(fabric, node).generation));
	if (faults->has_numa_node)
		error_append(text, ", is on NUMA node %d", faults->numa_node);
	if (faults->has_temperature || degrees > CHIP_WARM_DEGREES)
		error_append(text, ", has a temperature of %g C", degrees);
	for (unsigned fan = 0; fan < FANS; fan++)
		if (faults->odd_fans & BIT(fan))
			error_append(text, ", has fan %u at %u rpm", fan + 1, faults->fan_rpm[fan]);
	for (unsigned supply = 0; supply < POWER_SUPPLIES; supply++)
		if (faults->supplies[supply] != SUPPLY_OK)
			error_append(text, ", has power supply %u %s", supply,
			             faults->supplies[supply] == SUPPLY_FAILED ? "failed"
			                                                       : "absent");
}
