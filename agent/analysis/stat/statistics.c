// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/stat/statistics.h"

#include <math.h>

#include "base/alloc.h"
#include "base/order.h"

#define ALPHA 0.05
#define MAX_TERMS 20000
#define PRECISION 1e-15
#define TINY 1e-300

size_t values_count_not_nan(const double *values, size_t count)
{
	size_t known = 0;

	FOR_EACH(value, values, count)
		known += isnan(*value) ? 0 : 1;
	return known;
}

/* A running mean, so that equal values give exactly that value and a deviation of 0. */
static double mean_skipping_nan(const double *values, size_t count)
{
	double mean = 0, known = 0;

	FOR_EACH(value, values, count)
		if (!isnan(*value))
			mean += (*value - mean) / ++known;
	return known ? mean : NAN;
}

double values_stddev(const double *values, size_t count)
{
	double mean = mean_skipping_nan(values, count), squares = 0;
	size_t known = values_count_not_nan(values, count);

	FOR_EACH(value, values, count)
		if (!isnan(*value))
			squares += (*value - mean) * (*value - mean);
	return known > 1 ? sqrt(squares / (double)(known - 1)) : NAN;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

double values_median(const double *values, size_t count)
{
	AUTO_FREE double *sorted = xcalloc(count, sizeof(*sorted));
	size_t known = 0;

	FOR_EACH(value, values, count)
		if (!isnan(*value))
			sorted[known++] = *value;
	SORT(sorted, known, by_value);
	return known ? (sorted[(known - 1) / 2] + sorted[known / 2]) / 2 : NAN;
}

struct mean mean_from_stddev(double value, double deviation, double count)
{
	return count > 1 ? (struct mean){ value, deviation / sqrt(count), count - 1 }
			 : (struct mean){ value, NAN, NAN };
}

struct mean values_mean(const double *values, size_t count)
{
	return mean_from_stddev(mean_skipping_nan(values, count), values_stddev(values, count),
				(double)values_count_not_nan(values, count));
}

struct mean values_slope(const double *values, size_t count)
{
	double known = (double)values_count_not_nan(values, count),
	       mean = mean_skipping_nan(values, count);
	double middle = 0, xx = 0, xy = 0, yy = 0;

	if (known < 3)
		return (struct mean){ NAN, NAN, NAN };
	for (size_t i = 0; i < count; i++)
		middle += isnan(values[i]) ? 0 : (double)i / known;
	for (size_t i = 0; i < count; i++) {
		double x = (double)i - middle, y = values[i] - mean;

		if (isnan(y))
			continue;
		xx += x * x;
		xy += x * y;
		yy += y * y;
	}
	return (struct mean){ xy / xx, sqrt(fmax(yy - xy * xy / xx, 0) / (known - 2) / xx),
			      known - 2 };
}

struct mean mean_add_scaled(struct mean a, double factor, struct mean b)
{
	double error = hypot(a.error, factor * b.error);
	double a_share = pow(a.error / error, 2), b_share = 1 - a_share;

	return (struct mean){ a.value + factor * b.value, error,
			      error == 0 ? a.freedom + b.freedom
					 : 1 / (a_share * a_share / a.freedom +
						b_share * b_share / b.freedom) };
}

struct mean mean_after_subtracting_idle(double *joules, const double *seconds, size_t count,
					struct mean idle_w)
{
	double known = (double)values_count_not_nan(joules, count), mean_s = 0;

	for (size_t i = 0; i < count; i++) {
		mean_s += isnan(joules[i]) ? 0 : seconds[i] / known;
		joules[i] -= idle_w.value * seconds[i];
	}
	/*
	 * Add the idle power's error separately: it is the same in every run, so the variance of
	 * the runs does not include it.
	 */
	idle_w.value = 0;
	return mean_add_scaled(values_mean(joules, count), mean_s, idle_w);
}

/* The regularised incomplete beta function, by its continued fraction. `rest` is 1 - x. */
static double incomplete_beta(double a, double b, double x, double rest)
{
	double fraction = 1, c = 1, d = 0;

	for (int term = 1; term < MAX_TERMS; term++) {
		double m = floor(term / 2.0);
		double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);

		numerator *= x / ((a + term - 1) * (a + term));
		d = 1 / (1 + numerator * d ?: TINY);
		c = 1 + numerator / c ?: TINY;
		fraction *= c * d;
		if (fabs(c * d - 1) < PRECISION)
			break;
	}
	return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(rest)) /
	       (a * fraction);
}

static double two_sided_p_value(double t, double freedom)
{
	double a = freedom / 2, b = 0.5;
	double x = freedom / (freedom + t * t), rest = 1 / (freedom / (t * t) + 1);

	/* The fraction converges quickly only on one side of the peak. */
	return x < (a + 1) / (a + b + 2) ? incomplete_beta(a, b, x, rest)
					 : 1 - incomplete_beta(b, a, rest, x);
}

double mean_ci95_half_width(struct mean mean)
{
	/* Bisect for the t quantile, which is in this range for one or more degrees of freedom. */
	double low = 1.9, high = 13;

	if (isnan(mean.error) || isnan(mean.freedom))
		return NAN;
	while (high - low > 1e-13) {
		double t = (low + high) / 2;

		*(two_sided_p_value(t, mean.freedom) > ALPHA ? &low : &high) = t;
	}
	return low * mean.error;
}

double mean_p_value(struct mean mean)
{
	if (isnan(mean.value) || isnan(mean.error) || isnan(mean.freedom))
		return NAN;
	if (mean.value == 0 || mean.error == 0)
		return mean.value == 0;
	return two_sided_p_value(mean.value / mean.error, mean.freedom);
}
