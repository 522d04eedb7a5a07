/* `fauxfab sample` has two halves. Each sends MADs from a host, as a tool would. */
#include <math.h>

#include "model/extras.h"
#include "ops/operation.h"
#include "wire/pma.h"

#define ATTEMPTS 32 /* A cable may be lossy. */

struct values {
	const struct port *port;
	const struct host *host;
	uint64_t interval_ns, delay_ns;
};

struct exchange {
	struct mad_file file;
	uint8_t mad[MAD_IB_SIZE];
	bool is_answered;
};

static void keep_answer(struct mad_file *file, const struct ib_user_mad_hdr *header,
                        const uint8_t *mad, size_t length)
{
	struct exchange *exchange = container_of(file, struct exchange, file);

	exchange->is_answered = !header->status;
	memcpy(exchange->mad, mad, MIN(length, sizeof(exchange->mad)));
}

/* A device's agent answers at once or never. `value` is sent, and replaced by the answer. */
static bool ask(struct invocation *invocation, const struct values *given, uint8_t method,
                uint16_t attribute, const struct layout *layout, void *value)
{
	const struct host *host =
		given->host ?: lookup_host(invocation->fabric, nullptr, invocation->error);
	const struct port *port = given->port;
	struct mad_service *service = &invocation->emulator->sim.service;
	struct exchange exchange = {};
	struct umad_write write = {
		.header = { .timeout_ms = 1,
		            .qpn = htobe32(QP_GSI),
		            .lid = htobe16(port_end(invocation->fabric, port)->lid) },
		.mad = exchange.mad,
		.length = sizeof(exchange.mad),
	};

	if (!port_profile(invocation->fabric, port)->sample_slots)
		return error_set(invocation->error, "only InfiniBand devices have a sampler");
	mad_init(exchange.mad, CLASS_PERFORMANCE, PMA_CLASS_VERSION, method, attribute, 0);
	layout->encode(value, exchange.mad + PMA_DATA_OFFSET);
	for (unsigned attempt = 0; attempt < ATTEMPTS && !exchange.is_answered; attempt++) {
		exchange.file = (struct mad_file){ .deliver = keep_answer };
		mad_file_open(&exchange.file, service, host_default_port(invocation->fabric, host));
		mad_file_register(&exchange.file, &(struct ib_user_mad_reg_req2){ .qpn = QP_GSI });
		mad_file_write(&exchange.file, &write);
		mad_service_flush(service);
		mad_file_close(&exchange.file);
	}
	if (!exchange.is_answered || mad_status(exchange.mad))
		return error_set(invocation->error, "%s %s the request from %s",
		                 port_label(invocation->fabric, port).text,
		                 exchange.is_answered ? "refused" : "did not answer",
		                 host_label(invocation->fabric, host).text);
	layout->decode(exchange.mad + PMA_DATA_OFFSET, value);
	return true;
}

static bool read_ticks(struct invocation *invocation, const char *name, uint64_t ns, double tick_ns,
                       uint32_t *ticks)
{
	*ticks = (uint32_t)MIN(round((double)ns / tick_ns), UINT32_MAX);
	return *ticks < UINT32_MAX ||
	       error_set(invocation->error, "this port's sampler lets --%s be at most %.2f s", name,
	                 UINT32_MAX * tick_ns / NS_PER_S);
}

static json_t *run_start(struct invocation *invocation, const struct values *given)
{
	const struct port *port = given->port;
	struct samples_control control = { .port_number = port->number };
	double tick_ns = port_tick_ns(invocation->fabric, port);
	uint16_t tag;

	if (!ask(invocation, given, METHOD_GET, PMA_ATTR_SAMPLES_CONTROL, &ib_samples_control,
	         &control) ||
	    !read_ticks(invocation, "interval", given->interval_ns, tick_ns,
	                &control.interval_ticks) ||
	    !read_ticks(invocation, "delay", given->delay_ns, tick_ns, &control.delay_ticks))
		return nullptr;
	tag = ++control.tag;
	for (unsigned slot = 0; slot < PMA_SAMPLE_SLOTS; slot++)
		control.selectors[slot] = slot + 1 < SAMPLE_SELECTORS ? slot + 1 : 0;
	if (!ask(invocation, given, METHOD_SET, PMA_ATTR_SAMPLES_CONTROL, &ib_samples_control,
	         &control))
		return nullptr;
	if (control.tag != tag)
		return invocation_fail(
			invocation, "another sample is in progress at %s",
			node_label(invocation->fabric, port_node(invocation->fabric, port)).text);
	return json_pack("{s:o, s:i, s:f, s:f, s:f}", "port", port_json(invocation->fabric, port),
	                 "tag", tag, "tick_ns", tick_ns, "delay_s",
	                 control.delay_ticks * tick_ns / NS_PER_S, "interval_s",
	                 control.interval_ticks * tick_ns / NS_PER_S);
}

/* clang-format off */
#define PARAMETERS { \
	{ "port", AS(PORT, port) }, \
	{ "interval", AS(TIME, interval_ns), "how long to count (default: 100ms)", .fallback = "100ms" }, \
	{ "delay", AS(TIME, delay_ns), "how long to wait first (default: none)" }, \
	{ "host", AS(HOST, host), "from which the MADs are sent (default: the first host)", "HOST" }, \
}
/* clang-format on */

const struct operation sample_start_operation = {
	.name = "sample start",
	.parameters = PARAMETERS,
	.run = run_start,
};

/* It returns the tag and the counters. While the sample runs it has neither, and sends no MAD. */
static json_t *run_result(struct invocation *invocation, const struct values *given)
{
	const struct fabric *fabric = invocation->fabric;
	const struct port *port = given->port;
	struct samples_result result = {};
	json_t *counters;

	if (sample_is_in_progress(&port_extras(fabric, port_addressed(fabric, port))->sample))
		return json_pack("{s:b}", "paused", fabric->image->clock.is_paused);
	if (!ask(invocation, given, METHOD_GET, PMA_ATTR_SAMPLES_RESULT_EXTENDED,
	         &ib_samples_result_extended, &result))
		return nullptr;
	counters = json_object();
	for (unsigned selector = 1; selector < SAMPLE_SELECTORS; selector++)
		json_object_set_new(counters, counter_name(sample_counter(selector)).text,
		                    json_count(result.counters[selector - 1]));
	return json_pack("{s:i, s:o}", "tag", result.tag, "counters", counters);
}

const struct operation sample_result_operation = {
	.name = "sample result",
	.parameters = PARAMETERS,
	.run = run_result,
};
