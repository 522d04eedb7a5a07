#include "topo/write/arrange.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "model/query/lookup.h"
#include "model/query/tiers.h"

#define SHOWN_ADAPTERS_MAX 72
#define LEVEL_LABELS_MAX   10 /* In a row with more, the labels are turned upright. */

#define CHAR_WIDTH   6.1
#define FOLDED_CHARS 6 /* They make room for " +123". */
#define GAP          6.0
#define ROW_GAP_MIN  90.0
#define ROW_GAP_MAX  500.0
#define MARGIN       20.0

struct item {
	const struct node *node;
	uint32_t row; /* Row 0 has the adapters, and the tiers follow. */
	double key;   /* A row is sorted by key, and then by name. */
};

struct plan {
	const struct fabric *fabric;
	struct tiers tiers;
	ARRAY(struct item) items;
	struct spot *spots;
};

static int compare_items(const void *first, const void *second)
{
	const struct item *a = first, *b = second;

	if (a->row != b->row)
		return a->row < b->row ? -1 : 1;
	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return strverscmp(a->node->description, b->node->description)
	               ?: (a->node > b->node) - (a->node < b->node);
}

static bool has_switch(const struct fabric *fabric, const struct node *node)
{
	for_each_port_of(port, fabric, node)
		if (port->peer != NONE && node_is_switch(&fabric->nodes[port->peer_node]))
			return true;
	return false;
}

static void list_items(struct plan *plan, bool fold)
{
	const struct fabric *fabric = plan->fabric;

	for_each_node(node, fabric) {
		struct spot *spot = &plan->spots[node_index(fabric, node)];
		size_t chars = MIN(strlen(node_label(fabric, node).text), LABEL_MAX_CHARS);
		bool is_switch = node_is_switch(node);

		if (fold && !is_switch && has_switch(fabric, node))
			continue;
		for_each_port_of(port, fabric, node)
			spot->folded += fold && is_switch && port->peer != NONE &&
			                !node_is_switch(&fabric->nodes[port->peer_node]);
		spot->is_shown = true;
		spot->length = (double)(chars + (spot->folded ? FOLDED_CHARS : 0) + 2) * CHAR_WIDTH;
		*array_push(&plan->items) = (struct item){
			node, is_switch ? plan->tiers.of_node[node_index(fabric, node)] + 1 : 0, 0
		};
	}
	qsort(plan->items.items, plan->items.count, sizeof(struct item), compare_items);
}

/* Leaves that share spines get the same key. */
static void find_pods(struct plan *plan, struct item *leaves, size_t count)
{
	const struct fabric *fabric = plan->fabric;
	uint32_t *pod = NEW(uint32_t, fabric->size.nodes),
		 *queue = NEW(uint32_t, fabric->size.switches);

	for (size_t i = 0; i < count; i++) {
		uint32_t first = node_index(fabric, leaves[i].node), length = !pod[first];

		pod[first] = pod[first] ?: i + 1;
		queue[0] = first;
		for (uint32_t done = 0; done < length; done++) {
			for_each_port_of(port, fabric, &fabric->nodes[queue[done]]) {
				if (port_is_trunk(fabric, port) && !pod[port->peer_node] &&
				    plan->tiers.of_node[port->peer_node] <= 1) {
					pod[port->peer_node] = i + 1;
					queue[length++] = port->peer_node;
				}
			}
		}
		leaves[i].key = pod[first];
	}
	free(pod);
	free(queue);
}

/* A node goes amid its placed neighbours; adapters also keep the order of their ports. */
static double middle(const struct plan *plan, const struct item *item)
{
	double sum = 0, count = 0;

	for_each_port_of(port, plan->fabric, item->node) {
		if (port->peer != NONE && plan->spots[port->peer_node].x > 0) {
			sum += plan->spots[port->peer_node].x +
			       (item->row ? 0 : port->peer_number / 1e4);
			count++;
		}
	}
	return count > 0 ? round(sum / count * 1e4) : 0;
}

static size_t row_size(const struct plan *plan, const struct item *first)
{
	const struct item *end = first;

	while (end < plan->items.items + plan->items.count && end->row == first->row)
		end++;
	return end - first;
}

