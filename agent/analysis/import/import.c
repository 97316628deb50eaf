// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/import/import_stream.h"
#include "agent/analysis/import/import_values.h"
#include "agent/core/clock_notes.h"
#include "agent/core/limits.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"
#include "base/text.h"

/* A row or two that are late or lost are bridged. A step of more than this many is a hole. */
#define HOLE_STEPS 4
/* Together these keep a rail's microjoules within 64 bits. */
#define MAX_POWER_W 1e5
#define MAX_SPAN_NS (5 * 365 * 86400 * NS_PER_S)
#define MAX_FOOTER_ROWS 100
#define SUBSYSTEM "bench"

struct importer {
	const char *name;
	const struct import_options *options;
	struct rows *rows;
	struct layout layout;
	struct values values;
	struct import_stream stream;

	/* On the instrument's clock. `shift_ns` makes a trace's time of one. */
	int64_t first_ns, last_ns, shift_ns, max_step_ns;
	/* The rows of data so far, and the last one's line and watts. */
	uint64_t count, last_line;
	double *watts;
	uint64_t holes, first_hole_line;
	/* What is wrong with a row that may be the first of a footer, and how many have come. */
	char *doubt;
	uint64_t doubt_line, doubted_rows;
};

/* Takes the problem over. */
static int refuse(const struct importer *importer, const struct row *row, char *problem)
{
	int error = problem ? rows_refuse(importer->rows, row->line, "%s", problem) : 0;

	free(problem);
	return error;
}

