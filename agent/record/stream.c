// SPDX-License-Identifier: Apache-2.0
#include "agent/record/stream.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "agent/energy/stream_events.h"
#include "agent/record/rail_rules.h"
#include "agent/record/rail_total.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "hal/limits.h"

#define MAX_WARNINGS 64
#define STATUS_PERIOD_NS (5 * NS_PER_S)
/* Repeat the rails' descriptions so that they take about 1/16 of the stream's bytes. */
#define DESCRIPTION_SPACING 16
#define LAST_BLOCKS_TIMEOUT_NS (300 * NS_PER_MS)
/*
 * A sink that takes no block for this long is stuck, and no longer holds up other streams' marks.
 */
#define STUCK_NS NS_PER_S
/* While marks keep the sink full, samples wait this long for room. */
#define FULL_SINK_TIMEOUT_NS (100 * NS_PER_MS)
/* Marks leave this part of a block free, for the samples that come while the sink is full. */
#define SAMPLES_SHARE 4

/* The first half of the kernel's id for this boot, or 0. */
static uint64_t boot_id(void)
{
	static uint64_t id;
	AUTO_FREE char *text = id ? NULL : boot_id_read();

	if (text && strlen(text) >= strlen("01234567-89ab-cdef"))
		id = strtoull(text, NULL, 16) << 32 | strtoull(text + 9, NULL, 16) << 16 |
		     strtoull(text + 14, NULL, 16);
	return id;
}

const struct stream_rail *stream_parent_rail(const struct stream *stream,
					     const struct stream_rail *stream_rail)
{
	for (const struct rail *rail = rail_from_spec(stream_rail->spec)->parent; rail;
	     rail = rail->parent)
		if (stream_find_rail(stream, rail->number))
			return stream->stream_rails[rail->number];
	return NULL;
}

static void write_rail_description(struct stream *stream, struct stream_rail *stream_rail)
{
	const struct rail *rail = rail_from_spec(stream_rail->spec);
	const struct stream_rail *parent = stream_parent_rail(stream, stream_rail);
	const struct capture_info *capture_info = &rail->capture_info;
	struct foreign_clock clock = capture_info->clock;
	struct rail_description description = {
		.backend = rail->backend,
		.device = rail->device,
		.parent = parent ? parent->forward.name : NULL,
		.alias = rail->default_name ? rail->hardware_name : NULL,
		.period_ns = stream_rail_period_ns(stream_rail),
		.time_uncertainty_ns = stream_rail_uncertainty_ns(stream_rail),
		.facts = rail_total_facts(rail),
		.simulated = rail->simulated,
	};

	stream_rail->described_scan_ns = capture_info->period_ns;
	if (stream_rail->buffered && clock.uuid) {
		stream_rail->described_clock = clock.uuid;
		clock.name = rail->device;
		clock_write_description(stream->writer, &clock, &capture_info->way, 1, now_ns());
	}
	write_rail_events(stream_rail, &description, now_ns());
	stream_rail->undescribed = false;
}

static void write_warning(struct stream *stream, const char *text)
{
	struct event event = event_new(EVENT_WARNING, now_ns());

	event_add(&event, ARG_MESSAGE, text);
	writer_write_event(stream->writer, &event);
}

static void write_left_out_events(struct stream *stream)
{
	struct total total = {};

	stream_omit_unrecorded(stream, &total);
	FOR_EACH(omission, total.omissions, total.omission_count) {
		struct event event = event_new(EVENT_LEFT_OUT, now_ns());

		event_add(&event, ARG_NAME, omission->name);
		event_add(&event, ARG_REASON, total_reason_key(omission->reason));
		event_add(&event, ARG_DETAIL, omission->detail);
		writer_write_event(stream->writer, &event);
	}
	total_done(&total);
}

/* Only files need a clock snapshot, since traced writes its own. */
static void write_clock_snapshot(struct stream *stream)
{
	if (stream->setup.sink->framing == FRAMING_FILE)
		writer_write_clock_snapshot(stream->writer);
}

