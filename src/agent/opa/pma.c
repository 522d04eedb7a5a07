/* Omni-Path's performance agent adds further views on the one counter store. */
#include "agent/ib/pma.h"
#include "agent/opa/agents.h"
#include "model/counters/waiting.h"
#include "model/extras.h"
#include "model/noise.h"
#include "wire/class_info.h"

#define DATA_OFFSET MAD_HEADER_SIZE
#define DATA_SIZE   (MAD_MAX_SIZE - DATA_OFFSET)

/* Most requests start with a mask of 256 ports and two more words, which the response repeats. */
#define SELECTION_SIZE 40
#define VLS_THAT_EXIST 0x80ff

#define ERROR_INFO_SIZE 72

#define PACKETS_PER_S 1e6 /* Errors are judged against this rough rate of a busy link. */

struct counter_row {
	uint16_t counter, by_vl;
	uint8_t bytes;
};

/* The rows follow the order of PortStatus, and of the bits that clear them from the top down. */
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
	{ CTR_WASTED_TIME,           CTR_VL_WASTED_TIME,    8 },
	{ CTR_WAITING_WITH_DATA,     CTR_VL_WAITING_WITH_DATA, 8 },
	{ CTR_BUBBLES,               CTR_VL_BUBBLES,        8 },
	{ CTR_MARKS,                 CTR_VL_MARKS,          8 },
	/* The errors start here. */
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

/* A port's record has 8 bytes, these rows, up to 8 more bytes, and the same rows for each VL. */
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

/* The quality runs from 5 for a sound link down to 1, and is 0 without a link. */
static unsigned link_quality(const struct fabric *fabric, const struct port *port)
{
	const struct port_faults *faults = port_faults(fabric, port);
	double loss = port_loss(fabric, port) + faults->errors_per_s / PACKETS_PER_S;

	if (port->state == PORT_DOWN)
		return 0;
	return loss == 0 ? 5 : loss < 1e-6 ? 4 : loss < 1e-4 ? 3 : loss < 1e-2 ? 2 : 1;
}

static uint64_t cycles_of_all_vls(const uint64_t values[CTR_COUNT])
{
	uint64_t sum = 0;

	for (unsigned vl = 0; vl <= VL_MANAGEMENT; vl++)
		sum = add_saturating(sum, values[CTR_VL_WAIT_CYCLES + vl]);
	return sum;
}

/* Where an agent leaves a counter at 0, it leaves each VL's part of it too. */
static void read_counters(struct request *request, const struct view *view, const struct port *port,
                          uint32_t vls, uint64_t values[CTR_COUNT])
{
	if (view != &error_view && port_waits_in_cycles(request->fabric, port) &&
	    waiting_is_unread(request->fabric, port, vls) && request_may_write(request))
		waiting_read(request->writer, port, vls);
	port_report_counters(request->fabric, port, &request->walk->path, values);
	for (const struct counter_row *row = view->first; row < view->end; row++)
		if (row->by_vl != CTR_NONE &&
		    profile_leaves_blank(node_profile(request->node), row->counter))
			memset(values + row->by_vl, 0, (VL_MANAGEMENT + 1) * sizeof(*values));
	if (node_has(request->node, TRAIT_CLAMPS_WAIT))
		values[CTR_XMIT_WAIT] = MIN(values[CTR_XMIT_WAIT], cycles_of_all_vls(values));
}

static uint64_t row_value(const struct counter_row *row, const uint64_t values[CTR_COUNT])
{
	return MIN(values[row->counter], bits_max(8 * row->bytes));
}

/* It returns where the port's own counters end. */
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
			if (row->by_vl != CTR_NONE && vls & -vls & VLS_THAT_EXIST)
				bytes_put(vl_at, 8, values[row->by_vl + __builtin_ctz(vls)]);
			vl_at += row->by_vl == CTR_NONE ? 0 : 8;
		}
	}
	return at;
}

static enum mad_status status_get(struct request *request, void *data)
{
	struct pma_selection asked;
	const struct port *port;
	uint64_t values[CTR_COUNT];

