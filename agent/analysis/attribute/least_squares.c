// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/least_squares.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

#define MAX_ROUNDS 20

struct least_squares least_squares_new(size_t size)
{
	return (struct least_squares){ size, xcalloc(size * size, sizeof(double)),
				       xcalloc(size, sizeof(double)) };
}

struct least_squares least_squares_copy(const struct least_squares *system)
{
	struct least_squares copy = least_squares_new(system->size);

	memcpy(copy.matrix, system->matrix, copy.size * copy.size * sizeof(double));
	memcpy(copy.vector, system->vector, copy.size * sizeof(double));
	copy.sum_of_squares = system->sum_of_squares;
	return copy;
}

void least_squares_done(struct least_squares *system)
{
	free(system->matrix);
	free(system->vector);
}

static double *element(const struct least_squares *system, size_t i, size_t j)
{
	return &system->matrix[MAX(i, j) * system->size + MIN(i, j)];
}

void least_squares_add(struct least_squares *system, const struct term *terms, size_t count,
		       double value, double weight)
{
	system->sum_of_squares += weight * value * value;
	for (size_t i = 0; i < count; i++) {
		double factor = weight * terms[i].factor;

		system->vector[terms[i].unknown] += factor * value;
		for (size_t j = 0; j <= i; j++)
			*element(system, terms[i].unknown, terms[j].unknown) +=
				factor * terms[j].factor;
	}
}

/* Returns row i of the matrix times the unknowns. */
static double row_product(const struct least_squares *system, size_t i, const double *unknowns)
{
	double sum = 0;

	for (size_t j = 0; j < system->size; j++)
		sum += *element(system, i, j) * unknowns[j];
	return sum;
}

double least_squares_residual(const struct least_squares *system, const double *unknowns)
{
	double sum = system->sum_of_squares;

	for (size_t i = 0; i < system->size; i++)
		sum += unknowns[i] * (row_product(system, i, unknowns) - 2 * system->vector[i]);
	return fmax(sum, 0);
}

/* Replaces the matrix with its Cholesky factor L. */
static void factorize(struct least_squares *system)
{
	for (size_t i = 0, size = system->size; i < size; i++) {
		double *row = &system->matrix[i * size];

		for (size_t j = 0; j <= i; j++) {
			const double *other = &system->matrix[j * size];
			double sum = row[j];

			for (size_t k = 0; k < j; k++)
				sum -= row[k] * other[k];
			/* Rounding can make a nearly singular matrix look indefinite. */
			row[j] = j < i ? sum / other[j] : sqrt(fmax(sum, row[j] * DBL_EPSILON));
		}
	}
}

/* Divides by L in place. The values before `first` must be 0. */
static void substitute_forward(const struct least_squares *factor, size_t first, double *values)
{
	for (size_t i = first; i < factor->size; i++) {
		const double *row = &factor->matrix[i * factor->size];

		for (size_t k = first; k < i; k++)
			values[i] -= row[k] * values[k];
		values[i] /= row[i];
	}
}

static void substitute_backward(const struct least_squares *factor, double *values)
{
	for (size_t i = factor->size; i--;) {
		const double *row = &factor->matrix[i * factor->size];

		values[i] /= row[i];
		for (size_t k = 0; k < i; k++)
			values[k] -= row[k] * values[i];
	}
}

static void find_variances(const struct least_squares *factor, double *variances)
{
	AUTO_FREE double *column = xcalloc(factor->size, sizeof(double));

	for (size_t i = 0; i < factor->size; i++) {
		column[i] = 1;
		substitute_forward(factor, i, column);
		variances[i] = 0;
		for (size_t k = i; k < factor->size; k++) {
			variances[i] += column[k] * column[k];
			column[k] = 0;
		}
	}
}

/* Solves for the unknowns that are not held at 0. */
static void solve_free_unknowns(const struct least_squares *system, const bool *held,
				double *unknowns, double *variances)
{
	struct least_squares reduced = least_squares_copy(system);

	for (size_t i = 0; i < system->size; i++) {
		if (!held[i])
			continue;
		for (size_t j = 0; j < system->size; j++)
			*element(&reduced, i, j) = i == j;
		reduced.vector[i] = 0;
	}
	factorize(&reduced);
	substitute_forward(&reduced, 0, reduced.vector);
	substitute_backward(&reduced, reduced.vector);
	memcpy(unknowns, reduced.vector, system->size * sizeof(double));
	if (variances)
		find_variances(&reduced, variances);
	least_squares_done(&reduced);
}

/*
 * An active set method: each round holds negative unknowns at 0, and frees those that would rise.
 */
void least_squares_solve(const struct least_squares *system, double *unknowns, double *variances)
{
	AUTO_FREE bool *held = xcalloc(system->size, sizeof(*held));
	bool changed = true;

	for (int round = 0; changed && round < MAX_ROUNDS; round++) {
		solve_free_unknowns(system, held, unknowns, round ? NULL : variances);
		changed = false;
		for (size_t i = 0; i < system->size; i++) {
			double slope = row_product(system, i, unknowns) - system->vector[i];
			bool hold = held[i] ? slope > 0 : !(unknowns[i] >= 0);

			changed |= hold != held[i];
			held[i] = hold;
		}
		for (size_t i = 0; i < system->size; i++)
			unknowns[i] = fmax(unknowns[i], 0);
	}
}
