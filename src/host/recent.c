#include "host/recent.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"

#define ANSWER_BITS 16

/* The low bits of a key choose its slot, where the answer takes their place. */
static _Atomic uint64_t slots[512];

uint64_t recent_key(const void *question, size_t size, uint64_t period_ns)
{
	uint64_t key = random_mix(monotonic_ns() / period_ns);

	for (size_t at = 0; at < size; at += sizeof(key)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)question + at, MIN(size - at, sizeof(word)));
		key = random_mix(key ^ word);
	}
	return key;
}

uint16_t recent_answer(uint64_t key)
{
	uint64_t slot = load_once(slots[key % ARRAY_SIZE(slots)]);

	return slot >> ANSWER_BITS == key >> ANSWER_BITS ? (uint16_t)slot : 0;
}

void recent_note(uint64_t key, uint16_t answer)
{
	atomic_store_explicit(&slots[key % ARRAY_SIZE(slots)],
	                      key >> ANSWER_BITS << ANSWER_BITS | answer, memory_order_relaxed);
}
