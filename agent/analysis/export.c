// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export.h"

#include <csv.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/trace/sorter.h"
#include "agent/analysis/trace/walk.h"
#include "agent/core/config/patterns.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_RESAMPLED_ROWS 100e6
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

static void print_fixed(FILE *out, uint64_t value, int decimals, uint64_t unit)
{
	fprintf(out, "%" PRIu64 ".%0*" PRIu64 ",", value / unit, decimals, value % unit);
}

static void print_row(void *context, const struct sample *sample)
{
	const struct exporter *exporter = context;
	struct exported_rail *rail = &exporter->rails[sample->rail];
	uint64_t ns = rail->has_row ? (uint64_t)(sample->time_ns - rail->row.time_ns) : 0;
	uint64_t uj = sample->energy_uj - rail->row.energy_uj;
	FILE *out = exporter->out;

	if (ferror(out))
		return;
	print_fixed(out, (uint64_t)(sample->time_ns - exporter->index->first_ns), 9, NS_PER_S);
	fputs(rail->cells, out);
	print_fixed(out, sample->energy_uj, 6, 1000000);
	print_fixed(out, ns, 9, NS_PER_S);
	print_fixed(out, uj, 6, 1000000);
	if (ns && !sample->after_gap)
		fprintf(out, "%.9g", (double)uj * 1e3 / (double)ns);
	fprintf(out, ",%d,%d,%" PRId64 "\n", sample->after_gap,
		exporter->index->rails.all[sample->rail]->note->simulated, sample->time_ns);
	rail->has_row = true;
	rail->row = *sample;
}

static struct sample sample_of(const struct interval *interval, int64_t time_ns, uint64_t energy_uj,
			       bool after_gap)
{
	return (struct sample){ time_ns, energy_uj,
				.rail = interval->rail->number & SAMPLE_RAIL_MASK,
				.after_gap = after_gap };
}

static void put(const struct exporter *exporter, const struct interval *interval, int64_t time_ns,
		uint64_t energy_uj, bool after_gap)
{
	struct exported_rail *rail = &exporter->rails[interval->rail->number];
	struct sample sample = sample_of(interval, time_ns, energy_uj, after_gap);

	if (time_ns > rail->put_ns)
		sorter_add(exporter->sorter, &sample);
	rail->put_ns = time_ns;
}

/* Besides the grid, a rail's ends and the edges of its gaps get rows, so that nothing is lost or
 * guessed. */
static void take_interval(void *context, const struct interval *interval)
{
	const struct exporter *exporter = context;
	int64_t origin_ns = exporter->index->first_ns;
	double uj = (double)(interval->end_uj - interval->start_uj);

	if (!exporter->rails[interval->rail->number].cells)
		return;
	if (!exporter->period_ns || interval->gap || interval->start_ns == interval->end_ns) {
		put(exporter, interval, interval->start_ns, interval->start_uj, false);
		put(exporter, interval, interval->end_ns, interval->end_uj, interval->gap);
		return;
	}
	for (int64_t time_ns = origin_ns +
			       deadline_after(interval->start_ns - origin_ns, exporter->period_ns);
	     time_ns < interval->end_ns; time_ns += exporter->period_ns) {
		double part = (double)(time_ns - interval->start_ns) /
			      (double)(interval->end_ns - interval->start_ns);

		put(exporter, interval, time_ns, interval->start_uj + (uint64_t)round(part * uj),
		    false);
	}
	if ((interval->end_ns - origin_ns) % exporter->period_ns == 0 ||
	    interval->end_ns == interval->rail->last_ns)
		put(exporter, interval, interval->end_ns, interval->end_uj, false);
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

	int error = trace_walk(index, take_interval, exporter);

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
