// SPDX-License-Identifier: Apache-2.0
#include <stdlib.h>

#include "agent/energy/gap.h"
#include "agent/sampler/scan_timing.h"
#include "tests/unit/unit.h"

enum {
	PERIOD_NS = 1000,
	COUNT = 600,
};

static size_t count_gaps(const uint8_t *gaps)
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT; i++)
		count += gaps[i] != GAP_NONE;
	return count;
}

/* A meter that takes that many periods, in turn, from scan to scan. */
static size_t gaps_for_periods(const int *periods, size_t period_count)
{
	struct scan_timing scan_timing = { PERIOD_NS };
	int64_t stamps[COUNT] = { PERIOD_NS };
	uint8_t gaps[COUNT];

	for (size_t i = 1; i < COUNT; i++)
		stamps[i] = stamps[i - 1] + (int64_t)periods[i % period_count] * PERIOD_NS;
	scan_timing_spread_shared_stamps(&scan_timing, stamps, gaps, COUNT);
	return count_gaps(gaps);
}

static void a_slow_bus_is_no_loss(void **state)
{
	assert_int_equal(gaps_for_periods((int[]){ 3 }, 1), 0);
	assert_int_equal(gaps_for_periods((int[]){ 1, 2 }, 2), 0);
	assert_int_equal(gaps_for_periods((int[]){ 2, 2, 3 }, 3), 0);
	/* A long period counts as normal once it has occurred three times. */
	assert_int_equal(gaps_for_periods((int[]){ 10 }, 1), 3);
}

static void long_pauses_always_count_as_loss(void **state)
{
	assert_int_equal(gaps_for_periods((int[]){ 2000000 }, 1), COUNT - 1);
}

static void holes_between_quick_scans_always_count_as_loss(void **state)
{
	assert_int_equal(gaps_for_periods((int[]){ 47, 1, 1, 1 }, 4), COUNT / 4 - 1);
	assert_int_equal(gaps_for_periods((int[]){ 47, 1 }, 2), COUNT / 2 - 1);
}

static void runs_get_their_true_times_and_each_loss_is_found(void **state)
{
	for (unsigned seed = 1; seed <= 200; seed++) {
		unsigned random = seed;
		struct scan_timing scan_timing = { PERIOD_NS };
		int64_t truth[COUNT], stamps[COUNT], time_ns = 1000000;
		uint8_t expected[COUNT] = {}, gaps[COUNT];

		for (size_t first = 0, runs = 1, end; first < COUNT; first = end, runs++) {
			size_t length = 1 + (size_t)rand_r(&random) % (1 + seed % 7);

			end = first + length < COUNT ? first + length : COUNT;
			if (runs % 20 == 0) {
				time_ns += (int64_t)(1 + rand_r(&random) % 50) * PERIOD_NS;
				expected[first] = GAP_OVERRUN;
			}
			for (size_t i = first; i < end; i++)
				truth[i] = time_ns += PERIOD_NS;
			for (size_t i = first; i < end; i++)
				stamps[i] = time_ns;
		}
		scan_timing_spread_shared_stamps(&scan_timing, stamps, gaps, COUNT);
		assert_memory_equal(stamps, truth, sizeof(truth));
		assert_memory_equal(gaps, expected, sizeof(expected));
	}
}

static void a_stamp_that_goes_back_is_a_step(void **state)
{
	struct scan_timing scan_timing = { PERIOD_NS };
	int64_t stamps[] = { 9000, 10000, 5000, 5000, 6000 };
	uint8_t gaps[5];

	scan_timing_spread_shared_stamps(&scan_timing, stamps, gaps, 5);
	assert_memory_equal(stamps, ((int64_t[]){ 9000, 10000, 4000, 5000, 6000 }), sizeof(stamps));
	assert_memory_equal(gaps, ((uint8_t[]){ 0, 0, GAP_CLOCK_STEP, 0, 0 }), sizeof(gaps));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_bus_is_no_loss),
		cmocka_unit_test(long_pauses_always_count_as_loss),
		cmocka_unit_test(holes_between_quick_scans_always_count_as_loss),
		cmocka_unit_test(runs_get_their_true_times_and_each_loss_is_found),
		cmocka_unit_test(a_stamp_that_goes_back_is_a_step),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