static int by_size(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The upper quartile, since some instruments stamp their rows in bunches. */
static int64_t usual_step_ns(const struct importer *importer)
{
	size_t count, step_count = 0;
	const struct row *head = rows_head(importer->rows, &count);
	struct values values = importer->values;
	AUTO_FREE int64_t *steps = xcalloc(count, sizeof(*steps));
	int64_t last_ns = importer->first_ns, time_ns;

	for (const struct row *row = importer->layout.first; row < head + count; row++) {
		AUTO_FREE char *problem = values_time(&values, row, &time_ns);

		if (problem || time_ns <= last_ns)
			continue;
		steps[step_count++] = MIN(time_ns - last_ns, MAX_SPAN_NS);
		last_ns = time_ns;
	}
	SORT(steps, step_count, by_size);
	return step_count ? steps[(step_count - 1) * 3 / 4] : NS_PER_S;
}

static int start(struct importer *importer, struct sink *sink)
{
	const struct import_options *options = importer->options;
	const struct layout *layout = &importer->layout;
	struct import_stream *stream = &importer->stream;

	values_start(&importer->values, importer->rows, layout, options);
	if (layout->time &&
	    refuse(importer, layout->first,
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
		.step_ns = options->rate_hz ? llround(1e9 / options->rate_hz)
					    : usual_step_ns(importer),
		.period_ns = options->period_ns,
		.separate = options->separate,
	};
	importer->max_step_ns =
		options->rate_hz ? NEVER : options->max_step_ns ?: HOLE_STEPS * stream->step_ns;
	importer->watts = xcalloc(layout->rail_count, sizeof(*importer->watts));
	if (wall_ns)
		clock_write_wall_time(sink, stream->start_ns, wall_ns);
	import_stream_start(stream);
	FOR_EACH(rail, layout->rails, layout->rail_count)
		import_stream_add(stream, rail->name, SUBSYSTEM,
				  rail->reading->heading.quantity == QUANTITY_POWER
					  ? METHOD_POWER
					  : METHOD_VOLTAGE_CURRENT);
	return 0;
}

static char *read_watts(struct importer *importer, const struct row *row,
			const struct layout_rail *rail, double *watts, enum gap_cause *gap)
{
	const struct import_options *options = importer->options;
	enum quantity quantity = rail->reading->heading.quantity;
	double volts = quantity == QUANTITY_POWER ? 1 : options->volts, reading = 0;
	char *problem = values_reading(&importer->values, row, rail->reading, &reading, gap);

	if (!problem && rail->voltage)
		problem = values_reading(&importer->values, row, rail->voltage, &volts, gap);
	*watts = *gap ? INFINITY
		      : reading * volts / (quantity == QUANTITY_VOLTAGE ? options->shunt_ohms : 1);
	if (problem || *gap || fabs(*watts) <= MAX_POWER_W)
		return problem;
	return xasprintf("%s comes to %g W, which is over the limit of 100 kW; check its unit",
			 rail->reading->label, *watts);
}

static int take_readings(struct importer *importer, const struct row *row, int64_t time_ns)
{
	bool is_repeat = importer->count && time_ns == importer->last_ns;
	bool after_hole = time_ns - importer->last_ns > importer->max_step_ns;
	const struct column *channel = importer->layout.channel;

	if (channel && !text_equal(row_cell(row, channel->place),
				   row_cell(importer->layout.first, channel->place)))
		return rows_refuse(importer->rows, row->line,
				   "%s changes, so the rows are of several rails; give each rail a "
				   "column or a file of its own",
				   channel->label);
	if (after_hole && !importer->holes++)
		importer->first_hole_line = row->line;
	for (size_t i = 0; i < importer->layout.rail_count; i++) {
		struct import_rail *rail = importer->stream.rails[i];
		enum gap_cause gap = GAP_NONE;
		double watts;

		if (refuse(importer, row,
			   read_watts(importer, row, &importer->layout.rails[i], &watts, &gap)))
			return -EINVAL;
		if (is_repeat && watts != importer->watts[i])
			return rows_refuse(importer->rows, row->line,
					   "the time is that of line %" PRIu64
					   ", but the reading is not; export more digits of the "
					   "time, or give the rows a second with --rate HZ",
					   importer->last_line);
		importer->watts[i] = watts;
		if (gap || after_hole)
			import_rail_interrupt(rail, gap ?: GAP_NO_DATA);
		if (!gap && !is_repeat)
			import_rail_watts(rail, time_ns + importer->shift_ns, watts);
	}
	return 0;
}

/* `export` guards a name that looks like a formula with an apostrophe. */
static char *exported_text(const struct row *row, const struct column *column)
{
	const char *cell = row_cell(row, column->place);

	cell += cell[0] == '\'' && cell[1] && strchr("=+-@", cell[1]);
	return text_clean(cell, MAX_NAME_BYTES + strlen(REVERSE_SUFFIX));
}

static struct import_rail *exported_rail(struct importer *importer, const struct row *row)
{
	const struct export_columns *columns = &importer->layout.exported;
	struct import_stream *stream = &importer->stream;
	AUTO_FREE char *name = exported_text(row, columns->rail);

	FOR_EACH(rail, stream->rails, stream->rail_count)
		if (text_equal((*rail)->lane->forward.name, name))
			return *rail;
	if (!*name || stream->rail_count == 2 * MAX_RAILS)
		return NULL;

	AUTO_FREE char *subsystem = exported_text(row, columns->subsystem);

	/* The file does not say how the energy was measured, so no more is claimed than this. */
	return import_stream_add(stream, name, subsystem, METHOD_POWER);
}

static int take_exported(struct importer *importer, const struct row *row, int64_t time_ns)
{
	const struct export_columns *columns = &importer->layout.exported;
	struct import_rail *rail = exported_rail(importer, row);
	struct number number;

	if (!rail)
		return rows_refuse(importer->rows, row->line,
				   "the rail has no name, or is one too many; export fewer with "
				   "--rails");
	if (refuse(importer, row, values_number(&importer->values, row, columns->energy, &number)))
		return -EINVAL;

	double uj = round(number_value(&number, (struct unit){ .exponent = 6, .multiple = 1 }));

	if (!(uj >= (double)rail->energy.forward.uj && uj < 0x1p63))
		return rows_refuse(
			importer->rows, row->line,
			"the energy of %s falls, or is too large; export the trace again",
			rail->lane->forward.name);
	rail->rail.simulated |= !text_equal(row_cell(row, columns->simulated->place), "0");
	if (!text_equal(row_cell(row, columns->gap->place), "0"))
		import_rail_interrupt(rail, GAP_NO_DATA);
	import_rail_total(rail, time_ns + importer->shift_ns, (uint64_t)uj);
	return 0;
}

/* A cell too many or too few may have moved the others into the wrong columns. */
static char *check_width(const struct importer *importer, const struct row *row)
{
	const struct layout *layout = &importer->layout;
	size_t needed = layout->exported.rail ? layout->column_count : layout->least_cells,
	       width = row->count;

	FOR_EACH(rail, layout->rails, layout->rail_count)
		needed = MAX(needed,
			     MAX(rail->reading->place, rail->voltage ? rail->voltage->place : 0) +
				     1);
	while (width > layout->column_count && !*row->cells[width - 1])
		width--;
	if (width >= needed && width <= layout->column_count)
		return NULL;
	return xasprintf(
		"the row has %zu cell%s, but the %s has %zu; %s", width, width == 1 ? "" : "s",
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

/* Gives what keeps the row from being one of data. */
static char *find_time(struct importer *importer, const struct row *row, int64_t *time_ns)
{
	double rate_hz = importer->options->rate_hz;
	char *problem = check_width(importer, row);

	if (problem || !rate_hz)
		return problem ?: values_time(&importer->values, row, time_ns);
	*time_ns = importer->first_ns +
		   llround(fmin((double)importer->count * 1e9 / rate_hz, 2 * (double)MAX_SPAN_NS));
	return NULL;
}

static int take_row(struct importer *importer, const struct row *row)
{
	int64_t time_ns = 0;

	if (repeats_heading(importer, row))
		return 0;
	if (!isdigit((unsigned char)row->cells[0][0]) && is_new_heading(importer, row))
		return rows_refuse(
			importer->rows, row->line,
			"this header has other units than the first; split the file here");
	if (row_is_comment(row))
		return 0;

	char *problem = find_time(importer, row, &time_ns);

	if (problem && !importer->doubt) {
		importer->doubt = problem;
		importer->doubt_line = row->line;
	} else {
		free(problem);
	}
	if (importer->doubt)
		return problem && importer->count && ++importer->doubted_rows <= MAX_FOOTER_ROWS &&
				       (importer->doubted_rows == 1 ||
					!cell_is_value(row->cells[0]))
			       ? 0
			       : rows_refuse(importer->rows, importer->doubt_line, "%s",
					     importer->doubt);
	if (importer->options->rate_hz && importer->count && row->after_blank)
		return rows_refuse(
			importer->rows, row->line - 1,
			"with --rate, a blank row may or may not be a lost sample; remove "
			"it, or write NaN in it");
	if (time_ns < importer->last_ns)
		return rows_refuse(importer->rows, row->line,
				   "the time is before that of line %" PRIu64
				   "; sort the rows by time, or split the file where the clock "
				   "starts again",
				   importer->last_line);
	if (time_ns - importer->first_ns > MAX_SPAN_NS)
		return rows_refuse(importer->rows, row->line,
				   "the time is over 5 years after the first row's; check it, and "
				   "its unit");

	int error = importer->layout.exported.rail ? take_exported(importer, row, time_ns)
						   : take_readings(importer, row, time_ns);

	importer->count++;
	importer->last_ns = time_ns;
	importer->last_line = row->line;
	return error;
}

static int write_marks(struct importer *importer)
{
	FOR_EACH(mark, importer->options->marks, importer->options->mark_count) {
		int64_t time_ns = 0;
		AUTO_FREE char *problem = values_typed_time(&importer->values, mark->time,
							    importer->first_ns, &time_ns);

		if (!problem && (time_ns < importer->first_ns || time_ns > importer->last_ns))
			problem =
				xasprintf("'%s' is outside the %g s of the rows; write a time as "
					  "in the file, or as in +2.5s from the first row",
					  mark->time,
					  seconds_from_ns(importer->last_ns - importer->first_ns));
		if (problem) {
			log_error("cannot place the mark '%s': %s", mark->name, problem);
			return -EINVAL;
		}
		import_stream_mark(&importer->stream, mark->name, time_ns + importer->shift_ns);
	}
	return 0;
}

static void tell_of_rail(const struct importer *importer, size_t place)
{
	const struct lane *lane = importer->stream.rails[place]->lane;
	const struct tally *tally = &lane->forward.tally;
	double joules = (double)(tally->last_uj - tally->first_uj) / 1e6;

	if (importer->layout.rails) {
		const struct layout_rail *rail = &importer->layout.rails[place];
		AUTO_FREE char *volts = xasprintf("%g V", importer->options->volts);
		bool is_power = lane->rail->method == METHOD_POWER;

		log_info("%s: %.6g J, from %s%s%s", rail->name, joules, rail->reading->label,
			 is_power ? "" : " times ",
			 is_power	 ? ""
			 : rail->voltage ? rail->voltage->label
					 : volts);
		if (!is_power && strcasestr(rail->reading->heading.title, "rms"))
			log_warning(
				"%s is an RMS value, so this is apparent power, which may be above "
				"the real one; import a column of power if there is one",
				rail->reading->label);
	}
	if (tally->gaps > importer->holes)
		log_warning("%s has %" PRIu64 " gap%s where the file has no reading; no energy is "
			    "made up there",
			    lane->forward.name, tally->gaps, tally->gaps == 1 ? "" : "s");
	if (lane->reverse.tally.last_uj > tally->last_uj)
		log_warning("most of the energy is in %s, since the readings are negative",
			    lane->reverse.name);
}

static void tell(const struct importer *importer)
{
	bool is_wall = importer->options->start_ns ||
		       values_are_wall_times(&importer->values, importer->first_ns);

	for (size_t i = 0; i < importer->stream.rail_count; i++)
		tell_of_rail(importer, i);
	if (importer->holes)
		log_warning(
			"the time jumps by more than %g s before line %" PRIu64 " (%" PRIu64
			" such in all), and no energy is counted there; to bridge longer steps, "
			"use --max-step",
			seconds_from_ns(importer->max_step_ns), importer->first_hole_line,
			importer->holes);
	if (importer->doubt)
		log_warning("%s:%" PRIu64 ": this and the rest are left out as a footer: %s",
			    importer->name, importer->doubt_line, importer->doubt);
	if (importer->values.calendar.assumed_zone)
		log_info("the dates have no zone, so they are taken for local time; set TZ for "
			 "another");
	log_info("%" PRIu64 " rows over %g s; in the trace, %s at %g s", importer->count,
		 seconds_from_ns(importer->last_ns - importer->first_ns),
		 is_wall ? "the first is" : "the instrument's time 0 is",
		 seconds_from_ns(is_wall ? importer->stream.start_ns : importer->shift_ns));
}

static int finish(struct importer *importer)
{
	struct import_stream *stream = &importer->stream;
	int error = write_marks(importer)
			    ?: import_stream_finish(stream, importer->last_ns + importer->shift_ns);

	if (error)
		return error;
	FOR_EACH(rail, stream->rails, stream->rail_count) {
		if ((*rail)->lane->forward.tally.measured_ns) {
			tell(importer);
			return 0;
		}
	}
	return rows_refuse(importer->rows, importer->last_line,
			   "nothing was measured: no two rows in a row have a reading; %s",
			   importer->holes ? "allow longer steps with --max-step"
					   : "export more rows, with every cell filled");
}

int import_csv(FILE *in, const char *name, const struct import_options *options, struct sink *sink)
{
	struct importer importer = { name, options,
				     rows_open(in, name, options->delimiter,
					       (uint64_t)options->skipped_lines) };
	const struct row *row;

	if (!importer.rows)
		return -EINVAL;

	int result =
		layout_find(&importer.layout, importer.rows, options) ?: start(&importer, sink);

	while (!result && (result = rows_next(importer.rows, &row)) > 0) {
		result = row->line < importer.layout.first->line ? 0 : take_row(&importer, row);
		/* The sink has failed, and its commit says how. */
		if (!result && writer_counts(importer.stream.writer)->dropped_blocks)
			result = writer_commit(importer.stream.writer) ?: -EIO;
	}
	result = result ?: finish(&importer);
	free(importer.watts);
	free(importer.doubt);
	import_stream_done(&importer.stream);
	layout_done(&importer.layout);
	rows_free(importer.rows);
	return result;
}
