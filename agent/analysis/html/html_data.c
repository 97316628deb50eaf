// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/html/html_data.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/html/html_flame.h"
#include "agent/analysis/html/html_size.h"
#include "agent/output/formatting.h"
#include "base/alloc.h"
#include "base/order.h"
#include "base/text.h"

enum {
	/* The most energy values (table rows times rails) in a page. Each adds about 30 bytes. */
	MAX_ENERGY_VALUES = 40000,
	/* Of regions, sets, names and marks together. Each takes about 700 bytes of memory. */
	MAX_ROWS = 30000,
	MAX_RAILS = 1024,
	MAX_SPLIT_RAILS = 64,
	/* Each adds about 25 bytes. */
	MAX_FLAME_NODES = 40000,
	/* All tables together. It leaves each plot room for its two longest possible pieces. */
	MAX_TABLE_BYTES = 3400000,
	MAX_RAILS_BYTES = 1000000,
	MAX_FLAME_BYTES = 1200000,
	/* In a region's row. */
	FIRST_ENERGY_COLUMN = 7,
};

/* The most rows in each of the lists that can be long, and how many marks there are to show. */
struct row_limit {
	size_t rows, instant_count;
};

struct ranked_region {
	double joules;
	size_t position;
};

static size_t rows_within(const struct report *report, struct row_limit limit)
{
	return MIN(report->regions.count, limit.rows) + MIN(report->sets.count, limit.rows) +
	       MIN(report->names.count, limit.rows) + MIN(limit.instant_count, limit.rows);
}

/* Cuts the longest lists to one length. */
static struct row_limit choose_row_limit(const struct report *report)
{
	size_t count = 0;

	FOR_EACH_MARK(mark, &report->index->marks)
		count += report_includes_instant_mark(report, mark);
	return (struct row_limit){
		COUNT_WHILE(rows, MAX_ROWS,
			    rows_within(report, (struct row_limit){ rows + 1, count }) <= MAX_ROWS),
		count,
	};
}

static void make_times_relative(json_t *object, int64_t origin_ns)
{
	static const char *const keys[] = { "start_ns", "end_ns", "time_ns" };

	FOR_EACH(key, keys, COUNT_OF(keys)) {
		json_t *time = json_object_get(object, *key);

		json_integer_set(time, json_integer_value(time) - origin_ns);
	}
}

static void make_row_times_relative(json_t *rows, int64_t origin_ns)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		make_times_relative(row, origin_ns);
}

/* Returns a new object with those keys of `object`. Spaces separate the keys. */
static json_t *pick_keys(const json_t *object, const char *keys)
{
	json_t *picked = json_object();

	while (*keys) {
		size_t length = strcspn(keys, " ");
		AUTO_FREE char *key = xasprintf("%.*s", (int)length, keys);

		json_object_set(picked, key, json_object_get(object, key));
		keys += length + (keys[length] == ' ');
	}
	return picked;
}

static json_t *first_rails_json(const json_t *rails)
{
	json_t *first = json_array();
	size_t bytes = 0;

	for (size_t i = 0; i < MIN(json_array_size(rails), MAX_RAILS); i++) {
		json_t *rail = pick_keys(json_array_get(rails, i),
					 "name parent method samples gaps energy_j mean_w peak_w "
					 "share in_total time_uncertainty_ns");

		html_shorten_strings(rail);
		bytes += html_json_bytes(rail);
		if (bytes > MAX_RAILS_BYTES) {
			json_decref(rail);
			break;
		}
		json_array_append_new(first, rail);
	}
	return first;
}

static void append_key_value_lines(json_t *lines, json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		if (json_is_string(value))
			json_array_append_new(
				lines, json_sprintf("%s: %s", key, json_string_value(value)));
}

/* Returns a list, which can be cut like the others. */
static json_t *metadata_lines(json_t *metadata)
{
	json_t *lines = json_array();

	append_key_value_lines(lines, metadata);
	append_key_value_lines(lines, json_object_get(metadata, "labels"));
	return lines;
}

static json_t *page_report_json(const struct report *report, const struct attribution *attribution,
				size_t max_rows)
{
	const struct trace_index *index = report->index;
	uint64_t samples = 0;
	json_t *whole = report_json(report), *instants = json_object_get(whole, "marks");

	FOR_EACH_MARK(mark, &index->marks)
		if (report_includes_instant_mark(report, mark) &&
		    json_array_size(instants) < max_rows)
			json_array_append_new(instants, report_instant_json(mark));
	if (attribution)
		attribution_add_to_json(attribution, whole);
	FOR_EACH(rail, report->summary.rails, report->summary.count)
		samples += rail->figures.samples;

	json_t *json = pick_keys(whole, "start_ns end_ns simulated total marks clocks suspends "
					"warnings by");

	json_object_update_new(
		json, json_pack("{so so so sI sI sI sb s[]}", "file",
				text_to_json(path_file_name(index->path)), "rails",
				first_rails_json(json_object_get(whole, "rails")), "total_parts",
				pick_keys(json_object_get(whole, "total_parts"), "description"),
				"rail_count", (json_int_t)report->summary.count, "samples",
				(json_int_t)samples, "trace_ns",
				(json_int_t)(index->last_ns - index->first_ns), "shows_time_error",
				report_shows_time_error(report), "left_out"));
	json_object_set_new(json, "metadata", metadata_lines(json_object_get(whole, "metadata")));
	make_times_relative(json, index->first_ns);
	make_row_times_relative(json_object_get(json, "marks"), index->first_ns);
	make_row_times_relative(json_object_get(json, "suspends"), index->first_ns);
	json_decref(whole);
	return json;
}

