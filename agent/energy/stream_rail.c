// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/stream_rail.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

static void add_direction_to_trace(struct stream_rail *rail, struct rail_direction *flow,
				   char *name)
{
	uint32_t rate_hz = (uint32_t)lround(1e9 / (double)rail->period_ns);

	flow->name = name;
	flow->handle = writer_add_rail(rail->writer, name, rail->spec->subsystem, rate_hz);
	rail->undescribed = true;
}

struct stream_rail *stream_rail_new(struct writer *writer, const struct rail_spec *spec,
				    const char *name, int64_t period_ns)
{
	struct stream_rail *rail = xcalloc(1, sizeof(*rail));

	rail->spec = spec;
	rail->writer = writer;
	rail->period_ns = period_ns;
	rail->joined_ns = now_ns();
	rail->closing_ns = NEVER;
	add_direction_to_trace(rail, &rail->forward, xstrdup(name));
	return rail;
}

void stream_rail_free(struct stream_rail *rail)
{
	if (!rail)
		return;
	free(rail->forward.name);
	free(rail->reverse.name);
	free(rail);
}

/* The end event repeats the begin's annotations, because a ring buffer may lose the begin. */
__attribute__((noinline)) static void
write_gap_begin_or_end(struct stream_rail *rail, Pf__TrackEvent__Type edge, int64_t time_ns)
{
	struct event event = event_new(EVENT_GAP, time_ns);

	if (!rail->gap_track) {
		AUTO_FREE char *name = xasprintf("%s gaps", rail->forward.name);

		rail->gap_track = writer_add_track(rail->writer, name);
	}
	event.type = edge;
	event.track = rail->gap_track;
	event_add(&event, ARG_RAIL, rail->forward.name);
	event_add(&event, ARG_SESSION_UUID,
		  writer_session_uuid(rail->writer, rail->forward.handle));
	event_add(&event, ARG_CAUSE, gap_name(rail->gap));
	if (rail->gap == GAP_READ_ERROR)
		event_add(&event, ARG_ERRNO, rail->gap_error);
	event_add(&event, ARG_START_NS, rail->gap_start_ns);
	writer_write_event(rail->writer, &event);
}

static void write_gap_end(struct stream_rail *rail, int64_t time_ns)
{
	write_gap_begin_or_end(rail, PF__TRACK_EVENT__TYPE__SLICE_END,
			       MAX(time_ns, rail->gap_start_ns));
	rail->gap = GAP_NONE;
}

/*
 * Writes one energy sample. A small increase is exact, and a large one is rounded down to
 * microjoules to save space. The fraction is added back only with the next large increase, where it
 * cannot look like a spike. The rounding does not depend on when the stream began.
 */
static void write_sample(struct stream_rail *rail, struct rail_direction *flow, int64_t time_ns,
			 struct energy_sum total)
{
	struct energy_sum rise = {}, written = flow->stats.last;

	if (energy_sum_less(flow->total, total)) {
		rise = energy_sum_subtract(total, flow->total);
		flow->total = total;
		written = rise.uj < FINE_BELOW_UJ ? energy_sum_add(written, rise)
						  : (struct energy_sum){ total.uj - flow->base.uj };
	}
	writer_write_sample(rail->writer, flow->handle, time_ns, written);
	rail_stats_add(&flow->stats, time_ns, written,
		       break_kind_of(rail->gap,
				     rail->last.flags & POINT_COUNTED && rail->gap != GAP_RESET,
				     energy_sum_uj(rise)));
}

/* The reverse energy was 0 up to the previous sample, so the reverse rail starts there. */
__attribute__((noinline)) static void start_reverse_rail(struct stream_rail *rail)
{
	const struct rail_stats *forward = &rail->forward.stats;
	struct rail_direction *reverse = &rail->reverse;

	add_direction_to_trace(rail, reverse, xasprintf("%s" REVERSE_SUFFIX, rail->forward.name));
	write_sample(rail, reverse, forward->last_ns, reverse->base);
	/* Average the reverse power over the same time as the forward power. */
	reverse->stats.sums.measured_ns = rail_stats_sums(forward).measured_ns;
}

