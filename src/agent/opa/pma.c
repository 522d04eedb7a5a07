/* Omni-Path's performance agent: further views on the one counter store. */
#include "agent/ib/pma.h"
#include "agent/opa/agents.h"
#include "model/counters/waiting.h"
#include "model/extras.h"
#include "wire/class_info.h"

#define DATA_OFFSET MAD_HEADER_SIZE
#define DATA_SIZE   (MAD_MAX_SIZE - DATA_OFFSET)

/* Most requests start with a mask of 256 ports and two more words, which the response repeats. */
#define SELECTION_SIZE 40
#define VLS_THAT_EXIST 0x80ff

#define STATUS_TOO_LARGE 0x0100

#define ERROR_INFO_SIZE 72

#define PACKETS_PER_S 1e6 /* about what a busy link has, to judge errors against */

#define ZERO_BY_VL (CTR_NONE + 1) /* each VL has the field, and nothing moves it */

struct counter_row {
	uint16_t counter, by_vl;
	uint8_t bytes;
};

/* In the order of PortStatus, and of the bits that clear them from the top down. */
/* clang-format off */
static const struct counter_row rows[] = {
	{ CTR_XMIT_WORDS,            CTR_VL_XMIT_WORDS,     8 },
	{ CTR_RCV_WORDS,             CTR_VL_RCV_WORDS,      8 },
	{ CTR_XMIT_PACKETS,          CTR_VL_XMIT_PACKETS,   8 },
	{ CTR_RCV_PACKETS,           CTR_VL_RCV_PACKETS,    8 },
	{ CTR_XMIT_MULTICAST,        CTR_NONE,              8 },
	{ CTR_RCV_MULTICAST,         CTR_NONE,              8 },
	{ CTR_XMIT_WAIT,             CTR_VL_XMIT_WAIT,      8 },
	{ CTR_CONGESTION,            CTR_VL_CONGESTION,     8 },
	{ CTR_RCV_FECN,              CTR_VL_RCV_FECN,       8 },
	{ CTR_RCV_BECN,              CTR_VL_RCV_BECN,       8 },
	{ CTR_CONGESTED_TIME,        CTR_VL_CONGESTED_TIME, 8 },
	{ CTR_WASTED_TIME,           ZERO_BY_VL,            8 },
	{ CTR_WAITING_WITH_DATA,     ZERO_BY_VL,            8 },
	{ CTR_BUBBLES,               ZERO_BY_VL,            8 },
	{ CTR_MARKS,                 CTR_VL_MARKS,          8 },
	/* The errors. */
	{ CTR_RCV_CONSTRAINT,        CTR_NONE,              8 },
	{ CTR_RCV_RELAY_ERRORS,      CTR_NONE,              8 },
	{ CTR_XMIT_DISCARDS,         CTR_VL_XMIT_DISCARDS,  8 },
	{ CTR_XMIT_CONSTRAINT,       CTR_NONE,              8 },
	{ CTR_RCV_REMOTE_ERRORS,     CTR_NONE,              8 },
	{ CTR_LINK_INTEGRITY_ERRORS, CTR_NONE,              8 },
	{ CTR_RCV_ERRORS,            CTR_NONE,              8 },
	{ CTR_BUFFER_OVERRUNS,       CTR_NONE,              8 },
	{ CTR_CONFIGURATION_ERRORS,  CTR_NONE,              8 },
	{ CTR_LINK_ERROR_RECOVERY,   CTR_NONE,              4 },
	{ CTR_LINK_DOWNED,           CTR_NONE,              4 },
	{ CTR_UNCORRECTABLE_ERRORS,  CTR_NONE,              1 },
};
/* clang-format on */

#define FIRST_ERROR_ROW 15

/* A port's record: 8 bytes, these rows, up to 8 more bytes, and the same rows for each VL. */
struct view {
	const struct counter_row *first, *end;
	unsigned size, vl_size;
};

