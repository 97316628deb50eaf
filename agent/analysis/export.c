// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export.h"

#include <csv.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "agent/analysis/walk.h"
#include "agent/core/patterns.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#define HEADER \
	"time_s,rail,subsystem,energy_j,interval_s,interval_j,power_w,gap,simulated,time_ns\n"

struct column_set {
	/* Its name and subsystem as CSV. NULL if the rail is not chosen. */
	char *cells;
	/* Its last row. */
	bool has_row;
	struct sample row;
	/* When resampling, the last time that was put out. */
	int64_t resampled_ns;
};

struct exporter {
	const struct trace_index *index;
	int64_t period_ns;
	struct column_set *rails;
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
	struct column_set *rail = &exporter->rails[sample->rail];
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

static void take_raw(void *context, const struct interval *interval)
{
	const struct exporter *exporter = context;
	struct sample sample =
		sample_of(interval, interval->end_ns, interval->end_uj, interval->gap);

	if (exporter->rails[interval->rail->number].cells)
		print_row(context, &sample);
}

static void put(const struct exporter *exporter, const struct interval *interval, int64_t time_ns,
		uint64_t energy_uj, bool after_gap)
{
	struct column_set *rail = &exporter->rails[interval->rail->number];
	struct sample sample = sample_of(interval, time_ns, energy_uj, after_gap);

	if (time_ns > rail->resampled_ns)
		sorter_add(exporter->sorter, &sample);
	rail->resampled_ns = time_ns;
}

/* Besides the grid, a rail's ends and the edges of its gaps get rows, so that nothing is lost or
 * guessed. */
static void take_resampled(void *context, const struct interval *interval)
{
	const struct exporter *exporter = context;
	int64_t origin_ns = exporter->index->first_ns;
	double uj = (double)(interval->end_uj - interval->start_uj);

	if (!exporter->rails[interval->rail->number].cells)
		return;
	if (interval->gap || interval->start_ns == interval->end_ns) {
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

static int write_rows(struct exporter *exporter, struct trace_index *index)
{
	fputs(HEADER, exporter->out);
	if (!exporter->period_ns)
		return trace_walk(index, ORDER_ALL_RAILS, take_raw, exporter);
	/* A slow rail's rows are known only long after their time, so they need sorting. */
	exporter->sorter = sorter_new();

	int error = trace_walk(index, ORDER_EACH_RAIL, take_resampled, exporter);

	return sorter_finish(exporter->sorter, print_row, exporter) ?: error;
}

int export_csv(struct trace_index *index, const struct export_options *options, FILE *out)
{
	AUTO_FREE struct column_set *rails = xcalloc(index->rails.count, sizeof(*rails));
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
