// SPDX-License-Identifier: Apache-2.0
#include "agent/system/counter_events.h"

#include <math.h>

#include "base/order.h"

struct counter_total {
	enum counter_kind kind;
	char *name, *detail;
	/* In the kernel's unit: the increase since the first reading, or a gauge's level. */
	double value;
	/* The value that the trace has, or NAN. */
	double written;
	/* How many parts the current reading has. */
	unsigned part_count;
};

/* Each part is followed by itself, since one may go away or start again. */
struct counter_part {
	const struct counter_total *total;
	int number;
	double raw;
};

static int compare_totals(const void *first, const void *second)
{
	const struct counter_total *a = first, *b = second;

	return COMPARE(a->kind, b->kind) ?: strcmp(a->name, b->name);
}

static int compare_parts(const void *first, const void *second)
{
	const struct counter_part *a = first, *b = second;

	return COMPARE((uintptr_t)a->total, (uintptr_t)b->total) ?: COMPARE(a->number, b->number);
}

static struct counter_total *find_or_add_total(struct counter_totals *totals,
					       const struct counter_value *value)
{
	struct counter_total key = { value->kind, value->name, .written = NAN };
	struct counter_total *total = tree_find(&totals->counter_tree, &key, compare_totals);

	if (total)
		return total;
	key.name = xstrdup(value->name);
	key.detail = xstrdup(value->detail);
	total = tree_add_copy(&totals->counter_tree, &key, sizeof(key), compare_totals);
	return PUSH(totals->all, totals->count, totals->capacity) = total;
}

static void add_value(struct counter_totals *totals, const struct counter_value *value)
{
	struct counter_total *total = find_or_add_total(totals, value);

	if (counter_kinds[value->kind].is_gauge) {
		total->value = total->part_count++ ? fmax(total->value, value->raw) : value->raw;
		return;
	}

	/* A new wake-up source has counted from 0. Other counts outlast their handler or CPU. */
	bool is_from_zero = totals->knows_wakeup_sources && (value->kind == COUNTER_WAKEUP_EVENTS ||
							     value->kind == COUNTER_WAKEUP_TIME);
	struct counter_part key = { total, value->part, is_from_zero ? 0 : value->raw };
	struct counter_part *part =
		tree_find(&totals->part_tree, &key, compare_parts)
			?: tree_add_copy(&totals->part_tree, &key, sizeof(key), compare_parts);

	/* After a wrap or a reset, the increase since the last reading is unknown. */
	total->value += fmax(value->raw - part->raw, 0);
	total->part_count++;
	part->raw = value->raw;
}

static void write_total(struct counter_total *total, int64_t time_ns, struct writer *writer)
{
	struct event event = event_new(EVENT_COUNTER, time_ns);

	event_add(&event, ARG_KIND, counter_kinds[total->kind].name);
	event_add(&event, ARG_NAME, total->name);
	event_add(&event, ARG_VALUE, total->value * counter_raw_unit(total->kind));
	event_add(&event, ARG_DETAIL, total->detail);
	if (total->kind == COUNTER_IDLE_TIME || total->kind == COUNTER_IDLE_ENTRIES)
		event_add(&event, ARG_CPUS, total->part_count);
	writer_write_event(writer, &event);
	total->written = total->value;
}

void counter_events_write(struct counter_totals *totals, const struct counter_reader *reader,
			  struct writer *writer)
{
	struct event end = event_new(EVENT_COUNTERS_READ, reader->time_ns);
	uint64_t dropped_blocks = writer_counts(writer)->dropped_blocks;
	int64_t count = 0;

	FOR_EACH(value, reader->values, reader->count)
		add_value(totals, value);
	FOR_EACH(each, totals->all, totals->count) {
		struct counter_total *total = *each;

		if (counter_kinds[total->kind].is_gauge
			    ? total->part_count
			    : total->value != total->written ||
				      dropped_blocks != totals->dropped_blocks) {
			write_total(total, reader->time_ns, writer);
			count++;
		}
		total->part_count = 0;
	}
	event_add(&end, ARG_COUNT, count);
	writer_write_event(writer, &end);
	/* With none at all, the listing may have failed, for example for lack of descriptors. */
	totals->knows_wakeup_sources = reader->has_wakeup_source && !reader->lacks_wakeup_source;
	totals->dropped_blocks = dropped_blocks;
}

static void total_free(void *element)
{
	struct counter_total *total = element;

	free(total->name);
	free(total->detail);
	free(total);
}

void counter_totals_done(struct counter_totals *totals)
{
	tdestroy(totals->counter_tree, total_free);
	tdestroy(totals->part_tree, free);
	free(totals->all);
}
