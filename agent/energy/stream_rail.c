// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/stream_rail.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

static void open_flow(struct stream_rail *stream_rail, struct flow *flow, char *name)
{
	uint32_t rate_hz = (uint32_t)lround(1e9 / (double)stream_rail->period_ns);

	flow->name = name;
	flow->handle =
		writer_add_rail(stream_rail->writer, name, stream_rail->spec->subsystem, rate_hz);
	stream_rail->undescribed = true;
}

struct stream_rail *stream_rail_new(struct writer *writer, const struct rail_spec *spec,
				    const char *name, int64_t period_ns)
{
	struct stream_rail *stream_rail = xcalloc(1, sizeof(*stream_rail));

	stream_rail->spec = spec;
	stream_rail->writer = writer;
	stream_rail->period_ns = period_ns;
	stream_rail->joined_ns = now_ns();
	stream_rail->closing_ns = NEVER;
	open_flow(stream_rail, &stream_rail->forward, xstrdup(name));
	return stream_rail;
}

void stream_rail_free(struct stream_rail *stream_rail)
{
	if (!stream_rail)
		return;
	free(stream_rail->forward.name);
	free(stream_rail->reverse.name);
	free(stream_rail);
}

/* The end repeats all that the begin says, since a ring buffer may have lost the begin. */
static void write_gap_edge(struct stream_rail *stream_rail, Pf__TrackEvent__Type edge,
			   int64_t time_ns)
{
	struct event event = { .type = edge, .time_ns = time_ns, .name = "gap" };

	if (!stream_rail->gap_track) {
		AUTO_FREE char *name = xasprintf("%s gaps", stream_rail->forward.name);

		stream_rail->gap_track = writer_add_track(stream_rail->writer, name);
	}
	event.track = stream_rail->gap_track;
	event_add_text(&event, "rail", stream_rail->forward.name);
	event_add_id(&event, "session_uuid",
		     writer_session_uuid(stream_rail->writer, stream_rail->forward.handle));
	event_add_text(&event, "cause", gap_name(stream_rail->gap));
	if (stream_rail->gap == GAP_READ_ERROR)
		event_add_integer(&event, "errno", stream_rail->gap_error);
	event_add_integer(&event, "start_ns", stream_rail->gap_start_ns);
	writer_event(stream_rail->writer, &event);
}

static void close_gap(struct stream_rail *stream_rail, int64_t time_ns)
{
	write_gap_edge(stream_rail, PF__TRACK_EVENT__TYPE__SLICE_END,
		       MAX(time_ns, stream_rail->gap_start_ns));
	stream_rail->gap = GAP_NONE;
}

/*
 * A small rise is written exactly, and a large one is rounded down to save space. What is rounded
 * away stays away until the next large one, so that it cannot show as a spike. All streams round
 * alike, whatever their base.
 */
static void write_sample(struct stream_rail *stream_rail, struct flow *flow, int64_t time_ns,
			 struct energy_sum total)
{
	struct energy_sum rise = {}, written = flow->stats.last;

	if (energy_sum_less(flow->total, total)) {
		rise = energy_sum_subtract(total, flow->total);
		flow->total = total;
		written = rise.uj < FINE_BELOW_UJ ? energy_sum_add(written, rise)
						  : (struct energy_sum){ total.uj - flow->base.uj };
	}
	writer_sample(stream_rail->writer, flow->handle, time_ns, written);
	rail_stats_add(&flow->stats, time_ns, written,
		       break_kind_of(stream_rail->gap,
				     stream_rail->last.flags & POINT_COUNTED &&
					     stream_rail->gap != GAP_RESET,
				     energy_sum_uj(rise)));
}

/* Until the last sample the reverse rail was at 0, so it starts there. */
static void begin_reverse(struct stream_rail *stream_rail)
{
	const struct rail_stats *forward = &stream_rail->forward.stats;
	struct flow *reverse = &stream_rail->reverse;

	open_flow(stream_rail, reverse, xasprintf("%s" REVERSE_SUFFIX, stream_rail->forward.name));
	write_sample(stream_rail, reverse, forward->last_ns, reverse->base);
	/* Its mean is over the same time as the forward rail's. */
	reverse->stats.sums.measured_ns = rail_stats_sums(forward).measured_ns;
}

