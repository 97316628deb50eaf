// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_notes.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"
#include "base/text.h"

#define MAX_STEP_J 1e12

enum {
	MAX_WARNINGS = 16,
	MAX_OMISSIONS = 128
};

static void stream_note_free(void *element)
{
	struct stream_note *stream = element;

	warnings_done(&stream->warnings);
	FOR_EACH(omission, stream->omissions, stream->omission_count) {
		free(omission->name);
		free(omission->reason);
		free(omission->detail);
	}
	free(stream->omissions);
	free(stream);
}

static void free_rail_description(struct rail_note *rail)
{
	free(rail->method);
	free(rail->parent);
	free(rail->reverse_of);
	free(rail->alias);
	free(rail->scope);
	free(rail->excludes);
}

static void rail_note_free(void *element)
{
	struct rail_note *rail = element;

	free_rail_description(rail);
	free(rail->name);
	free(rail->gaps);
	free(rail->gauge_drops);
	free(rail);
}

void trace_notes_done(struct trace_notes *notes)
{
	tdestroy(notes->stream_tree, stream_note_free);
	tdestroy(notes->rail_tree, rail_note_free);
	tdestroy(notes->cause_tree, free);
	free(notes->streams);
	free(notes->rails);
	metadata_done(&notes->metadata);
	FOR_EACH(suspend, notes->suspends, notes->suspend_count)
		free(suspend->reason);
	free(notes->suspends);
}

/* Compares the packet sequence too, since a merged trace may hold one stream twice. */
static int compare_by_track(const void *first, const void *second)
{
	const struct stream_note *a = first, *b = second;
	int order = COMPARE(a->machine, b->machine) ?: COMPARE(a->track_uuid, b->track_uuid);

	return order ?: COMPARE(a->sequence, b->sequence);
}

static int compare_by_rail(const void *first, const void *second)
{
	const struct rail_note *a = first, *b = second;
	int order = COMPARE(a->machine, b->machine) ?: COMPARE(a->uuid, b->uuid);

	return order ?: strcmp(a->name, b->name);
}

static struct stream_note *find_or_add_stream(struct trace_notes *notes,
					      const struct trace_event *event)
{
	struct stream_note key = { event->message->track_uuid, event->machine, event->sequence,
				   .warnings.limit = MAX_WARNINGS };
	struct stream_note *stream = tree_find(&notes->stream_tree, &key, compare_by_track);

	if (!stream)
		APPEND(notes->streams, notes->stream_count) = stream =
			tree_add_copy(&notes->stream_tree, &key, sizeof(key), compare_by_track);
	return stream;
}

static struct rail_note *find_or_add_rail(struct trace_notes *notes,
					  const struct trace_event *event)
{
	struct rail_note key = { event->machine,
				 (uint64_t)trace_event_integer(event, ARG_SESSION_UUID),
				 trace_event_text(event, ARG_RAIL) ?: xstrdup("") };
	struct rail_note *rail = tree_find(&notes->rail_tree, &key, compare_by_rail);

	if (rail)
		free(key.name);
	else
		PUSH(notes->rails, notes->rail_count, notes->rail_capacity) = rail =
			tree_add_copy(&notes->rail_tree, &key, sizeof(key), compare_by_rail);
	return rail;
}

/* Keeps the greatest value of each counter, which is the latest, since they only grow. */
static void store_stream_status(struct stream_note *stream, const struct trace_event *event)
{
	stream->start_ns = MAX(stream->start_ns, trace_event_integer(event, ARG_START_NS));
	stream->format_version =
		MAX(stream->format_version, trace_event_integer(event, ARG_FORMAT_VERSION));
	stream->missed_deadlines =
		MAX(stream->missed_deadlines, trace_event_integer(event, ARG_MISSED_DEADLINES));
	stream->dropped_samples =
		MAX(stream->dropped_samples, trace_event_integer(event, ARG_DROPPED_SAMPLES));
	stream->lost_marks = MAX(stream->lost_marks, trace_event_integer(event, ARG_LOST_MARKS));
	stream->boot_id = stream->boot_id ?: (uint64_t)trace_event_integer(event, ARG_BOOT_ID);
	stream->complete |= trace_event_integer(event, ARG_COMPLETE) != 0;
}

