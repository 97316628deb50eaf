// SPDX-License-Identifier: Apache-2.0
/* Means with their doubt, by Student's t. What cannot be known from so few values is NAN. */
#pragma once

#include <stddef.h>

struct mean {
	double value;
	/* Its standard error, and the degrees of freedom of that. */
	double error, freedom;
};

/* Each of these passes over values that are NAN. */
size_t values_count(const double *values, size_t count);
double values_deviation(const double *values, size_t count);
double values_median(const double *values, size_t count);
struct mean values_mean(const double *values, size_t count);
/* How much a straight line through them rises from one to the next. */
struct mean values_slope(const double *values, size_t count);

struct mean mean_of(double value, double deviation, double count);
/* a + factor * b, for independent means, with Welch's degrees of freedom. */
struct mean mean_add(struct mean a, double factor, struct mean b);
/* The mean of joules - idle power * seconds, with the doubt in that power. It stores those. */
struct mean mean_less_idle(double *joules, const double *seconds, size_t count, struct mean idle_w);
/* Half the width of its 95% interval. */
double mean_margin(struct mean mean);
/* The chance of a value so far from 0, on either side, if the truth is 0. */
double mean_p_value(struct mean mean);
