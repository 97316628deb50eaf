// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/stream_events.h"

/* The space to reserve for a status event and its track's descriptor. */
#define STATUS_MAX_BYTES 700
#define STATUS_MAX_PACKETS 3

void reserve_status_event(struct writer *writer)
{
	writer_reserve(writer, STATUS_MAX_BYTES, STATUS_MAX_PACKETS);
}

void write_status_event(struct writer *writer, const struct stream_status *status, int64_t time_ns)
{
	struct event event = event_new(EVENT_STATUS, time_ns);

	event_add(&event, ARG_FORMAT_VERSION, TRACE_FORMAT_VERSION);
	event_add(&event, ARG_AGENT_VERSION, RAILTRACE_VERSION);
	event_add(&event, ARG_START_NS, status->start_ns);
	event_add(&event, ARG_MISSED_DEADLINES, status->missed_deadlines);
	event_add(&event, ARG_DROPPED_SAMPLES, status->dropped_samples);
	event_add(&event, ARG_DROPPED_BLOCKS, writer_counts(writer)->dropped_blocks);
	event_add(&event, ARG_AGENT_CPU_NS, status->agent_cpu_ns);
	event_add(&event, ARG_BOOT_ID, status->boot_id);
	event_add(&event, ARG_LOST_MARKS, status->lost_marks);
	event_add(&event, ARG_COMPLETE, status->complete);
	writer_write_event(writer, &event);
}

void write_metadata_events(struct writer *writer, const struct metadata *metadata, int64_t time_ns)
{
	for (size_t i = 0; metadata && i < metadata->count; i++) {
		const struct metadata_entry *entry = &metadata->all[i];
		struct event event = event_new(EVENT_METADATA, time_ns);

		event_add(&event, ARG_KIND, metadata_kind_names[entry->kind]);
		event_add(&event, ARG_NAME, entry->kind == METADATA_LABEL ? entry->key : NULL);
		event_add(&event, ARG_TEXT, entry->value);
		writer_write_event(writer, &event);
	}
}

static void write_rail_event(const struct stream_rail *rail, const struct rail_direction *flow,
			     const struct rail_description *description, int64_t time_ns)
{
	const struct total_facts *facts = &description->facts;
	struct event event = event_new(EVENT_RAIL, time_ns);

	event_add(&event, ARG_RAIL, flow->name);
	event_add(&event, ARG_SESSION_UUID, writer_session_uuid(rail->writer, flow->handle));
	stream_rail_add_method_to_event(rail, flow, &event);
	event_add(&event, ARG_BACKEND, description->backend);
	event_add(&event, ARG_DEVICE, description->device);
	event_add(&event, ARG_PERIOD_NS, description->period_ns);
	event_add(&event, ARG_TIME_UNCERTAINTY_NS, description->time_uncertainty_ns);
	event_add(&event, ARG_BUFFERED, rail->buffered);
	event_add(&event, ARG_CLOCK_UUID, rail->described_clock);
	if (flow == &rail->reverse) {
		event_add(&event, ARG_REVERSE_OF, rail->forward.name);
	} else {
		event_add(&event, ARG_REVERSE_OF, description->reverse_of);
		event_add(&event, ARG_PARENT, description->parent);
		event_add(&event, ARG_SCOPE, facts->has_scope ? scope_name(facts->scope) : NULL);
		event_add(&event, ARG_SEPARATE, facts->separate);
		event_add(&event, ARG_EXCLUDES, facts->excludes);
		event_add(&event, ARG_SIBLING_GROUP, facts->sibling_group);
		event_add(&event, ARG_MIRROR_GROUP, facts->mirror_group);
		event_add(&event, ARG_MIRROR_CONFIRMED, facts->mirror_confirmed);
		event_add(&event, ARG_ALIAS, description->alias);
	}
	event_add(&event, ARG_MAY_OVERLAP, facts->may_overlap);
	event_add(&event, ARG_SIMULATED, description->simulated);
	if (rail->spec->calibration.gain != 1)
		event_add(&event, ARG_GAIN, rail->spec->calibration.gain);
	event_add(&event, ARG_OFFSET_W, rail->spec->calibration.offset_w);
	event_add(&event, ARG_GAPS, flow->stats.gaps);
	if (rail->gap) {
		event_add(&event, ARG_CAUSE, gap_name(rail->gap));
		event_add(&event, ARG_START_NS, rail->gap_start_ns);
	}
	writer_write_event(rail->writer, &event);
}

void write_rail_events(const struct stream_rail *rail, const struct rail_description *description,
		       int64_t time_ns)
{
	write_rail_event(rail, &rail->forward, description, time_ns);
	if (rail->reverse.name)
		write_rail_event(rail, &rail->reverse, description, time_ns);
}
