// SPDX-License-Identifier: Apache-2.0
#include "agent/core/lane.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

static void open_flow(struct lane *lane, struct flow *flow, char *name)
{
	uint32_t rate_hz = (uint32_t)lround(1e9 / (double)lane->period_ns);

	flow->name = name;
	flow->handle = writer_add_rail(lane->writer, name, lane->rail->subsystem, rate_hz);
	lane->undescribed = true;
}

struct lane *lane_new(struct writer *writer, const struct rail *rail, const char *name,
		      int64_t period_ns)
{
	struct lane *lane = xcalloc(1, sizeof(*lane));

	lane->rail = rail;
	lane->writer = writer;
	lane->period_ns = period_ns;
	lane->joined_ns = now_ns();
	lane->closing_ns = NEVER;
	open_flow(lane, &lane->forward, xstrdup(name));
	return lane;
}

void lane_free(struct lane *lane)
{
	if (!lane)
		return;
	free(lane->forward.name);
	free(lane->reverse.name);
	free(lane);
}

/* The end repeats all that the begin says, since a ring buffer may have lost the begin. */
static void write_gap_edge(struct lane *lane, Pf__TrackEvent__Type edge, int64_t time_ns)
{
	struct event event = { .type = edge, .time_ns = time_ns, .name = "gap" };

	if (!lane->gap_track) {
		AUTO_FREE char *name = xasprintf("%s gaps", lane->forward.name);

		lane->gap_track = writer_add_track(lane->writer, name);
	}
	event.track = lane->gap_track;
	event_add_text(&event, "rail", lane->forward.name);
	event_add_id(&event, "session_uuid",
		     writer_session_uuid(lane->writer, lane->forward.handle));
	event_add_text(&event, "cause", gap_name(lane->gap));
	if (lane->gap == GAP_READ_ERROR)
		event_add_integer(&event, "errno", lane->gap_error);
	event_add_integer(&event, "start_ns", lane->gap_start_ns);
	writer_event(lane->writer, &event);
}

static void close_gap(struct lane *lane, int64_t time_ns)
{
	write_gap_edge(lane, PF__TRACK_EVENT__TYPE__SLICE_END, MAX(time_ns, lane->gap_start_ns));
	lane->gap = GAP_NONE;
}

/*
 * A small rise is written exactly, and a large one is rounded down to save space. What is rounded
 * away stays away until the next large one, so that it cannot show as a spike. All streams round
 * alike, whatever their base.
 */
static void write_sample(struct lane *lane, struct flow *flow, int64_t time_ns,
			 struct energy_sum total)
{
	struct energy_sum rise = {}, written = flow->tally.last;

	if (energy_sum_less(flow->total, total)) {
		rise = energy_sum_subtract(total, flow->total);
		flow->total = total;
		written = rise.uj < FINE_BELOW_UJ ? energy_sum_add(written, rise)
						  : (struct energy_sum){ total.uj - flow->base.uj };
	}
	writer_sample(lane->writer, flow->handle, time_ns, written);
	tally_add(&flow->tally, time_ns, written,
		  break_kind_of(lane->gap,
				lane->last.flags & POINT_COUNTED && lane->gap != GAP_RESET,
				energy_sum_uj(rise)));
}

/* Until the last sample the reverse rail was at 0, so it starts there. */
static void begin_reverse(struct lane *lane)
{
	const struct tally *forward = &lane->forward.tally;
	struct flow *reverse = &lane->reverse;

	open_flow(lane, reverse, xasprintf("%s" REVERSE_SUFFIX, lane->forward.name));
	write_sample(lane, reverse, forward->last_ns, reverse->base);
	/* Its mean is over the same time as the forward rail's. */
	reverse->tally.sums.measured_ns = tally_sums(forward).measured_ns;
}

static void note_kind(struct lane *lane, const struct point *point)
{
	struct tally *tally = &lane->forward.tally;

	/* A counter stands in for readings that were 0 and false, so their time is not measured. */
	if (point->flags & POINT_COUNTED & ~lane->kind_flags && !energy_sum_uj(tally->last))
		tally_forget_mean(tally);
	lane->doubt = MAX(lane->doubt, point->doubt);
	lane->buffered |= point->flags & POINT_SCAN;
	lane->kind_flags |= point->flags & POINT_KIND;
	lane->forward.tally.curve.stated = lane->reverse.tally.curve.stated =
		rail_resolution(lane->rail, lane->kind_flags, point_doubt_ns(lane->doubt));
	lane->undescribed = true;
}

void lane_describe_method(const struct lane *lane, const struct flow *flow, struct event *event)
{
	const struct curve *curve = &flow->tally.curve;
	const struct stated_resolution *stated = &curve->stated;
	bool counted = lane->kind_flags & POINT_COUNTED;

	event_add_text(event, "method", method_name(counted ? METHOD_COUNTER : lane->rail->method));
	if (counted && !stated->may_lag)
		event_add_flag(event, "stamped", true);
	if (stated->powers_down)
		event_add_flag(event, "powers_down", true);
	if (stated->averages)
		event_add_flag(event, "averages", true);
	if (stated->update_ns)
		event_add_integer(event, "update_ns", stated->update_ns);
	if (stated->step_uj)
		event_add_real(event, "step_j", stated->step_uj / 1e6);
	event_add_integer(event, "resolution_ns",
			  MAX(curve_update_ns(curve), lane_period_ns(lane)));
	event_add_real(event, "resolution_j", curve_step_uj(curve) / 1e6);
}

