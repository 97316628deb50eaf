// SPDX-License-Identifier: Apache-2.0
#include "agent/record/stream_notes.h"

#include <fcntl.h>

#include "agent/record/rail_total.h"
#include "base/clock.h"
#include "base/text.h"

/* Enough for a status and its track's descriptor. */
#define STATUS_BOUND 700
#define STATUS_PACKETS 3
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

static struct event instant(const char *name)
{
	return (struct event){ .type = PF__TRACK_EVENT__TYPE__INSTANT,
			       .time_ns = now_ns(),
			       .name = name };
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

static void add_total_facts(struct event *event, const struct rail *rail)
{
	event_add_text(event, "scope", scope_name(rail->scope));
	if (rail->separate)
		event_add_flag(event, "separate", true);
	if (rail->sibling_group)
		event_add_integer(event, "sibling_group", rail->sibling_group);
	if (rail->mirror_group)
		event_add_integer(event, "mirror_group", rail->mirror_group);
	if (rail->mirror_confirmed)
		event_add_flag(event, "mirror_confirmed", true);
}

static void describe_flow(struct stream *stream, const struct stream_rail *stream_rail,
			  const struct flow *flow)
{
	const struct rail *rail = rail_from_spec(stream_rail->spec);
	const struct stream_rail *parent = stream_parent_rail(stream, stream_rail);
	struct event event = instant("rail");

	event_add_text(&event, "rail", flow->name);
	event_add_id(&event, "session_uuid", writer_session_uuid(stream->writer, flow->handle));
	stream_rail_describe_method(stream_rail, flow, &event);
	event_add_text(&event, "backend", rail->backend);
	event_add_text(&event, "device", rail->device);
	event_add_integer(&event, "period_ns", stream_rail_period_ns(stream_rail));
	event_add_integer(&event, "time_uncertainty_ns", stream_rail_uncertainty_ns(stream_rail));
	if (stream_rail->buffered)
		event_add_flag(&event, "buffered", true);
	if (stream_rail->described_clock)
		event_add_id(&event, "clock_uuid", stream_rail->described_clock);
	if (flow == &stream_rail->reverse)
		event_add_text(&event, "reverse_of", stream_rail->forward.name);
	else if (parent)
		event_add_text(&event, "parent", parent->forward.name);
	if (flow == &stream_rail->forward) {
		add_total_facts(&event, rail);
		event_add_text(&event, "alias", rail->default_name ? rail->hardware_name : NULL);
	}
	if (rail_total_facts(rail).may_overlap)
		event_add_flag(&event, "may_overlap", true);
	if (rail->simulated)
		event_add_flag(&event, "simulated", true);
	if (rail->spec.calibration.gain != 1)
		event_add_real(&event, "gain", rail->spec.calibration.gain);
	if (rail->spec.calibration.offset_w)
		event_add_real(&event, "offset_w", rail->spec.calibration.offset_w);
	if (flow->stats.gaps)
		event_add_integer(&event, "gaps", (int64_t)flow->stats.gaps);
	if (stream_rail->gap) {
		event_add_text(&event, "cause", gap_name(stream_rail->gap));
		event_add_integer(&event, "start_ns", stream_rail->gap_start_ns);
	}
	writer_event(stream->writer, &event);
}

void stream_describe_rail(struct stream *stream, struct stream_rail *stream_rail)
{
	const struct capture_info *capture_info = &rail_from_spec(stream_rail->spec)->capture_info;
	struct foreign_clock clock = capture_info->clock;

	stream_rail->described_scan_ns = capture_info->period_ns;
	if (stream_rail->buffered && clock.uuid) {
		stream_rail->described_clock = clock.uuid;
		clock.name = rail_from_spec(stream_rail->spec)->device;
		clock_write_description(stream->writer, &clock, &capture_info->way, 1, now_ns());
	}
	describe_flow(stream, stream_rail, &stream_rail->forward);
	if (stream_rail->reverse.name)
		describe_flow(stream, stream_rail, &stream_rail->reverse);
	stream_rail->undescribed = false;
}

static void write_warning(struct stream *stream, const char *text)
{
	struct event event = instant("warning");

	event_add_text(&event, "message", text);
	writer_event(stream->writer, &event);
}

static void write_omissions(struct stream *stream)
{
	struct total total = {};

	stream_omit_unrecorded(stream, &total);
	FOR_EACH(omission, total.omissions, total.omission_count) {
		struct event event = instant("left_out");

		event_add_text(&event, "name", omission->name);
		event_add_text(&event, "reason", total_reason_key(omission->reason));
		event_add_text(&event, "detail", omission->detail);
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
	struct event event = instant("status");

	/* Making room for the event may drop a block, which the event must then count. */
	writer_reserve(stream->writer, STATUS_BOUND, STATUS_PACKETS);
	stream->reported_loss = stream_loss(stream);
	stream->status_ns = event.time_ns;
	event_add_integer(&event, "format_version", TRACE_FORMAT_VERSION);
	event_add_text(&event, "agent_version", RAILTRACE_VERSION);
	event_add_integer(&event, "start_ns", stream->start_ns);
	event_add_integer(&event, "missed_deadlines",
			  (int64_t)stream->reported_loss.missed_deadlines);
	event_add_integer(&event, "dropped_samples",
			  (int64_t)stream->reported_loss.dropped_samples);
	event_add_integer(&event, "dropped_blocks",
			  (int64_t)writer_counts(stream->writer)->dropped_blocks);
	event_add_integer(&event, "agent_cpu_ns",
			  clock_ns(CLOCK_PROCESS_CPUTIME_ID) - stream->start_cpu_ns);
	if (boot_id())
		event_add_id(&event, "boot_id", boot_id());
	if (stream->lost_marks)
		event_add_integer(&event, "lost_marks", (int64_t)stream->lost_marks);
	if (last)
		event_add_flag(&event, "complete", true);
	writer_event(stream->writer, &event);
}

void stream_add_warning(struct stream *stream, const char *message)
{
	AUTO_FREE char *text = text_clean(message, WRITER_MAX_TEXT);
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

	if (mark->kind == MARK_LOST) {
		stream->lost_marks += mark->id < UINT32_MAX ? mark->id : UINT32_MAX;
		return;
	}

	struct event event = { types[mark->kind], .time_ns = mark->time_ns, .name = mark->name };
	bool is_region = mark->kind != MARK_INSTANT;

	if (is_region)
		event_add_id(&event, "id", mark->id);
	event_add_text(&event, "set", mark->set);
	if (mark->start_ns)
		event_add_integer(&event, "start_ns", mark->start_ns);
	/* All instants share one track. */
	writer_mark(stream->writer, is_region ? mark->id : UINT64_MAX / 2 + 1, &event);
}
