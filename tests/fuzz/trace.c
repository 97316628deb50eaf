// SPDX-License-Identifier: Apache-2.0
/* The input is a trace, which goes through every command that reads one. */
#include <csv.h>
#include <math.h>
#include <sys/param.h>

#include "agent/analysis/attribute/by_task.h"
#include "agent/analysis/battery/battery_life.h"
#include "agent/analysis/common/losses.h"
#include "agent/analysis/dump/dump.h"
#include "agent/analysis/export/export.h"
#include "agent/analysis/html/html.h"
#include "agent/analysis/html/html_flame.h"
#include "agent/analysis/merge/merge.h"
#include "agent/analysis/profile/by_function.h"
#include "agent/analysis/profile/profile_export.h"
#include "agent/analysis/result/result_trace.h"
#include "agent/analysis/verify/verify.h"
#include "tests/fuzz/check_budgets.h"
#include "tests/fuzz/check_comparison.h"

#define ROUNDING 1e-9

static bool at_most(double a, double b)
{
	return a <= b + ROUNDING * (fabs(b) + 1);
}

static void take_interval(void *context, const struct trace_rail *rail,
			  const struct interval *interval)
{
	struct interval *last = &((struct interval *)context)[rail->number];

	CHECK(interval->start_ns > 0 && !energy_sum_less(interval->end, interval->start));
	CHECK(interval->start.uj == last->end.uj && interval->start.fj == last->end.fj);
	CHECK(!(interval->watts < 0) && !isinf(interval->watts));
	if (last->end_ns)
		CHECK(interval->start_ns == last->end_ns && interval->end_ns > interval->start_ns);
	*last = *interval;
}

/* Each rail's intervals follow on from one another, and never fall. Gives their joules. */
static double check_walk(struct trace_index *index)
{
	AUTO_FREE struct interval *last = xcalloc(index->rails.count, sizeof(*last));
	double joules = 0;

	CHECK(trace_walk(index, &(struct walk_visitor){ take_interval }, last) == 0);
	FOR_EACH(interval, last, index->rails.count) {
		CHECK(interval->end_ns >= index->first_ns && interval->end_ns <= index->last_ns);
		joules += energy_sum_uj(interval->end) * 1e-6;
	}
	return joules;
}

static void check_regions(const json_t *regions, const struct report_regions *all, size_t rails)
{
	CHECK(json_array_size(regions) == all->count);
	FOR_EACH(region, all->all, all->count) {
		const json_t *object = json_array_get(regions, (size_t)(region - all->all));

		/* So the rails' names are unique, too. */
		CHECK(json_object_size(json_object_get(object, "energy_j")) == rails);
		CHECK(region->duration_ns >= 0 && region->start_ns <= region->end_ns);
		FOR_EACH(estimate, region->energy, rails) {
			CHECK(at_most(0, estimate->low_j) && !isnan(estimate->high_j));
			if (isnan(estimate->joules)) {
				CHECK(isinf(estimate->high_j));
				continue;
			}
			CHECK(at_most(estimate->low_j, estimate->joules));
			CHECK(at_most(estimate->joules, estimate->high_j));
		}
	}
}

/* Jansson drops a value that it cannot hold, so they are counted. Gives the rails' joules. */
static double check_report(const struct report *report)
{
	json_t *built = report_json(report);
	AUTO_FREE char *text = json_dumps(built, 0);
	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
	size_t count = report->summary.count;
	struct fuzz_output output;
	double joules = 0;

	CHECK(json_array_size(json_object_get(json, "rails")) == count);
	CHECK(json_array_size(json_object_get(json, "warnings")) == report->warnings.count);
	CHECK(json_array_size(json_object_get(json, "suspends")) == report->suspends.count);
	check_regions(json_object_get(json, "regions"), &report->regions, count);
	check_regions(json_object_get(json, "names"), &report->names, count);
	check_regions(json_object_get(json, "sets"), &report->sets, count);
	FOR_EACH(rail, report->summary.rails, count) {
		const struct figures *figures = &rail->figures;

		CHECK(!(figures->joules < 0) && !isinf(figures->peak_w));
		CHECK(!(figures->mean_w < 0) && !isinf(figures->mean_w));
		joules += fmax(figures->joules, 0);
	}
	CHECK(at_most(report->summary.total.joules, joules));
	report_print(report, fuzz_output_open(&output));
	fuzz_output_close(&output);
	json_decref(json);
	json_decref(built);
	return joules;
}

