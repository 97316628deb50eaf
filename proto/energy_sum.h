// SPDX-License-Identifier: Apache-2.0
/* Cumulative energy as a trace holds it: whole microjoules, and femtojoules beyond them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FJ_PER_UJ 1000000000

struct energy_sum {
	uint64_t uj;
	uint32_t fj;
};

static inline bool energy_sum_less(struct energy_sum a, struct energy_sum b)
{
	return a.uj != b.uj ? a.uj < b.uj : a.fj < b.fj;
}

/* `to` must not be less than `from`. */
static inline struct energy_sum energy_sum_subtract(struct energy_sum to, struct energy_sum from)
{
	bool borrow = to.fj < from.fj;

	return (struct energy_sum){ to.uj - from.uj - borrow,
				    to.fj + (borrow ? FJ_PER_UJ : 0) - from.fj };
}

/* Saturates at the greatest value instead of overflowing. */
static inline struct energy_sum energy_sum_add(struct energy_sum a, struct energy_sum b)
{
	bool carry = a.fj + b.fj >= FJ_PER_UJ;
	struct energy_sum sum = { .fj = a.fj + b.fj - (carry ? FJ_PER_UJ : 0) };

	if (__builtin_add_overflow(a.uj, b.uj, &sum.uj) ||
	    __builtin_add_overflow(sum.uj, (uint64_t)carry, &sum.uj))
		return (struct energy_sum){ UINT64_MAX, FJ_PER_UJ - 1 };
	return sum;
}

static inline double energy_sum_uj(struct energy_sum sum)
{
	return (double)sum.uj + (double)sum.fj * (1.0 / FJ_PER_UJ);
}

/* `uj` must be from 0 to 2^63. */
static inline struct energy_sum energy_sum_from_uj(double uj)
{
	uint64_t whole = (uint64_t)uj;

	return (struct energy_sum){ whole, (uint32_t)((uj - (double)whole) * FJ_PER_UJ) };
}

/* Returns `to` minus `from` in microjoules, without the rounding error of large doubles. */
static inline double energy_sum_rise(struct energy_sum from, struct energy_sum to)
{
	return energy_sum_uj(energy_sum_subtract(to, from));
}

/* Sets `sum` to `to`, unless `to` is less. Returns the increase in microjoules. */
static inline double energy_sum_advance(struct energy_sum *sum, struct energy_sum to)
{
	if (energy_sum_less(to, *sum))
		return 0;

	double uj = energy_sum_rise(*sum, to);

	*sum = to;
	return uj;
}
