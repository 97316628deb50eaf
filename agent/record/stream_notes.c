// SPDX-License-Identifier: Apache-2.0
#include "agent/record/stream_notes.h"

#include <fcntl.h>

#include "agent/energy/stream_events.h"
#include "agent/record/rail_total.h"
#include "base/clock.h"
#include "base/text.h"

#define MAX_WARNINGS 64

/* The first half of the kernel's id for this boot, or 0. */
static uint64_t boot_id(void)
{
	static uint64_t id;
	AUTO_CLOSE int fd = id ? -1 : open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[sizeof("01234567-89ab-cdef")] = "";

	if (fd >= 0 && read(fd, text, sizeof(text) - 1) == sizeof(text) - 1)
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

void stream_describe_rail(struct stream *stream, struct stream_rail *stream_rail)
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
	writer_event(stream->writer, &event);
}

static void write_omissions(struct stream *stream)
{
	struct total total = {};

	stream_omit_unrecorded(stream, &total);
	FOR_EACH(omission, total.omissions, total.omission_count) {
		struct event event = event_new(EVENT_LEFT_OUT, now_ns());

		event_add(&event, ARG_NAME, omission->name);
		event_add(&event, ARG_REASON, total_reason_key(omission->reason));
		event_add(&event, ARG_DETAIL, omission->detail);
		writer_event(stream->writer, &event);
	}
	total_done(&total);
}

void stream_write_clocks(struct stream *stream)
{
	if (stream->setup.sink->framing == FRAMING_FILE)
		writer_clock_snapshot(stream->writer);
}

void stream_describe(struct stream *stream)
{
	const struct writer_counts *counts = writer_counts(stream->writer);
	uint64_t start_bytes = counts->bytes;

	stream_write_clocks(stream);
	stream_write_status(stream, false);
	FOR_EACH(warning, stream->warnings, stream->warning_count)
		write_warning(stream, *warning);
	write_omissions(stream);
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		stream_describe_rail(stream, stream_rail);
	stream->described_at_bytes = counts->bytes;
	stream->description_bytes = counts->bytes - start_bytes;
}

void stream_write_status(struct stream *stream, bool last)
{
	stream->status_ns = now_ns();
	reserve_status_event(stream->writer);
	stream->reported_loss = stream_loss(stream);

	struct stream_status status = {
		.start_ns = stream->start_ns,
		.agent_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - stream->start_cpu_ns,
		.missed_deadlines = stream->reported_loss.missed_deadlines,
		.dropped_samples = stream->reported_loss.dropped_samples,
		.lost_marks = stream->lost_marks,
		.boot_id = boot_id(),
		.complete = last,
	};

	write_status_event(stream->writer, &status, stream->status_ns);
}

void stream_add_warning(struct stream *stream, const char *message)
{
	AUTO_FREE char *text = text_clean(message, EVENT_MAX_TEXT);
	bool known = stream->warning_count >= MAX_WARNINGS;

	FOR_EACH(warning, stream->warnings, stream->warning_count)
		known |= text_equal(*warning, text);
	if (!known) {
		APPEND(stream->warnings, stream->warning_count) = xstrdup(text);
		write_warning(stream, text);
	}
}

void stream_write_mark(struct stream *stream, const struct mark *mark)
{
	static const Pf__TrackEvent__Type types[] = {
		[MARK_BEGIN] = PF__TRACK_EVENT__TYPE__SLICE_BEGIN,
		[MARK_END] = PF__TRACK_EVENT__TYPE__SLICE_END,
		[MARK_INSTANT] = PF__TRACK_EVENT__TYPE__INSTANT,
	};

	if (mark->kind == MARK_LOST)
		stream->lost_marks += mark->id < UINT32_MAX ? mark->id : UINT32_MAX;
	else
		writer_mark(stream->writer, types[mark->kind], mark->time_ns, mark->id, mark->name,
			    mark->set, mark->start_ns);
}