	opa_one_port.decode(data, &asked);
	port = request_port(request, asked.port_number);
	if (record_size(&status_view, asked.select) > DATA_SIZE)
		return MAD_TOO_LARGE;
	if (!port || modifier_count(request->modifier) != 1 || asked.select & ~VLS_THAT_EXIST)
		return MAD_INVALID_FIELD;
	read_counters(request, &status_view, port, asked.select, values);
	*record_encode(&status_view, port, asked.select, values, data) =
		link_quality(request->fabric, port);
	asked.port_number = port->number;
	opa_one_port.encode(&asked, data);
	request->size = record_size(&status_view, asked.select);
	return MAD_OK;
}

struct selection {
	struct pma_selection asked;
	const struct port *ports[NODE_MAX_PORTS + 1];
	unsigned count;
};

/* hfi1 looks at the first word of ports alone, and for data counters at its lowest bit alone. */
static bool select_ports(const struct request *request, const uint8_t *data,
                         struct selection *selection)
{
	uint64_t *ports = selection->asked.ports;

	opa_many_ports.decode(data, &selection->asked);
	selection->count = 0;
	if (node_has(request->node, TRAIT_HFI1)) {
		ports[0] &= request->attribute->detail == &data_view ? -ports[0] : UINT64_MAX;
		ports[1] = ports[2] = ports[3] = 0;
	}
	for (unsigned word = 0; word < ARRAY_SIZE(selection->asked.ports); word++) {
		for (uint64_t mask = ports[word]; mask; mask &= mask - 1) {
			unsigned number = 64 * word + __builtin_ctzll(mask);

			if (!node_has_port(request->node, number) ||
			    (!node_is_switch(request->node) && number != request->port->number))
				return false;
			selection->ports[selection->count++] =
				node_port(request->fabric, request->node, number);
		}
	}
	return selection->count;
}

/* It starts a response in which every port is to get `each` bytes. */
static enum mad_status make_room(struct request *request, const struct selection *selection,
                                 unsigned each)
{
	if (selection->count != modifier_count(request->modifier))
		return MAD_INVALID_FIELD;
	if (SELECTION_SIZE + selection->count * each > DATA_SIZE)
		return node_is_switch(request->node) ? MAD_TOO_LARGE : MAD_INVALID_FIELD;
	request->size = SELECTION_SIZE + selection->count * each;
	return MAD_OK;
}

static bool is_chosen(const struct selection *selection, unsigned index)
{
	return selection->asked.select & BIT(31 - index);
}

/* A resolution other than 0 drops that many low bits, and a few more. */
static uint64_t error_summary(const uint64_t values[CTR_COUNT], const struct pma_selection *asked)
{
	unsigned integrity = asked->integrity_resolution, recovery = asked->recovery_resolution;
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

static enum mad_status records_get(struct request *request, void *data)
{
	const struct view *view = request->attribute->detail;
	uint8_t *record = (uint8_t *)data + SELECTION_SIZE;
	struct selection selection;
	enum mad_status status;
	uint32_t vls;

	if (!select_ports(request, data, &selection))
		return MAD_INVALID_FIELD;
	vls = selection.asked.select;
	/* For errors hfi1 takes any VLs, and gives zeros for those that it lacks. */
	if (vls & ~VLS_THAT_EXIST && !(view == &error_view && node_has(request->node, TRAIT_HFI1)))
		return MAD_INVALID_FIELD;
	status = make_room(request, &selection, record_size(view, vls));
	for (unsigned i = 0; !status && i < selection.count;
	     i++, record += record_size(view, vls)) {
		uint64_t values[CTR_COUNT];
		uint8_t *end;

		read_counters(request, view, selection.ports[i], vls, values);
		end = record_encode(view, selection.ports[i], vls, values, record);
		if (view == &data_view) {
			record[7] = link_quality(request->fabric, selection.ports[i]);
			bytes_put(end, 8, error_summary(values, &selection.asked));
		}
	}
	return status;
}

static unsigned list_with_vls(uint16_t *list, enum counter counter, enum counter by_vl)
{
	unsigned count = 0;

	list[count++] = counter;
	for (unsigned vl = 0; by_vl != CTR_NONE && vl <= VL_MANAGEMENT; vl++)
		list[count++] = by_vl + vl;
	return count;
}

static enum mad_status status_clear(struct request *request, const void *data)
{
	uint16_t counters[CTR_COUNT];
	struct selection selection;
	unsigned count = 0;

	if (!select_ports(request, data, &selection) ||
	    (!node_is_switch(request->node) && modifier_count(request->modifier) != 1))
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!is_chosen(&selection, i))
			continue;
		count += list_with_vls(counters + count, rows[i].counter, rows[i].by_vl);
		if (rows[i].counter == CTR_XMIT_WAIT)
			count += list_with_vls(counters + count, CTR_WAIT_CYCLES,
			                       CTR_VL_WAIT_CYCLES);
	}
	for (unsigned i = 0; i < selection.count; i++)
		port_set_counters(request->writer, selection.ports[i], &request->walk->path,
		                  counters, count, 0);
	request->size = SELECTION_SIZE - 4;
	return MAD_OK;
}

