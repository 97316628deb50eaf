// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/import/exported_rows.h"
#include "agent/energy/stream_events.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hal/logs/reader/log_reader.h"

/* A step between rows of more than this many usual steps is a gap. Shorter ones are bridged. */
#define MAX_USUAL_STEPS 4
/* Without --same-time, one reading in this many may repeat a time with another value. */
#define RARE_REPEATS 20
#define SUBSYSTEM "bench"

/* A rail's latest reading is held back, since the next may have the same time. */
struct held {
	struct log_reading reading;
	/* How many values were added up in `reading.value`. */
	unsigned merged;
	/*
	 * Its readings so far, those that repeated a time with another value, and the long steps.
	 */
	uint64_t count, repeats, time_gaps;
};

struct importer {
	const char *name;
	const struct import_options *options;
	struct log_reader *reader;
	const struct log_description *description;
	struct import_stream stream;
	/* One for each of the log's rails. */
	struct held *held;
	size_t held_count;
	/* Times on the instrument's clock. Add `shift_ns` to get a time in the trace. */
	int64_t last_ns, shift_ns, max_step_ns;
	/* The longest of the steps that were too long, for each power of two. */
	int64_t jumps_ns[64];
	uint64_t last_line, first_gap_line, first_repeat_line;
	bool is_export, was_interrupted;
};

static void on_start(void *context, const struct log_description *description)
{
	struct importer *importer = context;
	const struct import_options *options = importer->options;
	struct import_stream *stream = &importer->stream;
	int64_t wall_ns = options->start_ns
				  ?: description->has_wall_times ? description->first_ns
								 : 0;

	importer->description = description;
	importer->last_ns = description->first_ns;
	importer->shift_ns = wall_ns ? NS_PER_S - description->first_ns
				     : (MAX(-description->first_ns, 0) / NS_PER_S + 1) * NS_PER_S;
	stream->start_ns = description->first_ns + importer->shift_ns;
	stream->step_ns = description->step_ns ?: NS_PER_S;
	importer->max_step_ns = options->max_step_ns ?: MAX_USUAL_STEPS * stream->step_ns;
	if (description->has_rate)
		importer->max_step_ns = NEVER;
	if (wall_ns)
		write_wall_time(stream->sink, stream->start_ns, wall_ns);
	import_stream_start(stream);
	write_metadata_events(stream->writer, options->metadata, stream->start_ns);
}

static void write_held(struct importer *importer, const struct held *held)
{
	static const enum gap_cause causes[] = { [LOG_GAP_NO_DATA] = GAP_NO_DATA,
						 [LOG_GAP_BAD_VALUE] = GAP_BAD_VALUE,
						 [LOG_GAP_RESET] = GAP_RESET };
	const struct log_reading *reading = &held->reading;
	struct import_rail *rail = importer->stream.rails[reading->rail->index];
	int64_t time_ns = reading->time_ns + importer->shift_ns;

	if (reading->gap)
		import_rail_mark_gap(rail, causes[reading->gap]);
	if (isnan(reading->value))
		return;
	if (reading->rail->method == METHOD_COUNTER)
		import_rail_add_total(rail, time_ns, import_energy_from_uj(reading->value * 1e6));
	else
		import_rail_add_watts(rail, time_ns,
				      held->merged == 1 ? reading->value
							: reading->value / held->merged);
}

static char *merge_reading(struct importer *importer, struct held *held,
			   const struct log_reading *reading)
{
	double *sum = &held->reading.value;

	held->reading.gap = held->reading.gap ?: reading->gap;
	if (isnan(reading->value))
		return NULL;
	if (reading->rail->method == METHOD_COUNTER || isnan(*sum)) {
		*sum = reading->value;
		return NULL;
	}
	if (held->merged == 1 && reading->value == *sum && !importer->description->averages)
		return NULL;
	*sum += reading->value;
	held->merged++;
	importer->first_repeat_line = importer->first_repeat_line ?: reading->line;
	if (++held->repeats * RARE_REPEATS <= held->count || importer->description->averages)
		return NULL;
	return xasprintf(
		"the time is that of line %" PRIu64
		", but the reading is not; add --same-time mean "
		"if the time has too few digits, --rate HZ if the rows are also evenly spaced, "
		"or --split COLUMN if they are of several rails",
		held->reading.line);
}

