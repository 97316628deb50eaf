// SPDX-License-Identifier: Apache-2.0
/* On noise whose truth is known, a 95% interval must hold it about 95 times in 100. */
#include <math.h>
#include <stdio.h>

#include "agent/analysis/stat/statistics.h"
#include "base/alloc.h"
#include "tests/unit/unit.h"

#define TRIALS 2000
#define MOST_RUNS 30
#define IDLE_PARTS 10

static uint64_t seed = 20240301;

static double uniform(void)
{
	return ((double)random_below(&seed, 1 << 30) + 0.5) / (1 << 30);
}

static void draw(double *values, size_t count, double mean, double deviation)
{
	FOR_EACH(value, values, count) {
		double radius = sqrt(-2 * log(uniform()));

		*value = mean + deviation * radius * cos(2 * M_PI * uniform());
	}
}

static struct mean measure(size_t count, double mean, double deviation)
{
	double values[MOST_RUNS];

	draw(values, count, mean, deviation);
	return values_mean(values, count);
}

/* Each trial's truth is 5. */
static void check_coverage(const char *name, struct mean (*trial)(size_t runs), size_t runs)
{
	unsigned covered = 0;

	for (int i = 0; i < TRIALS; i++) {
		struct mean mean = trial(runs);

		covered += fabs(mean.value - 5) <= mean_ci95_half_width(mean);
	}
	printf("%s, %zu runs: %.1f%%\n", name, runs, 100.0 * covered / TRIALS);
	assert_in_range(covered, TRIALS * 93 / 100, TRIALS * 97 / 100);
}

static struct mean plain(size_t runs)
{
	return measure(runs, 5, 0.3);
}

/* 2 W idle and 2.5 W more for about 2 s. The idle power has the greater uncertainty. */
static struct mean less_idle(size_t runs)
{
	double seconds[MOST_RUNS], joules[MOST_RUNS];

	draw(seconds, runs, 2, 0.05);
	draw(joules, runs, 0, 0.1);
	for (size_t i = 0; i < runs; i++)
		joules[i] += 4.5 * seconds[i];
	return mean_after_subtracting_idle(joules, seconds, runs, measure(IDLE_PARTS, 2, 0.2));
}

/* The side with fewer runs is the noisier, which a pooled test would get wrong. */
static struct mean change(size_t runs)
{
	struct mean before = measure(MOST_RUNS, 10, 0.2);

	return mean_add_scaled(measure(runs, 15, 1), -1, before);
}

static void intervals_cover_the_truth(void **state)
{
	static const size_t counts[] = { 3, 10, MOST_RUNS };

	FOR_EACH(runs, counts, COUNT_OF(counts)) {
		check_coverage("mean", plain, *runs);
		check_coverage("mean less idle", less_idle, *runs);
		check_coverage("change", change, *runs);
	}
}

static void a_run_with_no_value_is_passed_over(void **state)
{
	const double values[] = { 1, NAN, 5, 7 };
	struct mean mean = values_mean(values, 3);

	assert_true(mean.value == 3 && mean.freedom == 1 && fabs(mean.error - 2) < 1e-12);
	/* With one degree of freedom, t has Cauchy's distribution. */
	assert_true(fabs(mean_ci95_half_width(mean) - 2 * tan(0.475 * M_PI)) < 1e-9);
	assert_true(values_median(values, 4) == 5);
	assert_true(fabs(values_slope(values, 4).value - 2) < 1e-12);
	assert_true(isnan(mean_ci95_half_width(values_mean(values, 2))));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_cover_the_truth),
		cmocka_unit_test(a_run_with_no_value_is_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
