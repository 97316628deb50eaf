// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/poller.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "tests/unit/unit.h"

#define JOULE INT64_C(1000000)
#define WATT INT64_C(1000000000)
#define RAPL_WRAP INT64_C(262143328911)

/* A rail as a sampler reads it, and the totals of its points. */
struct bench {
	struct poller poller;
	int64_t time_ns, epoch;
	uint64_t forward_uj, reverse_uj;
	unsigned points, gaps;
	enum gap_cause last_gap;
};

static void collect(void *context, const struct point *points, size_t count)
{
	struct bench *bench = context;

	FOR_EACH(point, points, count) {
		if (point->flags & POINT_GAP_START)
			continue;
		bench->points++;
		bench->gaps += point->gap != GAP_NONE;
		bench->last_gap = point->gap ?: bench->last_gap;
		bench->forward_uj = point->forward_uj;
		bench->reverse_uj = point->reverse_uj;
	}
}

static struct bench rail(struct channel channel)
{
	struct bench bench = { .time_ns = NS_PER_S };
	struct rail_request request = { 10 * NS_PER_S,
					.calibration = { 1, 0, DEFAULT_MAX_POWER_W } };

	energy_set_channel(&bench.poller.energy, &channel);
	poller_set_request(&bench.poller, &request, 0);
	return bench;
}

static void after(struct bench *bench, int64_t ms, int64_t value)
{
	struct point points[8];
	struct ring ring = { points, COUNT_OF(points) };
	int64_t time_ns = bench->time_ns += ms * NS_PER_MS;

	bench->poller.due_ns = time_ns;
	poller_add_attempt(&bench->poller, &ring,
			   &(struct attempt){ time_ns, time_ns, time_ns,
					      .reading = { value, time_ns, bench->epoch } });
	ring_drain(&ring, collect, bench);
}

/* The read at the end of a stream, which cannot wait for another. */
static void end_with(struct bench *bench, int64_t ms, int64_t value)
{
	bench->poller.asked_ns = bench->time_ns + 1;
	after(bench, ms, value);
}

static void interrupt(struct bench *bench, enum gap_cause cause)
{
	energy_mark_gap(&bench->poller.energy, cause);
}

/* A counter that has shown 10 W for a while, and now stands at `value`. */
static struct bench running(struct channel channel, int64_t value)
{
	struct bench bench = rail(channel);

	for (int64_t joules = 4; joules >= 0; joules--)
		after(&bench, 100, value - joules * JOULE);
	bench.forward_uj = bench.poller.energy.forward.uj = 0;
	return bench;
}

static void ramp_is_integrated_over_real_times(void **state)
{
	struct bench bench = rail((struct channel){ .method = METHOD_POWER });

	after(&bench, 1, 0);
	after(&bench, 1000, 2 * WATT);
	after(&bench, 3000, 8 * WATT);
	assert_in_range(bench.forward_uj, 16 * JOULE - 1, 16 * JOULE);
}

static void remainder_is_carried_for_an_hour_at_1_khz(void **state)
{
	struct bench bench = rail((struct channel){ .method = METHOD_POWER });

	for (int i = 0; i <= 3600 * 1000; i++)
		after(&bench, 1, 50000);
	assert_in_range(bench.forward_uj, 50 * 3600 - 1, 50 * 3600);
}

static void zero_crossing_is_split(void **state)
{
	struct bench bench = rail((struct channel){ .method = METHOD_POWER });

	after(&bench, 1, 3 * WATT);
	after(&bench, 4000, -1 * WATT);
	assert_in_range(bench.forward_uj, 4500000 - 1, 4500000);
	assert_in_range(bench.reverse_uj, 500000 - 1, 500000);
}

static void power_across_a_gap_adds_nothing(void **state)
{
	struct bench bench = rail((struct channel){ .method = METHOD_POWER });

	after(&bench, 1, WATT);
	interrupt(&bench, GAP_SUSPEND);
	interrupt(&bench, GAP_STALL);
	after(&bench, 60000, WATT);
	assert_int_equal(bench.last_gap, GAP_SUSPEND);
	assert_int_equal(bench.forward_uj, 0);
}