__attribute__((flatten)) static char *on_reading(void *context, const struct log_reading *reading)
{
	struct importer *importer = context;

	while (importer->held_count < importer->description->rail_count) {
		const struct log_rail *rail = importer->description->rails[importer->held_count];

		APPEND(importer->held, importer->held_count) = (struct held){};
		import_stream_add(&importer->stream, rail->name, SUBSYSTEM, rail->method);
	}

	struct held *held = &importer->held[reading->rail->index];
	int64_t step_ns = held->count ? reading->time_ns - held->reading.time_ns : 0;

	importer->last_ns = MAX(importer->last_ns, reading->time_ns);
	importer->last_line = reading->line;
	if (held->count++) {
		if (!step_ns)
			return merge_reading(importer, held, reading);
		write_held(importer, held);
	}
	held->reading = *reading;
	held->merged = 1;
	/* A counter has counted through a long step. */
	if (step_ns > importer->max_step_ns && reading->rail->method != METHOD_COUNTER) {
		int64_t *jump_ns = &importer->jumps_ns[ilogb((double)step_ns)];

		*jump_ns = MAX(*jump_ns, step_ns);
		held->reading.gap = reading->gap ?: LOG_GAP_NO_DATA;
		held->time_gaps++;
		importer->first_gap_line = importer->first_gap_line ?: reading->line;
	}
	return NULL;
}

static char *on_exported_row(void *context, const struct log_exported_row *row)
{
	struct importer *importer = context;

	importer->is_export = true;
	importer->last_ns = row->time_ns;
	importer->last_line = row->line;
	return exported_row_import(&importer->stream, row, row->time_ns + importer->shift_ns);
}

static void on_note(void *context, int priority, const char *message)
{
	log_message(priority, "%s", message);
}

static int write_marks(struct importer *importer)
{
	int64_t first_ns = importer->description->first_ns;

	FOR_EACH(mark, importer->options->marks, importer->options->mark_count) {
		int64_t time_ns = 0;
		AUTO_FREE char *problem =
			log_reader_parse_time(importer->reader, mark->time, &time_ns);

		if (!problem && (time_ns < first_ns || time_ns > importer->last_ns))
			problem = xasprintf("'%s' is outside the %g s of the rows; write a time as "
					    "in the file, or as in +2.5s from the first row",
					    mark->time,
					    seconds_from_ns(importer->last_ns - first_ns));
		if (!problem) {
			import_stream_mark(&importer->stream, mark->name,
					   time_ns + importer->shift_ns);
			continue;
		}
		/* After Ctrl-C the piped rows cannot be read again, so drop only the mark. */
		log_message(importer->was_interrupted ? LOG_WARNING : LOG_ERR,
			    "cannot place the mark '%s': %s", mark->name, problem);
		if (!importer->was_interrupted)
			return -EINVAL;
	}
	return 0;
}

static void log_rail(const struct importer *importer, size_t index)
{
	const struct stream_rail *rail = importer->stream.rails[index]->stream_rail;
	const struct rail_stats *stats = &rail->forward.stats;
	double reverse_uj = energy_sum_rise((struct energy_sum){}, rail->reverse.stats.last);

	if (!importer->is_export && rail_stats_sums(stats).measured_ns)
		log_info("%s: %.6g J, from %s", rail->forward.name,
			 energy_sum_rise(stats->first, stats->last) / 1e6,
			 importer->description->rails[index]->source);
	else if (!importer->is_export)
		log_warning("%s: nothing was measured, from %s", rail->forward.name,
			    importer->description->rails[index]->source);
	if (!importer->is_export && reverse_uj > 0)
		log_info("%s: %.6g J, from its negative readings", rail->reverse.name,
			 reverse_uj / 1e6);
	if (stats->gaps > (importer->is_export ? 0 : importer->held[index].time_gaps))
		log_warning("%s has %" PRIu64 " gap%s where the file has no reading",
			    rail->forward.name, stats->gaps, plural(stats->gaps));
	if (energy_sum_less(stats->last, rail->reverse.stats.last))
		log_warning("most of the energy is in %s, since the readings are negative",
			    rail->reverse.name);
}

/* Returns a --max-step that bridges the shortest jumps, up to one that is far longer than those. */
static double suggested_max_step_s(const struct importer *importer)
{
	int64_t step_ns = 0;

	FOR_EACH(jump_ns, importer->jumps_ns, COUNT_OF(importer->jumps_ns))
		if (!step_ns || *jump_ns / MAX_USUAL_STEPS <= step_ns)
			step_ns = MAX(step_ns, *jump_ns);

	/* Round up to two digits. */
	double digit_ns = pow(10, floor(log10((double)step_ns)) - 1);

	return ceil((double)step_ns / digit_ns) * digit_ns / 1e9;
}

