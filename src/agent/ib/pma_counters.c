/* Each counter attribute is a table of views on the one counter store. */
#include "agent/ib/pma.h"
#include "model/counters/sample.h"
#include "model/link.h"

/* A counter attribute has its selections at these bytes. */
#define PORT_SELECT    1
#define COUNTER_SELECT 2
#define WIDE_SELECT    8

#define PORT_SELECT_ALL 0xff

#define BASIC_ERROR_FIELDS      13
#define EXTENDED_TRAFFIC_FIELDS 8

struct counter_view {
	const struct counter_field *fields;
	unsigned count;
	unsigned select2_at, select2_width;
	bool has_wide_select; /* One selection of 64 bits replaces both others. */
};

#define VIEW(fields, ...) (&(const struct counter_view){ fields, ARRAY_SIZE(fields), __VA_ARGS__ })

/* clang-format off */
static const struct counter_field basic_fields[] = {
	{ CTR_SYMBOL_ERRORS,          32, 16,  0 },
	{ CTR_LINK_ERROR_RECOVERY,    48,  8,  1 },
	{ CTR_LINK_DOWNED,            56,  8,  2 },
	{ CTR_RCV_ERRORS,             64, 16,  3 },
	{ CTR_RCV_REMOTE_ERRORS,      80, 16,  4 },
	{ CTR_RCV_RELAY_ERRORS,       96, 16,  5 },
	{ CTR_XMIT_DISCARDS,         112, 16,  6 },
	{ CTR_XMIT_CONSTRAINT,       128,  8,  7 },
	{ CTR_RCV_CONSTRAINT,        136,  8,  8 },
	{ CTR_LINK_INTEGRITY_ERRORS, 152,  4,  9 },
	{ CTR_BUFFER_OVERRUNS,       156,  4, 10 },
	{ CTR_QP1_DROPPED,           160, 16, 17 },
	{ CTR_VL15_DROPPED,          176, 16, 11 },
	{ CTR_XMIT_WORDS,            192, 32, 12 },
	{ CTR_RCV_WORDS,             224, 32, 13 },
	{ CTR_XMIT_PACKETS,          256, 32, 14 },
	{ CTR_RCV_PACKETS,           288, 32, 15 },
	/* The last row needs PMA_XMIT_WAIT. */
	{ CTR_XMIT_WAIT,             320, 32, 16 },
};

static const struct counter_field extended_fields[] = {
	{ CTR_XMIT_WORDS,              64, 64,  0 },
	{ CTR_RCV_WORDS,              128, 64,  1 },
	{ CTR_XMIT_PACKETS,           192, 64,  2 },
	{ CTR_RCV_PACKETS,            256, 64,  3 },
	{ CTR_XMIT_UNICAST,           320, 64,  4 },
	{ CTR_RCV_UNICAST,            384, 64,  5 },
	{ CTR_XMIT_MULTICAST,         448, 64,  6 },
	{ CTR_RCV_MULTICAST,          512, 64,  7 },
	/* The remaining rows need PMA2_EXTENDED_ERRORS. */
	{ CTR_SYMBOL_ERRORS,          576, 64, 16 },
	{ CTR_LINK_ERROR_RECOVERY,    640, 64, 17 },
	{ CTR_LINK_DOWNED,            704, 64, 18 },
	{ CTR_RCV_ERRORS,             768, 64, 19 },
	{ CTR_RCV_REMOTE_ERRORS,      832, 64, 20 },
	{ CTR_RCV_RELAY_ERRORS,       896, 64, 21 },
	{ CTR_XMIT_DISCARDS,          960, 64, 22 },
	{ CTR_XMIT_CONSTRAINT,       1024, 64, 23 },
	{ CTR_RCV_CONSTRAINT,        1088, 64, 24 },
	{ CTR_LINK_INTEGRITY_ERRORS, 1152, 64, 25 },
	{ CTR_BUFFER_OVERRUNS,       1216, 64, 26 },
	{ CTR_VL15_DROPPED,          1280, 64, 27 },
	{ CTR_XMIT_WAIT,             1344, 64, 28 },
	{ CTR_QP1_DROPPED,           1408, 64, 29 },
};

static const struct counter_field firecode_fields[] = {
	{ CTR_SYNC_HEADER_ERRORS,    128, 16,  0 },
	{ CTR_UNKNOWN_BLOCKS,        144, 16,  1 },
	{ CTR_LANE_ERRORS,           160, 16,  2, 11 },
	{ CTR_LANE_FEC_CORRECTED,    352, 32, 14, 11 },
	{ CTR_LANE_FEC_UNCORRECTED,  736, 32, 26, 11 },
};

