// SPDX-License-Identifier: Apache-2.0
/* A remote meter's scans, whose clock can only be read by when they arrive. */
#include <sys/param.h>

#include "agent/energy/gap.h"
#include "agent/sampler/scan_clock.h"
#include "base/clock.h"
#include "tests/unit/unit.h"

#define PERIOD_NS NS_PER_MS
#define START_NS (1000 * NS_PER_S)
#define DRIFT 100e-6

enum {
	BATCH = 20
};

static int64_t between(unsigned *random, int64_t low, int64_t high)
{
	return low + (int64_t)((double)(high - low) * rand_r(random) / RAND_MAX);
}

/* Now and then the link stalls, and the batches behind it then come at once. */
static void follow(unsigned seed)
{
	struct buffer_run run = { PERIOD_NS,
				  BATCH,
				  .least_round_trip_ns = 400 * NS_PER_US,
				  .greatest_round_trip_ns = NS_PER_MS,
				  .round_trip_ns = 400 * NS_PER_US,
				  .opened_ns = START_NS };
	int64_t offset_ns = between(&seed, 1, 100) * 3600 * NS_PER_S;
	int64_t first_ns = START_NS + between(&seed, 0, 30 * NS_PER_MS), last_ns = 0,
		uncertainty_ns = 0;
	struct delivery delivery = { .arrived_ns = START_NS };
	struct scan_clock clock;

	scan_clock_init(&clock, "meter", &run, false);
	for (int64_t scan = 0; scan < 60000; scan += BATCH) {
		int64_t truth[BATCH], stamps[BATCH];
		uint8_t gaps[BATCH] = {};

		for (int i = 0; i < BATCH; i++) {
			truth[i] = first_ns + (scan + i) * PERIOD_NS;
			stamps[i] = truth[i] + offset_ns +
				    (int64_t)((double)(truth[i] - START_NS) * DRIFT);
		}
		delivery.asked_ns = delivery.arrived_ns;
		delivery.arrived_ns =
			MAX(truth[BATCH - 1], delivery.asked_ns) +
			between(&seed, 200 * NS_PER_US, 5 * NS_PER_MS) +
			(rand_r(&seed) % 300 ? 0 : between(&seed, 0, 800 * NS_PER_MS));
		uncertainty_ns = scan_clock_convert(&clock, &delivery, stamps, gaps, BATCH);
		for (int i = 0; i < BATCH; i++) {
			assert_true(llabs(stamps[i] - truth[i]) <= uncertainty_ns);
			assert_true(stamps[i] > last_ns);
			assert_true(!last_ns || llabs(stamps[i] - last_ns - PERIOD_NS) <=
							PERIOD_NS / 1000 + PERIOD_NS / 5000);
			assert_int_equal(gaps[i], GAP_NONE);
			last_ns = stamps[i];
		}
	}
	assert_true(uncertainty_ns < clock.way.greatest_latency_ns);
	scan_clock_done(&clock);
}

static void times_keep_within_their_uncertainty_and_their_spacing(void **state)
{
	for (unsigned seed = 1; seed <= 30; seed++)
		follow(seed);
}

/* The link's round trips stay quick, but it carries less than the meter makes. */
static void a_growing_queue_is_not_taken_for_the_clock(void **state)
{
	struct buffer_run run = { PERIOD_NS, BATCH, .opened_ns = START_NS };
	struct delivery delivery = { .arrived_ns = START_NS };
	struct scan_clock clock;

	scan_clock_init(&clock, "meter", &run, false);
	for (int batch = 1; !scan_clock_has_lost_sync(&clock); batch++) {
		int64_t truth_ns = START_NS + (int64_t)batch * BATCH * PERIOD_NS,
			stamp = 2 * START_NS + truth_ns;
		uint8_t gap = GAP_NONE;

		delivery.asked_ns = delivery.arrived_ns;
		delivery.arrived_ns += (batch < 200 ? BATCH : 2 * BATCH) * PERIOD_NS;

		int64_t uncertainty_ns = scan_clock_convert(&clock, &delivery, &stamp, &gap, 1);

		assert_true(llabs(stamp - truth_ns) <= uncertainty_ns);
		assert_int_equal(gap, GAP_NONE);
		assert_in_range(batch, 1, 400);
	}
	assert_true(delivery.arrived_ns > START_NS + 4 * NS_PER_S);
	scan_clock_done(&clock);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_keep_within_their_uncertainty_and_their_spacing),
		cmocka_unit_test(a_growing_queue_is_not_taken_for_the_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
