// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/split.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/attribute/cpu_rails.h"
#include "agent/analysis/attribute/shares.h"
#include "agent/analysis/common/held_power.h"
#include "agent/output/table.h"
#include "base/log.h"
#include "base/order.h"

/* Each rail may need two temporary files. */
#define MAX_SPLIT_RAILS 256
#define MAX_NAMES_IN_ERROR 8
/* A warning says so if more of a rail than this is unknown. */
#define UNKNOWN_TO_WARN_OF 0.01

struct split_rail {
	const struct summary_rail *summary;
	cpu_set_t cpus;
	double step_j;
	struct held_power held;
	struct window_builder windows;
	struct usage usage;
};

struct split {
	const struct split_options *options;
	const struct schedule *schedule;
	struct split_rail *rails;
	size_t count;
	/* By the number of each rail in the trace. NULL if it is not split. */
	struct split_rail **by_number;
};

struct schedule *split_open_schedule(const struct report *report,
				     const struct split_options *options)
{
	struct schedule *schedule =
		schedule_open(report->index, options->all_rails ? report->rails->rail->machine : 0);

	if (!schedule || schedule->switches)
		return schedule;
	if (schedule->missing)
		log_error("%s has no context switches: %s", report->index->path, schedule->missing);
	else if (options->by == BY_FUNCTION)
		log_error("%s has no call stacks; record it with 'railtrace record --stacks'",
			  report->index->path);
	else
		log_error("%s has no context switches; record it with 'railtrace record --system', "
			  "or in Perfetto with the ftrace event sched/sched_switch",
			  report->index->path);
	schedule_free(schedule);
	return NULL;
}

/* The rails of the highest rank are split. */
static int rank_of(const struct trace_rail *rail, const struct schedule *schedule)
{
	enum rail_load load = rail_load_of(rail);

	return load ? (int)load + LOAD_CPU * (rail->machine == schedule->machine) : 0;
}

static bool is_inside_rail_of_rank(const struct report *report, const struct schedule *schedule,
				   size_t position, int rank)
{
	for (const struct summary_rail *rail = report->summary.rails[position].parent; rail;
	     rail = rail->parent)
		if (rank_of(report->rails[rail - report->summary.rails].rail, schedule) == rank)
			return true;
	return false;
}

static void choose_rails(struct split *split, const struct report *report, int64_t timing_ns)
{
	const struct schedule *schedule = split->schedule;
	const struct relay_clock *relay =
		relay_clocks_find(&report->index->relays, schedule->machine);
	int best = 1;

	FOR_EACH(rail, report->rails, report->summary.count)
		best = MAX(best, rank_of(rail->rail, schedule));
	for (size_t i = 0; i < report->summary.count; i++) {
		const struct trace_rail *rail = report->rails[i].rail;
		int64_t alignment_ns = report->rails[i].alignment_ns;

		if (!split->options->all_rails &&
		    (rank_of(rail, schedule) != best ||
		     is_inside_rail_of_rank(report, schedule, i, best)))
			continue;
		if (relay)
			alignment_ns = rail->machine == schedule->machine
					       ? 0
					       : alignment_ns + relay_clock_uncertainty_ns(relay);
		APPEND(split->rails, split->count) = (struct split_rail){
			&report->summary.rails[i],
			split->options->cpus,
			.windows = { rail, report->from_ns, report->to_ns,
				     MIN(alignment_ns, MAX_DURATION_NS) + timing_ns },
		};
	}
}

static bool check_rail_count(const struct split *split, const struct report *report)
{
	AUTO_FREE char *names = NULL;

	FOR_EACH(rail, report->summary.rails, MIN(report->summary.count, MAX_NAMES_IN_ERROR))
		text_append(&names, ", ", "%s", rail->name);
	if (!split->count)
		log_error("no rail in %s is known to feed the CPU; name the one to split with "
			  "--rails (it has %s%s)",
			  report->index->path, names,
			  report->summary.count > MAX_NAMES_IN_ERROR ? ", ..." : "");
	else if (split->count > MAX_SPLIT_RAILS)
		log_error("cannot split %zu rails; choose at most %d with --rails", split->count,
			  MAX_SPLIT_RAILS);
	return split->count && split->count <= MAX_SPLIT_RAILS;
}

static void add_to_held_power(void *split, const struct trace_rail *rail,
			      const struct interval *interval)
{
	struct split_rail *own = ((struct split *)split)->by_number[rail->number];

	if (own)
		held_power_add(&own->held, rail, interval);
}

