// SPDX-License-Identifier: Apache-2.0
/*
 * The input is a letter that chooses a command, and a trace. With no such letter, as in the seeds
 * and in the corpus of reader.c, the trace goes through every command.
 */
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
#include "tests/fuzz/check_trace.h"
#include "tests/fuzz/mutate_trace.h"

#define ROUNDING 1e-9

static bool at_most(double a, double b)
{
	return a <= b + ROUNDING * (fabs(b) + 1);
}

static void check_regions(const json_t *regions, const struct region_spool *all, size_t rails)
{
	size_t position = 0;

	CHECK(json_array_size(regions) == all->count);
	FOR_EACH_REGION(region, all) {
		const json_t *object = json_array_get(regions, position++);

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
	size_t count = report->summary.count;
	struct fuzz_output output;
	double joules = 0;

	report_print_json(report, built, fuzz_output_open(&output));
	fclose(output.file);

	json_t *json = json_loads(output.text, JSON_REJECT_DUPLICATES, NULL);

	free(output.text);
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
static void check_merge(struct trace_index *index)
{
	double joules = check_walk(index);
	struct fuzz_sink merged = fuzz_sink_new();

	if (merge_traces((struct merge_input[]){ { index }, { index, { .same_clock = true } } }, 2,
			 &merged.sink) == 0) {
		struct trace_index *again = fuzz_read_back(&merged);

		CHECK(again->rails.count == 2 * index->rails.count);

		double half = check_walk(again) / 2;

		CHECK(at_most(half, joules) && at_most(joules, half));
		trace_index_free(again);
	}
	bytes_done(&merged.content);
}

/* However it is moved, it is refused or gives a whole trace with a report. */
static void check_alignment(struct trace_index *index, struct alignment_request request)
{
	struct fuzz_sink merged = fuzz_sink_new();

	if (merge_traces((struct merge_input[]){ { index }, { index, request, true } }, 2,
			 &merged.sink) == 0) {
		struct trace_index *again = fuzz_read_back(&merged);

		CHECK(again->foreign_clocks.count);

		struct report *report = report_new(again, &(struct report_options){});

		if (report)
			json_decref(report_json(report));
		report_free(report);
		trace_index_free(again);
	}
	bytes_done(&merged.content);
}

/* By its own marks or its date, and then by the most that the flags allow. */
static void check_alignments(struct trace_index *index)
{
	const int64_t far_ns = (INT64_C(1) << 61) - 1;
	struct mark_reader reader __attribute__((cleanup(mark_reader_done))) = {};
	const char *name = trace_marks_next(&index->marks, &reader) ? reader.mark.name : NULL;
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

static struct report *whole_report(struct trace_index *index)
{
	struct report *report = report_new(index, &(struct report_options){});

	CHECK(report);
	return report;
}

/* Returns NULL if the trace has no middle third. */
static struct report *report_of_middle_third(struct trace_index *index)
{
	int64_t third_ns = (index->last_ns - index->first_ns) / 3;

	return report_new(index, &(struct report_options){ third_ns, 2 * third_ns });
}

static void run_report(struct trace_index *index)
{
	struct report *report = whole_report(index);
	double joules = check_walk(index), reported = check_report(report);

	CHECK(at_most(reported, joules) && at_most(joules, reported));
	report_free(report);
}

static void run_report_of_part(struct trace_index *index)
{
	struct report *part = report_of_middle_third(index);

	CHECK(!part || at_most(check_report(part), check_walk(index)));
	report_free(part);
}

static void run_by_thread_or_cgroup(struct trace_index *index)
{
	struct report *report = report_of_middle_third(index) ?: whole_report(index);

	check_attribution(report, index->last_offset % 2 ? BY_THREAD : BY_CGROUP);
	report_free(report);
}

static void check_processes(const struct report *report)
{
	check_attribution(report, BY_PROCESS);
}

static void run_export(struct trace_index *index)
{
	double joules = check_walk(index);

	check_export(index, 0, joules);
	check_export(index, (index->last_ns - index->first_ns) / 6 + 1, joules);
}

static void run_compare(struct trace_index *index)
{
	struct result *result = result_from_trace(index, NULL);

	if (result)
		check_comparison(result, result);
	result_free(result);
}

static void run_check(struct trace_index *index)
{
	struct budget all[] = { { "a", "cpu", "load", .limits = { 1, 1, 1, 1 } },
				{ "b", "total", "load", .limits = { 9, 9, 9, 9 } },
				{ "c", "total", .limits = { 9, 9, 9 } } };
	struct result *result = result_from_trace(index, (const char *[]){ "load", NULL });

	if (result)
		check_budgets(result, &(struct budgets){ all, COUNT_OF(all) });
	result_free(result);
}

static void run_dump_and_verify(struct trace_index *index)
{
	struct fuzz_output output;

	dump_trace(index->path, fuzz_output_open(&output));
	CHECK(verify_trace(index, index->last_offset % 2, output.file) >=
	      (index->parse_error_count > 0));
	losses_log_warnings(index);
	fuzz_output_close(&output);
}

static const struct command {
	/* One of these two is set. */
	void (*on_index)(struct trace_index *index);
	void (*on_report)(const struct report *report);
	bool takes_no_rails;
} commands[] = {
	{ run_dump_and_verify, .takes_no_rails = true },
	{ run_report },
	{ run_report_of_part },
	{ .on_report = check_page },
	{ .on_report = check_processes },
	{ run_by_thread_or_cgroup },
	{ .on_report = check_profile },
	{ .on_report = check_battery_life },
	{ run_export },
	{ check_merge },
	{ check_alignments },
	{ run_compare },
	{ run_check },
};

static void run_command(const struct command *command, struct trace_index *index)
{
	if (!index->rails.count && !command->takes_no_rails)
		return;
	if (command->on_index) {
		command->on_index(index);
		return;
	}

	struct report *report = whole_report(index);

	command->on_report(report);
	report_free(report);
}

static bool starts_with_command(const uint8_t *data, size_t size)
{
	return size && *data >= 'a' && *data < 'a' + COUNT_OF(commands);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	bool is_one = starts_with_command(data, size);
	struct fuzz_file file = fuzz_file_new(data + is_one, size - is_one);
	struct trace_index *index = trace_index_open(file.path);

	for (size_t i = 0; index && i < COUNT_OF(commands); i++)
		if (!is_one || *data == 'a' + i)
			run_command(&commands[i], index);
	trace_index_free(index);
	close(file.fd);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	if (!starts_with_command(data, size)) {
		size = MIN(size + 1, max_size);
		memmove(data + 1, data, size - 1);
		*data = 0;
	}
	if (!*data || !draw(&seed, 4))
		*data = (uint8_t)('a' + draw(&seed, COUNT_OF(commands)));
	return 1 + mutate_trace(data + 1, size - 1, max_size - 1, seed);
}