static void lone_power_of_all_ones_or_beyond_any_range_is_a_gap(void **state)
{
	static const int64_t garbage_nw[] = { INT64_C(4294967295000), INT64_C(65535000000),
					      -INT64_C(32767000000), 200000 * WATT };

	FOR_EACH(garbage, garbage_nw, COUNT_OF(garbage_nw)) {
		struct bench bench = rail((struct channel){ .method = METHOD_POWER });

		for (int i = 0; i <= 10; i++)
			after(&bench, 1000, i == 5 ? *garbage : WATT);
		assert_int_equal(bench.last_gap, GAP_BAD_VALUE);
		assert_in_range(bench.forward_uj, 8 * JOULE - 1, 8 * JOULE);
		assert_int_equal(bench.reverse_uj, 0);
	}
}

static void power_that_wakes_from_a_microwatt_to_kilowatts_loses_no_reading(void **state)
{
	static const int64_t readings_nw[] = { 1000, 1000,	   10000000,
					       1000, 30000 * WATT, 30000 * WATT };
	struct bench bench = rail((struct channel){ .method = METHOD_POWER });

	FOR_EACH(reading, readings_nw, COUNT_OF(readings_nw))
		after(&bench, 1000, *reading);
	assert_int_equal(bench.points, COUNT_OF(readings_nw));
	assert_int_equal(bench.gaps, 0);
	assert_in_range(bench.forward_uj, 45000 * JOULE + 10002, 45000 * JOULE + 10003);
}

static void wrap_is_unwound(void **state)
{
	struct bench bench = running((struct channel){ .wrap_uj = RAPL_WRAP }, 261439421273);

	end_with(&bench, 1000, 708461094);
	after(&bench, 1000, 2 * INT64_C(708461094));
	assert_int_equal(bench.gaps, 0);
	assert_int_equal(bench.forward_uj, RAPL_WRAP - 261439421273 + 2 * INT64_C(708461094));
}

static void wrap_hidden_by_failed_reads_counts_only_at_a_power_seen_before(void **state)
{
	struct bench bench =
		running((struct channel){ .wrap_uj = RAPL_WRAP }, RAPL_WRAP - 50 * JOULE);
	struct bench same = bench;

	interrupt(&bench, GAP_READ_ERROR);
	after(&bench, 10000, 50 * JOULE);
	assert_int_equal(bench.forward_uj, 100 * JOULE);

	interrupt(&same, GAP_READ_ERROR);
	after(&same, 1000, 5 * JOULE);
	after(&same, 100, 6 * JOULE);
	assert_int_equal(same.forward_uj, JOULE);
}

static void fall_over_suspend_is_never_a_wrap(void **state)
{
	struct bench bench =
		running((struct channel){ .wrap_uj = RAPL_WRAP }, RAPL_WRAP - 1000 * JOULE);

	interrupt(&bench, GAP_STALL);
	interrupt(&bench, GAP_SUSPEND);
	after(&bench, 3600000, JOULE);
	after(&bench, 100, 2 * JOULE);
	assert_int_equal(bench.forward_uj, JOULE);
}

static void jump_across_suspend_is_left_out_and_what_sleep_can_draw_is_not(void **state)
{
	struct bench bench = running((struct channel){}, 100 * JOULE), same;

	interrupt(&bench, GAP_SUSPEND);
	same = bench;
	after(&bench, 30000, 250100 * JOULE);
	after(&bench, 100, 250101 * JOULE);
	assert_int_equal(bench.forward_uj, JOULE);

	after(&same, 30000, 130 * JOULE);
	assert_int_equal(same.forward_uj, 30 * JOULE);
}

static void long_of_a_32_bit_kernel_wraps(void **state)
{
	struct bench bench = running((struct channel){}, INT32_MAX - 99);

	after(&bench, 10, (int64_t)INT32_MIN + 100);
	assert_int_equal(bench.gaps, 0);
	assert_int_equal(bench.forward_uj, 200);
}

static void new_epoch_is_a_reset_even_if_the_value_rose(void **state)
{
	struct bench bench = running((struct channel){}, 5 * JOULE);

	bench.epoch++;
	after(&bench, 1000, 6 * JOULE);
	assert_int_equal(bench.last_gap, GAP_RESET);
	assert_int_equal(bench.forward_uj, 0);
}

static void bipolar_counter_runs_backwards_but_may_also_be_reset(void **state)
{
	struct bench bench = running((struct channel){ .bipolar = true }, 500 * JOULE);

	after(&bench, 100, 498 * JOULE);
	assert_int_equal(bench.gaps, 0);
	after(&bench, 100, 1000);
	after(&bench, 100, 1000 - JOULE);
	assert_int_equal(bench.gaps, 1);
	assert_int_equal(bench.last_gap, GAP_RESET);
	assert_int_equal(bench.reverse_uj, 3 * JOULE);
	assert_int_equal(bench.forward_uj, 0);
}