/* The windows depend on the result, so this is a pass of its own. Counters need none. */
static int find_update_periods(struct split *split, struct trace_index *index)
{
	bool has_polled_rail = false;

	FOR_EACH(own, split->rails, split->count)
		has_polled_rail |= !trace_rail_is_counter(own->windows.rail);
	if (!has_polled_rail)
		return 0;

	int error = trace_walk(index, &(struct walk_visitor){ add_to_held_power }, split);

	FOR_EACH(own, split->rails, split->count)
		own->windows.held_ns = held_power_period_ns(&own->held, own->windows.rail);
	return error;
}

static void add_interval(void *split, const struct trace_rail *rail,
			 const struct interval *interval)
{
	struct split_rail *own = ((struct split *)split)->by_number[rail->number];

	if (own)
		window_builder_add(&own->windows, interval);
}

static void end_rail(void *split, const struct trace_rail *rail, const struct curve *curve)
{
	struct split_rail *own = ((struct split *)split)->by_number[rail->number];

	if (!own)
		return;
	window_builder_finish(&own->windows);
	own->step_j = curve_rounding_error_uj(curve) / 1e6;
}

static bool start_usage(struct split_rail *rail, const struct schedule *schedule)
{
	AUTO_FREE bool *feeds = xcalloc(schedule->cpu_count, sizeof(*feeds));

	if (!CPU_COUNT(&rail->cpus))
		rail_find_cpus(rail->windows.rail, schedule, &rail->cpus);

	bool feeds_all = !CPU_COUNT(&rail->cpus);

	for (size_t cpu = 0; cpu < schedule->cpu_count; cpu++)
		feeds[cpu] = feeds_all || CPU_ISSET(cpu, &rail->cpus);
	usage_init(&rail->usage, &rail->windows.spool, feeds, schedule->cpu_count);
	return rail->usage.cpu_count;
}

struct split *split_new(const struct report *report, const struct split_options *options,
			const struct schedule *schedule, int64_t timing_ns)
{
	struct split *split = xcalloc(1, sizeof(*split));

	*split = (struct split){ options, schedule,
				 .by_number = xcalloc(report->index->rails.count, sizeof(void *)) };
	choose_rails(split, report, timing_ns);
	FOR_EACH(rail, split->rails, split->count)
		split->by_number[rail->windows.rail->number] = rail;

	bool is_ready = check_rail_count(split, report) &&
			!find_update_periods(split, report->index) &&
			!trace_walk(report->index,
				    &(struct walk_visitor){ add_interval, .end = end_rail }, split);

	FOR_EACH(rail, split->rails, split->count)
		if (is_ready && !start_usage(rail, schedule) && CPU_COUNT(&options->cpus)) {
			log_error("--cpus names none of the trace's CPUs, which are 0 to %u",
				  schedule->cpu_count - 1);
			is_ready = false;
		}
	if (is_ready)
		return split;
	split_free(split);
	return NULL;
}

void split_free(struct split *split)
{
	if (!split)
		return;
	FOR_EACH(rail, split->rails, split->count) {
		usage_done(&rail->usage);
		spool_done(&rail->windows.spool);
	}
	free(split->rails);
	free(split->by_number);
	free(split);
}

void split_switch(struct split *split, int64_t time_ns, uint32_t cpu, uint32_t key)
{
	FOR_EACH(rail, split->rails, split->count)
		usage_switch(&rail->usage, time_ns, cpu, key);
}

static int by_most_energy(const void *first, const void *second)
{
	const struct attribution_row *a = first, *b = second;

	return COMPARE(fmax(b->joules, 0), fmax(a->joules, 0)) ?:
	       COMPARE(b->cpu_s, a->cpu_s)		       ?: COMPARE(a->label, b->label);
}

