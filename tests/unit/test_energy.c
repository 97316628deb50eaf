// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/energy.h"
#include "base/clock.h"
#include "tests/unit/unit.h"

#define JOULE INT64_C(1000000)
#define WATT INT64_C(1000000000)
#define RAPL_WRAP INT64_C(262143328911)

static struct energy rail(struct channel channel)
{
	struct energy energy = { .calibration = { .gain = 1, .max_power_w = DEFAULT_MAX_POWER_W } };

	energy_attach(&energy, &channel);
	return energy;
}

/* Gives the cause of the gap before the reading. */
static int after(struct energy *energy, int64_t ms, int64_t value)
{
	struct reading reading = { value, energy->last.time_ns + ms * NS_PER_MS,
				   energy->last.epoch };

	return energy_add(energy, &reading);
}

/* A counter that has shown 10 W, and now stands at `value`. */
static struct energy running(struct channel channel, int64_t value)
{
	struct energy energy = rail(channel);

	after(&energy, 100, value - JOULE);
	after(&energy, 100, value);
	energy.forward.uj = 0;
	return energy;
}

static void ramp_is_integrated_over_real_times(void **state)
{
	struct energy energy = rail((struct channel){ .method = METHOD_POWER });

	after(&energy, 1, 0);
	after(&energy, 1000, 2 * WATT);
	after(&energy, 3000, 8 * WATT);
	assert_in_range(energy.forward.uj, 16 * JOULE - 1, 16 * JOULE);
}

static void remainder_is_carried_for_an_hour_at_1_khz(void **state)
{
	struct energy energy = rail((struct channel){ .method = METHOD_POWER });

	for (int i = 0; i <= 3600 * 1000; i++)
		after(&energy, 1, 50000);
	assert_in_range(energy.forward.uj, 50 * 3600 - 1, 50 * 3600);
}

static void zero_crossing_is_split(void **state)
{
	struct energy energy = rail((struct channel){ .method = METHOD_POWER });

	after(&energy, 1, 3 * WATT);
	after(&energy, 4000, -1 * WATT);
	assert_in_range(energy.forward.uj, 4500000 - 1, 4500000);
	assert_in_range(energy.reverse.uj, 500000 - 1, 500000);
}

static void power_across_a_gap_adds_nothing(void **state)
{
	struct energy energy = rail((struct channel){ .method = METHOD_POWER });

	after(&energy, 1, WATT);
	energy_interrupt(&energy, GAP_SUSPEND);
	energy_interrupt(&energy, GAP_STALL);
	assert_int_equal(after(&energy, 60000, WATT), GAP_SUSPEND);
	assert_int_equal(energy.forward.uj, 0);
}

static void wrap_is_unwound(void **state)
{
	struct energy energy = running((struct channel){ .wrap_uj = RAPL_WRAP }, 261439421273);

	assert_int_equal(after(&energy, 10, 708461094), GAP_NONE);
	assert_int_equal(energy.forward.uj, RAPL_WRAP - 261439421273 + 708461094);
}

static void wrap_hidden_by_failed_reads_counts_only_at_a_power_seen_before(void **state)
{
	struct energy energy =
		running((struct channel){ .wrap_uj = RAPL_WRAP }, RAPL_WRAP - 50 * JOULE);
	struct energy same = energy;

	energy_interrupt(&energy, GAP_READ_ERROR);
	after(&energy, 10000, 50 * JOULE);
	assert_int_equal(energy.forward.uj, 100 * JOULE);

	energy_interrupt(&same, GAP_READ_ERROR);
	after(&same, 1000, 5 * JOULE);
	assert_int_equal(same.forward.uj, 0);
}

static void fall_over_suspend_is_never_a_wrap(void **state)
{
	struct energy energy =
		running((struct channel){ .wrap_uj = RAPL_WRAP }, RAPL_WRAP - 1000 * JOULE);

	energy_interrupt(&energy, GAP_STALL);
	energy_interrupt(&energy, GAP_SUSPEND);
	after(&energy, 3600000, JOULE);
	after(&energy, 100, 2 * JOULE);
	assert_int_equal(energy.forward.uj, JOULE);
}

static void long_of_a_32_bit_kernel_wraps(void **state)
{
	struct energy energy = running((struct channel){}, INT32_MAX - 99);

	assert_int_equal(after(&energy, 10, (int64_t)INT32_MIN + 100), GAP_NONE);
	assert_int_equal(energy.forward.uj, 200);
}

static void new_epoch_is_a_reset_even_if_the_value_rose(void **state)
{
	struct energy energy = running((struct channel){}, 5 * JOULE);
	struct reading reading = { 6 * JOULE, energy.last.time_ns + NS_PER_S, 1 };

	assert_int_equal(energy_add(&energy, &reading), GAP_RESET);
	assert_int_equal(energy.forward.uj, 0);
}

static void bipolar_counter_runs_backwards_but_may_also_be_reset(void **state)
{
	struct energy energy = running((struct channel){ .bipolar = true }, 500 * JOULE);

	assert_int_equal(after(&energy, 100, 498 * JOULE), GAP_NONE);
	assert_int_equal(after(&energy, 100, 1000), GAP_RESET);
	assert_int_equal(after(&energy, 100, 1000 - JOULE), GAP_NONE);
	assert_int_equal(energy.reverse.uj, 3 * JOULE);
	assert_int_equal(energy.forward.uj, 0);
}