static bool is_read_again(const struct bench *bench, int64_t value)
{
	struct attempt attempt = { .reading = { value, bench->time_ns + 100 * NS_PER_MS } };

	return poller_wants_second_read(&bench->poller, &attempt);
}

static void odd_steps_are_read_again_and_usual_ones_are_not(void **state)
{
	struct bench bench = running((struct channel){}, 500 * JOULE);

	assert_false(is_read_again(&bench, 503 * JOULE));
	assert_true(is_read_again(&bench, 600 * JOULE));
	assert_true(is_read_again(&bench, 499 * JOULE));
}

static void wild_rise_counts_only_if_the_counter_goes_on_from_it(void **state)
{
	struct bench bench = running((struct channel){}, 14 * JOULE), same = bench;

	for (int i = 0; i < 500; i++)
		after(&bench, 10, UINT32_MAX);
	after(&bench, 10, 64 * JOULE);
	assert_int_equal(bench.forward_uj, 50 * JOULE);
	assert_int_equal(bench.last_gap, GAP_BAD_VALUE);

	for (int64_t joules = 34; joules <= 94; joules += 20)
		after(&same, 10, joules * JOULE);
	assert_int_equal(same.forward_uj, 80 * JOULE);
	assert_int_equal(same.gaps, 0);
}

/* The verdicts depend on ratios alone. */
static void slow_counter_is_believed_and_a_late_start_is_not_at_any_scale(void **state)
{
	for (int64_t step_uj = 1; step_uj <= 100000 * JOULE; step_uj *= 10) {
		struct bench slow = rail((struct channel){}), late = slow;

		for (int64_t i = 95; i < 400; i++)
			after(&slow, 10, i / 100 * step_uj);
		assert_int_equal(slow.forward_uj, 3 * step_uj);
		assert_int_equal(slow.gaps, 0);

		for (int64_t i = 0; i < 5; i++)
			after(&late, 1000, i < 2 ? 0 : (900 + i) * step_uj);
		assert_int_equal(late.forward_uj, 2 * step_uj);
		assert_int_equal(late.last_gap, GAP_RESET);
	}
}

static void old_value_at_the_start_is_no_base_but_a_freeze_there_may_catch_up(void **state)
{
	struct bench stale = rail((struct channel){}), frozen = stale;

	for (int64_t i = 0; i < 30; i++) {
		after(&stale, 100, i < 20 ? 5 * JOULE : (9000 + i) * JOULE);
		after(&frozen, 100, i < 20 ? 5 * JOULE : (5 + i) * JOULE);
	}
	assert_int_equal(stale.forward_uj, 9 * JOULE);
	assert_int_equal(stale.last_gap, GAP_RESET);
	assert_int_equal(frozen.forward_uj, 29 * JOULE);
	assert_int_equal(frozen.gaps, 0);
}

static void all_ones_with_no_history_is_left_out(void **state)
{
	static const int64_t garbage_nw[] = { INT64_C(65535000000), INT64_C(4294967000000) };

	FOR_EACH(garbage, garbage_nw, COUNT_OF(garbage_nw)) {
		struct bench first = rail((struct channel){ .method = METHOD_POWER }), off = first;

		for (int i = 0; i <= 10; i++) {
			after(&first, 100, i < 3 ? *garbage : WATT);
			after(&off, 100, i == 5 ? *garbage : 0);
		}
		assert_in_range(first.forward_uj, 700000 - 1, 700000);
		assert_int_equal(off.forward_uj, 0);
		assert_int_equal(off.last_gap, GAP_BAD_VALUE);
	}
}

static void first_step_of_a_slow_counter_counts_at_the_end_of_a_stream(void **state)
{
	struct bench bench = rail((struct channel){});

	after(&bench, 1, 0);
	end_with(&bench, 5, 300 * JOULE);
	assert_int_equal(bench.forward_uj, 300 * JOULE);
}

static void idle_counter_runs_up_no_lasting_debt(void **state)
{
	struct bench bench = running((struct channel){}, 10 * JOULE);

	bench.poller.energy.calibration.offset_w = -0.5;
	for (int i = 0; i < 36000; i++)
		after(&bench, 100, 10 * JOULE);
	for (int64_t joules = 11; joules <= 20; joules++)
		after(&bench, 100, joules * JOULE);
	/* 10 J less a second of the offset, and at most two more changes' worth. */
	assert_in_range(bench.forward_uj, 9400000 - 1, 9500000);
}

