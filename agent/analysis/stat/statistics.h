// SPDX-License-Identifier: Apache-2.0
/* Means and confidence intervals, using Student's t. A result that needs more values is NAN. */
#pragma once

#include <stddef.h>

struct mean {
	double value;
	/* The standard error of the mean, and its degrees of freedom. */
	double error, freedom;
};

/* These functions skip values that are NAN. */
size_t values_count_not_nan(const double *values, size_t count);
double values_stddev(const double *values, size_t count);
double values_median(const double *values, size_t count);
struct mean values_mean(const double *values, size_t count);
/* Returns the slope of a least-squares line, as the change from one value to the next. */
struct mean values_slope(const double *values, size_t count);

struct mean mean_from_stddev(double value, double deviation, double count);
/* Returns a + factor * b, for independent means, with Welch's degrees of freedom. */
struct mean mean_add_scaled(struct mean a, double factor, struct mean b);
/*
 * Subtracts idle power * seconds from each of `joules`, in place. Returns their mean, whose error
 * includes that of the idle power.
 */
struct mean mean_after_subtracting_idle(double *joules, const double *seconds, size_t count,
					struct mean idle_w);
/* Returns half the width of the 95% confidence interval. */
double mean_ci95_half_width(struct mean mean);
/* Returns the two-sided p-value for the hypothesis that the true mean is 0. */
double mean_p_value(struct mean mean);
