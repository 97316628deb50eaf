// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report_warnings.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "agent/analysis/common/losses.h"
#include "agent/output/table.h"
#include "base/text.h"

enum {
	MAX_RAILS_LISTED = 10,
	/* The limit on warnings. It keeps the search for duplicate warnings fast. */
	MAX_WARNINGS = 1000,
};

/* Allows two sample periods to be missing, since a slow rail may start late and end early. */
bool rail_covers_only_part_of_report(const struct report *report, const struct report_rail *entry)
{
	const struct trace_rail *rail = entry->rail;
	int64_t missing_ns =
		MAX(rail->first_ns - report->from_ns, 0) + MAX(report->to_ns - rail->last_ns, 0);

	return missing_ns > 2 * trace_rail_period_ns(rail) &&
	       missing_ns > (report->to_ns - report->from_ns) / 20;
}

/* Returns the most serious warning about the rail, which the caller frees, or NULL. */
static char *rail_warning(const struct report *report, const struct report_rail *entry,
			  const struct figures *figures)
{
	const struct trace_rail *rail = entry->rail;
	const struct rail_note *note = rail->gap_note;

	if (!rail->own_name)
		return xasprintf("%s has no descriptor, so Perfetto will not show it", rail->name);
	if (rail->has_two_names)
		return xasprintf(
			"%s has two names, so it may be two streams with no uuid, mixed up",
			rail->name);
	if (entry->decreases)
		return xasprintf(
			"the energy of %s falls (times: %" PRIu64
			"), by a reset or by damage; that adds nothing, but other damage may",
			rail->name, entry->decreases);
	if (figures->gaps && !rail->forward)
		return xasprintf("%s has %" PRIu64
				 " gap%s (first cause: %s), so its energy may be too low",
				 rail->name, figures->gaps, plural(figures->gaps),
				 entry->estimate.gap_cause ?: note->gaps[0].cause);
	if (note->stated_gaps > (int64_t)note->gap_count && !rail->forward)
		return xasprintf("%s had %" PRId64 " gaps whose events are not in the trace",
				 rail->name, note->stated_gaps - (int64_t)note->gap_count);
	if (isnan(figures->joules))
		return xasprintf("%s has too few samples in this span to give an energy",
				 rail->name);
	if (report->summary.rails[entry - report->rails].in_total &&
	    rail_covers_only_part_of_report(report, entry))
		return xasprintf("%s was recorded for only part of the time, and so is its share "
				 "of the total",
				 rail->name);
	return NULL;
}

static void add_rail_warnings(struct report *report)
{
	size_t count = 0;

	for (size_t i = 0; i < report->summary.count; i++) {
		char *message =
			rail_warning(report, &report->rails[i], &report->summary.rails[i].figures);

		if (message && count++ < MAX_RAILS_LISTED)
			warnings_add_and_free(&report->warnings, message);
		else
			free(message);
	}
	if (count > MAX_RAILS_LISTED)
		warnings_add(&report->warnings, "%zu more rails have gaps or the like",
			     count - MAX_RAILS_LISTED);
}

/* Warns only once: about the first region that is too short, and its slowest meter. */
static void warn_of_short_regions(struct report *report)
{
	AUTO_FREE char *name = NULL;
	int64_t duration_ns = 0;
	const struct summary_rail *slowest = NULL;
	size_t count = 0;

	FOR_EACH_REGION(region, &report->regions) {
		bool too_short = false;

		for (size_t i = 0; i < report->summary.count; i++) {
			const struct summary_rail *rail = &report->summary.rails[i];

			if (!(region->energy[i].quality_flags & QUALITY_TOO_SHORT) ||
			    region->clipped)
				continue;
			too_short = true;
			if (!count && (!slowest ||
				       rail->figures.resolution_s > slowest->figures.resolution_s))
				slowest = rail;
		}
		if (too_short && !count++) {
			name = xstrdup(region->mark->name);
			duration_ns = region->duration_ns;
		}
	}
	if (!slowest)
		return;

	AUTO_FREE char *others = count > 1 ? xasprintf(" (and so are %zu more)", count - 1) : NULL;

	warnings_add(&report->warnings,
		     "the region %s, of %s, is too short for %s%s, which resolves %s; "
		     "repeat the work until it takes at least %s",
		     name, DURATION_TEXT(duration_ns), slowest->name, others ?: "",
		     AMOUNT_TEXT(slowest->figures.resolution_s, "s"),
		     AMOUNT_TEXT(figures_shortest_job_s(&slowest->figures), "s"));
}

static void warn_if_count_nonzero(struct report *report, const char *what, int64_t count)
{
	if (count)
		warnings_add(&report->warnings, "%s: %" PRId64, what, count);
}

static void add_stream_warnings(struct report *report, const struct stream_note *stream)
{
	if (stream->format_version > TRACE_FORMAT_VERSION)
		warnings_add(&report->warnings,
			     "a newer railtrace wrote this trace, in format %" PRId64
			     "; upgrade to read all of it",
			     stream->format_version);
	warn_if_count_nonzero(report, "missed deadlines, across which polled power is interpolated",
			      stream->missed_deadlines);
	warn_if_count_nonzero(report, "dropped samples, whose energy is in the next sample",
			      stream->dropped_samples);
	warn_if_count_nonzero(report,
			      "lost or refused marks, so regions may be missing or lack an edge",
			      stream->lost_marks);
	FOR_EACH(warning, stream->warnings.all, stream->warnings.count)
		warnings_add(&report->warnings, "the agent warned: %s", *warning);
	if (!stream->complete && !losses_stream_ended_early(report->index, stream))
		warnings_add(&report->warnings,
			     "a stream has no closing event: it is a snapshot, is still "
			     "running, or was killed");
}

static void add_clock_warnings(struct report *report, const struct clock_note *clock)
{
	const char *name = clock->name ?: "an unnamed clock";
	size_t steps = clock_note_steps(clock);

	if (clock->basis)
		warnings_add(&report->warnings, "%s was aligned to within %s, %s", name,
			     DURATION_TEXT(clock->alignment_ns), clock->basis);
	if (steps)
		warnings_add(&report->warnings,
			     "the clock %s stepped (times: %zu); just before a step, times "
			     "may be further off than stated",
			     name, steps);
}

void report_find_warnings(struct report *report)
{
	const struct trace_notes *notes = &report->index->notes;

	report->warnings.limit = MAX_WARNINGS;
	losses_add_warnings(report->index, &report->warnings);
	warn_if_count_nonzero(
		report,
		"places where the trace says that packets were lost, and with them perhaps marks "
		"or gaps",
		(int64_t)report->index->losses);
	add_rail_warnings(report);
	warn_of_short_regions(report);
	FOR_EACH(stream, notes->streams, notes->stream_count)
		add_stream_warnings(report, *stream);
	FOR_EACH(clock, report->index->foreign_clocks.all, report->index->foreign_clocks.count)
		add_clock_warnings(report, *clock);
	report->warnings.limit = 0;
	if (report->warnings.count == MAX_WARNINGS)
		warnings_add(&report->warnings, "any further warnings are left out");
	summary_add_warnings(&report->summary, &report->warnings);
}