/* No text of the trace can add a tag, so every page has as many, but for two a rail. */
static void check_page(const struct report *report)
{
	static size_t usual_tags;
	struct fuzz_sink page = fuzz_sink_new();
	size_t tags = 0;

	CHECK(html_write(&(struct html_content){ report }, &page.sink) == 0);
	for (const uint8_t *at = page.content.data, *end = at + page.content.size;
	     (at = memchr(at, '<', (size_t)(end - at))); at++)
		tags++;
	tags -= 2 * report->summary.count;
	usual_tags = usual_tags ?: tags;
	CHECK(tags == usual_tags);
	bytes_done(&page.content);
}

struct csv_totals {
	size_t rows, column;
	double time_s, joules;
};

static void take_cell(void *cell, size_t size, void *context)
{
	struct csv_totals *table = context;
	double number = table->rows ? strtod(cell, NULL) : 0;

	CHECK(!size || !strchr("=+-@", *(char *)cell));
	if (table->column == 0) {
		CHECK(number >= table->time_s);
		table->time_s = number;
	}
	table->joules += table->column++ == 5 ? number : 0;
}

static void end_row(int terminator, void *context)
{
	struct csv_totals *table = context;

	CHECK(table->column == 10);
	table->column = 0;
	table->rows++;
}

/* The rows are in time order, and their intervals add up to all the energy, at any period. */
static void check_export(struct trace_index *index, int64_t period_ns, double joules)
{
	struct csv_totals table = {};
	struct csv_parser parser;
	struct fuzz_output csv;

	CHECK(export_csv(index, &(struct export_options){ period_ns }, fuzz_output_open(&csv)) ==
	      0);
	fflush(csv.file);
	csv_init(&parser, CSV_STRICT | CSV_APPEND_NULL);
	CHECK(csv_parse(&parser, csv.text, csv.size, take_cell, end_row, &table) == csv.size);
	CHECK(at_most(table.joules, joules) && at_most(joules, table.joules));
	csv_free(&parser);
	fuzz_output_close(&csv);
}

/* Merged with itself, it is a whole trace with twice the rails and twice the energy. */
static void check_merge(struct trace_index *index, double joules)
{
	struct fuzz_sink merged = fuzz_sink_new();

	if (merge_traces((struct merge_input[]){ { index }, { index, { .same_clock = true } } }, 2,
			 &merged.sink) == 0) {
		struct fuzz_file file = fuzz_file_new(merged.content.data, merged.content.size);
		struct trace_index *again = trace_index_open(file.path);

		CHECK(again && !again->parse_error_count &&
		      again->rails.count == 2 * index->rails.count);

		double half = check_walk(again) / 2;

		CHECK(at_most(half, joules) && at_most(joules, half));
		trace_index_free(again);
		close(file.fd);
	}
	bytes_done(&merged.content);
}

/* However it is moved, it is refused or gives a whole trace with a report. */
static void check_alignment(struct trace_index *index, struct alignment_request request)
{
	struct fuzz_sink merged = fuzz_sink_new();

	if (merge_traces((struct merge_input[]){ { index }, { index, request, true } }, 2,
			 &merged.sink) == 0) {
		struct fuzz_file file = fuzz_file_new(merged.content.data, merged.content.size);
		struct trace_index *again = trace_index_open(file.path);

		CHECK(again && !again->parse_error_count && again->foreign_clocks.count);

		struct report *report = report_new(again, &(struct report_options){});

		if (report)
			json_decref(report_json(report));
		report_free(report);
		trace_index_free(again);
		close(file.fd);
	}
	bytes_done(&merged.content);
}

