// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_marks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"
#include "proto/read/trace_clocks.h"

/* In a packed mark, a pointer only says whether there is such a text. */
struct packed_mark {
	struct trace_mark mark;
	/* The name, the set and the rail. A missing one is empty. */
	char texts[];
};

/* Joins the events of each region, as they arrive in the order of their ids. */
struct pairing {
	struct trace_marks *marks;
	const struct relay_clocks *relays;
	/* A tree with one mark for each packet sequence, which has its stream's time range. */
	void *extents;
	/* The packed region that the next event may belong to. It is empty at first. */
	struct bytes region;
	struct bytes packed;
	struct record_sorter by_start;
};

void trace_mark_pack(struct bytes *packed, const struct trace_mark *mark)
{
	const char *texts[] = { mark->name ?: "", mark->set ?: "", mark->rail ?: "" };

	bytes_append(packed, mark, sizeof(*mark));
	FOR_EACH(text, texts, COUNT_OF(texts))
		bytes_append(packed, *text, strlen(*text) + 1);
}

static const char *packed_name(const void *packed)
{
	return ((const struct packed_mark *)packed)->texts;
}

struct trace_mark trace_mark_unpack(const void *packed)
{
	struct trace_mark mark = ((const struct packed_mark *)packed)->mark;
	const char *name = packed_name(packed), *set = name + strlen(name) + 1;

	mark.name = mark.name ? name : NULL;
	mark.set = mark.set ? set : NULL;
	mark.rail = mark.rail ? set + strlen(set) + 1 : NULL;
	return mark;
}

struct trace_mark *trace_mark_copy(const struct trace_mark *mark)
{
	struct bytes packed = {};

	trace_mark_pack(&packed, mark);

	struct packed_mark *copy = xreallocarray(packed.data, packed.size, 1);

	copy->mark = trace_mark_unpack(copy);
	return &copy->mark;
}

const struct trace_mark *trace_marks_next(const struct trace_marks *marks,
					  struct mark_reader *reader)
{
	const void *packed = spool_next_record(&marks->all, &reader->reader);

	if (!packed)
		return NULL;
	reader->mark = trace_mark_unpack(packed);
	return &reader->mark;
}

void mark_reader_done(struct mark_reader *reader)
{
	spool_reader_done(&reader->reader);
}

void trace_marks_done(struct trace_marks *marks)
{
	record_sorter_done(&marks->events);
	spool_done(&marks->all);
}

/* The functions that compare marks take packed ones. */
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
	return order ?: COMPARE(a->end_ns, b->end_ns) ?: strcmp(packed_name(a), packed_name(b));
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
	    (region->is_instant && strcmp(packed_name(region), packed_name(next)) != 0))
		return false;
	return next->start_ns ? next->start_ns == region->start_ns
			      : !region->end_ns || region->end_ns == next->end_ns;
}

void trace_marks_add_event(struct trace_marks *marks, const struct trace_event *event)
{
	if (!event->time_ns)
		return;

	Pf__TrackEvent__Type type = event->message->type;
	int64_t stated_start_ns = trace_event_integer(event, ARG_START_NS);
	int64_t items = trace_event_integer(event, ARG_ITEMS);
	AUTO_FREE char *name = trace_text(event->message->name);
	AUTO_FREE char *set = trace_event_text(event, ARG_SET);
	AUTO_FREE char *rail = trace_event_text(event, ARG_RAIL);
	struct trace_mark mark = {
		.machine = event->machine,
		.sequence = event->sequence,
		.clock = (uint64_t)trace_event_integer(event, ARG_CLOCK_UUID),
		.id = (uint64_t)trace_event_integer(event, ARG_ID),
		.is_instant = type == PF__TRACK_EVENT__TYPE__INSTANT,
		.has_items = items >= 0 && trace_event_find(event, ARG_ITEMS),
		.items = (uint64_t)MAX(items, 0),
		.name = name,
		.set = set,
		.rail = rail,
		.start_ns = type == PF__TRACK_EVENT__TYPE__SLICE_END
				    ? MIN(MAX(stated_start_ns, 0), event->time_ns)
				    : event->time_ns,
		.end_ns = type == PF__TRACK_EVENT__TYPE__SLICE_BEGIN ? 0 : event->time_ns,
	};
	struct bytes packed = {};

	trace_mark_pack(&packed, &mark);
	marks->events.runs.compare = compare_by_id_and_time;
	record_sorter_add(&marks->events, packed.data, packed.size);
	bytes_done(&packed);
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

/* Finds the first and last sample time of the rails in each packet sequence. */
static void *stream_time_ranges(const struct trace_rails *rails)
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
	return extents;
}

static void end_region(struct pairing *pairing)
{
	if (!pairing->region.size)
		return;

	struct trace_mark region = trace_mark_unpack(pairing->region.data);
	AUTO_FREE char *name = region.name ? NULL : xasprintf("region %" PRIu64, region.id);

	region.name = region.name ?: name;
	pairing->region.size = pairing->packed.size = 0;
	trace_mark_pack(&pairing->packed, &region);
	record_sorter_add(&pairing->by_start, pairing->packed.data, pairing->packed.size);
}

static void pair_event(void *context, const void *packed)
{
	struct pairing *pairing = context;
	const struct trace_mark *event = packed;
	const struct trace_mark *extent = tree_find(&pairing->extents, event, compare_by_sequence);

	if (!pairing->region.size || !is_same_region((const void *)pairing->region.data, event)) {
		end_region(pairing);
		bytes_append(&pairing->region, packed, record_size(packed));
	}

	struct trace_mark *region = (void *)pairing->region.data;

	region->end_ns = region->end_ns ?: event->end_ns;
	region->has_items |= event->has_items;
	region->items = region->items ?: event->items;
	if (extent)
		widen_stream_time_range(region, extent->stream_first_ns, extent->stream_last_ns);
}

static void store_mark(void *context, const void *packed)
{
	struct pairing *pairing = context;
	struct trace_marks *marks = pairing->marks;
	struct trace_mark mark = trace_mark_unpack(packed);

	mark.clock = mark.clock ?: trace_clocks_uuid_of_machine(pairing->relays, mark.machine);
	pairing->packed.size = 0;
	trace_mark_pack(&pairing->packed, &mark);
	spool_write_record(&marks->all, pairing->packed.data, pairing->packed.size);
	marks->first_ns = MIN(marks->first_ns ?: INT64_MAX, start_or_else_end_ns(&mark));
	marks->last_ns = MAX(marks->last_ns, mark.end_ns ?: mark.start_ns);
	marks->lowest_machine =
		MIN(marks->count ? marks->lowest_machine : UINT32_MAX, mark.machine);
	marks->highest_machine = MAX(marks->highest_machine, mark.machine);
	marks->count++;
}

int trace_marks_finish(struct trace_marks *marks, const struct trace_rails *rails,
		       const struct relay_clocks *relays)
{
	struct pairing pairing = { marks, relays, stream_time_ranges(rails),
				   .by_start.runs.compare = compare_by_start };
	int error = record_sorter_finish(&marks->events, pair_event, &pairing);

	end_region(&pairing);
	marks->all.is_large = true;
	error = error ?: record_sorter_finish(&pairing.by_start, store_mark, &pairing);
	record_sorter_done(&pairing.by_start);
	tdestroy(pairing.extents, free);
	bytes_done(&pairing.region);
	bytes_done(&pairing.packed);
	return error ?: spool_check(&marks->all);
}