static const struct counter_field reed_solomon_fields[] = {
	{ CTR_SYNC_HEADER_ERRORS,    128, 16,  0 },
	{ CTR_UNKNOWN_BLOCKS,        144, 16,  1 },
	{ CTR_LANE_FEC_SYMBOLS,      352, 32, 14, 11 },
	{ CTR_FEC_CORRECTED,        1120, 32, 38,  2 },
};

/* The top byte of the modifier selects whole groups. */
enum { QIB_ERRORS, QIB_DATA, QIB_WAIT };

static const struct counter_field qib_fields[] = {
	{ CTR_SYMBOL_ERRORS,          32, 16, QIB_ERRORS },
	{ CTR_LINK_ERROR_RECOVERY,    48,  8, QIB_ERRORS },
	{ CTR_LINK_DOWNED,            56,  8, QIB_ERRORS },
	{ CTR_RCV_ERRORS,             64, 16, QIB_ERRORS },
	{ CTR_RCV_REMOTE_ERRORS,      80, 16, QIB_ERRORS },
	{ CTR_XMIT_DISCARDS,         112, 16, QIB_ERRORS },
	{ CTR_LINK_INTEGRITY_ERRORS, 152,  4, QIB_ERRORS },
	{ CTR_BUFFER_OVERRUNS,       156,  4, QIB_ERRORS },
	{ CTR_VL15_DROPPED,          176, 16, QIB_ERRORS },
	{ CTR_XMIT_WORDS,            192, 64, QIB_DATA },
	{ CTR_RCV_WORDS,             256, 64, QIB_DATA },
	{ CTR_XMIT_PACKETS,          320, 64, QIB_DATA },
	{ CTR_RCV_PACKETS,           384, 64, QIB_DATA },
	{ CTR_XMIT_WAIT,             448, 64, QIB_WAIT },
};
/* clang-format on */

#define QIB_TICK_IN_PS (7 << 13) /* This unit goes beside the tick's length. */

/* `first` is null if there is no port to act on. */
struct port_range {
	const struct port *first, *last;
	enum mad_status status;
};

/* qib acts on its own port, and only then reports that another was asked for. */
static struct port_range wrong_ports(const struct request *request)
{
	const struct port *own =
		node_has(request->node, TRAIT_CHECKS_SELECT_LAST) ? request->port : nullptr;

	return (struct port_range){ own, own, MAD_INVALID_FIELD };
}

static struct port_range selected_ports(const struct request *request)
{
	const struct node *node = request->node;
	unsigned select = request->mad[PMA_DATA_OFFSET + PORT_SELECT];
	struct port_range range = {};

	if (select == PORT_SELECT_ALL && node_profile(node)->pma_capabilities & PMA_ALL_PORTS) {
		range.first = node_port(request->fabric, node, node->enhanced_port0 ? 0 : 1);
		range.last = node_port(request->fabric, node, node->port_count);
	} else {
		range.first = range.last = pma_port(request, select);
	}
	return range.first && !request->modifier ? range : wrong_ports(request);
}

/* It is inlined so that each of the main tables becomes straight code. */
static ALWAYS_INLINE void view_encode(const struct counter_view *view, unsigned count,
                                      const uint64_t values[CTR_COUNT], uint8_t *data)
{
#pragma GCC unroll 32
	for (unsigned i = 0; i < view->count; i++) {
		const struct counter_field *field = &view->fields[i];

		for (unsigned k = 0; i < count && k <= field->more; k++)
			bits_put(data, field->at + k * field->width, field->width,
			         MIN(values[field->counter + k], bits_max(field->width)));
	}
}

static ALWAYS_INLINE enum mad_status
view_get(struct request *request, const struct counter_view *view, unsigned count, uint8_t *data)
{
	uint64_t sums[CTR_COUNT], values[CTR_COUNT];
	struct port_range range = selected_ports(request);

	data[PORT_SELECT] = request->mad[PMA_DATA_OFFSET + PORT_SELECT];
	/* Even qib gives no extended counters for a wrong port. */
	if (!range.first || (range.status && view->fields == extended_fields))
		return range.status;
	port_report_counters(request->fabric, range.first, &request->walk->path, sums);
	for (const struct port *port = range.first + 1; port <= range.last; port++) {
		port_read_counters(request->fabric, port, &request->walk->path, values);
		for (unsigned i = 0; i < CTR_COUNT; i++)
			sums[i] = add_saturating(sums[i], values[i]);
	}
	view_encode(view, count, sums, data);
	return range.status;
}

