// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import_stream.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/energy/stream_events.h"
#include "base/alloc.h"
#include "base/text.h"

static void write_status(const struct import_stream *stream, int64_t time_ns, bool last)
{
	struct stream_status status = { .start_ns = stream->start_ns, .complete = last };

	write_status_event(stream->writer, &status, time_ns);
}

static void describe(const struct import_stream *stream, const struct import_rail *rail,
		     int64_t time_ns)
{
	const char *name = rail->stream_rail->forward.name, *suffix = strrchr(name, '.');
	AUTO_FREE char *device = text_to_valid_utf8(stream->device, EVENT_MAX_TEXT);
	AUTO_FREE char *reverse_of = text_equal(suffix, REVERSE_SUFFIX)
					     ? xasprintf("%.*s", (int)(suffix - name), name)
					     : NULL;
	struct rail_description description = {
		.backend = BACKEND_IMPORT,
		.device = device,
		.reverse_of = reverse_of,
		.period_ns = MAX(stream->step_ns, stream->period_ns),
		.time_uncertainty_ns = stream->uncertainty_ns,
		.facts.may_overlap = stream->rail_count > 1 && !stream->separate,
		.simulated = rail->simulated,
	};

	write_rail_events(rail->stream_rail, &description, time_ns);
}

static struct point point_of(const struct import_rail *rail, int64_t time_ns,
			     struct energy_sum forward, enum gap_cause gap)
{
	return (struct point){ .time_ns = time_ns,
			       .tick_ns = time_ns,
			       .forward_uj = forward.uj,
			       .forward_fj = forward.fj,
			       .reverse_uj = rail->energy.reverse.uj,
			       .reverse_fj = energy_total_fj(&rail->energy.reverse),
			       .gap = (uint8_t)gap };
}

static struct point integrate(struct import_rail *rail, int64_t time_ns, double watts)
{
	/* The cast rounds like llround(), without the call. */
	double nanowatts = watts * 1e9 + copysign(0.5, watts);
	struct reading reading = { .value = (int64_t)nanowatts, .time_ns = time_ns };
	enum gap_cause gap = energy_add_reading(&rail->energy, &reading, FILTER_ACCEPT);
	const struct energy_total *total = &rail->energy.forward;

	return point_of(rail, time_ns, (struct energy_sum){ total->uj, energy_total_fj(total) },
			gap);
}

/* Integrating is a long chain of arithmetic. In a loop of its own, the processor overlaps those. */
__attribute__((flatten, noinline)) static void write_batch(struct import_stream *stream)
{
	const struct import_reading *batch = stream->batch;
	struct point points[IMPORT_BATCH_SIZE];
	size_t count = stream->batch_count;

	for (size_t i = 0; i < count; i++)
		points[i] = integrate(batch[i].rail, batch[i].time_ns, batch[i].watts);
	for (size_t i = 0; i < count; i++)
		stream_rail_add_point(batch[i].rail->stream_rail, &points[i]);
	stream->batch_count = 0;
}

void import_stream_start(struct import_stream *stream)
{
	stream->writer = writer_new(stream->sink, ROOT_TRACK_NAME);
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

__attribute__((noinline)) struct import_rail *import_stream_add(struct import_stream *stream,
								const char *name,
								const char *subsystem,
								enum method method)
{
	struct import_rail *rail = xcalloc(1, sizeof(*rail));

	write_batch(stream);
	rail->stream = stream;
	rail->spec.subsystem = xstrdup(subsystem);
	rail->spec.method = method;
	rail->spec.calibration.gain = 1;
	rail->energy.calibration = (struct calibration){ .gain = 1, .max_power_w = INFINITY };
	rail->stream_rail = stream_rail_new(stream->writer, &rail->spec, name,
					    MAX(stream->step_ns, stream->period_ns));
	rail->stream_rail->joined_ns = stream->start_ns;
	/* Rows are irregular, so two may be closer than the usual step. Keep both. */
	rail->stream_rail->period_ns = stream->period_ns ?: EVERY_SCAN;
	return APPEND(stream->rails, stream->rail_count) = rail;
}

void import_stream_mark(struct import_stream *stream, const char *name, int64_t time_ns)
{
	struct event event = { PF__TRACK_EVENT__TYPE__INSTANT, .time_ns = time_ns, .name = name };

	write_batch(stream);
	writer_write_mark(stream->writer, &event, 0);
}

int import_stream_finish(struct import_stream *stream, int64_t end_ns)
{
	write_batch(stream);
	FOR_EACH(rail, stream->rails, stream->rail_count) {
		stream_rail_finish((*rail)->stream_rail, end_ns);
		describe(stream, *rail, end_ns);
	}
	write_status(stream, end_ns, true);
	return writer_commit(stream->writer);
}

void import_rail_add_watts(struct import_rail *rail, int64_t time_ns, double watts)
{
	struct import_stream *stream = rail->stream;

	stream->batch[stream->batch_count++] = (struct import_reading){ rail, time_ns, watts };
	if (stream->batch_count == IMPORT_BATCH_SIZE)
		write_batch(stream);
}

__attribute__((noinline)) void import_rail_add_total(struct import_rail *rail, int64_t time_ns,
						     struct energy_sum total)
{
	write_batch(rail->stream);

	struct point point = point_of(rail, time_ns, total, GAP_NONE);

	stream_rail_add_point(rail->stream_rail, &point);
}

__attribute__((noinline)) void import_rail_mark_gap(struct import_rail *rail, enum gap_cause cause)
{
	write_batch(rail->stream);
	energy_mark_gap(&rail->energy, cause);
	stream_rail_add_point(rail->stream_rail,
			      &(struct point){ .flags = POINT_GAP_START, .gap = (uint8_t)cause });
}

struct energy_sum import_energy_from_uj(double uj)
{
	return energy_sum_from_uj(fabs(uj - round(uj)) <= uj * 4 * DBL_EPSILON ? round(uj) : uj);
}