/* By its own marks or its date, and then by the most that the flags allow. */
static void check_alignments(struct trace_index *index)
{
	const int64_t far_ns = (INT64_C(1) << 61) - 1;
	const char *name = index->marks.count ? index->marks.all->name : NULL;
	struct alignment_request extremes[] = {
		{ .by_offset = true, .offset_ns = far_ns },
		{ .by_offset = true, .offset_ns = -far_ns },
		{ .points = &(struct sync_point){ -far_ns, -far_ns, far_ns }, .point_count = 1 },
		{ .by_offset = !name, .marks = &name, .mark_count = name != NULL },
	}, extreme = extremes[index->last_offset % COUNT_OF(extremes)];

	extreme.has_max_error = extreme.has_max_drift = true;
	extreme.max_error_ns = MAX_DURATION_NS;
	extreme.max_drift = 0.1;
	check_alignment(index, (struct alignment_request){ .by_wall_clock = !name,
							   .marks = &name,
							   .mark_count = name != NULL,
							   .has_max_error = true });
	check_alignment(index, extreme);
}

/* The rows add up to the rail, and each lies within its bounds. */
static void check_attribution(const struct report *report, enum attribute_by by)
{
	struct attribution *attribution = attribute_by_task(
		report, &(struct split_options){ by, .all_rails = by != BY_PROCESS });
	struct fuzz_output output;

	if (!attribution)
		return;
	FOR_EACH(rail, attribution->rails, attribution->rail_count) {
		double joules = 0, rail_j = fmax(rail->rail->figures.joules, 0);

		FOR_EACH(row, rail->rows, rail->row_count) {
			CHECK(row->cpu_s >= 0 && row->low_j >= 0 && row->low_j <= row->high_j);
			CHECK(!(row->joules < row->low_j) && !(row->joules > row->high_j));
			joules += fmax(row->joules, 0);
		}
		CHECK(at_most(joules, rail_j) && at_most(rail_j * (1 - ROUNDING), joules));
	}
	attribution_print(attribution, fuzz_output_open(&output));
	fuzz_output_close(&output);
	attribution_free(attribution);
}

/* The stacks of a rail have the same joules as its rows. */
static void check_profile(const struct report *report)
{
	struct profile *profile = attribute_by_function(
		report, &(struct split_options){ BY_FUNCTION, .all_rails = true });
	struct fuzz_output folded;

	if (!profile)
		return;

	const struct attribution_rail *rail = profile->attribution->rails;
	double rows_j = 0, stacks_j = 0;

	FOR_EACH(row, rail->rows, rail->row_count)
		rows_j += fmax(row->joules, 0);
	FOR_EACH(stack, profile->stacks, profile->stack_count)
		stacks_j += stack->joules[0];
	CHECK(at_most(rows_j, stacks_j) && at_most(stacks_j, rows_j));
	profile_write_folded(profile, fuzz_output_open(&folded));
	fuzz_output_close(&folded);
	json_decref(html_flame_json(profile, 100));
	profile_free(profile);
}

static void check_battery_life(const struct report *report)
{
	struct battery_life *life = battery_life_new(report, (struct capacity){ 2376, 3 }, true);
	struct fuzz_output output;

	if (!life)
		return;

	json_t *json = battery_life_json(life);

	CHECK(json_array_size(json_object_get(json, "kinds")) == life->kinds.count);
	CHECK(!(life->life_s < 0));
	battery_life_print(life, fuzz_output_open(&output));
	fuzz_output_close(&output);
	json_decref(json);
	battery_life_free(life);
}

static void check_answers(struct trace_index *index)
{
	int64_t third_ns = (index->last_ns - index->first_ns) / 3;
	struct report *whole = report_new(index, &(struct report_options){});
	struct report *part = report_new(index, &(struct report_options){ third_ns, 2 * third_ns });
	double joules = check_walk(index);

	CHECK(whole);

	double reported = check_report(whole);

	CHECK(at_most(reported, joules) && at_most(joules, reported));
	CHECK(!part || at_most(check_report(part), joules));
	/* A page takes as long as all the rest, most of it to copy the scripts. */
	if (index->last_offset % 8 == 0)
		check_page(whole);
	check_attribution(whole, BY_PROCESS);
	check_attribution(part ?: whole, index->last_offset % 2 ? BY_THREAD : BY_CGROUP);
	check_profile(whole);
	check_battery_life(whole);
	check_export(index, 0, joules);
	check_export(index, third_ns / 2 + 1, joules);
	check_merge(index, joules);
	check_alignments(index);
	report_free(part);
	report_free(whole);
}