static const struct view status_view = { rows, rows + ARRAY_SIZE(rows), 216, 112 };
static const struct view data_view = { rows, rows + FIRST_ERROR_ROW, 136, 104 };
static const struct view error_view = { rows + FIRST_ERROR_ROW, rows + ARRAY_SIZE(rows), 96, 8 };

static unsigned record_size(const struct view *view, uint32_t vls)
{
	return view->size + __builtin_popcount(vls) * view->vl_size;
}

/* From 5 for a sound link down to 1; 0 for none. */
static unsigned link_quality(const struct fabric *fabric, const struct port *port)
{
	const struct port_extras *extras = port_extras(fabric, port);
	double loss = extras->loss + extras->errors_per_s / PACKETS_PER_S;

	if (port->state == PORT_DOWN)
		return 0;
	return loss == 0 ? 5 : loss < 1e-6 ? 4 : loss < 1e-4 ? 3 : loss < 1e-2 ? 2 : 1;
}

static void read_counters(struct request *request, struct port *port, uint64_t values[CTR_COUNT])
{
	struct fabric *fabric = request->fabric;

	if (waiting_needs_folding(fabric, port) && !fabric->is_writer) {
		request->verdict = AGENT_NEEDS_WRITER;
	} else if (waiting_needs_folding(fabric, port)) {
		waiting_fold(fabric, port);
		opa_port_edit(fabric, port)->lanes_at_last_reading = width_lanes(port->rate.width);
	}
	port_read_counters(fabric, port, &request->walk->path, values);
	if (node_profile(request->node)->traits & TRAIT_CLAMPS_WAIT)
		values[CTR_XMIT_WAIT] = MIN(values[CTR_XMIT_WAIT], waiting_cycles(values));
}

static uint64_t row_value(const struct counter_row *row, const uint64_t values[CTR_COUNT])
{
	return MIN(values[row->counter], bits_max(8 * row->bytes));
}

/* Returns where the port's own counters end. */
static uint8_t *record_encode(const struct view *view, const struct port *port, uint32_t vls,
                              const uint64_t values[CTR_COUNT], uint8_t *record)
{
	uint8_t *at = record + 8, *vl_at = record + view->size;

	memset(record, 0, record_size(view, vls));
	*record = port->number;
	for (const struct counter_row *row = view->first; row < view->end; at += row++->bytes)
		bytes_put(at, row->bytes, row_value(row, values));
	for (; vls; vls &= vls - 1) {
		for (const struct counter_row *row = view->first; row < view->end; row++) {
			if (row->by_vl < CTR_NONE)
				bytes_put(vl_at, 8, values[row->by_vl + __builtin_ctz(vls)]);
			vl_at += row->by_vl == CTR_NONE ? 0 : 8;
		}
	}
	return at;
}

/* Each handler finds the request in `data`, and leaves its response and that one's size there. */

static unsigned status_get(struct request *request, uint8_t *data, unsigned *size)
{
	uint32_t vls = bits_get(data, 32, 32);
	struct port *port = request_port(request, *data);
	uint64_t values[CTR_COUNT];

	if (record_size(&status_view, vls) > DATA_SIZE)
		return STATUS_TOO_LARGE;
	if (!port || modifier_count(request->modifier) != 1 || vls & ~VLS_THAT_EXIST)
		return MAD_INVALID_FIELD;
	read_counters(request, port, values);
	*record_encode(&status_view, port, vls, values, data) = link_quality(request->fabric, port);
	bits_put(data, 32, 32, vls);
	*size = record_size(&status_view, vls);
	return MAD_OK;
}

struct selection {
	struct port *ports[NODE_MAX_PORTS + 1];
	unsigned count;
};

