// SPDX-License-Identifier: Apache-2.0
#include "agent/record/stream.h"

#include <math.h>

#include "agent/record/rail_rules.h"
#include "agent/record/rail_total.h"
#include "agent/record/stream_notes.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/limits.h"

#define STATUS_PERIOD_NS (5 * NS_PER_S)
/* Rails are described again once this many times the description's size has been written. */
#define DESCRIPTION_SPACING 16
#define LAST_BLOCKS_TIMEOUT_NS (300 * NS_PER_MS)

struct stream *stream_new(const struct stream_setup *setup)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));

	stream->setup = *setup;
	stream->setup.rails = xstrdup(setup->rails);
	stream->writer = writer_new(setup->sink, "railtrace");
	stream->start_ns = stream->committed_ns = now_ns();
	stream->start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	stream_write_clocks(stream);
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail_free(stream_rail);
	FOR_EACH(warning, stream->warnings, stream->warning_count)
		free(*warning);
	free(stream->warnings);
	writer_free(stream->writer);
	free((char *)stream->setup.rails);
	free(stream->stream_rails);
	free(stream);
}

static int64_t period_of(const struct stream_setup *setup, const struct rail *rail)
{
	return rail_period_ns(rail, setup->rate_hz, setup->default_hz ?: DEFAULT_RATE_HZ);
}

static int64_t scan_period_of(const struct stream_setup *setup, const struct rail *rail)
{
	if (setup->rate_hz || rail->rate_hz || setup->background)
		return period_of(setup, rail);
	return setup->max_scan_hz ? llround(1e9 / setup->max_scan_hz) : EVERY_SCAN;
}

bool stream_matches_setup(const struct stream *stream, const struct stream_setup *setup)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		const struct rail *rail = rail_from_spec(stream_rail->spec);

		if (!rail->served || !text_equal(stream_rail->forward.name, rail->name) ||
		    stream_rail->period_ns != period_of(setup, rail))
			return false;
	}
	return setup->rate_hz == stream->setup.rate_hz &&
	       text_equal(setup->rails ?: "", stream->setup.rails ?: "");
}

static bool has_name(const struct stream *stream, const char *name)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (text_equal(stream_rail->forward.name, name))
			return true;
	return false;
}

void stream_offer(struct stream *stream, const struct rail *rail)
{
	stream->rails = rail->list;
	while (stream->rail_slots <= rail->number)
		APPEND(stream->stream_rails, stream->rail_slots) = NULL;
	if (stream->stream_rails[rail->number] || stream->rail_count == MAX_RAILS ||
	    !rail_is_chosen(rail, stream->setup.rails))
		return;

	/* A stream keeps its rails' names across a reload, so a new rail's name may be in use. */
	AUTO_FREE char *name = has_name(stream, rail->name)
				       ? xasprintf("%s#%u", rail->name, rail->number)
				       : xstrdup(rail->name);

	stream->stream_rails[rail->number] =
		stream_rail_new(stream->writer, &rail->spec, name, period_of(&stream->setup, rail));
	stream->stream_rails[rail->number]->scan_period_ns = scan_period_of(&stream->setup, rail);
	stream->rail_count++;
}

void stream_add_points(struct stream *stream, const struct point *points, size_t count)
{
	FOR_EACH(point, points, count)
		if (stream_find_rail(stream, point->rail))
			stream_rail_take(stream->stream_rails[point->rail], point);
}

static bool has_stream_rail(const void *stream, const struct rail *rail)
{
	return stream_find_rail(stream, rail->number);
}

void stream_omit_unrecorded(const struct stream *stream, struct total *total)
{
	rails_omit_unrecorded(stream->rails, has_stream_rail, stream, total);
}

struct stream_loss stream_loss(const struct stream *stream)
{
	struct stream_loss loss = { .dropped_samples =
					    writer_counts(stream->writer)->dropped_samples };

	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		loss.missed_deadlines += stream_rail->missed_deadlines;
		loss.dropped_samples += stream_rail->overrun_samples;
	}
	return loss;
}

static void describe_if_due(struct stream *stream, uint64_t spacing)
{
	uint64_t since = writer_counts(stream->writer)->bytes - stream->described_at_bytes;

	if (since >= spacing * stream->description_bytes)
		stream_describe(stream);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (stream_rail->undescribed)
			stream_describe_rail(stream, stream_rail);
}

void stream_tick(struct stream *stream)
{
	int64_t now = now_ns();

	describe_if_due(stream, DESCRIPTION_SPACING);
	if (now - stream->committed_ns < stream->setup.commit_ns)
		return;
	if (now - stream->status_ns >= STATUS_PERIOD_NS ||
	    stream_loss(stream).dropped_samples != stream->reported_loss.dropped_samples)
		stream_write_status(stream, false);
	if (writer_commit(stream->writer) == 0)
		stream->committed_ns = now;
}

int stream_flush(struct stream *stream)
{
	/* A ring buffer is read right after a flush, so descriptions written now will survive. */
	describe_if_due(stream, 1);
	stream_write_status(stream, false);
	stream->committed_ns = now_ns();
	return writer_commit(stream->writer);
}

int stream_finish(struct stream *stream)
{
	int64_t now = now_ns();

	writer_wait_until(stream->writer, now + LAST_BLOCKS_TIMEOUT_NS);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail_finish(stream_rail, now);
	describe_if_due(stream, 1);
	stream_write_status(stream, true);
	return writer_commit(stream->writer);
}
