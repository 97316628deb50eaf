// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/slices.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/order.h"

/* The least deviation as a fraction of the mean, and the degrees of freedom that it adds. */
#define LEAST_DEVIATION 0.05
#define ADDED_FREEDOM 4

struct slices slices_of_equal_length(int64_t start_ns, int64_t end_ns, size_t count)
{
	struct slices slices = { xcalloc(count, sizeof(struct span)), count, count };
	int64_t step_ns = (end_ns - start_ns) / (int64_t)count;

	FOR_EACH(span, slices.spans, count) {
		*span = (struct span){ start_ns, start_ns + step_ns };
		start_ns += step_ns;
	}
	slices.spans[count - 1].end_ns = end_ns;
	return slices;
}

static size_t first_span_that_ends_after(const struct slices *slices, int64_t time_ns)
{
	return COUNT_WHILE(i, slices->span_count, slices->spans[i].end_ns <= time_ns);
}

void slices_add_time(const struct slices *slices, double *seconds, int64_t start_ns, int64_t end_ns)
{
	const struct span *spans = slices->spans;

	for (size_t i = first_span_that_ends_after(slices, start_ns);
	     i < slices->span_count && spans[i].start_ns < end_ns; i++)
		seconds[slice_of_span(slices, i)] += seconds_from_ns(
			MIN(end_ns, spans[i].end_ns) - MAX(start_ns, spans[i].start_ns));
}

void slices_add_event(const struct slices *slices, double *counts, int64_t time_ns)
{
	size_t i = first_span_that_ends_after(slices, time_ns);

	if (i < slices->span_count && slices->spans[i].start_ns <= time_ns)
		counts[slice_of_span(slices, i)]++;
}

struct mean mean_with_least_noise(const double *values, size_t count)
{
	double mean = values_mean(values, count).value;
	double known = (double)values_count_not_nan(values, count);
	double deviation = fmax(values_stddev(values, count), LEAST_DEVIATION * fabs(mean));

	return (struct mean){ mean, deviation / sqrt(known), known - 1 + ADDED_FREEDOM };
}

struct mean rate_over_slices(const double *amounts, const double *seconds, size_t count)
{
	double rates[MAX_SLICES] = {}, amount = 0, all_s = 0;

	for (size_t i = 0; i < count; i++) {
		rates[i] = seconds[i] > 0 ? amounts[i] / seconds[i] : NAN;
		amount += seconds[i] > 0 ? amounts[i] : 0;
		all_s += fmax(seconds[i], 0);
	}

	struct mean mean = mean_with_least_noise(rates, count);

	mean.value = all_s ? amount / all_s : NAN;
	return mean;
}
