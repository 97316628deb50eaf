// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_marks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"

static void mark_done(struct trace_mark *mark)
{
	free(mark->name);
	free(mark->set);
	free(mark->rail);
}

void trace_marks_done(struct trace_marks *marks)
{
	FOR_EACH(mark, marks->all, marks->count)
		mark_done(mark);
	free(marks->all);
}

void trace_marks_add_event(struct trace_marks *marks, const struct trace_event *event)
{
	Pf__TrackEvent__Type type = event->message->type;
	int64_t stated_start_ns = trace_event_integer(event, ARG_START_NS);
	int64_t items = trace_event_integer(event, ARG_ITEMS);

	if (!event->time_ns)
		return;
	PUSH(marks->all, marks->count, marks->capacity) = (struct trace_mark){
		.machine = event->machine,
		.sequence = event->sequence,
		.clock = (uint64_t)trace_event_integer(event, ARG_CLOCK_UUID),
		.id = (uint64_t)trace_event_integer(event, ARG_ID),
		.is_instant = type == PF__TRACK_EVENT__TYPE__INSTANT,
		.has_items = items >= 0 && trace_event_find(event, ARG_ITEMS),
		.items = (uint64_t)MAX(items, 0),
		.name = trace_text(event->message->name),
		.set = trace_event_text(event, ARG_SET),
		.rail = trace_event_text(event, ARG_RAIL),
		.start_ns = type == PF__TRACK_EVENT__TYPE__SLICE_END
				    ? MIN(MAX(stated_start_ns, 0), event->time_ns)
				    : event->time_ns,
		.end_ns = type == PF__TRACK_EVENT__TYPE__SLICE_BEGIN ? 0 : event->time_ns,
	};
}

static int compare_by_id(const struct trace_mark *a, const struct trace_mark *b)
{
	int order = COMPARE(a->is_instant, b->is_instant) ?: COMPARE(a->machine, b->machine);

	return order ?: COMPARE(a->clock, b->clock) ?: COMPARE(a->id, b->id);
}

static int64_t start_or_else_end_ns(const struct trace_mark *mark)
{
	return mark->start_ns ?: mark->end_ns;
}

static int compare_by_id_and_time(const void *first, const void *second)
{
	const struct trace_mark *a = first, *b = second;
	int order = compare_by_id(a, b);

	order = order ?: COMPARE(start_or_else_end_ns(a), start_or_else_end_ns(b));
	order = order ?: COMPARE(!a->start_ns, !b->start_ns);
	return order ?: COMPARE(a->end_ns, b->end_ns) ?: strcmp(a->name ?: "", b->name ?: "");
}

static int compare_by_start(const void *first, const void *second)
{
	const struct trace_mark *a = first, *b = second;
	int order = COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns);

	return order ?: compare_by_id_and_time(a, b);
}

/* Compares times too, since ids may be reused. Several streams may hold the same mark. */
static bool is_same_region(const struct trace_mark *region, const struct trace_mark *next)
{
	if (compare_by_id(region, next) != 0 ||
	    (region->is_instant && strcmp(region->name ?: "", next->name ?: "") != 0))
		return false;
	return next->start_ns ? next->start_ns == region->start_ns
			      : !region->end_ns || region->end_ns == next->end_ns;
}

static int compare_by_sequence(const void *first, const void *second)
{
	const struct trace_mark *a = first, *b = second;

	return COMPARE(a->machine, b->machine) ?: COMPARE(a->sequence, b->sequence);
}

static void widen_stream_time_range(struct trace_mark *mark, int64_t first_ns, int64_t last_ns)
{
	if (!first_ns)
		return;
	mark->stream_first_ns = MIN(mark->stream_first_ns ?: first_ns, first_ns);
	mark->stream_last_ns = MAX(mark->stream_last_ns, last_ns);
}

/* Gives each mark the first and last sample time of the rails in the same packet sequence. */
static void set_stream_time_ranges(struct trace_marks *marks, const struct trace_rails *rails)
{
	void *extents = NULL;

	FOR_EACH(rail, rails->all, rails->count) {
		const struct stream_note *stream = (*rail)->note->stream;

		if (!stream)
			continue;

		struct trace_mark key = { stream->machine, stream->sequence };
		struct trace_mark *extent =
			tree_find(&extents, &key, compare_by_sequence)
				?: tree_add_copy(&extents, &key, sizeof(key), compare_by_sequence);

		widen_stream_time_range(extent, (*rail)->first_ns, (*rail)->last_ns);
	}
	FOR_EACH(mark, marks->all, marks->count) {
		const struct trace_mark *extent = tree_find(&extents, mark, compare_by_sequence);

		if (extent)
			widen_stream_time_range(mark, extent->stream_first_ns,
						extent->stream_last_ns);
	}
	tdestroy(extents, free);
}

void trace_marks_finish(struct trace_marks *marks, const struct trace_rails *rails)
{
	size_t kept = 0;

	set_stream_time_ranges(marks, rails);
	SORT(marks->all, marks->count, compare_by_id_and_time);
	FOR_EACH(mark, marks->all, marks->count) {
		struct trace_mark *region = kept ? &marks->all[kept - 1] : NULL;

		if (region && is_same_region(region, mark)) {
			region->end_ns = region->end_ns ?: mark->end_ns;
			region->has_items |= mark->has_items;
			region->items = region->items ?: mark->items;
			widen_stream_time_range(region, mark->stream_first_ns,
						mark->stream_last_ns);
			mark_done(mark);
		} else {
			marks->all[kept++] = *mark;
		}
	}
	marks->count = kept;
	FOR_EACH(mark, marks->all, marks->count)
		mark->name = mark->name ?: xasprintf("region %" PRIu64, mark->id);
	SORT(marks->all, marks->count, compare_by_start);
}
