// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import_summary.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* The largest shunt voltage that common current monitors can measure. */
#define MAX_SHUNT_VOLTS 0.32

static void log_rail(const struct importer *importer, size_t index)
{
	const struct stream_rail *stream_rail = importer->stream.rails[index]->stream_rail;
	const struct rail_stats *stats = &stream_rail->forward.stats;
	double joules = energy_sum_rise(stats->first, stats->last) / 1e6;

	if (importer->layout.rails) {
		const struct layout_rail *rail = &importer->layout.rails[index];
		AUTO_FREE char *volts = xasprintf("%g V", importer->options->log.volts);
		bool is_power = stream_rail->spec->method == METHOD_POWER;

		log_info("%s: %.6g J, from %s%s%s", rail->name, joules, rail->reading->label,
			 is_power ? "" : " times ",
			 is_power	 ? ""
			 : rail->voltage ? rail->voltage->label
					 : volts);
		if (rail->voltage && importer->max_volts[index] <= MAX_SHUNT_VOLTS)
			log_warning("%s is never above %g V; if it is the drop across a shunt, "
				    "give the supply's voltage with --voltage",
				    rail->voltage->label, importer->max_volts[index]);
		if (!is_power && strcasestr(rail->reading->heading.title, "rms"))
			log_warning(
				"%s is an RMS value, so this is apparent power, which may be above "
				"the real one; import a column of power if there is one",
				rail->reading->label);
	}
	if (stats->gaps > importer->time_gaps)
		log_warning("%s has %" PRIu64
			    " gap%s where the file has no reading; no energy is counted there",
			    stream_rail->forward.name, stats->gaps, plural(stats->gaps));
	if (energy_sum_less(stats->last, stream_rail->reverse.stats.last))
		log_warning("most of the energy is in %s, since the readings are negative",
			    stream_rail->reverse.name);
}

void import_log_summary(const struct importer *importer)
{
	bool is_wall = importer->options->start_ns ||
		       values_are_wall_times(&importer->values, importer->first_ns);

	for (size_t i = 0; i < importer->stream.rail_count; i++)
		log_rail(importer, i);
	FOR_EACH(column, importer->layout.columns, importer->layout.column_count)
		if (column->heading.is_auxiliary && column->heading.quantity >= QUANTITY_POWER &&
		    !layout_uses(&importer->layout, column))
			log_info("left out %s, which looks like a limit, a peak or the like",
				 column->label);
	if (importer->time_gaps)
		log_warning("the time jumps by more than %g s before line %" PRIu64 " (%" PRIu64
			    " such jumps in all), and no energy is counted there; to bridge longer "
			    "steps, "
			    "use --max-step",
			    seconds_from_ns(importer->max_step_ns), importer->first_gap_line,
			    importer->time_gaps);
	if (importer->footer_error)
		log_warning("%s:%" PRIu64 ": this and the rest are left out as a footer: %s",
			    importer->name, importer->footer_line, importer->footer_error);
	if (importer->values.calendar.assumed_zone)
		log_info("the dates have no zone, so local time is assumed; set TZ for "
			 "another");
	log_info("%" PRIu64 " rows over %g s; in the trace, %s at %g s", importer->count,
		 seconds_from_ns(importer->last_ns - importer->first_ns),
		 is_wall ? "the first is" : "the instrument's time 0 is",
		 seconds_from_ns(is_wall ? importer->stream.start_ns : importer->shift_ns));
}
