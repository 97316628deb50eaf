// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export/export.h"

#include <csv.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/common/walk.h"
#include "agent/config/patterns.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/read/sorter.h"

#define MAX_RESAMPLED_ROWS 100e6
/* In a row, for a power that is simply its energy over its time. */
#define PLAIN_POWER (-1.0F)
#define HEADER \
	"time_s,rail,subsystem,energy_j,interval_s,interval_j,power_w,gap,simulated,time_ns\n"

struct exported_rail {
	/* Its name and subsystem as CSV. NULL if the rail is not chosen. */
	char *cells;
	/* Its last row. */
	bool has_row;
	struct sample row;
	/* The time of the last row that went to the sorter. */
	int64_t put_ns;
	/* Since then: the energy at the resolved power, and the time for which that is known. */
	double resolved_uj;
	int64_t resolved_ns;
	bool differs;
};

struct exporter {
	const struct trace_index *index;
	int64_t period_ns;
	struct exported_rail *rails;
	struct sorter *sorter;
	FILE *out;
};

/* A spreadsheet would run a cell that starts like a formula, quotes or not. */
static char *cell(const char *text)
{
	AUTO_FREE char *visible = text_for_terminal(text ?: "");
	char first = visible[strspn(visible, " ")];
	AUTO_FREE char *inert =
		xasprintf("%s%s", first && strchr("=+-@", first) ? "'" : "", visible);
	size_t size = csv_write(NULL, 0, inert, strlen(inert));
	char *quoted = xcalloc(size + 1, 1);

	csv_write(quoted, size, inert, strlen(inert));
	return quoted;
}

static void print_seconds(FILE *out, int64_t ns)
{
	fprintf(out, "%" PRId64 ".%09" PRId64 ",", ns / NS_PER_S, ns % NS_PER_S);
}

static void print_joules(FILE *out, struct energy_sum sum)
{
	fprintf(out,
		sum.fj ? "%" PRIu64 ".%06" PRIu64 "%09" PRIu32 "," : "%" PRIu64 ".%06" PRIu64 ",",
		sum.uj / 1000000, sum.uj % 1000000, sum.fj);
}

static void print_row(void *context, const struct sample *sample)
{
	const struct exporter *exporter = context;
	struct exported_rail *rail = &exporter->rails[sample->rail];
	int64_t ns = rail->has_row ? sample->time_ns - rail->row.time_ns : 0;
	struct energy_sum rise = energy_sum_subtract(sample_sum(sample), sample_sum(&rail->row));
	FILE *out = exporter->out;

	if (ferror(out))
		return;
	print_seconds(out, sample->time_ns - exporter->index->first_ns);
	fputs(rail->cells, out);
	print_joules(out, sample_sum(sample));
	print_seconds(out, ns);
	print_joules(out, rise);
	if (sample->watts == PLAIN_POWER)
		fprintf(out, "%.9g", energy_sum_uj(rise) * 1e3 / (double)ns);
	else if (!isnan(sample->watts))
		fprintf(out, "%.7g", sample->watts);
	fprintf(out, ",%d,%d,%" PRId64 "\n", sample->after_gap,
		exporter->index->rails.all[sample->rail]->note->simulated, sample->time_ns);
	rail->has_row = true;
	rail->row = *sample;
}

static void put(const struct exporter *exporter, size_t number, int64_t time_ns,
		struct energy_sum sum, bool after_gap)
{
	struct exported_rail *rail = &exporter->rails[number];
	struct sample sample = { time_ns,
				 sum.uj,
				 .rail = number & SAMPLE_RAIL_MASK,
				 .after_gap = after_gap,
				 .energy_fj = sum.fj,
				 .watts = NAN };

	if (rail->resolved_ns)
		sample.watts =
			rail->differs ? (float)(rail->resolved_uj * 1e3 / (double)rail->resolved_ns)
				      : PLAIN_POWER;
	if (time_ns > rail->put_ns)
		sorter_add(exporter->sorter, &sample);
	rail->put_ns = time_ns;
	rail->resolved_uj = 0;
	rail->resolved_ns = 0;
	rail->differs = false;
}

/* Adds the interval, from the last row up to that time, to the power of the next row. */
static void resolve(struct exported_rail *rail, const struct interval *interval, int64_t to_ns)
{
	int64_t ns = to_ns - MAX(interval->start_ns, rail->put_ns);

	rail->differs |= interval->watts !=
			 interval->uj * 1e3 / (double)(interval->end_ns - interval->start_ns);
	if (isnan(interval->watts) || isnan(interval->peak_w))
		return;
	rail->resolved_uj += interval->watts * (double)ns * 1e-3;
	rail->resolved_ns += ns;
}