/* Returns the indexes of as many rails as fit in the page, with the rails of the total first. */
static json_t *choose_rails_for_region_tables(const struct report *report, size_t rail_count)
{
	size_t rows = report->regions.count + report->sets.count + report->names.count;
	size_t room = MAX(MAX_ENERGY_VALUES / (rows ?: 1), 1);
	json_t *positions = json_array();

	if (report->summary.total.exists)
		json_array_append_new(positions, json_null());
	for (int in_total = 1; in_total >= 0; in_total--)
		for (size_t i = 0; i < rail_count && json_array_size(positions) < room; i++)
			if (report->summary.rails[i].in_total == in_total)
				json_array_append_new(positions, json_integer((json_int_t)i));
	return positions;
}

static struct estimate energy_at(const struct report *report, const struct report_region *region,
				 const json_t *position)
{
	return json_is_null(position) ? report_region_total(report, region)
				      : region->energy[json_integer_value(position)];
}

static json_t *region_row_json(const struct report *report, const struct report_region *region,
			       const json_t *positions)
{
	const struct trace_mark *mark = region->mark;
	json_t *row = json_pack(
		"[ss?IIIio]", mark->name, mark->set,
		(json_int_t)(region->start_ns - report->index->first_ns),
		(json_int_t)region->duration_ns, (json_int_t)region->count,
		(region->left_out ? 1 << 4 : region->missing_begin | region->missing_end << 1) |
			region->clipped << 2 | region->overlapping << 3,
		region->has_items ? json_integer((json_int_t)region->items) : json_null());
	json_t *position;
	size_t i;

	json_array_foreach(positions, i, position) {
		struct estimate energy = energy_at(report, region, position);
		json_t *per_item =
			region->has_items
				? json_real_or_null(report_per_item(region, energy).joules)
				: NULL;

		json_array_append_new(row, json_pack("[ofoio*s*]", json_real_or_null(energy.joules),
						     energy.low_j, json_real_or_null(energy.high_j),
						     (int)energy.quality_flags,
						     per_item
							     ?: energy.gap_cause ? json_null()
										 : NULL,
						     energy.gap_cause));
	}
	return row;
}

static int by_position(const void *first, const void *second)
{
	const struct ranked_region *a = first, *b = second;

	return COMPARE(a->position, b->position);
}

static int costliest_first(const void *first, const void *second)
{
	const struct ranked_region *a = first, *b = second;

	return COMPARE(b->joules, a->joules) ?: by_position(a, b);
}

/* Returns the `most` regions with the highest energy at that position, in their own order. */
static struct ranked_region *find_costliest(const struct report *report,
					    const struct region_spool *regions,
					    const json_t *position, size_t most)
{
	struct ranked_region *ranked = xcalloc(2 * most, sizeof(*ranked));
	size_t count = 0, next = 0;

	FOR_EACH_REGION(region, regions) {
		if (count == 2 * most) {
			SORT(ranked, count, costliest_first);
			count = most;
		}
		ranked[count++] =
			(struct ranked_region){ fmax(energy_at(report, region, position).joules, 0),
						next++ };
	}
	SORT(ranked, count, costliest_first);
	SORT(ranked, most, by_position);
	return ranked;
}

static json_t *region_rows_json(const struct report *report, const struct region_spool *regions,
				const json_t *positions, size_t max_rows)
{
	size_t most = MIN(regions->count, max_rows), next = 0;
	AUTO_FREE struct ranked_region *kept =
		find_costliest(report, regions, json_array_get(positions, 0), most);
	json_t *rows = json_array();

	FOR_EACH_REGION(region, regions)
		if (json_array_size(rows) < most && kept[json_array_size(rows)].position == next++)
			json_array_append_new(rows, region_row_json(report, region, positions));
	return rows;
}

