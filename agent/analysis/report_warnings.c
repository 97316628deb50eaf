// SPDX-License-Identifier: Apache-2.0
#include <inttypes.h>
#include <math.h>

#include "agent/analysis/losses.h"
#include "agent/analysis/report_parts.h"
#include "agent/core/stream_notes.h"
#include "base/text.h"

enum {
	MAX_RAILS_TOLD = 10
};

static void add(void *context, char *sentence)
{
	struct report *report = context;

	APPEND(report->warnings, report->warning_count) = sentence;
}

/* Gives NULL if there is nothing to say. */
static char *doubt_of_rail(const struct report_rail *entry, const struct figures *figures)
{
	const struct trace_rail *rail = entry->rail;
	const struct rail_note *note = rail->gap_note;

	if (!rail->own_name)
		return xasprintf("%s has no descriptor, so Perfetto will not show it", rail->name);
	if (entry->falls)
		return xasprintf("the energy of %s fell %" PRIu64
				 " times; each is taken as a reset, and adds nothing",
				 rail->name, entry->falls);
	if (figures->gaps && !rail->forward)
		return xasprintf("%s has %" PRIu64
				 " gap%s (first cause: %s), so its energy may be too low",
				 rail->name, figures->gaps, figures->gaps == 1 ? "" : "s",
				 note->gaps[0].cause);
	if (note->stated_gaps > (int64_t)note->gap_count && !rail->forward)
		return xasprintf("%s had %" PRId64 " gaps whose events are not in the trace",
				 rail->name, note->stated_gaps - (int64_t)note->gap_count);
	if (isnan(figures->joules))
		return xasprintf("%s has too few samples in this span to give an energy",
				 rail->name);
	return NULL;
}

static void warn_of_rails(struct report *report)
{
	size_t count = 0;

	for (size_t i = 0; i < report->summary.count; i++) {
		char *sentence =
			doubt_of_rail(&report->rails[i], &report->summary.rails[i].figures);

		if (sentence && count++ < MAX_RAILS_TOLD)
			add(report, sentence);
		else
			free(sentence);
	}
	if (count > MAX_RAILS_TOLD)
		add(report,
		    xasprintf("%zu more rails have gaps or the like", count - MAX_RAILS_TOLD));
}

static void warn_of_stream(struct report *report, const struct stream_note *stream)
{
	if (stream->format_version > TRACE_FORMAT_VERSION)
		add(report, xasprintf("a newer railtrace wrote this trace, in format %" PRId64
				      "; upgrade to read all of it",
				      stream->format_version));
	if (stream->missed_deadlines)
		add(report, xasprintf("%" PRId64 " deadlines were missed while recording; counters "
				      "lose only detail by that",
				      stream->missed_deadlines));
	if (stream->dropped_samples)
		add(report, xasprintf("%" PRId64 " samples were dropped on the way to the trace; "
				      "their energy is in the next sample",
				      stream->dropped_samples));
	if (stream->lost_marks)
		add(report, xasprintf("%" PRId64 " marks were lost or refused, so regions may be "
				      "missing or lack an edge",
				      stream->lost_marks));
	FOR_EACH(warning, stream->warnings, stream->warning_count)
		add(report, xasprintf("the agent warned: %s", *warning));
	if (!stream->complete)
		add(report, xstrdup("a stream has no closing event: it is a snapshot, is still "
				    "running, or was killed"));
}

void report_find_warnings(struct report *report)
{
	const struct trace_notes *notes = &report->index->notes;

	losses_explain(report->index, add, report);
	warn_of_rails(report);
	FOR_EACH(stream, notes->streams, notes->stream_count)
		warn_of_stream(report, *stream);
	summary_explain(&report->summary, add, report);
}