static void compare_with_itself(struct trace_index *index)
{
	struct result *result = result_from_trace(index, NULL);

	if (result)
		check_comparison(result, result);
	result_free(result);

	struct budget all[] = { { "a", "cpu", "load", .limits = { 1, 1, 1, 1 } },
				{ "b", "total", "load", .limits = { 9, 9, 9, 9 } },
				{ "c", "total", .limits = { 9, 9, 9 } } };

	result = result_from_trace(index, (const char *[]){ "load", NULL });
	if (result)
		check_budgets(result, &(struct budgets){ all, COUNT_OF(all) });
	result_free(result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_file file = fuzz_file_new(data, size);
	unsigned errors = fuzz_errors;
	struct trace_index *index = trace_index_open(file.path);
	struct fuzz_output output;

	/* It is read, or the user is told why not. */
	CHECK(!index == (fuzz_errors > errors));
	dump_trace(file.path, fuzz_output_open(&output));
	if (index) {
		CHECK(verify_trace(index, size % 2, output.file) >= (index->parse_error_count > 0));
		losses_log_warnings(index);
	}
	if (index && index->rails.count) {
		check_answers(index);
		compare_with_itself(index);
	}
	fuzz_output_close(&output);
	trace_index_free(index);
	close(file.fd);
	return 0;
}

static unsigned draw(unsigned *seed, size_t limit)
{
	return (unsigned)((size_t)rand_r(seed) % limit);
}

/* Changes one field, however deep, and keeps the lengths around it right. */
// NOLINTNEXTLINE(misc-no-recursion): messages nest, and the input's size bounds the depth.
static void mutate(struct wire message, struct bytes *out, unsigned *seed)
{
	static const uint64_t edges[] = { 0,	      1,	  64,
					  UINT32_MAX, 1ULL << 53, INT64_MAX,
					  UINT64_MAX, 1ULL << 63, MAX_TRACE_TIME_NS };
	struct wire rest = message, chosen = {};
	struct wire_field field, each;
	size_t count = 0;

	for (const uint8_t *at = rest.at; wire_next(&rest, &each); at = rest.at) {
		if (!draw(seed, ++count)) {
			field = each;
			chosen = (struct wire){ at, rest.at };
		}
	}
	if (!count || wire_size(rest) || !draw(seed, 16)) {
		bytes_append(out, message.at, wire_size(message));
		bytes_reserve(out, 32);
		out->size = LLVMFuzzerMutate(out->data, out->size, out->size + 32);
		return;
	}
	bytes_append(out, message.at, (size_t)(chosen.at - message.at));
	if (!draw(seed, 8)) {
		for (unsigned copies = 2 * draw(seed, 2); copies; copies--)
			bytes_append(out, chosen.at, wire_size(chosen));
	} else if (field.type == WIRE_VARINT) {
		LLVMFuzzerMutate((uint8_t *)&field.value, sizeof(field.value), sizeof(field.value));
		wire_put_number(out, field.number,
				draw(seed, 3) ? field.value : edges[draw(seed, COUNT_OF(edges))]);
	} else {
		struct bytes inner = {};

		mutate(field.bytes, &inner, seed);
		wire_put_bytes(out, field.number, inner.data, inner.size);
		bytes_done(&inner);
	}
	bytes_append(out, chosen.end, (size_t)(message.end - chosen.end));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct bytes out = {};

	mutate((struct wire){ data, data + size }, &out, &seed);
	size = MIN(out.size, max_size);
	if (size)
		memcpy(data, out.data, size);
	bytes_done(&out);
	return size;
}
