// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/import/exported_rows.h"
#include "agent/analysis/import/import_summary.h"
#include "agent/analysis/import/instrument_rows.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"
#include "base/text.h"
#include "hal/logs/detect.h"

/* A step between rows of more than this many usual steps is a gap. Shorter ones are bridged. */
#define MAX_USUAL_STEPS 4
/* With the limit on power, this keeps a rail's microjoules within 64 bits. */
#define MAX_SPAN_NS (5 * 365 * 86400 * NS_PER_S)
#define MAX_FOOTER_ROWS 100
/* After this many numbers of one length, a shorter one at the very end is taken to be cut. */
#define FIXED_WIDTH_ROWS 8
#define SUBSYSTEM "bench"

static int compare_steps(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Returns the upper quartile of the steps, since some instruments timestamp rows in bursts. */
static int64_t usual_step_ns(const struct importer *importer)
{
	const struct layout *layout = &importer->layout;
	size_t step_count = 0;
	struct values values = importer->values;
	AUTO_FREE int64_t *steps =
		xcalloc((size_t)(layout->head_end - layout->first), sizeof(*steps));
	int64_t last_ns = importer->first_ns, time_ns;

	for (const struct row *row = layout->first; row < layout->head_end; row++) {
		if (!layout_selects_row(layout, row))
			continue;

		AUTO_FREE char *problem = values_time(&values, row, &time_ns);

		if (problem || time_ns <= last_ns)
			continue;
		steps[step_count++] = MIN(time_ns - last_ns, MAX_SPAN_NS);
		last_ns = time_ns;
	}
	SORT(steps, step_count, compare_steps);
	return step_count ? steps[(step_count - 1) * 3 / 4] : NS_PER_S;
}

static int start(struct importer *importer, struct sink *sink)
{
	const struct import_options *options = importer->options;
	const struct layout *layout = &importer->layout;
	struct import_stream *stream = &importer->stream;

	values_start(&importer->values, importer->rows, layout, &options->log);
	if (layout->time &&
	    importer_error(importer, layout->first,
			   values_time(&importer->values, layout->first, &importer->first_ns)))
		return -EINVAL;

	int64_t first_ns = importer->last_ns = importer->first_ns;
	bool is_wall = values_are_wall_times(&importer->values, first_ns);
	int64_t wall_ns = options->start_ns ?: is_wall ? first_ns : 0;

	importer->shift_ns =
		wall_ns ? NS_PER_S - first_ns : (MAX(-first_ns, 0) / NS_PER_S + 1) * NS_PER_S;
	*stream = (struct import_stream){
		sink,
		importer->name,
		.start_ns = first_ns + importer->shift_ns,
		.step_ns = options->log.rate_hz ? llround(1e9 / options->log.rate_hz)
						: usual_step_ns(importer),
		.period_ns = options->period_ns,
		.separate = options->separate,
	};
	importer->max_step_ns =
		options->log.rate_hz ? NEVER : options->max_step_ns ?: MAX_USUAL_STEPS * stream->step_ns;
	importer->watts = xcalloc(layout->rail_count, sizeof(*importer->watts));
	importer->max_volts = xcalloc(layout->rail_count, sizeof(*importer->max_volts));
	if (wall_ns)
		write_wall_time(sink, stream->start_ns, wall_ns);
	import_stream_start(stream);
	FOR_EACH(rail, layout->rails, layout->rail_count)
		import_stream_add(stream, rail->name, SUBSYSTEM,
				  rail->reading->heading.quantity == QUANTITY_POWER
					  ? METHOD_POWER
					  : METHOD_VOLTAGE_CURRENT);
	return 0;
}

/* With a cell too many or too few, the others may have shifted into the wrong columns. */
static char *check_width(const struct importer *importer, const struct row *row)
{
	const struct layout *layout = &importer->layout;
	size_t needed = layout->exported.rail ? layout->column_count : layout->min_cells,
	       width = row->count;

	FOR_EACH(rail, layout->rails, layout->rail_count)
		needed = MAX(needed,
			     MAX(rail->reading->index, rail->voltage ? rail->voltage->index : 0) +
				     1);
	while (width > layout->column_count && !*row->cells[width - 1])
		width--;
	if (width >= needed && width <= layout->column_count)
		return NULL;
	return xasprintf(
		"the row has %zu cell%s, but the %s has %zu; %s", width, plural(width),
		layout->header ? "header" : "first", layout->column_count,
		width > needed && rows_delimiter(importer->rows) == ','
			? "if the commas are decimal ones, save it with semicolons between "
			  "the cells and use --delimiter ';'"
			: "correct it, or remove it");
}

static bool repeats_heading(const struct importer *importer, const struct row *row)
{
	const struct layout *layout = &importer->layout;

	for (const struct row *heading = layout->header; heading && heading < layout->first;
	     heading++) {
		size_t same = 0;

		while (same < row->count && text_equal(row->cells[same], row_cell(heading, same)))
			same++;
		if (same == row->count)
			return true;
	}
	return false;
}

/* A second header may have other units, even if it is written as a comment. */
static bool is_new_heading(const struct importer *importer, const struct row *row)
{
	const struct layout *layout = &importer->layout;
	bool is_new = false;

	for (size_t i = 0; i < row->count && row->count == layout->column_count; i++) {
		struct heading heading = heading_parse(row->cells[i], "");
		const struct heading *old = &layout->columns[i].heading;

		is_new |= heading.unit.quantity && text_equal(heading.title, old->title) &&
			  memcmp(&heading.unit, &old->unit, sizeof(old->unit)) != 0;
		heading_done(&heading);
	}
	return is_new;
}

/*
 * Detects a truncated file. Complete files often lack the final newline too, so only a last number
 * that is shorter than the previous one is suspect.
 */
static char *check_ending(struct importer *importer, const struct row *row)
{
	const struct layout *layout = &importer->layout;
	const char *cell = row->cells[row->count - 1];
	size_t length = strlen(cell + strspn(cell, "+-"));

	if (row->is_unterminated && length < importer->last_length &&
	    row->count <= layout->column_count &&
	    layout_uses(layout, &layout->columns[row->count - 1])) {
		char *problem = xasprintf(
			"the file ends in '%.60s' in %s, which is shorter than the number before "
			"it and may be cut off; if it is complete, add a newline",
			cell, layout->columns[row->count - 1].label);

		if (importer->equal_lengths >= FIXED_WIDTH_ROWS)
			return problem;
		log_warning("%s:%" PRIu64 ": %s, and if not, remove it", importer->name, row->line,
			    problem);
		free(problem);
	}
	importer->equal_lengths = length == importer->last_length ? importer->equal_lengths + 1 : 1;
	importer->last_length = length;
	return NULL;
}

/* Returns NULL, or a message that says why this is not a row of data. */
static char *find_time(struct importer *importer, const struct row *row, int64_t *time_ns)
{
	double rate_hz = importer->options->log.rate_hz;
	char *problem = check_width(importer, row) ?: check_ending(importer, row);

	if (problem || !rate_hz)
		return problem ?: values_time(&importer->values, row, time_ns);
	*time_ns = importer->first_ns +
		   llround(fmin((double)importer->count * 1e9 / rate_hz, 2 * (double)MAX_SPAN_NS));
	return NULL;
}

static int import_row(struct importer *importer, const struct row *row)
{
	int64_t time_ns = 0;

	if (repeats_heading(importer, row))
		return 0;
	if (!isdigit((unsigned char)row->cells[0][0]) && is_new_heading(importer, row))
		return rows_error(
			importer->rows, row->line,
			"this header has other units than the first; split the file here");
	if (row_is_comment(row) || !layout_selects_row(&importer->layout, row))
		return 0;

	char *problem = find_time(importer, row, &time_ns);

	if (problem && !importer->footer_error) {
		importer->footer_error = problem;
		importer->footer_line = row->line;
	} else {
		free(problem);
	}
	if (importer->footer_error)
		return problem && importer->count && ++importer->footer_rows <= MAX_FOOTER_ROWS &&
				       (importer->footer_rows == 1 || !cell_is_value(row->cells[0]))
			       ? 0
			       : rows_error(importer->rows, importer->footer_line, "%s",
					    importer->footer_error);
	if (importer->options->log.rate_hz && importer->count && row->after_blank)
		return rows_error(
			importer->rows, row->line - 1,
			"with --rate, a blank row may or may not be a lost sample; remove "
			"it, or write NaN in it");
	if (time_ns < importer->last_ns)
		return rows_error(importer->rows, row->line,
				  "the time is before that of line %" PRIu64
				  "; sort the rows by time, or split the file where the clock "
				  "starts again",
				  importer->last_line);
	if (time_ns - importer->first_ns > MAX_SPAN_NS)
		return rows_error(importer->rows, row->line,
				  "the time is over 5 years after the first row's; check it, and "
				  "its unit");

	int error = importer->layout.exported.rail ? exported_row_import(importer, row, time_ns)
						   : instrument_row_import(importer, row, time_ns);

	importer->count++;
	importer->last_ns = time_ns;
	importer->last_line = row->line;
	return error;
}

static int write_marks(struct importer *importer)
{
	FOR_EACH(mark, importer->options->marks, importer->options->mark_count) {
		int64_t time_ns = 0;
		AUTO_FREE char *problem = values_user_time(&importer->values, mark->time,
							   importer->first_ns, &time_ns);

		if (!problem && (time_ns < importer->first_ns || time_ns > importer->last_ns))
			problem =
				xasprintf("'%s' is outside the %g s of the rows; write a time as "
					  "in the file, or as in +2.5s from the first row",
					  mark->time,
					  seconds_from_ns(importer->last_ns - importer->first_ns));
		if (!problem) {
			import_stream_mark(&importer->stream, mark->name,
					   time_ns + importer->shift_ns);
			continue;
		}

		/*
		 * After Ctrl-C the piped rows cannot be read again, so keep them and drop the mark.
		 */
		bool is_fatal = !rows_were_interrupted(importer->rows);

		log_message(is_fatal ? LOG_ERR : LOG_WARNING, "cannot place the mark '%s': %s",
			    mark->name, problem);
		if (is_fatal)
			return -EINVAL;
	}
	return 0;
}

static int finish(struct importer *importer)
{
	struct import_stream *stream = &importer->stream;
	/* With --rate or an exported file, the times are only known to within one step. */
	bool times_are_coarse = importer->options->log.rate_hz || importer->layout.exported.rail;

	stream->uncertainty_ns =
		MAX(importer->values.resolution_ns, times_are_coarse ? stream->step_ns : 0);

	int error = write_marks(importer)
			    ?: import_stream_finish(stream, importer->last_ns + importer->shift_ns);

	if (error)
		return error;
	FOR_EACH(rail, stream->rails, stream->rail_count) {
		if (rail_stats_sums(&(*rail)->stream_rail->forward.stats).measured_ns) {
			if (rows_were_interrupted(importer->rows))
				log_warning("interrupted; the trace has %s up to line %" PRIu64,
					    importer->name, importer->last_line);
			import_log_summary(importer);
			return 0;
		}
	}
	return rows_error(importer->rows, importer->last_line,
			  "nothing was measured: no two consecutive rows have a reading; %s",
			  importer->time_gaps ? "allow longer steps with --max-step"
					      : "export more rows, with every cell filled");
}

int import_csv(FILE *in, const char *name, const struct import_options *options, struct sink *sink)
{
	struct importer importer = { name, options,
				     rows_open(in, name, options->log.delimiter,
					       (uint64_t)options->log.skipped_lines) };
	const struct row *row;

	if (!importer.rows)
		return -EINVAL;

	int result = detect_layout(&importer.layout, importer.rows, &options->log)
			     ?: start(&importer, sink);

	while (!result && (result = rows_next(importer.rows, &row)) > 0) {
		result = row->line < importer.layout.first->line ? 0 : import_row(&importer, row);
		/* The sink has failed. Committing returns its error. */
		if (!result && writer_counts(importer.stream.writer)->dropped_blocks)
			result = writer_commit(importer.stream.writer) ?: -EIO;
	}
	result = result ?: finish(&importer);
	free(importer.watts);
	free(importer.max_volts);
	free(importer.footer_error);
	import_stream_done(&importer.stream);
	layout_done(&importer.layout);
	rows_free(importer.rows);
	return result;
}