int64_t lane_uncertainty_ns(const struct lane *lane)
{
	const struct stated_resolution *stated = &lane->forward.tally.curve.stated;

	/* A polled point's own uncertainty has the update period in it, but not the averaging. */
	return point_doubt_ns(lane->doubt) +
	       (stated->may_lag ? stated->update_ns : lane->rail->average_ns);
}

static bool takes_every_scan(const struct lane *lane)
{
	return lane->scan_period_ns <= MAX(lane->rail->feed.period_ns, EVERY_SCAN);
}

int64_t lane_period_ns(const struct lane *lane)
{
	if (!lane->buffered)
		return lane->period_ns;
	return takes_every_scan(lane) ? lane->rail->feed.period_ns : lane->scan_period_ns;
}

void lane_hear(struct lane *lane, uint64_t dropped_scans)
{
	const struct feed *feed = &lane->rail->feed;

	if (takes_every_scan(lane) && !lane->waiting && lane->last.tick_ns < lane->closing_ns)
		lane->overrun_samples += dropped_scans;
	if (lane->buffered && (feed->period_ns != lane->described_scan_ns ||
			       (feed->clock.uuid && feed->clock.uuid != lane->described_clock)))
		lane->undescribed = true;
}

static void write_level(struct lane *lane, size_t *track, const char *quantity, const char *unit,
			float value)
{
	if (isnan(value))
		return;
	if (!*track) {
		AUTO_FREE char *name = xasprintf("%s %s", lane->forward.name, quantity);

		*track = writer_add_counter(lane->writer, name, unit);
	}
	writer_counter(lane->writer, *track, lane->last.time_ns, value);
}

static void count_loss(struct lane *lane, int64_t period_ns)
{
	/* Those were counted one by one. */
	if (lane->last.flags & POINT_SCAN && takes_every_scan(lane))
		return;

	uint64_t lost = (uint64_t)MAX((lane->last.tick_ns - lane->deadline_ns) / period_ns, 0);

	if (lane->loss_flags & POINT_AFTER_OVERRUN)
		lane->overrun_samples += lost;
	else
		lane->missed_deadlines += lost;
}

static void write_last(struct lane *lane)
{
	const struct point *point = &lane->last;
	bool is_scan = point->flags & POINT_SCAN;
	int64_t period_ns = is_scan ? lane->scan_period_ns : lane->period_ns;
	/* Its sampler may have woken long before, and the time since then is in the gap. */
	bool resumes = (lane->gap || !lane->forward.tally.samples) &&
		       point->time_ns - point->tick_ns > period_ns;
	int64_t covered_ns = resumes ? point->time_ns : point->tick_ns;

	if (point->doubt > lane->doubt || (is_scan && !lane->buffered) ||
	    point->flags & POINT_KIND & ~lane->kind_flags || !lane->forward.tally.samples)
		note_kind(lane, point);
	if (!lane->forward.tally.samples) {
		lane->forward.base = lane->forward.total = point_forward(point);
		lane->reverse.base = lane->reverse.total = point_reverse(point);
	} else if (lane->loss_flags && !lane->gap) {
		count_loss(lane, period_ns);
	}
	lane->loss_flags = 0;
	if (!lane->reverse.name && energy_sum_less(lane->reverse.base, point_reverse(point)))
		begin_reverse(lane);
	write_sample(lane, &lane->forward, point->time_ns, point_forward(point));
	if (lane->reverse.name)
		write_sample(lane, &lane->reverse, point->time_ns, point_reverse(point));
	if (lane->gap)
		close_gap(lane, point->time_ns);
	if (point->flags & POINT_HAS_LEVELS) {
		write_level(lane, &lane->volts_track, "voltage", "V", point->levels.volts);
		write_level(lane, &lane->amps_track, "current", "A",
			    point->levels.amps * (float)copysign(lane->rail->shunt_gain,
								 lane->rail->calibration.gain));
	}
	lane->last_written = true;
	lane->deadline_ns = is_scan && takes_every_scan(lane)
				    ? covered_ns
				    : deadline_after(covered_ns, period_ns);
}

static void write_if_kept(struct lane *lane)
{
	if (lane->has_last && !lane->last_written)
		write_last(lane);
}

static void open_gap(struct lane *lane, const struct point *point)
{
	if (lane->gap)
		return;
	write_if_kept(lane);
	lane->gap = point->gap;
	lane->gap_error = point->error;
	lane->gap_start_ns = lane->has_last ? lane->last.time_ns : lane->joined_ns;
	lane->forward.tally.gaps++;
	lane->reverse.tally.gaps++;
	write_gap_edge(lane, PF__TRACK_EVENT__TYPE__SLICE_BEGIN, lane->gap_start_ns);
}

void lane_take(struct lane *lane, const struct point *point)
{
	if (lane->has_last && lane->last.tick_ns >= lane->closing_ns)
		return;
	if (point->flags & POINT_NOTICE) {
		open_gap(lane, point);
		return;
	}
	if (lane->has_last && point->time_ns <= lane->last.time_ns)
		return;
	if (lane->has_last && point->gap)
		open_gap(lane, point);
	lane->loss_flags |= point->flags & (POINT_AFTER_MISS | POINT_AFTER_OVERRUN);
	lane->last = *point;
	lane->has_last = true;
	lane->last_written = false;
	if (lane->gap || (point->tick_ns >= lane->deadline_ns && !lane->waiting))
		write_last(lane);
}

void lane_begin(struct lane *lane)
{
	lane->waiting = false;
	write_if_kept(lane);
}

void lane_finish(struct lane *lane, int64_t end_ns)
{
	write_if_kept(lane);
	if (lane->gap)
		close_gap(lane, end_ns);
	/* Its samples may have shown how often the counter moves. */
	lane->undescribed |= moves_in_steps(&lane->forward.tally.curve.moves);
}
