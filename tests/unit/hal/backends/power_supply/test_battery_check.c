// SPDX-License-Identifier: Apache-2.0
/* Batteries in simulated time, for what takes minutes or needs many of them. */
#include <math.h>

#include "base/clock.h"
#include "hal/backends/power_supply/battery_check.h"
#include "tests/unit/unit.h"

struct cell {
	struct battery_check check;
	/* The gauge moves in steps of this size, at most this often. */
	double step_j;
	int64_t update_ns, period_ns, now_ns, updated_ns;
	double drawn_j, shown_j;
	/* From the last sample. */
	enum battery_source source;
	double watts;
	/* The last one given, even if it was withdrawn since. */
	const char *warning;
};

static struct cell cell_of(double step_j, double update_s, double period_s)
{
	return (struct cell){
		.check = { .has_gauge = true, .max_watts = 500, .max_step_j = 2250 },
		.step_j = step_j,
		.update_ns = (int64_t)(update_s * 1e9),
		.period_ns = (int64_t)(period_s * 1e9),
		.now_ns = 1000 * NS_PER_S,
	};
}

static void run(struct cell *cell, double seconds, enum battery_status status, double true_w,
		double reported_w)
{
	int64_t end_ns = cell->now_ns + (int64_t)(seconds * 1e9);
	double period_s = seconds_from_ns(cell->period_ns);

	while (cell->now_ns < end_ns) {
		cell->now_ns += cell->period_ns;
		cell->drawn_j += true_w * period_s;

		struct battery_sample sample = { cell->now_ns, status, reported_w, 1 };

		if (cell->now_ns - cell->updated_ns >= cell->update_ns) {
			double shown_j = floor(cell->drawn_j / cell->step_j) * cell->step_j;

			if (shown_j != cell->shown_j)
				sample.fall_j = battery_filter_gauge_change(
					&cell->check, cell->now_ns, shown_j - cell->shown_j,
					period_s);
			cell->shown_j = shown_j;
			cell->updated_ns = cell->now_ns;
		}
		cell->source = battery_check_and_choose_source(&cell->check, &sample, &cell->watts);
		cell->warning = cell->check.warning ?: cell->warning;
	}
}

static void assert_watts(const struct cell *cell, double watts)
{
	assert_int_equal(cell->source, BATTERY_USE_POWER);
	assert_true(fabs(cell->watts - watts) < 1e-6);
}

static double between(uint64_t *seed, double low, double high)
{
	return low * pow(high / low, (double)random_below(seed, 1000) / 1000);
}

/* Loads of 1 to 60 W, gauges from 1 uAh to 1% and up to 15 s apart, and 5% of error. */
static void test_honest_battery_raises_no_alarm(void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 2000; i++) {
		double step_j = between(&seed, 0.014, 1800), update_s = between(&seed, 0.1, 15);
		struct cell cell = cell_of(step_j, update_s, i % 2 ? 1 : 0.1);
		double error = between(&seed, 0.95, 1.05), sign = i % 3 ? -1 : 1;

		cell.drawn_j = step_j * between(&seed, 0.001, 1);
		for (int phase = 0; phase < 10; phase++) {
			double watts = between(&seed, 1, 60);

			run(&cell, between(&seed, 20, 120), BATTERY_DISCHARGING, watts,
			    sign * watts * error);
			if (cell.warning)
				fail_msg("battery %d: %s", i, cell.warning);
			assert_watts(&cell, watts * error);
		}
		assert_int_equal(cell.check.jumps, 0);
	}
}

static void test_coarse_gauge_still_finds_milliamps(void **state)
{
	struct cell cell = cell_of(14.4, 5, 0.1);

	run(&cell, 40, BATTERY_DISCHARGING, 1.8, -0.0018);
	assert_watts(&cell, 1.8);
	assert_non_null(cell.warning);
}

static void test_wrong_power_gives_way_to_the_gauge_until_it_is_right(void **state)
{
	static const double factors[] = { 0.01, 0.1, 10, 100, 1000 };

	for (size_t i = 0; i < sizeof(factors) / sizeof(*factors); i++) {
		struct cell cell = cell_of(36, 1, 1);

		run(&cell, 60, BATTERY_DISCHARGING, 12, 12 * factors[i]);
		assert_int_equal(cell.source, BATTERY_USE_GAUGE);
		run(&cell, 120, BATTERY_DISCHARGING, 12, 12);
		assert_watts(&cell, 12);
	}
}

static void test_power_that_sticks_later_is_noticed(void **state)
{
	struct cell cell = cell_of(36, 1, 1);

	run(&cell, 300, BATTERY_DISCHARGING, 5, 5);
	assert_null(cell.warning);
	run(&cell, 150, BATTERY_DISCHARGING, 30, 5);
	assert_int_equal(cell.source, BATTERY_USE_GAUGE);
}