static void note_kind(struct stream_rail *stream_rail, const struct point *point)
{
	struct rail_stats *stats = &stream_rail->forward.stats;

	/* A counter stands in for readings that were 0 and false, so their time is not measured. */
	if (point->flags & POINT_COUNTED & ~stream_rail->kind_flags && !energy_sum_uj(stats->last))
		rail_stats_forget_mean(stats);
	stream_rail->uncertainty = MAX(stream_rail->uncertainty, point->uncertainty);
	stream_rail->buffered |= point->flags & POINT_SCAN;
	stream_rail->kind_flags |= point->flags & POINT_KIND;
	stream_rail->forward.stats.curve.stated = stream_rail->reverse.stats.curve.stated =
		rail_resolution(stream_rail->spec, stream_rail->kind_flags,
				point_uncertainty_ns(stream_rail->uncertainty));
	stream_rail->undescribed = true;
}

void stream_rail_describe_method(const struct stream_rail *stream_rail, const struct flow *flow,
				 struct event *event)
{
	const struct curve *curve = &flow->stats.curve;
	const struct stated_resolution *stated = &curve->stated;
	bool counted = stream_rail->kind_flags & POINT_COUNTED;

	event_add_text(event, "method",
		       method_name(counted ? METHOD_COUNTER : stream_rail->spec->method));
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
			  MAX(curve_update_ns(curve), stream_rail_period_ns(stream_rail)));
	event_add_real(event, "resolution_j", curve_step_uj(curve) / 1e6);
}

int64_t stream_rail_uncertainty_ns(const struct stream_rail *stream_rail)
{
	const struct stated_resolution *stated = &stream_rail->forward.stats.curve.stated;

	/* A polled point's own uncertainty has the update period in it, but not the averaging. */
	return point_uncertainty_ns(stream_rail->uncertainty) +
	       (stated->may_lag ? stated->update_ns : stream_rail->spec->average_ns);
}

static bool takes_every_scan(const struct stream_rail *stream_rail)
{
	return stream_rail->scan_period_ns <= MAX(stream_rail->spec->scan_period_ns, EVERY_SCAN);
}

int64_t stream_rail_period_ns(const struct stream_rail *stream_rail)
{
	if (!stream_rail->buffered)
		return stream_rail->period_ns;
	return takes_every_scan(stream_rail) ? stream_rail->spec->scan_period_ns
					     : stream_rail->scan_period_ns;
}

void stream_rail_count_dropped(struct stream_rail *stream_rail, uint64_t dropped_scans)
{
	if (takes_every_scan(stream_rail) && !stream_rail->waiting &&
	    stream_rail->last.tick_ns < stream_rail->closing_ns)
		stream_rail->overrun_samples += dropped_scans;
}

void stream_rail_check_buffer(struct stream_rail *stream_rail, uint64_t clock_uuid)
{
	if (stream_rail->buffered &&
	    (stream_rail->spec->scan_period_ns != stream_rail->described_scan_ns ||
	     (clock_uuid && clock_uuid != stream_rail->described_clock)))
		stream_rail->undescribed = true;
}

static void write_level(struct stream_rail *stream_rail, size_t *track, const char *quantity,
			const char *unit, float value)
{
	if (isnan(value))
		return;
	if (!*track) {
		AUTO_FREE char *name = xasprintf("%s %s", stream_rail->forward.name, quantity);

		*track = writer_add_counter(stream_rail->writer, name, unit);
	}
	writer_counter(stream_rail->writer, *track, stream_rail->last.time_ns, value);
}

static void count_loss(struct stream_rail *stream_rail, int64_t period_ns)
{
	/* Those were counted one by one. */
	if (stream_rail->last.flags & POINT_SCAN && takes_every_scan(stream_rail))
		return;

	uint64_t lost = (uint64_t)MAX(
		(stream_rail->last.tick_ns - stream_rail->deadline_ns) / period_ns, 0);

	if (stream_rail->loss_flags & POINT_AFTER_OVERRUN)
		stream_rail->overrun_samples += lost;
	else
		stream_rail->missed_deadlines += lost;
}