static void view_clear(struct request *request, const struct counter_view *view, unsigned count,
                       const struct port *port, uint64_t selected)
{
	uint16_t counters[CTR_COUNT];
	unsigned found = 0;

	for (const struct counter_field *field = view->fields; field < view->fields + count;
	     field++)
		for (unsigned k = 0; k <= field->more; k++)
			if (selected >> (field->select + k) & 1)
				counters[found++] = field->counter + k;
	port_set_counters(request->writer, port, &request->walk->path, counters, found, 0);
}

static enum mad_status view_set(struct request *request, const struct counter_view *view,
                                unsigned count, const uint8_t *data)
{
	uint64_t selected = view->has_wide_select ? bytes_get(data + WIDE_SELECT, 8)
	                                          : bytes_get(data + COUNTER_SELECT, 2);
	struct port_range range = selected_ports(request);

	if (!range.first)
		return range.status;
	if (view->select2_width)
		selected |= bits_get(data, view->select2_at, view->select2_width) << 16;
	for (const struct port *port = range.first; port <= range.last; port++)
		view_clear(request, view, count, port, selected);
	return range.status;
}

static const struct counter_view *const basic = VIEW(basic_fields, 144, 8);
static const struct counter_view *const extended = VIEW(extended_fields, 32, 32);

static unsigned basic_count(const struct request *request)
{
	return basic->count - !(node_profile(request->node)->pma_capabilities & PMA_XMIT_WAIT);
}

enum mad_status counters_get(struct request *request, void *value)
{
	return view_get(request, basic, basic_count(request), value);
}

enum mad_status error_counters_get(struct request *request, void *value)
{
	return view_get(request, basic, BASIC_ERROR_FIELDS, value);
}

enum mad_status counters_set(struct request *request, const void *value)
{
	return view_set(request, basic, basic_count(request), value);
}

static unsigned extended_count(const struct request *request)
{
	return node_profile(request->node)->pma_capabilities2 & PMA2_EXTENDED_ERRORS
	               ? extended->count
	               : EXTENDED_TRAFFIC_FIELDS;
}

enum mad_status extended_counters_get(struct request *request, void *value)
{
	return view_get(request, extended, extended_count(request), value);
}

enum mad_status extended_counters_set(struct request *request, const void *value)
{
	return view_set(request, extended, extended_count(request), value);
}

static const struct counter_view *const firecode = VIEW(firecode_fields, .has_wide_select = true);
static const struct counter_view *const reed_solomon =
	VIEW(reed_solomon_fields, .has_wide_select = true);

static struct counter_view optional_view(const struct request *request)
{
	const struct port *port;

	if (request->attribute->id != PMA_ATTR_EXTENDED_SPEEDS)
		return (struct counter_view){ request->attribute->detail, 1 };
	port = pma_port(request, request->mad[PMA_DATA_OFFSET + PORT_SELECT]);
	return port && port_fec_mode(port) >= FEC_REED_SOLOMON_528 ? *reed_solomon : *firecode;
}

enum mad_status optional_counters_get(struct request *request, void *value)
{
	struct counter_view view = optional_view(request);

	return view_get(request, &view, view.count, value);
}

enum mad_status optional_counters_set(struct request *request, const void *value)
{
	struct counter_view view = optional_view(request);

	return view_set(request, &view, view.count, value);
}

/* Unlike every other Set, this one is answered with the values from before it. */
enum mad_status qib_counters_get(struct request *request, void *value)
{
	const struct counter_view *view = VIEW(qib_fields, 0);
	const struct port *port = request->port;
	uint64_t values[CTR_COUNT];

	port_read_counters(request->fabric, port, &request->walk->path, values);
	view_encode(view, view->count, values, value);
	word_put(value, 1, QIB_TICK_IN_PS | (unsigned)(port_tick_ns(request->fabric, port) * 1000));
	if (request->is_set)
		view_clear(request, view, view->count, port, request->modifier >> 24);
	return pma_port(request, request->modifier & 0xff) ? MAD_OK : MAD_INVALID_FIELD;
}

enum mad_status qib_counters_set(struct request *, const void *)
{
	return MAD_OK;
}
