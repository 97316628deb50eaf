// SPDX-License-Identifier: Apache-2.0
#include "agent/live/top_rail.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

#define STALL_TIMEOUT_NS (2 * NS_PER_S)

struct top_rail *top_rail_new(const struct rail *rail)
{
	struct top_rail *top = xcalloc(1, sizeof(*top));

	top->rail = rail;
	top->last_reading_ns = now_ns();
	top->forward.watts = top->reverse.watts = NAN;
	for (size_t i = 0; i < TOP_HISTORY; i++)
		top->forward.history[i] = top->reverse.history[i] = TOP_NO_READING_YET;
	return top;
}

static void direction_add_point(struct top_direction *flow, const struct rail *rail,
				const struct point *point, struct energy_sum total)
{
	struct rail_stats *stats = &flow->stats;

	if (stats->samples && point->time_ns <= stats->last_ns)
		return;
	if (energy_sum_less(total, stats->last))
		total = stats->last;

	double uj = energy_sum_rise(stats->last, total);
	int64_t timing_ns =
		MAX(stats->curve.stated.timing_ns, point_uncertainty_ns(point->uncertainty));

	stats->curve.stated = rail_resolution(&rail->spec, point->flags, timing_ns);
	power_window_add(&flow->window, point, uj);
	rail_stats_add(stats, point->time_ns, total,
		       break_kind_of(point->gap, point->flags & POINT_COUNTED, uj));
}

void top_rail_add_point(struct top_rail *top, const struct point *point)
{
	top->frame_has_gap |= point->gap != GAP_NONE;
	if (point->flags & POINT_GAP_START)
		return;
	top->frame_has_point = true;
	direction_add_point(&top->forward, top->rail, point, point_forward(point));
	direction_add_point(&top->reverse, top->rail, point, point_reverse(point));
}

static void direction_end_frame(struct top_direction *flow, const struct top_rail *top)
{
	float *history = flow->history;

	/* With neither a gap nor a reading, the meter is just slow, so keep the last value. */
	if (flow->window.ns && !top->gap_cause)
		flow->watts = power_window_watts(&flow->window);
	else if (top->gap_cause || top->frame_has_gap)
		flow->watts = NAN;
	power_window_clear(&flow->window);

	memmove(history + 1, history, (TOP_HISTORY - 1) * sizeof(*history));
	if (top->gap_cause || top->frame_has_gap)
		history[0] = NAN;
	else if (!isnan(flow->watts))
		history[0] = (float)flow->watts;
}

void top_rail_end_frame(struct top_rail *top, int64_t time_ns)
{
	enum gap_cause gap = top->rail->status.gap;

	if (top->frame_has_point)
		top->last_reading_ns = time_ns;
	/* Detect a read that hangs. The sampler thread can report that only after it returns. */
	if (!gap && time_ns - top->last_reading_ns >
			    STALL_TIMEOUT_NS + 2 * MAX(top->period_ns, top->rail->spec.update_ns))
		gap = GAP_STALL;
	top->gap_cause = gap ? gap_name(gap) : NULL;
	direction_end_frame(&top->forward, top);
	direction_end_frame(&top->reverse, top);
	top->frame_has_point = top->frame_has_gap = false;
}

static void direction_reset_stats(struct top_direction *flow)
{
	struct rail_stats old = flow->stats;

	flow->stats = (struct rail_stats){};
	if (old.samples)
		rail_stats_add(&flow->stats, old.last_ns, old.last, BREAK_NONE);
}

void top_rail_reset_stats(struct top_rail *top)
{
	const struct rail_status *status = &top->rail->status;

	direction_reset_stats(&top->forward);
	direction_reset_stats(&top->reverse);
	/* Restart the gap count from 0, or from 1 if a gap is still going on. */
	top->gaps_at_reset = status->gaps - (status->gap && status->gaps);
}
