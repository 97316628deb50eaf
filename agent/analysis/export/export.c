// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export/export.h"

#include <csv.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/common/walk.h"
#include "agent/analysis/export/decimal.h"
#include "agent/output/spreadsheet.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/read/sorter.h"

#define MAX_RESAMPLED_ROWS 100e6
/* Room for a row, apart from its names. */
#define MAX_NUMBERS_BYTES ((size_t)10 * DECIMAL_MAX_BYTES)
#define WRITE_BYTES ((size_t)256 * 1024)
/* A value of sample.watts that means: divide the row's energy by its duration. */
#define POWER_FROM_ENERGY (-1.0F)
#define HEADER \
	"time_s,rail,subsystem,energy_j,interval_s,interval_j,power_w,gap,simulated,time_ns\n"

struct exported_rail {
	/* The rail's name and subsystem as CSV, between commas. NULL if it is not selected. */
	char *cells;
	size_t cells_size;
	bool simulated;
	/* The last row that was printed, or zeros. */
	int64_t row_ns;
	struct energy_sum row_sum;
	/* The time of the last row that went to the sorter. */
	int64_t queued_ns;
	/* Since the last queued row: the energy, and the time for which the power is known. */
	double known_uj;
	int64_t known_ns;
	bool power_was_corrected;
};

struct exporter {
	const struct trace_index *index;
	int64_t period_ns;
	struct exported_rail *rails;
	size_t selected;
	/* NULL for a single rail, whose rows come in order. */
	struct sorter *sorter;
	/* Rows that have not been written to `out` yet. */
	struct bytes text;
	FILE *out;
};

static char *escape_csv_cell(const char *text)
{
	AUTO_FREE char *escaped = text_for_spreadsheet(text ?: "");
	size_t size = csv_write(NULL, 0, escaped, strlen(escaped));
	char *quoted = xcalloc(size + 1, 1);

	csv_write(quoted, size, escaped, strlen(escaped));
	return quoted;
}

static inline char *write_seconds(char *at, int64_t ns)
{
	at = decimal_write(at, (uint64_t)ns / NS_PER_S);
	*at++ = '.';
	return decimal_write_nine(at, (uint32_t)((uint64_t)ns % NS_PER_S));
}

static inline char *write_joules(char *at, struct energy_sum sum)
{
	at = decimal_write(at, sum.uj / 1000000);
	*at++ = '.';
	at = decimal_write_six(at, (uint32_t)(sum.uj % 1000000));
	decimal_write_nine(at, sum.fj);
	return at + 9 * (sum.fj != 0);
}

static void flush_rows(struct exporter *exporter)
{
	if (!ferror(exporter->out))
		fwrite(exporter->text.data, 1, exporter->text.size, exporter->out);
	exporter->text.size = 0;
}

static void print_row(void *context, const struct sample *sample)
{
	struct exporter *exporter = context;
	struct exported_rail *rail = &exporter->rails[sample->rail];
	int64_t ns = rail->row_ns ? sample->time_ns - rail->row_ns : 0;
	struct energy_sum increase = energy_sum_subtract(sample_energy(sample), rail->row_sum);
	char *start = (char *)bytes_reserve(&exporter->text, rail->cells_size + MAX_NUMBERS_BYTES);
	char *at = write_seconds(start, sample->time_ns - exporter->index->first_ns);

	at = write_joules(mempcpy(at, rail->cells, rail->cells_size), sample_energy(sample));
	*at++ = ',';
	at = write_seconds(at, ns);
	*at++ = ',';
	/* A gap in which nothing was counted has an unknown energy. */
	if (!sample->after_gap || increase.uj || increase.fj)
		at = write_joules(at, increase);
	*at++ = ',';
	if (sample->watts == POWER_FROM_ENERGY)
		at = decimal_write_real(at, energy_sum_uj(increase) * 1e3 / (double)ns, 9);
	else if (!isnan(sample->watts))
		at = decimal_write_real(at, sample->watts, 7);
	*at++ = ',';
	*at++ = sample->after_gap ? '1' : '0';
	*at++ = ',';
	*at++ = rail->simulated ? '1' : '0';
	*at++ = ',';
	at = decimal_write(at, (uint64_t)sample->time_ns);
	*at++ = '\n';
	exporter->text.size += (size_t)(at - start);
	if (exporter->text.size >= WRITE_BYTES)
		flush_rows(exporter);
	rail->row_ns = sample->time_ns;
	rail->row_sum = sample_energy(sample);
}

static void queue_row(struct exporter *exporter, size_t number, int64_t time_ns,
		      struct energy_sum sum, bool after_gap)
{
	struct exported_rail *rail = &exporter->rails[number];
	struct sample sample = { time_ns,	   sum.uj,	 sum.fj,
				 (uint32_t)number, .watts = NAN, .after_gap = after_gap };

	if (rail->known_ns)
		sample.watts = rail->power_was_corrected
				       ? (float)(rail->known_uj * 1e3 / (double)rail->known_ns)
				       : POWER_FROM_ENERGY;
	if (time_ns > rail->queued_ns && exporter->sorter)
		sorter_add(exporter->sorter, &sample);
	else if (time_ns > rail->queued_ns)
		print_row(exporter, &sample);
	rail->queued_ns = time_ns;
	rail->known_uj = 0;
	rail->known_ns = 0;
	rail->power_was_corrected = false;
}

