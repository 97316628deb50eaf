// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/windows.h"

#include <math.h>
#include <sys/param.h>

#include "agent/energy/gap.h"
#include "agent/energy/rail_stats.h"
#include "base/text.h"

enum {
	/* A window is at least this many times the uncertainty of either end. */
	MARGINS_PER_WINDOW = 4,
	STEPS_PER_WINDOW = 10,
};

/* The time up to which a sample's energy was used, give or take the margin. */
struct edge {
	int64_t time_ns, margin_ns;
};

/*
 * A trace states the worst error of any sample's time. For a polled meter that is half of the
 * longest read. A long read also makes its sample late, so the samples that are on time are better.
 */
static int64_t time_error_ns(const struct trace_rail *rail, const struct interval *interval,
			     int64_t worst_ns)
{
	const struct rail_note *note = rail->note;
	int64_t half_period_ns = trace_rail_period_ns(rail) / 2;

	if (note->clock_uuid || note->stamped || note->imported)
		return worst_ns;
	return MIN(worst_ns,
		   MAX(interval->end_ns - interval->start_ns - half_period_ns, half_period_ns));
}

static struct edge edge_at_end(const struct window_builder *builder,
			       const struct interval *interval)
{
	struct stated_resolution stated = trace_rail_resolution(builder->rail);
	int64_t update_ns = MAX(stated.update_ns, builder->held_ns), delay_ns = 0, spread_ns = 0;

	if (!trace_rail_is_counter(builder->rail)) {
		/* A power is up to one update old, and stands for the time between two reads. */
		delay_ns = stated.averages || builder->held_ns ? update_ns : update_ns / 2;
		spread_ns = interval->gap ? 0 : (interval->end_ns - interval->start_ns) / 2;
	} else if (stated.may_lag) {
		delay_ns = (interval->end_until_ns ? interval->end_ns - interval->end_until_ns
						   : update_ns) /
			   2;
	}
	spread_ns += time_error_ns(builder->rail, interval, stated.timing_ns) + builder->timing_ns;
	return (struct edge){ interval->end_ns - delay_ns,
			      MIN(delay_ns + spread_ns, MAX_DURATION_NS) };
}

static bool is_long_enough(const struct window *window)
{
	return (window->end_ns - window->start_ns) / MARGINS_PER_WINDOW >=
	       MAX(window->start_margin_ns, window->end_margin_ns);
}

static void close_window(struct window_builder *builder)
{
	struct window *window = &builder->open;

	if (window->kind == WINDOW_MEASURED && !is_long_enough(window))
		window->kind = WINDOW_PARTIAL;
	if (window->end_ns > window->start_ns)
		spool_write(&builder->spool, window, sizeof(*window));
	*window = (struct window){ window->end_ns, window->end_ns, window->end_margin_ns,
				   window->end_margin_ns };
}

static enum window_kind kind_of(const struct window_builder *builder,
				const struct interval *interval, bool is_whole)
{
	if (interval->gap &&
	    text_equal(trace_rail_gap_cause(builder->rail, interval->start_ns, interval->end_ns),
		       gap_name(GAP_SUSPEND)))
		return WINDOW_SUSPEND;
	if (interval->gap && !(interval->measured && is_whole))
		return WINDOW_GAP;
	if (!interval->gap && !interval->uj && isnan(interval->watts))
		return WINDOW_UNREPORTED;
	return is_whole && !interval->gap && !interval->began_earlier ? WINDOW_MEASURED
								      : WINDOW_PARTIAL;
}

void window_builder_add(struct window_builder *builder, const struct interval *interval)
{
	struct window *window = &builder->open;
	struct edge edge = edge_at_end(builder, interval);
	int64_t start_ns = MAX(interval->start_ns, builder->from_ns),
		end_ns = MIN(interval->end_ns, builder->to_ns);

	if (!builder->has_started && interval->end_ns >= builder->from_ns &&
	    start_ns <= builder->to_ns) {
		int64_t margin_ns = edge.margin_ns + interval->end_ns - edge.time_ns;

		*window = (struct window){ start_ns, start_ns, margin_ns, margin_ns };
		builder->has_started = true;
	}
	if (start_ns >= end_ns)
		return;

	struct interval_sums sums = {};
	enum window_kind kind = kind_of(
		builder, interval, start_ns == interval->start_ns && end_ns == interval->end_ns);

	interval_sums_add(&sums, interval, start_ns, end_ns);
	/* A slow counter's first change has energy from before the recording. */
	if (interval->began_earlier)
		sums.uj = fmin(sums.uj, interval_uj_between(interval, start_ns, end_ns));
	if (kind != window->kind)
		close_window(builder);
	window->kind = kind;
	window->end_ns = end_ns < interval->end_ns ? end_ns : MAX(edge.time_ns, window->end_ns);
	window->end_margin_ns = edge.margin_ns;
	window->joules += sums.uj / 1e6;
	window->low_j += kind == WINDOW_MEASURED ? sums.uj / 1e6 : 0;
	window->high_j +=
		kind == WINDOW_MEASURED || kind == WINDOW_PARTIAL ? interval->uj / 1e6 : INFINITY;

	double step_j = trace_rail_resolution(builder->rail).step_uj / 1e6;

	if (kind != WINDOW_MEASURED ||
	    (is_long_enough(window) &&
	     (!window->joules || window->joules >= STEPS_PER_WINDOW * step_j)))
		close_window(builder);
}

void window_builder_finish(struct window_builder *builder)
{
	struct window *window = &builder->open;

	if (builder->has_started) {
		close_window(builder);
		window->end_ns = MIN(builder->to_ns, builder->rail->last_ns);
		window->high_j = INFINITY;
		window->kind = WINDOW_UNREPORTED;
		close_window(builder);
	}
	spool_rewind(&builder->spool);
}