static void test_twice_the_power_is_only_a_warning(void **state)
{
	struct cell cell = cell_of(36, 1, 1);

	run(&cell, 60, BATTERY_DISCHARGING, 12, 24);
	assert_int_equal(cell.source, BATTERY_USE_POWER);
	assert_non_null(cell.warning);
}

static void test_gauge_in_the_wrong_unit_does_not_replace_a_believable_power(void **state)
{
	struct cell cell = cell_of(0.0144, 1, 1);

	run(&cell, 120, BATTERY_DISCHARGING, 0.002, -2);
	assert_watts(&cell, 2);
	assert_non_null(cell.warning);
}

static void test_recalibration_is_neither_energy_nor_an_alarm(void **state)
{
	struct cell cell = cell_of(3.6, 1, 1);

	run(&cell, 2, BATTERY_DISCHARGING, 12, 12);
	for (int i = 0; i < 4; i++) {
		cell.drawn_j += i % 2 ? 9000 : -5000;
		run(&cell, 100, BATTERY_DISCHARGING, 12, 12);
		assert_int_equal(cell.check.jumps, i + 1);
	}
	assert_watts(&cell, 12);
	assert_null(cell.warning);
}

static void test_steps_of_five_percent_count_from_the_second(void **state)
{
	struct cell cell = cell_of(9000, 1, 1);

	run(&cell, 3600, BATTERY_DISCHARGING, 12, 0);
	assert_int_equal(cell.check.jumps, 1);
}

static void test_direction_follows_the_gauge_there_and_back(void **state)
{
	struct cell cell = cell_of(36, 1, 1);

	cell.check.is_unsigned = true;
	run(&cell, 60, BATTERY_CHARGING, 6, 6);
	assert_watts(&cell, 6);
	run(&cell, 15, BATTERY_CHARGING, -6, 6);
	assert_watts(&cell, -6);
}

static void test_sign_while_discharging_settles_it_while_charging(void **state)
{
	for (int sign = -1; sign <= 1; sign += 2) {
		struct cell cell = cell_of(1800, 1, 1);

		run(&cell, 2, BATTERY_DISCHARGING, 2, 2.0 * sign);
		run(&cell, 1, BATTERY_CHARGING, -8.0 * sign, -8);
		assert_watts(&cell, -8.0 * sign);
		assert_null(cell.warning);
	}
}

static void test_idle_battery_may_drift(void **state)
{
	struct cell cell = cell_of(36, 1, 1);

	run(&cell, 36000, BATTERY_OTHER, 0.01, 0);
	assert_int_equal(cell.source, BATTERY_USE_POWER);
	assert_null(cell.warning);
}

static void test_sleep_is_no_disagreement(void **state)
{
	struct cell cell = cell_of(3.6, 1, 1);

	run(&cell, 3, BATTERY_DISCHARGING, 12, 12);
	cell.now_ns += 600 * NS_PER_S;
	run(&cell, 100, BATTERY_DISCHARGING, 12, 12);
	assert_null(cell.warning);
}

static void test_short_silence_is_a_gap_and_a_long_one_is_measured(void **state)
{
	struct cell cell = cell_of(3.6, 1, 0.1);

	run(&cell, 5, BATTERY_DISCHARGING, 12, 12);
	run(&cell, 1, BATTERY_DISCHARGING, 12, NAN);
	assert_int_equal(cell.source, BATTERY_NO_DATA);
	assert_null(cell.warning);
	run(&cell, 2, BATTERY_DISCHARGING, 12, NAN);
	assert_int_equal(cell.source, BATTERY_USE_GAUGE);
	run(&cell, 0.1, BATTERY_DISCHARGING, 12, 12);
	assert_watts(&cell, 12);
	assert_non_null(cell.check.warning);
	run(&cell, 70, BATTERY_DISCHARGING, 12, 12);
	assert_null(cell.check.warning);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_honest_battery_raises_no_alarm),
		cmocka_unit_test(test_coarse_gauge_still_finds_milliamps),
		cmocka_unit_test(test_wrong_power_gives_way_to_the_gauge_until_it_is_right),
		cmocka_unit_test(test_power_that_sticks_later_is_noticed),
		cmocka_unit_test(test_twice_the_power_is_only_a_warning),
		cmocka_unit_test(test_gauge_in_the_wrong_unit_does_not_replace_a_believable_power),
		cmocka_unit_test(test_recalibration_is_neither_energy_nor_an_alarm),
		cmocka_unit_test(test_steps_of_five_percent_count_from_the_second),
		cmocka_unit_test(test_direction_follows_the_gauge_there_and_back),
		cmocka_unit_test(test_sign_while_discharging_settles_it_while_charging),
		cmocka_unit_test(test_idle_battery_may_drift),
		cmocka_unit_test(test_sleep_is_no_disagreement),
		cmocka_unit_test(test_short_silence_is_a_gap_and_a_long_one_is_measured),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
