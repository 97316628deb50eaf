// SPDX-License-Identifier: Apache-2.0
/*
 * Weighted linear least squares with no negative unknowns. Observations take no memory.
 */
#pragma once

#include <stddef.h>

struct term {
	size_t unknown;
	double factor;
};

/* The normal equations. */
struct least_squares {
	size_t size;
	/* Only the lower triangle of the size x size matrix is used. */
	double *matrix, *vector;
	double sum_of_squares;
};

struct least_squares least_squares_new(size_t size);
struct least_squares least_squares_copy(const struct least_squares *system);
void least_squares_done(struct least_squares *system);

/* Observes that the terms add up to `value`. No unknown may be in two of them. */
void least_squares_add(struct least_squares *system, const struct term *terms, size_t count,
		       double value, double weight);
/*
 * Finds the best unknowns that are not negative. Also finds the variance that each would have
 * without that bound, as a multiple of the variance of an observation of weight 1.
 */
void least_squares_solve(const struct least_squares *system, double *unknowns, double *variances);
/* Returns the weighted sum of the squared errors. */
double least_squares_residual(const struct least_squares *system, const double *unknowns);