static void log_summary(const struct importer *importer)
{
	const struct log_description *description = importer->description;
	bool is_wall = importer->options->start_ns || description->has_wall_times;
	uint64_t time_gaps = 0, repeats = 0;

	if (importer->was_interrupted)
		log_warning("interrupted; the trace has %s up to line %" PRIu64, importer->name,
			    importer->last_line);
	for (size_t i = 0; i < importer->stream.rail_count; i++)
		log_rail(importer, i);
	FOR_EACH(held, importer->held, importer->held_count) {
		time_gaps = MAX(time_gaps, held->time_gaps);
		repeats = MAX(repeats, held->repeats);
	}
	if (time_gaps)
		log_warning("the time jumps by more than %g s before line %" PRIu64 " (%" PRIu64
			    " in all), and no energy is counted there; if the instrument "
			    "ran meanwhile, as one does that logs only changes, add --max-step %gs",
			    seconds_from_ns(importer->max_step_ns), importer->first_gap_line,
			    time_gaps, suggested_max_step_s(importer));
	if (repeats)
		log_warning("line %" PRIu64 " repeats a time (%" PRIu64
			    " in all); readings with one time are averaged",
			    importer->first_repeat_line, repeats);
	log_info("%" PRIu64 " rows over %g s, timed by %s; in the trace, %s at %g s",
		 description->row_count, seconds_from_ns(importer->last_ns - description->first_ns),
		 description->time_source, is_wall ? "the first is" : "the instrument's time 0 is",
		 seconds_from_ns(is_wall ? importer->stream.start_ns : importer->shift_ns));
}

static int finish(struct importer *importer)
{
	struct import_stream *stream = &importer->stream;
	/* With a rate or an exported file, the times are only known to within one step. */
	bool times_are_coarse = importer->description->has_rate || importer->is_export;

	FOR_EACH(held, importer->held, importer->held_count)
		if (held->count)
			write_held(importer, held);
	stream->uncertainty_ns =
		MAX(importer->description->resolution_ns, times_are_coarse ? stream->step_ns : 0);

	int error = write_marks(importer)
			    ?: import_stream_finish(stream, importer->last_ns + importer->shift_ns);

	if (error)
		return error;
	FOR_EACH(rail, stream->rails, stream->rail_count) {
		if (rail_stats_sums(&(*rail)->stream_rail->forward.stats).measured_ns) {
			log_summary(importer);
			return 0;
		}
	}
	log_error("%s:%" PRIu64
		  ": nothing was measured: no two consecutive rows have a reading; %s",
		  importer->name, importer->last_line,
		  importer->first_gap_line ? "allow longer steps with --max-step"
					   : "export more rows, with every cell filled");
	return -EINVAL;
}

static int read_all(struct importer *importer, FILE *in)
{
	struct text_file file = { in };
	struct bytes text = {};
	struct writer *const *writer = &importer->stream.writer;
	const char *problem = NULL;
	int result, sink_error = 0;

	while (!problem && !sink_error && (result = text_file_read(&file, &text)) > 0) {
		problem = log_reader_feed(importer->reader, text.data, text.size, 0);
		text.size = 0;
		/* The sink has failed. Committing returns its error. */
		if (!problem && *writer && writer_counts(*writer)->dropped_blocks)
			sink_error = writer_commit(*writer) ?: -EIO;
	}
	importer->was_interrupted = file.interrupted;
	if (!result)
		problem = log_reader_end(importer->reader, file.interrupted);
	if (problem)
		log_error("%s", problem);
	else if (result == -EILSEQ)
		log_error("%s is not plain UTF-16; save it as UTF-8", importer->name);
	else if (result < 0)
		log_error("cannot read %s: %s", importer->name, strerror(-result));
	bytes_done(&text);
	return sink_error ?: problem || result ? -EINVAL : 0;
}

int import_log(FILE *in, const char *name, const struct import_options *options, struct sink *sink)
{
	static const struct log_handler handler = { on_start, on_reading, on_note,
						    on_exported_row };
	struct importer importer = {
		name,
		options,
		.stream = { sink, name, .period_ns = options->period_ns,
			    .separate = options->separate },
	};

	importer.reader = log_reader_new(name, &options->log, &handler, &importer);

	int error = read_all(&importer, in) ?: finish(&importer);

	import_stream_done(&importer.stream);
	log_reader_free(importer.reader);
	free(importer.held);
	return error;
}