/* As in a trace, only a small rise from row to row needs more than microjoules. */
static struct energy_sum sum_at(const struct interval *interval, int64_t time_ns, int64_t period_ns)
{
	double uj_per_ns = interval->uj / (double)(interval->end_ns - interval->start_ns);
	double uj = fmin(uj_per_ns * (double)(time_ns - interval->start_ns), 0x1p63);
	struct energy_sum sum = energy_sum_add(
		interval->start,
		energy_sum_from_uj(uj_per_ns * (double)period_ns < FINE_BELOW_UJ ? uj : round(uj)));

	return energy_sum_less(interval->end, sum) ? interval->end : sum;
}

/* Besides the grid, a rail's ends and the edges of its gaps get rows, so that nothing is lost or
 * guessed. */
static void take_interval(void *context, const struct trace_rail *traced,
			  const struct interval *interval)
{
	const struct exporter *exporter = context;
	struct exported_rail *rail = &exporter->rails[traced->number];
	int64_t origin_ns = exporter->index->first_ns, period_ns = exporter->period_ns;

	if (!rail->cells)
		return;
	if (interval->gap || interval->start_ns == interval->end_ns) {
		put(exporter, traced->number, interval->start_ns, interval->start, false);
		put(exporter, traced->number, interval->end_ns, interval->end, interval->gap);
		return;
	}
	for (int64_t time_ns =
		     period_ns
			     ? origin_ns + deadline_after(interval->start_ns - origin_ns, period_ns)
			     : NEVER;
	     time_ns < interval->end_ns; time_ns += period_ns) {
		resolve(rail, interval, time_ns);
		put(exporter, traced->number, time_ns, sum_at(interval, time_ns, period_ns), false);
	}
	resolve(rail, interval, interval->end_ns);
	if (!period_ns || (interval->end_ns - origin_ns) % period_ns == 0 ||
	    interval->end_ns == traced->last_ns)
		put(exporter, traced->number, interval->end_ns, interval->end, false);
}

static int64_t horizon(void *context)
{
	const struct exporter *exporter = context;
	int64_t time_ns = NEVER;

	FOR_EACH(rail, exporter->index->rails.all, exporter->index->rails.count) {
		const struct exported_rail *exported = &exporter->rails[(*rail)->number];

		if (exported->cells)
			time_ns = MIN(time_ns, exported->put_ns ?: (*rail)->first_ns);
	}
	return time_ns;
}

static int write_rows(struct exporter *exporter, struct trace_index *index)
{
	double seconds = seconds_from_ns(index->last_ns - index->first_ns);
	double rows = exporter->period_ns ? seconds / seconds_from_ns(exporter->period_ns) *
						    (double)index->rails.count
					  : 0;

	if (rows > MAX_RESAMPLED_ROWS) {
		log_error("the trace spans %g s, which at that period is over the limit of 100 "
			  "million rows; choose a longer one",
			  seconds);
		return -E2BIG;
	}
	fputs(HEADER, exporter->out);
	/* A slow rail's rows are known only long after their time, so they need sorting. */
	exporter->sorter = sorter_new(print_row, horizon, exporter);

	int error = trace_walk(index, &(struct walk_visitor){ take_interval }, exporter);

	return sorter_finish(exporter->sorter) ?: error;
}

int export_csv(struct trace_index *index, const struct export_options *options, FILE *out)
{
	AUTO_FREE struct exported_rail *rails = xcalloc(index->rails.count, sizeof(*rails));
	int error = -ENOENT;

	FOR_EACH(rail, index->rails.all, index->rails.count) {
		if (!patterns_choose(options->rails, &(const char *){ (*rail)->name }, 1))
			continue;

		AUTO_FREE char *name = cell((*rail)->name);
		AUTO_FREE char *subsystem = cell((*rail)->subsystem);

		rails[(*rail)->number].cells = xasprintf("%s,%s,", name, subsystem);
		error = 0;
	}
	if (error)
		log_error("no rail in %s matches '%s'; 'railtrace report' shows their names",
			  index->path, options->rails);
	else
		error = write_rows(
			&(struct exporter){ index, options->period_ns, rails, .out = out }, index);
	FOR_EACH(rail, rails, index->rails.count)
		free(rail->cells);
	return error;
}