/* Labels the rows, drops those that did not run, sorts the rest and names the model. */
static void arrange_rows(struct attribution_rail *rail, const struct row_label *labels,
			 bool is_partial, bool has_unequal_watts)
{
	static const struct row_label idle = { "idle" }, unknown = { "unknown" },
				      rest = { "idle and other processes" };
	size_t count = 0, task_count = rail->row_count - EXTRA_ROWS;
	double learned_s = 0, busy_s = 0;

	for (size_t i = 0; i < task_count; i++) {
		struct attribution_row row = rail->rows[i];

		row.label = &labels[i];
		busy_s += row.cpu_s;
		learned_s += isnan(row.watts) ? 0 : row.cpu_s;
		if (row.cpu_s)
			rail->rows[count++] = row;
	}
	SORT(rail->rows, count, by_most_energy);

	struct attribution_row *extra =
		memmove(&rail->rows[count], &rail->rows[task_count], EXTRA_ROWS * sizeof(*extra));

	extra[EXTRA_ROW_IDLE].label = is_partial ? &rest : &idle;
	extra[EXTRA_ROW_IDLE].kind = is_partial ? ROW_OTHER : ROW_IDLE;
	extra[EXTRA_ROW_UNKNOWN].label = &unknown;
	extra[EXTRA_ROW_UNKNOWN].kind = ROW_OTHER;
	rail->row_count = count + EXTRA_ROWS;
	rail->model =
		has_unequal_watts || learned_s > busy_s / 2 ? MODEL_REGRESSION : MODEL_CPU_TIME;
}

static void warn_about_rail(const struct split *split, const struct split_rail *own,
			    const struct attribution_rail *rail, struct warnings *warnings)
{
	const struct attribution_row *extra = &rail->rows[rail->row_count - EXTRA_ROWS];
	const struct trace_rail *source = own->windows.rail;
	const char *name = rail->rail->name;
	double unknown = extra[EXTRA_ROW_UNKNOWN].joules / rail->rail->figures.joules;
	enum rail_load load = rail_load_of(source);

	if (source->machine != split->schedule->machine)
		warnings_add(warnings,
			     "%s was recorded on another machine than the context switches.", name);
	if (load != LOAD_CPU)
		warnings_add(warnings,
			     "%s %s, so a row also gets what other parts drew while it ran.", name,
			     load ? "feeds more than the CPU" : "is not known to feed the CPU");
	if (rail_feeds_one_cluster(source) && !rail->cpus)
		warnings_add(
			warnings,
			"%s feeds one cluster, but the trace does not say which CPUs that has, so "
			"all share it. Name them with --cpus, or record linux.system_info too.",
			name);
	if (own->windows.held_ns)
		warnings_add(warnings,
			     "%s repeats each value for %s or more, so it cannot tell apart what "
			     "ran within that time.",
			     name, DURATION_TEXT(own->windows.held_ns));
	if (isnan(extra[EXTRA_ROW_IDLE].watts) && rail->rail->figures.joules > 0)
		warnings_add(warnings,
			     "The trace does not tell the idle power of %s from that of the tasks, "
			     "so the idle row is a guess. Record some idle time too.",
			     name);
	if (unknown > UNKNOWN_TO_WARN_OF)
		warnings_add(warnings,
			     "For %.1f%% of %s's energy, the trace does not say what ran.",
			     100 * unknown, name);
}

static void warn_about_schedule(const struct schedule *schedule, struct warnings *warnings)
{
	if (schedule->is_partial)
		warnings_add(warnings,
			     "Only some processes were recorded, so their rows may hold energy of "
			     "others that ran at the same time%s%s",
			     schedule->missing ? ": " : ".", schedule->missing ?: "");
	if (schedule->losses)
		warnings_add(warnings,
			     "Context switches are missing in %" PRIu64 " place%s, and that time "
			     "counts as unknown.",
			     schedule->losses, plural(schedule->losses));
}

struct attribution *split_finish(struct split *split, const uint32_t *row_of_key, size_t key_count,
				 struct row_label *labels, size_t label_count)
{
	struct attribution *result = xcalloc(1, sizeof(*result));
	bool is_partial = split->schedule->is_partial;

	*result = (struct attribution){ split->options->by,
					xcalloc(split->count, sizeof(*result->rails)),
					.labels = labels, .label_count = label_count };
	warn_about_schedule(split->schedule, &result->warnings);
	FOR_EACH(own, split->rails, split->count) {
		struct attribution_rail *rail = &result->rails[result->rail_count++];

		own->usage.row_of_key = row_of_key;
		own->usage.key_count = key_count;
		own->usage.row_count = label_count;

		struct power_model model =
			power_model_fit(&own->usage, split->options->model, own->step_j);

		*rail = (struct attribution_rail){ own->summary,
						   .cpus = cpu_list_text(&own->cpus) };
		shares_compute(&own->usage, &model, own->step_j, is_partial, rail);
		free(model.rows);
		if (spool_check(&own->windows.spool) || spool_check(&own->usage.spool)) {
			attribution_free(result);
			return NULL;
		}
		arrange_rows(rail, labels, is_partial, model.has_unequal_watts);
		warn_about_rail(split, own, rail, &result->warnings);
	}
	return result;
}