static void store_unrecorded_rail(struct stream_note *stream, const struct trace_event *event)
{
	AUTO_FREE char *name = trace_event_text(event, ARG_NAME);

	FOR_EACH(known, stream->omissions, stream->omission_count)
		if (text_equal(known->name, name))
			return;
	if (name && stream->omission_count < MAX_OMISSIONS)
		APPEND(stream->omissions, stream->omission_count) =
			(struct left_out_note){ xstrdup(name), trace_event_text(event, ARG_REASON),
						trace_event_text(event, ARG_DETAIL) };
}

static void store_metadata(struct metadata *metadata, const struct trace_event *event)
{
	AUTO_FREE char *kind = trace_event_text(event, ARG_KIND);
	AUTO_FREE char *key = trace_event_text(event, ARG_NAME);
	/* A command may be longer than trace_event_text() allows. */
	const Pf__DebugAnnotation *text = trace_event_find(event, ARG_TEXT);

	if (text && text->value_case == PF__DEBUG_ANNOTATION__VALUE_STRING_VALUE)
		metadata_add(metadata, metadata_kind_from_name(kind), key, text->string_value);
}

static double read_energy_step_j(const struct trace_event *event, enum arg arg)
{
	double joules = trace_event_real(event, arg);

	return joules > 0 && joules < MAX_STEP_J ? joules : 0;
}