static json_t *regions_json(const struct report *report, size_t rail_count, size_t max_rows)
{
	json_t *positions = choose_rails_for_region_tables(report, rail_count),
	       *quality_flags = json_array();

	for (unsigned bit = 0; bit < QUALITY_FLAG_COUNT; bit++)
		json_array_append_new(quality_flags, json_string(quality_flag_names[bit].label));
	return json_pack("{so s[sssss] so so so so}", "rails", positions, "flags", "no begin",
			 "no end", "cut by the span", "regions overlap",
			 "leaves out those with no begin or end", "quality_flags", quality_flags,
			 "regions", region_rows_json(report, &report->regions, positions, max_rows),
			 "sets", region_rows_json(report, &report->sets, positions, max_rows),
			 "names", region_rows_json(report, &report->names, positions, max_rows));
}

static json_t *flame_json(const struct profile *profile)
{
	for (size_t nodes = MAX_FLAME_NODES;; nodes = nodes * 2 / 3) {
		json_t *flame = html_flame_json(profile, nodes);

		html_shorten_strings(flame);
		if (html_json_bytes(flame) <= MAX_FLAME_BYTES)
			return flame;
		json_decref(flame);
	}
}

/* Returns its energy on the first of the tables' rails, which is the total if there is one. */
static double region_weight(const json_t *row)
{
	return json_number_value(json_array_get(json_array_get(row, FIRST_ENERGY_COLUMN), 0));
}

static double spender_weight(const json_t *row)
{
	return text_equal(json_string_value(json_object_get(row, "kind")), "task")
		       ? json_number_value(json_object_get(row, "energy_j"))
		       : INFINITY;
}

static double suspend_weight(const json_t *row)
{
	return json_number_value(json_object_get(row, "duration_ns"));
}

static size_t tables_bytes(const struct html_tables *tables)
{
	return html_json_bytes(tables->report) + html_json_bytes(tables->regions) +
	       (tables->flame ? html_json_bytes(tables->flame) : 0);
}

static void note_left_out(json_t *report, const char *what, size_t kept, size_t count,
			  const char *which)
{
	if (kept < count)
		json_array_append_new(
			json_object_get(report, "left_out"),
			json_sprintf("The page has room for only %zu of %zu %s, and keeps %s.",
				     kept, count, what, which));
}

static void cut_lists_to_fit(struct html_tables *tables, const struct report *whole,
			     size_t instant_count)
{
	json_t *report = tables->report, *splits = json_object_get(report, "by"), *split;
	const char *first = "the first", *costliest = "those with the most energy";
	struct html_list fixed[] = {
		{ json_object_get(tables->regions, "regions"), region_weight, "regions", costliest,
		  whole->regions.count },
		{ json_object_get(tables->regions, "sets"), region_weight, "sets", costliest,
		  whole->sets.count },
		{ json_object_get(tables->regions, "names"), region_weight, "names", costliest,
		  whole->names.count },
		{ json_object_get(report, "suspends"), suspend_weight, "suspends", "the longest" },
		{ json_object_get(report, "marks"), NULL, "marks", first, instant_count },
		{ json_object_get(report, "clocks"), NULL, "clocks", first },
		{ json_object_get(report, "warnings"), NULL, "warnings", first },
		{ json_object_get(report, "metadata"), NULL, "labels", first },
	};
	struct html_list lists[COUNT_OF(fixed) + MAX_SPLIT_RAILS];
	size_t count = COUNT_OF(fixed), i;

	memcpy(lists, fixed, sizeof(fixed));
	note_left_out(report, "split rails", MAX_SPLIT_RAILS, json_array_size(splits), first);
	while (json_array_size(splits) > MAX_SPLIT_RAILS)
		json_array_remove(splits, json_array_size(splits) - 1);
	json_array_foreach(splits, i, split)
		lists[count++] = (struct html_list){ json_object_get(split, "rows"), spender_weight,
						     "rows of a split rail", costliest };
	tables->bytes = tables_bytes(tables);
	html_cut_lists(lists, count, tables->bytes - MIN(tables->bytes, MAX_TABLE_BYTES));
	FOR_EACH(list, lists, count)
		note_left_out(report, list->what, json_array_size(list->rows),
			      list->whole_count ?: list->count_before, list->which);
	tables->bytes = tables_bytes(tables);
}

struct html_tables html_tables_make(const struct report *report,
				    const struct attribution *attribution,
				    const struct profile *profile, const json_t *battery)
{
	struct row_limit limit = choose_row_limit(report);
	struct html_tables tables = { page_report_json(report, attribution, limit.rows) };

	tables.rail_count = json_array_size(json_object_get(tables.report, "rails"));
	tables.regions = regions_json(report, tables.rail_count, limit.rows);
	tables.flame = profile ? flame_json(profile) : NULL;
	if (battery)
		json_object_set_new(tables.report, "battery", json_deep_copy(battery));
	note_left_out(tables.report, "rails", tables.rail_count, report->summary.count,
		      "the first");
	html_shorten_strings(tables.report);
	html_shorten_strings(tables.regions);
	cut_lists_to_fit(&tables, report, limit.instant_count);
	return tables;
}

void html_tables_done(struct html_tables *tables)
{
	json_decref(tables->report);
	json_decref(tables->regions);
	json_decref(tables->flame);
}