/* Adds the part of the interval between the last row and `to_ns` to the next row's mean power. */
static void add_to_mean_power(struct exported_rail *rail, const struct interval *interval,
			      int64_t to_ns)
{
	int64_t ns = to_ns - MAX(interval->start_ns, rail->queued_ns);

	rail->power_was_corrected |=
		interval->watts !=
		interval->uj * 1e3 / (double)(interval->end_ns - interval->start_ns);
	if (isnan(interval->watts) || isnan(interval->peak_w))
		return;
	rail->known_uj += interval->watts * (double)ns * 1e-3;
	rail->known_ns += ns;
}

/* Interpolates the energy. Like a trace, it rounds to microjoules unless the power is tiny. */
static struct energy_sum interpolate_energy(const struct interval *interval, int64_t time_ns,
					    int64_t period_ns)
{
	double uj_per_ns = interval->uj / (double)(interval->end_ns - interval->start_ns);
	double uj = fmin(uj_per_ns * (double)(time_ns - interval->start_ns), 0x1p63);
	struct energy_sum sum = energy_sum_add(
		interval->start,
		energy_sum_from_uj(uj_per_ns * (double)period_ns < FINE_BELOW_UJ ? uj : round(uj)));

	return energy_sum_less(interval->end, sum) ? interval->end : sum;
}

/*
 * Queues a row at each multiple of the period. A rail's first and last samples and the edges of its
 * gaps also get rows, so that no energy is lost or interpolated across a gap.
 */
static void queue_rows_for_interval(void *context, const struct trace_rail *traced,
				    const struct interval *interval)
{
	struct exporter *exporter = context;
	struct exported_rail *rail = &exporter->rails[traced->number];
	int64_t origin_ns = exporter->index->first_ns, period_ns = exporter->period_ns;

	if (!rail->cells)
		return;
	if (interval->gap || interval->start_ns == interval->end_ns) {
		queue_row(exporter, traced->number, interval->start_ns, interval->start, false);
		queue_row(exporter, traced->number, interval->end_ns, interval->end, interval->gap);
		return;
	}
	for (int64_t time_ns =
		     period_ns ? origin_ns + next_multiple_of_period(interval->start_ns - origin_ns,
								     period_ns)
			       : NEVER;
	     time_ns < interval->end_ns; time_ns += period_ns) {
		add_to_mean_power(rail, interval, time_ns);
		queue_row(exporter, traced->number, time_ns,
			  interpolate_energy(interval, time_ns, period_ns), false);
	}
	add_to_mean_power(rail, interval, interval->end_ns);
	if (!period_ns || (interval->end_ns - origin_ns) % period_ns == 0 ||
	    interval->end_ns == traced->last_ns)
		queue_row(exporter, traced->number, interval->end_ns, interval->end, false);
}

static int64_t all_rows_queued_until_ns(void *context)
{
	const struct exporter *exporter = context;
	int64_t time_ns = NEVER;

	FOR_EACH(rail, exporter->index->rails.all, exporter->index->rails.count) {
		const struct exported_rail *exported = &exporter->rails[(*rail)->number];

		if (exported->cells)
			time_ns = MIN(time_ns, exported->queued_ns ?: (*rail)->first_ns);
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
	/* A slow rail's rows are computed after later rows of faster rails, so sort them. */
	if (exporter->selected > 1)
		exporter->sorter = sorter_new(print_row, all_rows_queued_until_ns, exporter);

	int error = trace_walk(index, &(struct walk_visitor){ queue_rows_for_interval }, exporter);

	if (exporter->sorter)
		error = sorter_finish(exporter->sorter) ?: error;
	if (exporter->text.size)
		flush_rows(exporter);
	bytes_done(&exporter->text);
	return error;
}

int export_csv(struct trace_index *index, const struct export_options *options, FILE *out)
{
	AUTO_FREE struct exported_rail *rails = xcalloc(index->rails.count, sizeof(*rails));
	struct exporter exporter = { index, options->period_ns, rails, .out = out };
	int error = -ENOENT;

	FOR_EACH(rail, index->rails.all, index->rails.count) {
		if (!trace_rail_is_selected(options->rails, (*rail)->note, (*rail)->name))
			continue;

		AUTO_FREE char *name = escape_csv_cell((*rail)->name);
		AUTO_FREE char *subsystem = escape_csv_cell((*rail)->subsystem);
		char *cells = xasprintf(",%s,%s,", name, subsystem);

		rails[(*rail)->number] =
			(struct exported_rail){ cells, strlen(cells), (*rail)->note->simulated };
		exporter.selected++;
	}
	if (exporter.selected)
		error = write_rows(&exporter, index);
	else
		log_error("no rail in %s matches '%s'; 'railtrace report' shows their names",
			  index->path, options->rails);
	FOR_EACH(rail, rails, index->rails.count)
		free(rail->cells);
	return error;
}