static void write_last(struct stream_rail *stream_rail)
{
	const struct point *point = &stream_rail->last;
	bool is_scan = point->flags & POINT_SCAN;
	int64_t period_ns = is_scan ? stream_rail->scan_period_ns : stream_rail->period_ns;
	/* Its sampler may have woken long before, and the time since then is in the gap. */
	bool resumes = (stream_rail->gap || !stream_rail->forward.stats.samples) &&
		       point->time_ns - point->tick_ns > period_ns;
	int64_t covered_ns = resumes ? point->time_ns : point->tick_ns;

	if (point->uncertainty > stream_rail->uncertainty || (is_scan && !stream_rail->buffered) ||
	    point->flags & POINT_KIND & ~stream_rail->kind_flags ||
	    !stream_rail->forward.stats.samples)
		note_kind(stream_rail, point);
	if (!stream_rail->forward.stats.samples) {
		stream_rail->forward.base = stream_rail->forward.total = point_forward(point);
		stream_rail->reverse.base = stream_rail->reverse.total = point_reverse(point);
	} else if (stream_rail->loss_flags && !stream_rail->gap) {
		count_loss(stream_rail, period_ns);
	}
	stream_rail->loss_flags = 0;
	if (!stream_rail->reverse.name &&
	    energy_sum_less(stream_rail->reverse.base, point_reverse(point)))
		begin_reverse(stream_rail);
	write_sample(stream_rail, &stream_rail->forward, point->time_ns, point_forward(point));
	if (stream_rail->reverse.name)
		write_sample(stream_rail, &stream_rail->reverse, point->time_ns,
			     point_reverse(point));
	if (stream_rail->gap)
		close_gap(stream_rail, point->time_ns);
	if (point->flags & POINT_HAS_VOLTS_AMPS) {
		write_level(stream_rail, &stream_rail->volts_track, "voltage", "V",
			    point->volts_amps.volts);
		write_level(stream_rail, &stream_rail->amps_track, "current", "A",
			    point->volts_amps.amps *
				    (float)copysign(stream_rail->spec->shunt_gain,
						    stream_rail->spec->calibration.gain));
	}
	stream_rail->last_written = true;
	stream_rail->deadline_ns = is_scan && takes_every_scan(stream_rail)
					   ? covered_ns
					   : deadline_after(covered_ns, period_ns);
}

static void write_if_kept(struct stream_rail *stream_rail)
{
	if (stream_rail->has_last && !stream_rail->last_written)
		write_last(stream_rail);
}

static void open_gap(struct stream_rail *stream_rail, const struct point *point)
{
	if (stream_rail->gap)
		return;
	write_if_kept(stream_rail);
	stream_rail->gap = point->gap;
	stream_rail->gap_error = point->error;
	stream_rail->gap_start_ns =
		stream_rail->has_last ? stream_rail->last.time_ns : stream_rail->joined_ns;
	stream_rail->forward.stats.gaps++;
	stream_rail->reverse.stats.gaps++;
	write_gap_edge(stream_rail, PF__TRACK_EVENT__TYPE__SLICE_BEGIN, stream_rail->gap_start_ns);
}

void stream_rail_take(struct stream_rail *stream_rail, const struct point *point)
{
	if (stream_rail->has_last && stream_rail->last.tick_ns >= stream_rail->closing_ns)
		return;
	if (point->flags & POINT_NOTICE) {
		open_gap(stream_rail, point);
		return;
	}
	if (stream_rail->has_last && point->time_ns <= stream_rail->last.time_ns)
		return;
	if (stream_rail->has_last && point->gap)
		open_gap(stream_rail, point);
	stream_rail->loss_flags |= point->flags & (POINT_AFTER_MISS | POINT_AFTER_OVERRUN);
	stream_rail->last = *point;
	stream_rail->has_last = true;
	stream_rail->last_written = false;
	if (stream_rail->gap ||
	    (point->tick_ns >= stream_rail->deadline_ns && !stream_rail->waiting))
		write_last(stream_rail);
}

void stream_rail_begin(struct stream_rail *stream_rail)
{
	stream_rail->waiting = false;
	write_if_kept(stream_rail);
}

void stream_rail_finish(struct stream_rail *stream_rail, int64_t end_ns)
{
	write_if_kept(stream_rail);
	if (stream_rail->gap)
		close_gap(stream_rail, end_ns);
	/* Its samples may have shown how often the counter moves. */
	stream_rail->undescribed |= moves_in_steps(&stream_rail->forward.stats.curve.moves);
}
