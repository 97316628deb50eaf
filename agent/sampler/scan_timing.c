// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_timing.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "agent/energy/gap.h"
#include "base/clock.h"

/* A delay of this many periods means a lost scan. A driver's own timer may add up to 0.5. */
#define LOSS_PERIODS 0.6
#define RUN_TOLERANCE 0.05
/* A long period that occurs this often is normal for the meter, and does not mean lost scans. */
#define MIN_REPEATS 3
/* A period never counts as normal if it is more than this many times the short ones. */
#define MAX_SPREAD 2.5
/* Until enough periods are observed, allow this multiple of the period that the driver reports. */
#define STARTUP_FACTOR 2.5
#define MAX_NORMAL_NS NS_PER_S
#define MAX_NORMAL_PERIODS 8
#define REESTIMATE_STEPS 256
/* Timestamps may jump by centuries, and multiples of a period must not overflow. */
#define MAX_PERIOD_NS (60 * NS_PER_S)

static void estimate_periods(struct scan_timing *timing)
{
	size_t count = (size_t)MIN(timing->steps, SCAN_TIMING_MEMORY);
	int64_t sorted[SCAN_TIMING_MEMORY];

	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		for (; at && sorted[at - 1] < timing->recent_ns[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = timing->recent_ns[i];
	}
	if (count >= MIN_REPEATS) {
		int64_t short_ns = MAX(sorted[count * 3 / 4], timing->nominal_ns);
		size_t at = MIN_REPEATS - 1;

		while (at + 1 < count && (double)sorted[at] > MAX_SPREAD * (double)short_ns)
			at++;
		timing->long_ns = sorted[at];
		timing->typical_ns = MIN(sorted[count / 2], timing->long_ns);
	} else {
		timing->typical_ns = timing->nominal_ns ?: count ? sorted[count - 1] : 1;
		timing->long_ns = timing->nominal_ns ?: MAX_NORMAL_NS;
	}
	if (timing->scans < SCAN_TIMING_MEMORY)
		timing->long_ns = MAX(timing->long_ns,
				      (int64_t)(STARTUP_FACTOR * (double)timing->nominal_ns));
}

static bool span_is_too_long_for_scans(const struct scan_timing *timing, int64_t span_ns,
				       size_t count)
{
	double periods = (double)count * (1 + RUN_TOLERANCE) + LOSS_PERIODS;

	return (double)(span_ns - timing->slack_ns) > periods * (double)timing->long_ns;
}

static bool follows_lost_scans(struct scan_timing *timing, int64_t span_ns, int64_t step_ns,
			       size_t count)
{
	if (timing->steps <= SCAN_TIMING_MEMORY || timing->steps % REESTIMATE_STEPS == 0 ||
	    span_is_too_long_for_scans(timing, span_ns, count))
		estimate_periods(timing);
	return span_is_too_long_for_scans(timing, span_ns, count) ||
	       step_ns > MAX(MAX_NORMAL_NS, MAX_NORMAL_PERIODS * timing->nominal_ns);
}

static enum gap_cause spread_scans_of_one_stamp(struct scan_timing *timing, int64_t *stamps,
						size_t count)
{
	int64_t end_ns = stamps[0], span_ns = end_ns - timing->last_ns;
	int64_t step_ns = count == 1 ? span_ns : span_ns / (int64_t)count;
	enum gap_cause gap = GAP_NONE;

	if (!timing->scans || step_ns <= 0) {
		gap = timing->scans ? GAP_CLOCK_STEP : GAP_NONE;
		estimate_periods(timing);
		step_ns = timing->typical_ns;
	} else {
		gap = follows_lost_scans(timing, span_ns, step_ns, count) ? GAP_OVERRUN : GAP_NONE;
		timing->recent_ns[timing->steps++ % SCAN_TIMING_MEMORY] =
			MIN(step_ns, MAX_PERIOD_NS);
		if (gap)
			step_ns = MIN(step_ns, timing->typical_ns);
	}
	for (size_t i = 0; i + 1 < count; i++)
		stamps[i] = end_ns - (int64_t)(count - 1 - i) * step_ns;
	timing->last_ns = end_ns;
	timing->scans += count;
	return gap;
}

void scan_timing_spread_shared_stamps(struct scan_timing *timing, int64_t *stamps, uint8_t *gaps,
				      size_t count)
{
	memset(gaps, GAP_NONE, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && stamps[end] == stamps[first])
			end++;
		gaps[first] =
			(uint8_t)spread_scans_of_one_stamp(timing, &stamps[first], end - first);
	}
}

int64_t scan_timing_period_if_too_slow_ns(const struct scan_timing *timing)
{
	bool skips = (double)(timing->long_ns - timing->slack_ns) >
		     (1 + RUN_TOLERANCE + LOSS_PERIODS) * (double)timing->nominal_ns;

	return skips && timing->nominal_ns && timing->steps > SCAN_TIMING_MEMORY ? timing->long_ns
										 : 0;
}
