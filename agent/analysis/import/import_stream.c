// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import_stream.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/record/stream_notes.h"
#include "base/text.h"

/* `merge` knows by this that the times are on no machine's clock. */
#define BACKEND "import"

static struct event instant(const char *name, int64_t time_ns)
{
	return (struct event){ PF__TRACK_EVENT__TYPE__INSTANT, .time_ns = time_ns, .name = name };
}

static void write_status(const struct import_stream *stream, int64_t time_ns, bool last)
{
	static const char *const counts[] = { "missed_deadlines", "dropped_samples",
					      "dropped_blocks", "agent_cpu_ns" };
	struct event event = instant("status", time_ns);

	event_add_integer(&event, "format_version", TRACE_FORMAT_VERSION);
	event_add_text(&event, "agent_version", RAILTRACE_VERSION);
	event_add_integer(&event, "start_ns", stream->start_ns);
	FOR_EACH(count, counts, COUNT_OF(counts))
		event_add_integer(&event, *count, 0);
	if (last)
		event_add_flag(&event, "complete", true);
	writer_event(stream->writer, &event);
}

static void describe(const struct import_stream *stream, const struct import_rail *rail,
		     const struct flow *flow, int64_t time_ns)
{
	struct event event = instant("rail", time_ns);
	AUTO_FREE char *device = text_clean(stream->device, WRITER_MAX_TEXT);
	AUTO_FREE char *stem = xstrdup(flow->name);
	char *ending = strrchr(stem, '.');

	event_add_text(&event, "rail", flow->name);
	event_add_id(&event, "session_uuid", writer_session_uuid(stream->writer, flow->handle));
	stream_rail_describe_method(rail->stream_rail, flow, &event);
	event_add_text(&event, "backend", BACKEND);
	event_add_text(&event, "device", device);
	event_add_integer(&event, "period_ns", MAX(stream->step_ns, stream->period_ns));
	event_add_integer(&event, "time_uncertainty_ns", stream->uncertainty_ns);
	if (text_equal(ending, REVERSE_SUFFIX)) {
		*ending = '\0';
		event_add_text(&event, "reverse_of", stem);
	}
	if (stream->rail_count > 1 && !stream->separate)
		event_add_flag(&event, "may_overlap", true);
	if (rail->simulated)
		event_add_flag(&event, "simulated", true);
	if (flow->stats.gaps)
		event_add_integer(&event, "gaps", (int64_t)flow->stats.gaps);
	writer_event(stream->writer, &event);
}

void import_stream_start(struct import_stream *stream)
{
	stream->writer = writer_new(stream->sink, "railtrace");
	write_status(stream, stream->start_ns, false);
}

void import_stream_done(struct import_stream *stream)
{
	FOR_EACH(rail, stream->rails, stream->rail_count) {
		stream_rail_free((*rail)->stream_rail);
		free((*rail)->spec.subsystem);
		free(*rail);
	}
	free(stream->rails);
	writer_free(stream->writer);
}

struct import_rail *import_stream_add(struct import_stream *stream, const char *name,
				      const char *subsystem, enum method method)
{
	struct import_rail *rail = xcalloc(1, sizeof(*rail));

	rail->spec.subsystem = xstrdup(subsystem);
	rail->spec.method = method;
	rail->energy.calibration = (struct calibration){ .gain = 1, .max_power_w = INFINITY };
	rail->stream_rail = stream_rail_new(stream->writer, &rail->spec, name,
					    MAX(stream->step_ns, stream->period_ns));
	rail->stream_rail->joined_ns = stream->start_ns;
	/* Rows keep no deadlines, so two may come within one usual step. */
	rail->stream_rail->period_ns = stream->period_ns ?: 1;
	return APPEND(stream->rails, stream->rail_count) = rail;
}

void import_stream_mark(struct import_stream *stream, const char *name, int64_t time_ns)
{
	struct mark mark = { MARK_INSTANT, .time_ns = time_ns, .name = name };

	stream_write_mark(&(struct stream){ .writer = stream->writer }, &mark);
}

int import_stream_finish(struct import_stream *stream, int64_t end_ns)
{
	FOR_EACH(rail, stream->rails, stream->rail_count) {
		struct stream_rail *stream_rail = (*rail)->stream_rail;

		stream_rail_finish(stream_rail, end_ns);
		describe(stream, *rail, &stream_rail->forward, end_ns);
		if (stream_rail->reverse.name)
			describe(stream, *rail, &stream_rail->reverse, end_ns);
	}
	write_status(stream, end_ns, true);
	return writer_commit(stream->writer);
}

static void take_point(struct import_rail *rail, int64_t time_ns, struct energy_sum forward,
		       enum gap_cause gap)
{
	stream_rail_take(rail->stream_rail,
			 &(struct point){ .time_ns = time_ns,
					  .tick_ns = time_ns,
					  .forward_uj = forward.uj,
					  .forward_fj = forward.fj,
					  .reverse_uj = rail->energy.reverse.uj,
					  .reverse_fj = energy_total_fj(&rail->energy.reverse),
					  .gap = (uint8_t)gap });
}

void import_rail_watts(struct import_rail *rail, int64_t time_ns, double watts)
{
	struct reading reading = { .value = llround(watts * 1e9), .time_ns = time_ns };
	enum gap_cause gap = energy_add(&rail->energy, &reading, FILTER_ACCEPT);
	const struct energy_total *total = &rail->energy.forward;

	take_point(rail, time_ns, (struct energy_sum){ total->uj, energy_total_fj(total) }, gap);
}

void import_rail_total(struct import_rail *rail, int64_t time_ns, struct energy_sum total)
{
	take_point(rail, time_ns, total, GAP_NONE);
}

void import_rail_interrupt(struct import_rail *rail, enum gap_cause cause)
{
	energy_interrupt(&rail->energy, cause);
	stream_rail_take(rail->stream_rail,
			 &(struct point){ .flags = POINT_NOTICE, .gap = (uint8_t)cause });
}
