// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/pace.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "agent/core/gap.h"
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

static void learn(struct pace *pace)
{
	size_t count = (size_t)MIN(pace->steps, PACE_MEMORY);
	int64_t sorted[PACE_MEMORY];

	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		for (; at && sorted[at - 1] < pace->recent_ns[i]; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = pace->recent_ns[i];
	}
	if (count >= HABIT) {
		int64_t short_ns = MAX(sorted[count * 3 / 4], pace->nominal_ns);
		size_t at = HABIT - 1;

		while (at + 1 < count && (double)sorted[at] > HABIT_SPREAD * (double)short_ns)
			at++;
		pace->long_ns = sorted[at];
		pace->typical_ns = MIN(sorted[count / 2], pace->long_ns);
	} else {
		pace->typical_ns = pace->nominal_ns ?: count ? sorted[count - 1] : 1;
		pace->long_ns = pace->nominal_ns ?: LONGEST_HABIT_NS;
	}
	if (pace->scans < PACE_MEMORY)
		pace->long_ns =
			MAX(pace->long_ns, (int64_t)(UNPROVEN_FACTOR * (double)pace->nominal_ns));
}

static bool is_too_long(const struct pace *pace, int64_t span_ns, size_t count)
{
	double periods = (double)count * (1 + RUN_TOLERANCE) + LOSS_PERIODS;

	return (double)(span_ns - pace->slack_ns) > periods * (double)pace->long_ns;
}

static bool follows_loss(struct pace *pace, int64_t span_ns, int64_t step_ns, size_t count)
{
	if (pace->steps <= PACE_MEMORY || pace->steps % STALE_STEPS == 0 ||
	    is_too_long(pace, span_ns, count))
		learn(pace);
	return is_too_long(pace, span_ns, count) ||
	       step_ns > MAX(LONGEST_HABIT_NS, LONGEST_HABIT_PERIODS * pace->nominal_ns);
}

static enum gap_cause spread_run(struct pace *pace, int64_t *stamps, size_t count)
{
	int64_t end_ns = stamps[0], span_ns = end_ns - pace->last_ns;
	int64_t step_ns = count == 1 ? span_ns : span_ns / (int64_t)count;
	enum gap_cause gap = GAP_NONE;

	if (!pace->scans || step_ns <= 0) {
		gap = pace->scans ? GAP_CLOCK_STEP : GAP_NONE;
		learn(pace);
		step_ns = pace->typical_ns;
	} else {
		gap = follows_loss(pace, span_ns, step_ns, count) ? GAP_OVERRUN : GAP_NONE;
		pace->recent_ns[pace->steps++ % PACE_MEMORY] = MIN(step_ns, MAX_PERIOD_NS);
		if (gap)
			step_ns = MIN(step_ns, pace->typical_ns);
	}
	for (size_t i = 0; i + 1 < count; i++)
		stamps[i] = end_ns - (int64_t)(count - 1 - i) * step_ns;
	pace->last_ns = end_ns;
	pace->scans += count;
	return gap;
}

void pace_spread(struct pace *pace, int64_t *stamps, uint8_t *gaps, size_t count)
{
	memset(gaps, GAP_NONE, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && stamps[end] == stamps[first])
			end++;
		gaps[first] = (uint8_t)spread_run(pace, &stamps[first], end - first);
	}
}

int64_t pace_slow_step_ns(const struct pace *pace)
{
	bool skips = (double)(pace->long_ns - pace->slack_ns) >
		     (1 + RUN_TOLERANCE + LOSS_PERIODS) * (double)pace->nominal_ns;

	return skips && pace->nominal_ns && pace->steps > PACE_MEMORY ? pace->long_ns : 0;
}