static void odd_steps_are_doubted_and_usual_ones_are_not(void **state)
{
	struct energy energy = running((struct channel){}, 500 * JOULE);
	int64_t soon_ns = energy.last.time_ns + 100 * NS_PER_MS;

	assert_false(energy_doubts(&energy, &(struct reading){ 503 * JOULE, soon_ns }));
	assert_true(energy_doubts(&energy, &(struct reading){ 600 * JOULE, soon_ns }));
	assert_true(energy_doubts(&energy, &(struct reading){ 499 * JOULE, soon_ns }));
}

static void wild_rise_counts_only_if_the_counter_goes_on_from_it(void **state)
{
	struct energy energy = running((struct channel){}, 10 * JOULE);

	for (int64_t joules = 11; joules <= 14; joules++)
		after(&energy, 100, joules * JOULE);

	struct energy same = energy;

	for (int ms = 10; ms <= 5000; ms += 10)
		assert_int_equal(after(&energy, ms, UINT32_MAX), -METER_GARBAGE);
	after(&energy, 5010, 64 * JOULE);
	assert_int_equal(energy.forward.uj, 54 * JOULE);

	assert_int_equal(after(&same, 10, 34 * JOULE), -METER_GARBAGE);
	after(&same, 20, 54 * JOULE);
	after(&same, 10, 74 * JOULE);
	after(&same, 10, 94 * JOULE);
	assert_int_equal(same.forward.uj, 84 * JOULE);
}

static void first_step_of_a_slow_counter_is_not_wild(void **state)
{
	struct energy energy = rail((struct channel){});

	after(&energy, 1, 0);
	assert_int_equal(after(&energy, 5, 300 * JOULE), GAP_NONE);
	assert_int_equal(energy.forward.uj, 300 * JOULE);
}

static void idle_counter_runs_up_no_lasting_debt(void **state)
{
	struct energy energy = running((struct channel){}, 10 * JOULE);

	energy.calibration.offset_w = -0.5;
	for (int i = 0; i < 36000; i++)
		after(&energy, 100, 10 * JOULE);
	for (int64_t joules = 11; joules <= 20; joules++)
		after(&energy, 100, joules * JOULE);
	/* 10 J less a second of the offset, and at most two more moves' worth. */
	assert_in_range(energy.forward.uj, 9400000 - 1, 9500000);
}

static void counter_is_exact_through_wraps_at_any_pace(void **state)
{
	const int64_t wrap_uj = 65532610987;

	for (uint64_t seed = 1; seed <= 20; seed++) {
		struct energy energy = rail((struct channel){ .wrap_uj = wrap_uj });
		uint64_t random = seed * 7919;
		int64_t true_uj = 0;

		after(&energy, 1, 0);
		for (int i = 0; i < 5000; i++) {
			int64_t ms = 1 + (int64_t)random_below(&random, 10000);

			true_uj += ms * (int64_t)random_below(&random, 400000);
			assert_int_equal(after(&energy, ms, true_uj % wrap_uj), GAP_NONE);
		}
		assert_int_equal(energy.forward.uj, true_uj);
	}
}

static void resets_and_strays_never_add_energy(void **state)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct energy energy =
			running((struct channel){ .wrap_uj = RAPL_WRAP }, 900 * JOULE);
		uint64_t random = seed * 7919;
		int64_t counter_uj = 900 * JOULE, true_uj = 0;

		for (int i = 0; i < 500; i++) {
			int64_t step_uj = JOULE / 2 + (int64_t)random_below(&random, JOULE);
			uint64_t fault = random_below(&random, 50);

			true_uj += step_uj;
			counter_uj = fault == 0 ? step_uj : counter_uj + step_uj;
			after(&energy, 100,
			      fault == 1   ? 0
			      : fault == 2 ? RAPL_WRAP / 2
					   : counter_uj);
		}
		assert_in_range(energy.forward.uj, true_uj * 8 / 10, true_uj);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ramp_is_integrated_over_real_times),
		cmocka_unit_test(remainder_is_carried_for_an_hour_at_1_khz),
		cmocka_unit_test(zero_crossing_is_split),
		cmocka_unit_test(power_across_a_gap_adds_nothing),
		cmocka_unit_test(wrap_is_unwound),
		cmocka_unit_test(wrap_hidden_by_failed_reads_counts_only_at_a_power_seen_before),
		cmocka_unit_test(fall_over_suspend_is_never_a_wrap),
		cmocka_unit_test(long_of_a_32_bit_kernel_wraps),
		cmocka_unit_test(new_epoch_is_a_reset_even_if_the_value_rose),
		cmocka_unit_test(bipolar_counter_runs_backwards_but_may_also_be_reset),
		cmocka_unit_test(odd_steps_are_doubted_and_usual_ones_are_not),
		cmocka_unit_test(wild_rise_counts_only_if_the_counter_goes_on_from_it),
		cmocka_unit_test(first_step_of_a_slow_counter_is_not_wild),
		cmocka_unit_test(idle_counter_runs_up_no_lasting_debt),
		cmocka_unit_test(counter_is_exact_through_wraps_at_any_pace),
		cmocka_unit_test(resets_and_strays_never_add_energy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