__attribute__((noinline)) static void update_resolution(struct stream_rail *rail,
							const struct point *point)
{
	struct rail_stats *stats = &rail->forward.stats;

	/* If a counter takes over from false readings of 0 W, leave their time out of the mean. */
	if (point->flags & POINT_COUNTED & ~rail->kind_flags && !energy_sum_uj(stats->last))
		rail_stats_reset_mean(stats);
	rail->uncertainty = MAX(rail->uncertainty, point->uncertainty);
	rail->buffered |= point->flags & POINT_SCAN;
	rail->kind_flags |= point->flags & POINT_KIND;
	rail->forward.stats.curve.stated = rail->reverse.stats.curve.stated = rail_resolution(
		rail->spec, rail->kind_flags, point_uncertainty_ns(rail->uncertainty));
	rail->undescribed = true;
}

void stream_rail_add_method_to_event(const struct stream_rail *rail,
				     const struct rail_direction *flow, struct event *event)
{
	const struct curve *curve = &flow->stats.curve;
	const struct stated_resolution *stated = &curve->stated;
	bool counted = rail->kind_flags & POINT_COUNTED;

	event_add(event, ARG_METHOD, method_name(counted ? METHOD_COUNTER : rail->spec->method));
	event_add(event, ARG_STAMPED, counted && !stated->may_lag);
	event_add(event, ARG_POWERS_DOWN, stated->powers_down);
	event_add(event, ARG_AVERAGES, stated->averages);
	event_add(event, ARG_UPDATE_NS, stated->update_ns);
	event_add(event, ARG_STEP_J, stated->step_uj / 1e6);
	event_add(event, ARG_RESOLUTION_NS,
		  MAX(curve_update_ns(curve), stream_rail_period_ns(rail)));
	event_add(event, ARG_RESOLUTION_J, curve_step_uj(curve) / 1e6);
}

int64_t stream_rail_uncertainty_ns(const struct stream_rail *rail)
{
	const struct stated_resolution *stated = &rail->forward.stats.curve.stated;

	/* A polled point's uncertainty includes the update period, but not the averaging time. */
	return point_uncertainty_ns(rail->uncertainty) +
	       (stated->may_lag ? stated->update_ns : rail->spec->average_ns);
}

static bool writes_every_scan(const struct stream_rail *rail)
{
	return rail->scan_period_ns <= MAX(rail->spec->scan_period_ns, EVERY_SCAN);
}

int64_t stream_rail_period_ns(const struct stream_rail *rail)
{
	if (!rail->buffered)
		return rail->period_ns;
	return writes_every_scan(rail) ? rail->spec->scan_period_ns : rail->scan_period_ns;
}

void stream_rail_count_dropped(struct stream_rail *rail, uint64_t dropped_scans)
{
	if (writes_every_scan(rail) && !rail->waiting && rail->last.tick_ns < rail->closing_ns)
		rail->overrun_samples += dropped_scans;
}

void stream_rail_check_buffer(struct stream_rail *rail, uint64_t clock_uuid)
{
	if (rail->buffered && (rail->spec->scan_period_ns != rail->described_scan_ns ||
			       (clock_uuid && clock_uuid != rail->described_clock)))
		rail->undescribed = true;
}

__attribute__((noinline)) static void write_volts_or_amps(struct stream_rail *rail, size_t *track,
							  const char *quantity, const char *unit,
							  float value)
{
	if (isnan(value))
		return;
	if (!*track) {
		AUTO_FREE char *name = xasprintf("%s %s", rail->forward.name, quantity);

		*track = writer_add_counter(rail->writer, name, unit);
	}
	writer_write_counter(rail->writer, *track, rail->last.time_ns, value);
}

static void count_lost_samples(struct stream_rail *rail, int64_t period_ns)
{
	/* Lost scans were already counted by stream_rail_count_dropped(). */
	if (rail->last.flags & POINT_SCAN && writes_every_scan(rail))
		return;

	uint64_t lost = (uint64_t)MAX((rail->last.tick_ns - rail->deadline_ns) / period_ns, 0);

	if (rail->loss_flags & POINT_AFTER_OVERRUN)
		rail->overrun_samples += lost;
	else
		rail->missed_deadlines += lost;
}

