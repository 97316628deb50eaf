// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_timing.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "agent/energy/gap.h"
#include "base/clock.h"

/* One lost scan doubles a period, and a driver's own timer may add half. */
#define LOSS_PERIODS 0.6
#define RUN_TOLERANCE 0.05
/* A period this long has come so often that it is the meter's habit, and no loss. */
#define HABIT 3
/* But no habit is more than this many of the short periods among which it comes. */
#define HABIT_SPREAD 2.5
/* Before there are habits, the driver's word counts, with this much room. */
#define UNPROVEN_FACTOR 2.5
#define LONGEST_HABIT_NS NS_PER_S
#define LONGEST_HABIT_PERIODS 8
#define STALE_STEPS 256
/* Stamps may leap by centuries, and multiples of a period must not overflow. */
#define MAX_PERIOD_NS (60 * NS_PER_S)

static void learn(struct scan_timing *scan_timing)
{
	size_t count = (size_t)MIN(scan_timing->steps, SCAN_TIMING_MEMORY);
	int64_t sorted[SCAN_TIMING_MEMORY];

	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		for (; at && sorted[at - 1] < scan_timing->recent_ns[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = scan_timing->recent_ns[i];
	}
	if (count >= HABIT) {
		int64_t short_ns = MAX(sorted[count * 3 / 4], scan_timing->nominal_ns);
		size_t at = HABIT - 1;

		while (at + 1 < count && (double)sorted[at] > HABIT_SPREAD * (double)short_ns)
			at++;
		scan_timing->long_ns = sorted[at];
		scan_timing->typical_ns = MIN(sorted[count / 2], scan_timing->long_ns);
	} else {
		scan_timing->typical_ns = scan_timing->nominal_ns ?: count ? sorted[count - 1] : 1;
		scan_timing->long_ns = scan_timing->nominal_ns ?: LONGEST_HABIT_NS;
	}
	if (scan_timing->scans < SCAN_TIMING_MEMORY)
		scan_timing->long_ns =
			MAX(scan_timing->long_ns,
			    (int64_t)(UNPROVEN_FACTOR * (double)scan_timing->nominal_ns));
}

static bool is_too_long(const struct scan_timing *scan_timing, int64_t span_ns, size_t count)
{
	double periods = (double)count * (1 + RUN_TOLERANCE) + LOSS_PERIODS;

	return (double)(span_ns - scan_timing->slack_ns) > periods * (double)scan_timing->long_ns;
}

static bool follows_loss(struct scan_timing *scan_timing, int64_t span_ns, int64_t step_ns,
			 size_t count)
{
	if (scan_timing->steps <= SCAN_TIMING_MEMORY || scan_timing->steps % STALE_STEPS == 0 ||
	    is_too_long(scan_timing, span_ns, count))
		learn(scan_timing);
	return is_too_long(scan_timing, span_ns, count) ||
	       step_ns > MAX(LONGEST_HABIT_NS, LONGEST_HABIT_PERIODS * scan_timing->nominal_ns);
}

static enum gap_cause spread_run(struct scan_timing *scan_timing, int64_t *stamps, size_t count)
{
	int64_t end_ns = stamps[0], span_ns = end_ns - scan_timing->last_ns;
	int64_t step_ns = count == 1 ? span_ns : span_ns / (int64_t)count;
	enum gap_cause gap = GAP_NONE;

	if (!scan_timing->scans || step_ns <= 0) {
		gap = scan_timing->scans ? GAP_CLOCK_STEP : GAP_NONE;
		learn(scan_timing);
		step_ns = scan_timing->typical_ns;
	} else {
		gap = follows_loss(scan_timing, span_ns, step_ns, count) ? GAP_OVERRUN : GAP_NONE;
		scan_timing->recent_ns[scan_timing->steps++ % SCAN_TIMING_MEMORY] =
			MIN(step_ns, MAX_PERIOD_NS);
		if (gap)
			step_ns = MIN(step_ns, scan_timing->typical_ns);
	}
	for (size_t i = 0; i + 1 < count; i++)
		stamps[i] = end_ns - (int64_t)(count - 1 - i) * step_ns;
	scan_timing->last_ns = end_ns;
	scan_timing->scans += count;
	return gap;
}

void scan_timing_spread(struct scan_timing *scan_timing, int64_t *stamps, uint8_t *gaps,
			size_t count)
{
	memset(gaps, GAP_NONE, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && stamps[end] == stamps[first])
			end++;
		gaps[first] = (uint8_t)spread_run(scan_timing, &stamps[first], end - first);
	}
}

int64_t scan_timing_slow_step_ns(const struct scan_timing *scan_timing)
{
	bool skips = (double)(scan_timing->long_ns - scan_timing->slack_ns) >
		     (1 + RUN_TOLERANCE + LOSS_PERIODS) * (double)scan_timing->nominal_ns;

	return skips && scan_timing->nominal_ns && scan_timing->steps > SCAN_TIMING_MEMORY
		       ? scan_timing->long_ns
		       : 0;
}
