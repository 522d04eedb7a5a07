#include "base/timer.h"

static struct timer *timer_at(const struct timer_queue *queue, size_t slot)
{
	return queue->heap.items[slot - 1];
}

static void put(struct timer_queue *queue, size_t slot, struct timer *timer)
{
	queue->heap.items[slot - 1] = timer;
	timer->slot = slot;
}

static bool is_before(const struct timer *a, const struct timer *b)
{
	return a->deadline_ns != b->deadline_ns ? a->deadline_ns < b->deadline_ns
	                                        : a->rank < b->rank;
}

/* It moves the hole at `slot` up or down until `timer` belongs in it. */
static void settle(struct timer_queue *queue, size_t slot, struct timer *timer)
{
	for (; slot > 1 && is_before(timer, timer_at(queue, slot / 2)); slot /= 2)
		put(queue, slot, timer_at(queue, slot / 2));

	for (size_t child = slot * 2; child <= queue->heap.count; slot = child, child *= 2) {
		if (child < queue->heap.count &&
		    is_before(timer_at(queue, child + 1), timer_at(queue, child)))
			child++;
		if (!is_before(timer_at(queue, child), timer))
			break;
		put(queue, slot, timer_at(queue, child));
	}
	put(queue, slot, timer);
}

void timer_start(struct timer_queue *queue, struct timer *timer, uint64_t deadline_ns)
{
	if (!timer->slot) {
		*array_push(&queue->heap) = timer;
		timer->slot = queue->heap.count;
	}
	timer->deadline_ns = deadline_ns;
	settle(queue, timer->slot, timer);
}

void timer_stop(struct timer_queue *queue, struct timer *timer)
{
	struct timer *last;

	if (!timer->slot)
		return;
	last = timer_at(queue, queue->heap.count--);
	if (last != timer)
		settle(queue, timer->slot, last);
	timer->slot = 0;
}

uint64_t timer_queue_next_ns(const struct timer_queue *queue)
{
	return queue->heap.count ? timer_at(queue, 1)->deadline_ns : TIMER_NEVER;
}

void timer_queue_fire_first(struct timer_queue *queue)
{
	struct timer *timer = timer_at(queue, 1);

	timer_stop(queue, timer);
	timer->expired(timer);
}

void timer_queue_run(struct timer_queue *queue, uint64_t now_ns)
{
	while (queue->heap.count && timer_queue_next_ns(queue) <= now_ns)
		timer_queue_fire_first(queue);
}

void timer_queue_free(struct timer_queue *queue)
{
	free(queue->heap.items);
}