static enum mad_status error_info_get(struct request *request, void *data)
{
	static const struct {
		uint8_t offset;
		const struct layout *layout;
	} parts[LATCH_COUNT] = { { 8, &opa_plain_error },       { 32, &opa_plain_error },
		                 { 40, &opa_constraint_error }, { 48, &opa_constraint_error },
		                 { 56, &opa_relay_error },      { 64, &opa_plain_error },
		                 { 66, &opa_plain_error } };
	uint8_t *record = (uint8_t *)data + SELECTION_SIZE;
	struct selection selection;
	enum mad_status status = select_ports(request, data, &selection)
	                                 ? make_room(request, &selection, ERROR_INFO_SIZE)
	                                 : MAD_INVALID_FIELD;

	for (unsigned i = 0; !status && i < selection.count; i++, record += ERROR_INFO_SIZE) {
		const struct opa_port *opa = opa_port(request->fabric, selection.ports[i]);

		memset(record, 0, ERROR_INFO_SIZE);
		*record = selection.ports[i]->number;
		for (unsigned kind = 0; kind < LATCH_COUNT; kind++)
			parts[kind].layout->encode(&opa->latches[kind],
			                           record + parts[kind].offset);
	}
	return status;
}

/* hfi1 answers with room for its port's record, and leaves that empty. */
static enum mad_status error_info_clear(struct request *request, const void *data)
{
	unsigned record = node_has(request->node, TRAIT_HFI1) ? ERROR_INFO_SIZE : 0;
	struct selection selection;

	if (!select_ports(request, data, &selection) ||
	    (record && modifier_count(request->modifier) != 1))
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < selection.count; i++)
		for (unsigned kind = 0; kind < LATCH_COUNT; kind++)
			if (is_chosen(&selection, kind))
				opa_port_edit(request->writer, selection.ports[i])
					->latches[kind]
					.is_set = false;
	memset(request->mad + DATA_OFFSET + SELECTION_SIZE, 0, record);
	request->size = SELECTION_SIZE + record;
	return MAD_OK;
}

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

static bool screen(struct request *request)
{
	return (key_is_enough(request) &&
	        (!node_is_switch(request->node) || request->packet->pkey == PKEY_FULL_MANAGER)) ||
	       request_refuse(request, DROP_REFUSED);
}

/* clang-format off */
static const struct attribute attributes[] = {
	{ PMA_ATTR_PORT_STATUS, status_get, .is_in_place = true },
	{ PMA_ATTR_DATA_COUNTERS, records_get, .is_in_place = true, &data_view },
	{ PMA_ATTR_ERROR_COUNTERS, records_get, .is_in_place = true, &error_view },
	{ PMA_ATTR_ERROR_INFO, error_info_get, error_info_clear, .is_in_place = true },
	{ PMA_ATTR_CLEAR_PORT_STATUS, nullptr, status_clear, .is_in_place = true },
	{ ATTR_CLASS_PORT_INFO, class_port_info_get, nullptr, &ib_class_port_info,
	  .size = OPA_CLASS_PORT_INFO_SIZE },
	{},
};

const struct agent opa_pma = {
	DIALECT_OPA, CLASS_PERFORMANCE, MAD_OPA_VERSION, DATA_OFFSET,
	.attributes = attributes, .screen = screen, .leaves = { METHOD_TRAP },
};
