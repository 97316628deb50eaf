// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/battery/histogram.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"

enum {
	BINS_PER_OCTAVE = 32,
	/* The bins cover sizes from 2^-40 to 2^40, of both signs. */
	MAX_EXPONENT = 40,
	BINS_PER_SIGN = 2 * MAX_EXPONENT * BINS_PER_OCTAVE,
};

struct histogram {
	/* A bin stands for the mean of its values, so a constant comes back exactly. */
	struct {
		double weight, weighted_sum;
	} bins[2 * BINS_PER_SIGN + 1];
};

struct histogram *histogram_new(void)
{
	return xcalloc(1, sizeof(struct histogram));
}

void histogram_add(struct histogram *histogram, double value, double weight)
{
	int exponent;
	double mantissa = frexp(fabs(value), &exponent);
	int step = (exponent + MAX_EXPONENT) * BINS_PER_OCTAVE +
		   (int)((2 * mantissa - 1) * BINS_PER_OCTAVE);
	int distance = value ? MIN(MAX(step, 1), BINS_PER_SIGN) : 0;
	int bin = BINS_PER_SIGN + (value < 0 ? -distance : distance);

	histogram->bins[bin].weight += weight;
	histogram->bins[bin].weighted_sum += weight * value;
}

double histogram_quantile(const struct histogram *histogram, double fraction, double limit)
{
	double total = 0, below = 0;

	FOR_EACH(bin, histogram->bins, COUNT_OF(histogram->bins))
		if (bin->weight && bin->weighted_sum / bin->weight <= limit)
			total += bin->weight;
	FOR_EACH(bin, histogram->bins, total ? COUNT_OF(histogram->bins) : 0) {
		below += bin->weight;
		if (bin->weight && below >= fraction * total)
			return bin->weighted_sum / bin->weight;
	}
	return NAN;
}