static struct spot *spot_of(const struct plan *plan, const struct item *item)
{
	return &plan->spots[node_index(plan->fabric, item->node)];
}

/* It gives every label of a row the length of the longest, and returns that. */
static double even_out(const struct plan *plan, const struct item *first, size_t count)
{
	double length = 0;

	for (size_t i = 0; i < count; i++)
		length = MAX(length, spot_of(plan, first + i)->length);
	for (size_t i = 0; i < count; i++)
		spot_of(plan, first + i)->length = length;
	return length;
}

static void order_row(struct plan *plan, struct item *first, size_t count, double width)
{
	if (first->row == 1)
		find_pods(plan, first, count);
	for (size_t i = 0; first->row != 1 && i < count; i++)
		first[i].key = middle(plan, first + i);
	qsort(first, count, sizeof(*first), compare_items);
	for (size_t i = 0; i < count; i++)
		spot_of(plan, first + i)->x = MARGIN + width * ((double)i + 0.5) / (double)count;
}

static void arrange_rows(struct plan *plan, struct arrangement *result)
{
	struct item *items = plan->items.items, *end = items + plan->items.count;
	size_t adapters = items->row ? 0 : row_size(plan, items), count;
	double width = 0, bottom = 0, gap;

	for (struct item *first = items; first < end; first += count) {
		count = row_size(plan, first);
		width = MAX(width,
		            (double)count * (GAP + (count > LEVEL_LABELS_MAX
		                                            ? LABEL_HEIGHT
		                                            : even_out(plan, first, count))));
	}
	gap = MIN(MAX(width / 8, ROW_GAP_MIN), ROW_GAP_MAX);
	for (struct item *first = items; first < end; first += count) {
		double length, depth;

		count = row_size(plan, first);
		length = even_out(plan, first, count);
		depth = (length + GAP) * (double)count > width ? length : LABEL_HEIGHT;
		if (first->row)
			order_row(plan, first, count, width);
		for (size_t i = 0; i < count; i++) {
			spot_of(plan, first + i)->y = bottom + depth / 2;
			spot_of(plan, first + i)->degrees = depth == LABEL_HEIGHT ? 0 : -90;
		}
		bottom += depth + (first->row ? gap : ROW_GAP_MIN);
		result->height = bottom - (first->row ? gap : ROW_GAP_MIN) + 2 * MARGIN;
	}
	if (adapters)
		order_row(plan, items, adapters, width);
	result->width = width + 2 * MARGIN;
	array_for_each(item, &plan->items)
		spot_of(plan, item)->y = result->height - MARGIN - spot_of(plan, item)->y;
}

static void arrange_ring(struct plan *plan, struct arrangement *result)
{
	double count = (double)plan->items.count;
	double length = even_out(plan, plan->items.items, plan->items.count);
	double radius =
		MAX(count * (LABEL_HEIGHT + GAP) / (2 * M_PI), 2 * ROW_GAP_MIN) + length / 2;

	result->width = result->height = 2 * (radius + MARGIN) + length;
	array_for_each(item, &plan->items) {
		double turn = (double)(item - plan->items.items) / count;
		struct spot *spot = spot_of(plan, item);

		spot->x = result->width / 2 + radius * sin(2 * M_PI * turn);
		spot->y = result->height / 2 - radius * cos(2 * M_PI * turn);
		spot->degrees = fmod(360 * turn, 180) - 90;
	}
}

struct arrangement arrange(const struct fabric *fabric)
{
	struct arrangement result = { .spots = NEW(struct spot, fabric->size.nodes),
		                      .is_ring = fabric->size.switches > 2 };
	struct plan plan = { .fabric = fabric, .spots = result.spots };

	tiers_find(fabric, &plan.tiers);
	for_each_switch(node, fabric)
		result.is_ring &= !plan.tiers.of_node[node_index(fabric, node)];
	list_items(&plan, result.is_ring ||
	                          fabric->size.nodes - fabric->size.switches > SHOWN_ADAPTERS_MAX);
	if (result.is_ring)
		arrange_ring(&plan, &result);
	else if (plan.items.count)
		arrange_rows(&plan, &result);
	tiers_free(&plan.tiers);
	free(plan.items.items);
	return result;
}