static void store_rail_description(struct trace_notes *notes, const struct trace_event *event)
{
	struct rail_note *rail = find_or_add_rail(notes, event);

	rail->has_time_uncertainty |= trace_event_find(event, ARG_TIME_UNCERTAINTY_NS) != NULL;
	rail->time_uncertainty_ns = MAX(rail->time_uncertainty_ns,
					trace_event_duration(event, ARG_TIME_UNCERTAINTY_NS));
	if (event->time_ns < rail->described_ns)
		return;
	AUTO_FREE char *backend = trace_event_text(event, ARG_BACKEND);

	free_rail_description(rail);
	rail->described_ns = event->time_ns;
	rail->stream = find_or_add_stream(notes, event);
	rail->method = trace_event_text(event, ARG_METHOD);
	rail->parent = trace_event_text(event, ARG_PARENT);
	rail->reverse_of = trace_event_text(event, ARG_REVERSE_OF);
	rail->alias = trace_event_text(event, ARG_ALIAS);
	rail->scope = trace_event_text(event, ARG_SCOPE);
	rail->excludes = trace_event_text(event, ARG_EXCLUDES);
	rail->imported = text_equal(backend, BACKEND_IMPORT);
	rail->may_overlap = trace_event_integer(event, ARG_MAY_OVERLAP);
	rail->separate = trace_event_integer(event, ARG_SEPARATE);
	rail->sibling_group = (uint32_t)trace_event_integer(event, ARG_SIBLING_GROUP);
	rail->mirror_group = (uint32_t)trace_event_integer(event, ARG_MIRROR_GROUP);
	rail->mirror_confirmed = trace_event_integer(event, ARG_MIRROR_CONFIRMED);
	rail->simulated = trace_event_integer(event, ARG_SIMULATED);
	rail->clock_uuid = (uint64_t)trace_event_integer(event, ARG_CLOCK_UUID) ?: rail->clock_uuid;
	/* Older traces lack ARG_STAMPED, but the odpm and sim backends always have timestamps. */
	rail->stamped = trace_event_integer(event, ARG_STAMPED) || text_equal(backend, "odpm") ||
			text_equal(backend, "sim");
	rail->powers_down = trace_event_integer(event, ARG_POWERS_DOWN);
	rail->averages = trace_event_integer(event, ARG_AVERAGES);
	rail->update_ns = trace_event_duration(event, ARG_UPDATE_NS);
	rail->resolution_ns = trace_event_duration(event, ARG_RESOLUTION_NS);
	rail->step_j = read_energy_step_j(event, ARG_STEP_J);
	rail->resolution_j = read_energy_step_j(event, ARG_RESOLUTION_J);
	rail->stated_gaps = trace_event_integer(event, ARG_GAPS);
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void store_gap(struct trace_notes *notes, const struct trace_event *event)
{
	struct rail_note *rail = find_or_add_rail(notes, event);
	struct gap_note gap = { trace_event_integer(event, ARG_START_NS) };
	AUTO_FREE char *cause = trace_event_text(event, ARG_CAUSE) ?: xstrdup("unknown");

	if (rail->gap_count && rail->gaps[rail->gap_count - 1].start_ns == gap.start_ns)
		return;
	gap.cause = tree_find(&notes->cause_tree, cause, compare_strings)
			    ?: tree_add_copy(&notes->cause_tree, cause, strlen(cause) + 1,
					     compare_strings);
	PUSH(rail->gaps, rail->gap_count, rail->gap_capacity) = gap;
}

static void store_suspend(struct trace_notes *notes, const struct trace_event *event)
{
	int64_t start_ns = trace_event_integer(event, ARG_START_NS);

	if (start_ns > 0 && start_ns < event->time_ns)
		PUSH(notes->suspends, notes->suspend_count,
		     notes->suspend_capacity) = (struct suspend_note){
			.machine = event->machine,
			.session_uuid = (uint64_t)trace_event_integer(event, ARG_SESSION_UUID),
			.start_ns = start_ns,
			.end_ns = event->time_ns,
			.asleep_ns = trace_event_duration(event, ARG_ASLEEP_NS),
			.reason = trace_event_text(event, ARG_REASON),
		};
}

static void store_gauge_drop(struct rail_note *rail, const struct trace_event *event)
{
	struct gauge_drop_note drop = { trace_event_integer(event, ARG_START_NS), event->time_ns,
					trace_event_real(event, ARG_ENERGY_J),
					read_energy_step_j(event, ARG_ERROR_J) };

	if (drop.joules > -MAX_STEP_J && drop.joules < MAX_STEP_J)
		PUSH(rail->gauge_drops, rail->gauge_drop_count, rail->gauge_drop_capacity) = drop;
}

void trace_notes_add_event(struct trace_notes *notes, const struct trace_event *event)
{
	if (event->id == EVENT_STATUS)
		store_stream_status(find_or_add_stream(notes, event), event);
	else if (event->id == EVENT_WARNING)
		warnings_add_and_free(&find_or_add_stream(notes, event)->warnings,
				      trace_event_text(event, ARG_MESSAGE));
	else if (event->id == EVENT_LEFT_OUT)
		store_unrecorded_rail(find_or_add_stream(notes, event), event);
	else if (event->id == EVENT_METADATA)
		store_metadata(&notes->metadata, event);
	else if (event->id == EVENT_RAIL)
		store_rail_description(notes, event);
	else if (event->id == EVENT_SUSPEND)
		store_suspend(notes, event);
	else if (event->id == EVENT_GAUGE_DROP)
		store_gauge_drop(find_or_add_rail(notes, event), event);
	else if (event->id == EVENT_LOST_RECORDS)
		notes->lost_records += (uint64_t)trace_event_integer(event, ARG_COUNT);
	/* Both `gap` events and the `rail` event of a rail that is in a gap have a cause. */
	if (trace_event_find(event, ARG_CAUSE))
		store_gap(notes, event);
}

static int compare_by_start(const void *a, const void *b)
{
	return COMPARE(((const struct gap_note *)a)->start_ns,
		       ((const struct gap_note *)b)->start_ns);
}

static void sort_and_deduplicate_gaps(struct rail_note *rail)
{
	size_t kept = 0;

	SORT(rail->gaps, rail->gap_count, compare_by_start);
	FOR_EACH(gap, rail->gaps, rail->gap_count)
		if (!kept || gap->start_ns != rail->gaps[kept - 1].start_ns)
			rail->gaps[kept++] = *gap;
	rail->gap_count = kept;
}

static int compare_by_time(const void *a, const void *b)
{
	return COMPARE(((const struct gauge_drop_note *)a)->time_ns,
		       ((const struct gauge_drop_note *)b)->time_ns);
}

static int compare_by_stream_start(const void *first, const void *second)
{
	const struct stream_note *a = *(void *const *)first, *b = *(void *const *)second;

	return COMPARE(a->start_ns, b->start_ns) ?: compare_by_track(a, b);
}

void trace_notes_finish(struct trace_notes *notes)
{
	FOR_EACH(rail, notes->rails, notes->rail_count) {
		sort_and_deduplicate_gaps(*rail);
		SORT((*rail)->gauge_drops, (*rail)->gauge_drop_count, compare_by_time);
	}
	SORT(notes->streams, notes->stream_count, compare_by_stream_start);
	for (size_t i = 0; i < notes->stream_count; i++)
		notes->streams[i]->number = i;
}

const struct rail_note *trace_notes_of_rail(const struct trace_notes *notes, uint32_t machine,
					    uint64_t uuid, const char *name)
{
	static const struct rail_note empty;

	return (name ? tree_find(&notes->rail_tree,
				 &(struct rail_note){ machine, uuid, (char *)name },
				 compare_by_rail)
		     : NULL)
		       ?: &empty;
}