static void offset_moves_with_a_slow_counter_and_still_flows_once_that_stops(void **state)
{
	for (int offset_w = -2; offset_w <= 2; offset_w += 4) {
		struct bench bench = rail((struct channel){ .bipolar = true });

		bench.poller.energy.calibration.offset_w = offset_w;
		for (int64_t i = 0; i <= 500; i++) {
			after(&bench, 10, (1000 + i / 100 * 10) * JOULE);
			if (i % 100 == 50)
				assert_int_equal(bench.forward_uj,
						 i / 100 * (10 + offset_w) * JOULE);
		}
		assert_int_equal(bench.reverse_uj, 0);
		for (int i = 0; i < 500; i++)
			after(&bench, 10, 1050 * JOULE);
		assert_int_equal(bench.forward_uj - bench.reverse_uj, (50 + 10 * offset_w) * JOULE);
	}
}

static void counter_is_exact_through_wraps_at_any_rate(void **state)
{
	const int64_t wrap_uj = 65532610987;

	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct bench bench = rail((struct channel){ .wrap_uj = wrap_uj });
		uint64_t random = seed * 7919;
		int64_t true_uj = 0;

		after(&bench, 1, 0);
		for (int i = 0; i < 5000; i++) {
			int64_t ms = 1 + (int64_t)random_below(&random, 10000);

			true_uj += ms * (int64_t)random_below(&random, 400000);
			after(&bench, ms, true_uj % wrap_uj);
		}
		assert_int_equal(bench.gaps, 0);
		assert_int_equal(bench.forward_uj, true_uj);
	}
}

static void resets_and_strays_never_add_energy(void **state)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct bench bench = running((struct channel){ .wrap_uj = RAPL_WRAP }, 900 * JOULE);
		uint64_t random = seed * 7919;
		int64_t counter_uj = 900 * JOULE, true_uj = 0;

		for (int i = 0; i < 500; i++) {
			int64_t step_uj = JOULE / 2 + (int64_t)random_below(&random, JOULE);
			uint64_t fault = random_below(&random, 50);

			true_uj += step_uj;
			counter_uj = fault == 0 ? step_uj : counter_uj + step_uj;
			after(&bench, 100,
			      fault == 1   ? 0
			      : fault == 2 ? RAPL_WRAP / 2
					   : counter_uj);
		}
		assert_in_range(bench.forward_uj, true_uj * 8 / 10, true_uj);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ramp_is_integrated_over_real_times),
		cmocka_unit_test(remainder_is_carried_for_an_hour_at_1_khz),
		cmocka_unit_test(zero_crossing_is_split),
		cmocka_unit_test(power_across_a_gap_adds_nothing),
		cmocka_unit_test(lone_power_of_all_ones_or_beyond_any_range_is_a_gap),
		cmocka_unit_test(power_that_wakes_from_a_microwatt_to_kilowatts_loses_no_reading),
		cmocka_unit_test(wrap_is_unwound),
		cmocka_unit_test(wrap_hidden_by_failed_reads_counts_only_at_a_power_seen_before),
		cmocka_unit_test(fall_over_suspend_is_never_a_wrap),
		cmocka_unit_test(jump_across_suspend_is_left_out_and_what_sleep_can_draw_is_not),
		cmocka_unit_test(long_of_a_32_bit_kernel_wraps),
		cmocka_unit_test(new_epoch_is_a_reset_even_if_the_value_rose),
		cmocka_unit_test(bipolar_counter_runs_backwards_but_may_also_be_reset),
		cmocka_unit_test(odd_steps_are_read_again_and_usual_ones_are_not),
		cmocka_unit_test(wild_rise_counts_only_if_the_counter_goes_on_from_it),
		cmocka_unit_test(slow_counter_is_believed_and_a_late_start_is_not_at_any_scale),
		cmocka_unit_test(old_value_at_the_start_is_no_base_but_a_freeze_there_may_catch_up),
		cmocka_unit_test(all_ones_with_no_history_is_left_out),
		cmocka_unit_test(first_step_of_a_slow_counter_counts_at_the_end_of_a_stream),
		cmocka_unit_test(idle_counter_runs_up_no_lasting_debt),
		cmocka_unit_test(offset_moves_with_a_slow_counter_and_still_flows_once_that_stops),
		cmocka_unit_test(counter_is_exact_through_wraps_at_any_rate),
		cmocka_unit_test(resets_and_strays_never_add_energy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