static void write_status(struct stream *stream, bool last)
{
	stream->status_ns = now_ns();
	reserve_status_event(stream->writer);
	stream->reported_loss = stream_loss(stream);

	struct stream_status status = {
		.start_ns = stream->start_ns,
		.agent_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - stream->start_cpu_ns,
		.missed_deadlines = stream->reported_loss.missed_deadlines,
		.dropped_samples = stream->reported_loss.dropped_samples,
		.lost_marks = stream->reported_loss.marks,
		.boot_id = boot_id(),
		.complete = last,
	};

	write_status_event(stream->writer, &status, stream->status_ns);
}

void stream_write_descriptions(struct stream *stream)
{
	const struct writer_counts *counts = writer_counts(stream->writer);
	uint64_t start_bytes = counts->bytes;

	stream->described_at_drops = counts->dropped_blocks;
	write_clock_snapshot(stream);
	write_status(stream, false);
	write_metadata_events(stream->writer, stream->metadata, now_ns());
	FOR_EACH(warning, stream->warnings.all, stream->warnings.count)
		write_warning(stream, *warning);
	write_left_out_events(stream);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		write_rail_description(stream, stream_rail);
	stream->described_at_bytes = counts->bytes;
	stream->description_bytes = counts->bytes - start_bytes;
}

void stream_add_warning(struct stream *stream, const char *message)
{
	const char *text = warnings_add_and_free(&stream->warnings,
						 text_to_valid_utf8(message, EVENT_MAX_TEXT));

	if (text)
		write_warning(stream, text);
}

bool stream_wants_marks_held(struct stream *stream)
{
	if (writer_has_room(stream->writer, stream->setup.sink->block_size / SAMPLES_SHARE,
			    SINK_MAX_PACKETS / SAMPLES_SHARE))
		return false;
	/* This commit must not wait. */
	writer_set_wait_deadline(stream->writer, 0);

	int error = writer_commit(stream->writer);
	int64_t now = now_ns();

	stream->full_since_ns = error == -ENOBUFS ? stream->full_since_ns ?: now : 0;
	if (error && now - stream->full_since_ns > STUCK_NS)
		return false;
	writer_set_wait_deadline(stream->writer, now + FULL_SINK_TIMEOUT_NS);
	return error;
}

void stream_write_mark(struct stream *stream, const struct mark *mark)
{
	static const Pf__TrackEvent__Type types[] = {
		[MARK_BEGIN] = PF__TRACK_EVENT__TYPE__SLICE_BEGIN,
		[MARK_END] = PF__TRACK_EVENT__TYPE__SLICE_END,
		[MARK_INSTANT] = PF__TRACK_EVENT__TYPE__INSTANT,
	};

	if (mark->kind == MARK_LOST) {
		stream->lost_marks += mark->id < UINT32_MAX ? mark->id : UINT32_MAX;
		return;
	}

	struct event event = { types[mark->kind], .time_ns = mark->time_ns, .name = mark->name };

	if (mark->kind != MARK_INSTANT)
		event_add(&event, ARG_ID, mark->id);
	event_add(&event, ARG_SET, mark->set);
	event_add(&event, ARG_RAIL, mark->rail);
	if (mark->start_ns)
		event_add(&event, ARG_START_NS, mark->start_ns);
	if (mark->has_items)
		event_add(&event, ARG_ITEMS, (int64_t)mark->items);
	writer_write_mark(stream->writer, &event, mark->id);
}

struct stream *stream_new(const struct stream_setup *setup)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));

	stream->setup = *setup;
	stream->setup.rails = xstrdup(setup->rails);
	stream->writer = writer_new(setup->sink, ROOT_TRACK_NAME);
	stream->warnings.limit = MAX_WARNINGS;
	stream->start_ns = stream->committed_ns = now_ns();
	stream->start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	write_clock_snapshot(stream);
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail_free(stream_rail);
	warnings_done(&stream->warnings);
	writer_free(stream->writer);
	free((char *)stream->setup.rails);
	free(stream->stream_rails);
	free(stream);
}

static int64_t polling_period_ns(const struct stream_setup *setup, const struct rail *rail)
{
	return rail_period_ns(rail, setup->rate_hz, setup->default_hz ?: DEFAULT_RATE_HZ);
}

