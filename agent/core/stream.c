// SPDX-License-Identifier: Apache-2.0
#include "agent/core/stream.h"

#include <math.h>

#include "agent/core/config/rail_rules.h"
#include "agent/core/limits.h"
#include "agent/core/rail_total.h"
#include "agent/core/stream_notes.h"
#include "base/clock.h"
#include "base/text.h"

#define STATUS_PERIOD_NS (5 * NS_PER_S)
/* Rails are described again once this many times the description's size has been written. */
#define DESCRIPTION_SPACING 16
#define LAST_BLOCKS_PATIENCE_NS (300 * NS_PER_MS)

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
	FOR_EACH_LANE(lane, stream)
		lane_free(lane);
	FOR_EACH(warning, stream->warnings, stream->warning_count)
		free(*warning);
	free(stream->warnings);
	writer_free(stream->writer);
	free((char *)stream->setup.rails);
	free(stream->lanes);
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

bool stream_fits(const struct stream *stream, const struct stream_setup *setup)
{
	FOR_EACH_LANE(lane, stream)
		if (!lane->rail->served || !text_equal(lane->forward.name, lane->rail->name) ||
		    lane->period_ns != period_of(setup, lane->rail))
			return false;
	return setup->rate_hz == stream->setup.rate_hz &&
	       text_equal(setup->rails ?: "", stream->setup.rails ?: "");
}

static bool has_name(const struct stream *stream, const char *name)
{
	FOR_EACH_LANE(lane, stream)
		if (text_equal(lane->forward.name, name))
			return true;
	return false;
}

void stream_offer(struct stream *stream, const struct rail *rail)
{
	stream->rails = rail->list;
	while (stream->lane_slots <= rail->number)
		APPEND(stream->lanes, stream->lane_slots) = NULL;
	if (stream->lanes[rail->number] || stream->lane_count == MAX_RAILS ||
	    !rail_is_chosen(rail, stream->setup.rails))
		return;

	/* A lane keeps its name when the configuration changes, so a newcomer may find its own
	 * taken. */
	AUTO_FREE char *name = has_name(stream, rail->name)
				       ? xasprintf("%s#%u", rail->name, rail->number)
				       : xstrdup(rail->name);

	stream->lanes[rail->number] =
		lane_new(stream->writer, rail, name, period_of(&stream->setup, rail));
	stream->lanes[rail->number]->scan_period_ns = scan_period_of(&stream->setup, rail);
	stream->lane_count++;
}

void stream_take(struct stream *stream, const struct point *points, size_t count)
{
	FOR_EACH(point, points, count)
		if (stream_lane(stream, point->rail))
			lane_take(stream->lanes[point->rail], point);
}

static bool has_lane(const void *stream, const struct rail *rail)
{
	return stream_lane(stream, rail->number);
}

void stream_omit_unrecorded(const struct stream *stream, struct total *total)
{
	rails_omit_unrecorded(stream->rails, has_lane, stream, total);
}

struct stream_loss stream_loss(const struct stream *stream)
{
	struct stream_loss loss = { .dropped_samples =
					    writer_counts(stream->writer)->dropped_samples };

	FOR_EACH_LANE(lane, stream) {
		loss.missed_deadlines += lane->missed_deadlines;
		loss.dropped_samples += lane->overrun_samples;
	}
	return loss;
}

static void describe_if_due(struct stream *stream, uint64_t spacing)
{
	uint64_t since = writer_counts(stream->writer)->bytes - stream->described_at_bytes;

	if (since >= spacing * stream->description_bytes)
		stream_describe(stream);
	FOR_EACH_LANE(lane, stream)
		if (lane->undescribed)
			stream_describe_lane(stream, lane);
}

void stream_tend(struct stream *stream)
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
	/* A ring buffer is read right after a flush, so that is where descriptions are safest. */
	describe_if_due(stream, 1);
	stream_write_status(stream, false);
	stream->committed_ns = now_ns();
	return writer_commit(stream->writer);
}

int stream_finish(struct stream *stream)
{
	int64_t now = now_ns();

	writer_wait_until(stream->writer, now + LAST_BLOCKS_PATIENCE_NS);
	FOR_EACH_LANE(lane, stream)
		lane_finish(lane, now);
	describe_if_due(stream, 1);
	stream_write_status(stream, true);
	return writer_commit(stream->writer);
}
