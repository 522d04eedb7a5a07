/* Programs add to the tallies while others read the counters, which must never fall. */
#include "unit/rig.h"

#include <cmocka.h>
#include <signal.h>
#include <sys/time.h>

#define INTERRUPTIONS 20000

static struct rig *rig;
static volatile sig_atomic_t interruptions, falls;

/* It reads in the middle of an addition, as another process may, even on a single processor. */
static void read_counters(int signal)
{
	static uint64_t last_words, last_packets;
	uint64_t totals[CTR_COUNT];

	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): It only reads memory. */
	port_read_totals(&rig->fabric, rig->fabric.ports, nullptr, totals);
	falls += totals[CTR_XMIT_WORDS] < last_words || totals[CTR_XMIT_PACKETS] < last_packets;
	last_words = totals[CTR_XMIT_WORDS];
	last_packets = totals[CTR_XMIT_PACKETS];
	interruptions++;
}

static void packets_of_any_size_only_add(void **state)
{
	static const unsigned sizes[] = { 7, 7, TALLY_USUAL_WORDS, 9 };
	const struct timeval period = { .tv_usec = 40 };
	struct random random = { 1 };
	uint64_t words = 0, packets = 0;

	rig = rig_start_active("pair", nullptr);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = read_counters }, nullptr);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, nullptr);
	while (interruptions < INTERRUPTIONS) {
		/* A long run of small packets would outweigh all that is sent between two readings.
		 */
		uint32_t count = random_below(&random, 4096) ? 1 : 1 << 20;
		struct crossings crossings = { rig->fabric.ports->tally, count,
			                       (uint64_t)count *
			                               sizes[packets % ARRAY_SIZE(sizes)] };

		crossings_commit(&rig->fabric, crossings);
		words += crossings.words;
		packets += count;
	}
	setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
	assert_int_equal(falls, 0);
	assert_int_equal(port_counter(&rig->fabric, rig->fabric.ports, CTR_XMIT_WORDS), words);
	assert_int_equal(port_counter(&rig->fabric, rig->fabric.ports, CTR_XMIT_PACKETS), packets);
	rig_stop(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(packets_of_any_size_only_add) };

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