static void write_newest_point(struct stream_rail *rail)
{
	const struct point *point = &rail->last;
	bool is_scan = point->flags & POINT_SCAN;
	int64_t period_ns = is_scan ? rail->scan_period_ns : rail->period_ns;
	/* After a gap, the sampler may have woken long before its read returned. */
	bool resumes = (rail->gap || !rail->forward.stats.samples) &&
		       point->time_ns - point->tick_ns > period_ns;
	int64_t covered_ns = resumes ? point->time_ns : point->tick_ns;

	if (point->uncertainty > rail->uncertainty || (is_scan && !rail->buffered) ||
	    point->flags & POINT_KIND & ~rail->kind_flags || !rail->forward.stats.samples)
		update_resolution(rail, point);
	if (!rail->forward.stats.samples) {
		/* A gap can force the first sample out early, and no later one may be skipped. */
		rail->waiting = false;
		rail->forward.base = rail->forward.total = point_forward(point);
		rail->reverse.base = rail->reverse.total = point_reverse(point);
	} else if (rail->loss_flags && !rail->gap) {
		count_lost_samples(rail, period_ns);
	}
	rail->loss_flags = 0;
	if (!rail->reverse.name && energy_sum_less(rail->reverse.base, point_reverse(point)))
		start_reverse_rail(rail);
	write_sample(rail, &rail->forward, point->time_ns, point_forward(point));
	if (rail->reverse.name)
		write_sample(rail, &rail->reverse, point->time_ns, point_reverse(point));
	if (rail->gap)
		write_gap_end(rail, point->time_ns);
	if (point->flags & POINT_HAS_VOLTS_AMPS) {
		write_volts_or_amps(rail, &rail->volts_track, "voltage", "V",
				    point->volts_amps.volts);
		write_volts_or_amps(rail, &rail->amps_track, "current", "A",
				    point->volts_amps.amps *
					    (float)copysign(rail->spec->shunt_gain,
							    rail->spec->calibration.gain));
	}
	rail->last_written = true;
	/* An import that keeps every row has that period too. */
	rail->deadline_ns = period_ns == EVERY_SCAN || (is_scan && writes_every_scan(rail))
				    ? covered_ns
				    : next_multiple_of_period(covered_ns, period_ns);
}

static void write_newest_point_if_unwritten(struct stream_rail *rail)
{
	if (rail->has_last && !rail->last_written)
		write_newest_point(rail);
}

__attribute__((noinline)) static void begin_gap(struct stream_rail *rail, enum gap_cause cause,
						int error)
{
	if (rail->gap)
		return;
	write_newest_point_if_unwritten(rail);
	rail->gap = cause;
	rail->gap_error = error;
	rail->gap_start_ns = rail->has_last ? rail->last.time_ns : rail->joined_ns;
	rail->forward.stats.gaps++;
	rail->reverse.stats.gaps++;
	/* Readers learn of a gap in a dropped block from this count, so it must stay current. */
	rail->undescribed |= writer_counts(rail->writer)->dropped_blocks != 0;
	write_gap_begin_or_end(rail, PF__TRACK_EVENT__TYPE__SLICE_BEGIN, rail->gap_start_ns);
}

/* After a stall, a running capture delivers its backlog, which may be older than the stream. */
static bool is_backlog(const struct stream_rail *rail, const struct point *point)
{
	return point->flags & POINT_SCAN && (rail->gap || !rail->waiting) &&
	       point->time_ns < rail->joined_ns - rail->spec->scan_period_ns;
}

void stream_rail_add_point(struct stream_rail *rail, const struct point *point)
{
	if (rail->has_last && rail->last.tick_ns >= rail->closing_ns)
		return;
	if (point->flags & POINT_GAP_START) {
		begin_gap(rail, point->gap, point->error);
		return;
	}
	if (rail->has_last ? point->time_ns <= rail->last.time_ns : is_backlog(rail, point))
		return;
	if (rail->has_last && point->gap)
		begin_gap(rail, point->gap, point->error);
	rail->loss_flags |= point->flags & (POINT_AFTER_MISS | POINT_AFTER_OVERRUN);
	rail->last = *point;
	rail->has_last = true;
	rail->last_written = false;
	if (rail->gap || (point->tick_ns >= rail->deadline_ns && !rail->waiting))
		write_newest_point(rail);
}

void stream_rail_begin(struct stream_rail *rail)
{
	rail->waiting = false;
	write_newest_point_if_unwritten(rail);
}

void stream_rail_finish(struct stream_rail *rail, int64_t end_ns)
{
	write_newest_point_if_unwritten(rail);
	if (rail->gap)
		write_gap_end(rail, end_ns);
	/* The samples may have revealed the counter's update period, so describe the rail again. */
	rail->undescribed |= change_history_is_slow(&rail->forward.stats.curve.changes);
}