/* The ports of the mask, each of which will get `each` bytes of the response. */
static unsigned select_ports(const struct request *request, const uint8_t *data, unsigned each,
                             struct selection *selection)
{
	selection->count = 0;
	for (unsigned word = 0; word < 4; word++) {
		for (uint64_t mask = bits_get(data, 192 - 64 * word, 64); mask; mask &= mask - 1) {
			unsigned number = 64 * word + __builtin_ctzll(mask);

			if (!node_has_port(request->node, number) ||
			    (!node_is_switch(request->node) && number != request->port->number))
				return MAD_INVALID_FIELD;
			selection->ports[selection->count++] =
				node_port(request->fabric, request->node, number);
		}
	}
	if (!selection->count || (each && selection->count != modifier_count(request->modifier)))
		return MAD_INVALID_FIELD;
	if (SELECTION_SIZE + selection->count * each <= DATA_SIZE)
		return MAD_OK;
	return node_is_switch(request->node) ? STATUS_TOO_LARGE : MAD_INVALID_FIELD;
}

/* A resolution other than 0 drops that many low bits, and a few more. */
static uint64_t error_summary(const uint64_t values[CTR_COUNT], uint8_t resolutions)
{
	unsigned integrity = resolutions >> 4, recovery = resolutions & 0xf;
	uint64_t sum = 0;

	for (const struct counter_row *row = error_view.first; row < error_view.end; row++) {
		if (row->counter == CTR_LINK_INTEGRITY_ERRORS)
			sum += values[row->counter] >> (integrity ? integrity + 8 : 0);
		else if (row->counter == CTR_LINK_ERROR_RECOVERY)
			sum += values[row->counter] >> (recovery ? recovery + 2 : 0);
		else
			sum += row_value(row, values);
	}
	return sum;
}

static unsigned counters_get(struct request *request, uint8_t *data, unsigned *size)
{
	bool is_data = mad_attribute(request->mad) == PMA_ATTR_DATA_COUNTERS;
	const struct view *view = is_data ? &data_view : &error_view;
	uint32_t vls = bits_get(data, 256, 32);
	struct selection selection;
	unsigned status = vls & ~VLS_THAT_EXIST
	                          ? MAD_INVALID_FIELD
	                          : select_ports(request, data, record_size(view, vls), &selection);

	if (status)
		return status;
	*size = SELECTION_SIZE;
	for (unsigned i = 0; i < selection.count; i++, *size += record_size(view, vls)) {
		uint8_t *record = data + *size, *end;
		uint64_t values[CTR_COUNT];

		read_counters(request, selection.ports[i], values);
		end = record_encode(view, selection.ports[i], vls, values, record);
		if (is_data) {
			record[7] = link_quality(request->fabric, selection.ports[i]);
			bytes_put(end, 8, error_summary(values, data[SELECTION_SIZE - 1]));
		}
	}
	return MAD_OK;
}

static unsigned status_clear(struct request *request, uint8_t *data, unsigned *size)
{
	uint16_t counters[CTR_COUNT];
	struct selection selection;
	unsigned count = 0;

	if (select_ports(request, data, 0, &selection) ||
	    (!node_is_switch(request->node) && modifier_count(request->modifier) != 1))
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!bits_get(data, 256 + i, 1))
			continue;
		counters[count++] = rows[i].counter;
		for (unsigned vl = 0; rows[i].by_vl < CTR_NONE && vl < 16; vl++)
			counters[count++] = rows[i].by_vl + vl;
		if (rows[i].counter == CTR_XMIT_WAIT)
			counters[count++] = CTR_PAST_WAIT_CYCLES;
	}
	for (unsigned i = 0; i < selection.count; i++)
		port_set_counters(request->fabric, selection.ports[i], &request->walk->path,
		                  counters, count, 0);
	*size = SELECTION_SIZE - 4;
	return MAD_OK;
}

static void latches_encode(const struct latched_error *latches, uint8_t *record)
{
	static const uint8_t offsets[LATCH_COUNT] = { 8, 32, 40, 48, 56, 64, 66 };

	for (unsigned kind = 0; kind < LATCH_COUNT; kind++) {
		const struct latched_error *error = &latches[kind];
		uint8_t *at = record + offsets[kind];

		*at = error->is_set << 7 | error->code;
		if (kind == LATCH_XMIT_CONSTRAINT || kind == LATCH_RCV_CONSTRAINT) {
			bits_put(at, 16, 16, error->pkey);
			bits_put(at, 32, 32, error->slid);
		} else if (kind == LATCH_RELAY) {
			bits_put(at, 8, 24, error->slid);
			bits_put(at, 40, 24, error->dlid);
		}
	}
}