static int64_t scan_write_period_ns(const struct stream_setup *setup, const struct rail *rail)
{
	if (setup->rate_hz || rail->rate_hz || setup->background)
		return polling_period_ns(setup, rail);
	return setup->max_scan_hz ? llround(1e9 / setup->max_scan_hz) : EVERY_SCAN;
}

bool stream_matches_setup(const struct stream *stream, const struct stream_setup *setup)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		const struct rail *rail = rail_from_spec(stream_rail->spec);

		if (!rail->selected || !text_equal(stream_rail->forward.name, rail->name) ||
		    stream_rail->period_ns != polling_period_ns(setup, rail))
			return false;
	}
	return setup->rate_hz == stream->setup.rate_hz &&
	       text_equal(setup->rails ?: "", stream->setup.rails ?: "");
}

static bool has_rail_named(const struct stream *stream, const char *name)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (text_equal(stream_rail->forward.name, name))
			return true;
	return false;
}

void stream_add_if_chosen(struct stream *stream, const struct rail *rail)
{
	stream->rails = rail->list;
	while (stream->rail_slots <= rail->number)
		APPEND(stream->stream_rails, stream->rail_slots) = NULL;
	if (stream->stream_rails[rail->number] || stream->rail_count == MAX_RAILS ||
	    !rail_is_chosen(rail, stream->setup.rails))
		return;

	/* A stream keeps its rails' names across a reload, so a new rail's name may be in use. */
	AUTO_FREE char *name = has_rail_named(stream, rail->name)
				       ? xasprintf("%s#%u", rail->name, rail->number)
				       : xstrdup(rail->name);

	stream->stream_rails[rail->number] = stream_rail_new(
		stream->writer, &rail->spec, name, polling_period_ns(&stream->setup, rail));
	stream->stream_rails[rail->number]->scan_period_ns =
		scan_write_period_ns(&stream->setup, rail);
	stream->rail_count++;
}

void stream_add_points(struct stream *stream, const struct point *points, size_t count)
{
	FOR_EACH(point, points, count)
		if (stream_find_rail(stream, point->rail))
			stream_rail_add_point(stream->stream_rails[point->rail], point);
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
	const struct writer_counts *counts = writer_counts(stream->writer);
	struct stream_loss loss = { .dropped_samples = counts->dropped_samples,
				    .marks = stream->lost_marks + counts->dropped_marks };

	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		loss.missed_deadlines += stream_rail->missed_deadlines;
		loss.dropped_samples += stream_rail->overrun_samples;
	}
	return loss;
}

static void write_descriptions_if_due(struct stream *stream, uint64_t spacing)
{
	uint64_t since = writer_counts(stream->writer)->bytes - stream->described_at_bytes;

	if (since >= spacing * stream->description_bytes)
		stream_write_descriptions(stream);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (stream_rail->undescribed)
			write_rail_description(stream, stream_rail);
}

void stream_write_periodic_events(struct stream *stream, int64_t next_batch_ns)
{
	int64_t now = now_ns();

	write_descriptions_if_due(stream, DESCRIPTION_SPACING);
	if (next_batch_ns - stream->committed_ns <= stream->setup.commit_ns)
		return;
	if (now - stream->status_ns >= STATUS_PERIOD_NS ||
	    stream_loss(stream).dropped_samples != stream->reported_loss.dropped_samples)
		write_status(stream, false);
	if (writer_commit(stream->writer) == 0)
		stream->committed_ns = now;
}

int stream_flush(struct stream *stream)
{
	/* A ring buffer is read right after a flush, so descriptions written now will survive. */
	write_descriptions_if_due(stream, 1);
	write_status(stream, false);
	stream->committed_ns = now_ns();
	return writer_commit(stream->writer);
}

int stream_finish(struct stream *stream)
{
	int64_t now = now_ns();

	writer_set_wait_deadline(stream->writer, now + LAST_BLOCKS_TIMEOUT_NS);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_rail_finish(stream_rail, now);
	/* A dropped block may have held the only description of a rail. */
	if (writer_counts(stream->writer)->dropped_blocks != stream->described_at_drops)
		stream_write_descriptions(stream);
	write_descriptions_if_due(stream, 1);
	write_status(stream, true);
	return writer_commit(stream->writer);
}