/* A Set clears the chosen kinds, and is answered with its own request. */
static unsigned error_info(struct request *request, uint8_t *data, unsigned *size)
{
	struct selection selection;
	unsigned status =
		select_ports(request, data, request->is_set ? 0 : ERROR_INFO_SIZE, &selection);

	if (status)
		return status;
	*size = SELECTION_SIZE;
	for (struct port **port = selection.ports; port < selection.ports + selection.count;
	     port++) {
		for (unsigned kind = 0; request->is_set && kind < LATCH_COUNT; kind++)
			if (bits_get(data, 256 + kind, 1))
				opa_port_edit(request->fabric, *port)->latches[kind].is_set = false;
		if (request->is_set)
			continue;
		memset(data + *size, 0, ERROR_INFO_SIZE);
		data[*size] = (*port)->number;
		latches_encode(opa_port(request->fabric, *port)->latches, data + *size);
		*size += ERROR_INFO_SIZE;
	}
	return MAD_OK;
}

static unsigned class_port_info_get(struct request *request, uint8_t *data, unsigned *size)
{
	request->attribute = &agent_class_port_info;
	*size = OPA_CLASS_PORT_INFO_SIZE;
	return attribute_get(request, data, *size);
}

static const struct handler {
	uint16_t id;
	uint8_t method;
	unsigned (*serve)(struct request *request, uint8_t *data, unsigned *size);
} handlers[] = {
	{ PMA_ATTR_PORT_STATUS, METHOD_GET, status_get },
	{ PMA_ATTR_DATA_COUNTERS, METHOD_GET, counters_get },
	{ PMA_ATTR_ERROR_COUNTERS, METHOD_GET, counters_get },
	{ PMA_ATTR_ERROR_INFO, METHOD_GET, error_info },
	{ PMA_ATTR_ERROR_INFO, METHOD_SET, error_info },
	{ PMA_ATTR_CLEAR_PORT_STATUS, METHOD_SET, status_clear },
	{ ATTR_CLASS_PORT_INFO, METHOD_GET, class_port_info_get },
};

/* A port that is itself a full manager listens to no limited one. */
static bool key_is_enough(const struct request *request)
{
	uint16_t pkey = opa_request_pkey(request);
	const uint16_t *table = pkey_table(request->fabric, request->port);

	if (pkey != PKEY_LIMITED_MANAGER)
		return request->walk->looped || pkey == PKEY_FULL_MANAGER;
	for (unsigned i = 0; i < pkey_table_size(request->fabric, request->port); i++)
		if (table[i] == PKEY_FULL_MANAGER)
			return false;
	return true;
}

enum agent_verdict opa_pma_receive(struct request *request, uint8_t *mad)
{
	unsigned size = 0,
		 status = mad_is_get_or_set(mad) ? MAD_UNSUPPORTED : MAD_UNSUPPORTED_METHOD;

	if (request->dialect == DIALECT_IB)
		return pma_receive_for_opa(request, mad);
	if (!key_is_enough(request) ||
	    (node_is_switch(request->node) && request->packet->pkey != PKEY_FULL_MANAGER))
		return AGENT_SILENT;
	if (mad[MAD_CLASS_VERSION] != MAD_OPA_VERSION)
		return opa_reply(request, mad, MAD_BAD_VERSION, request->packet->length);
	if (request->is_set && !request->fabric->is_writer)
		return AGENT_NEEDS_WRITER;
	for (const struct handler *handler = handlers; handler < handlers + ARRAY_SIZE(handlers);
	     handler++)
		if (handler->id == mad_attribute(mad) && handler->method == mad[MAD_METHOD])
			status = handler->serve(request, mad + DATA_OFFSET, &size);
	if (request->verdict != AGENT_REPLIED)
		return request->verdict;
	return opa_reply(request, mad, status, DATA_OFFSET + size);
}
