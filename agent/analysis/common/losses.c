// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/losses.h"

#include <inttypes.h>
#include <sys/param.h>

#include "agent/analysis/common/walk.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum {
	MAX_PARSE_ERRORS_LISTED = 5,
	MAX_WARNINGS_LOGGED = 1000,
};

/* A daemon that joins a tracing session later than this after its start gets a warning. */
#define LATE_START_NS NS_PER_S
/* How long Perfetto's traced may take to end a session, as it waits for its other producers. */
#define SLOW_END_NS (6 * NS_PER_S)

/*
 * Returns the stream's rail with the latest sample. Rails whose stream is unknown count too, since
 * a ring buffer may have overwritten their descriptions.
 */
static const struct trace_rail *rail_with_latest_sample(const struct trace_index *index,
							const struct stream_note *stream)
{
	const struct trace_rail *latest = NULL;

	FOR_EACH(rail, index->rails.all, index->rails.count)
		if (((*rail)->note->stream == stream || !(*rail)->note->stream) &&
		    (!latest || (*rail)->last_ns > latest->last_ns))
			latest = *rail;
	return latest;
}

/* Returns true if the samples stop earlier than the rate and a slow session end can explain. */
static bool samples_stop_early(const struct trace_rail *rail, int64_t end_ns)
{
	return (end_ns - rail->last_ns - SLOW_END_NS) / 2 > trace_rail_period_ns(rail);
}

static struct session_span tracing_session_at(const struct trace_index *index, uint32_t machine,
					      int64_t time_ns)
{
	return relay_clocks_are_comparable(&index->relays, machine, 0)
		       ? trace_session_at(&index->session, time_ns)
		       : (struct session_span){};
}

bool losses_stream_ended_early(const struct trace_index *index, const struct stream_note *stream)
{
	int64_t end_ns =
		stream->complete
			? 0
			: tracing_session_at(index, stream->machine, stream->start_ns).end_ns;

	if (!end_ns || !index->session.cloned)
		return end_ns;

	const struct trace_rail *rail = rail_with_latest_sample(index, stream);

	return rail && samples_stop_early(rail, end_ns);
}

static char *early_end_message(const struct trace_session *session, struct session_span span,
			       int64_t last_ns)
{
	const char *cause = "the daemon died or hung before the session ended";

	if (session->too_small_bytes)
		cause = "the session's buffer dropped the daemon's data";
	else if (session->filled)
		cause = "a buffer of the session became full (raise size_kb), or the daemon died";
	return xasprintf("%s: its samples stop %s before the end of a session of %s, so its energy "
			 "covers only part of the session",
			 cause, DURATION_TEXT(MAX(span.end_ns - last_ns, 0)),
			 DURATION_TEXT(span.end_ns - span.start_ns));
}

static void warn_of_late_start_or_early_end(const struct trace_index *index,
					    const struct stream_note *stream,
					    struct warnings *warnings)
{
	struct session_span span = tracing_session_at(index, stream->machine, stream->start_ns);

	if (span.start_ns && stream->start_ns - span.start_ns > LATE_START_NS) {
		warnings_add(warnings,
			     "a daemon joined %s after the session began, so its energy "
			     "covers only part of the session",
			     DURATION_TEXT(stream->start_ns - span.start_ns));
	}
	if (losses_stream_ended_early(index, stream)) {
		const struct trace_rail *rail = rail_with_latest_sample(index, stream);

		warnings_add_and_free(warnings,
				      early_end_message(&index->session, span,
							rail ? rail->last_ns : stream->start_ns));
	}
}

static void warn_of_incomplete_sessions(const struct trace_index *index, struct warnings *warnings)
{
	if (index->session.too_small_bytes)
		warnings_add(warnings,
			     "traced dropped chunks that were larger than the session's "
			     "buffer of %" PRIu64 " KiB; set size_kb to 256 or more",
			     index->session.too_small_bytes / 1024);
	FOR_EACH(stream, index->notes.streams, index->notes.stream_count)
		warn_of_late_start_or_early_end(index, *stream, warnings);

	const struct trace_rail *rail =
		index->notes.stream_count ? NULL : rail_with_latest_sample(index, NULL);
	struct session_span span = rail ? tracing_session_at(index, rail->machine, rail->last_ns)
					: (struct session_span){};

	if (span.end_ns && samples_stop_early(rail, span.end_ns))
		warnings_add_and_free(warnings,
				      early_end_message(&index->session, span, rail->last_ns));
}

static bool has_data_from_other_machine(const struct trace_index *index, uint32_t machine)
{
	FOR_EACH(rail, index->rails.all, index->rails.count)
		if ((*rail)->machine != machine)
			return true;
	return index->marks.count &&
	       (index->marks.lowest_machine != machine || index->marks.highest_machine != machine);
}

static void warn_of_unsynced_machines(const struct trace_index *index, struct warnings *warnings)
{
	uint32_t machine = 0;

	/* The rails are sorted by machine. */
	FOR_EACH(rail, index->rails.all, index->rails.count) {
		if ((*rail)->machine == machine)
			continue;
		machine = (*rail)->machine;

		const struct relay_clock *relay = relay_clocks_find(&index->relays, machine);

		if (relay && !relay->rounds)
			warnings_add(warnings,
				     "the clock sync of machine %" PRIu32
				     " has no round trip, so its times are late by an "
				     "unknown delay",
				     machine);
		else if (!relay && has_data_from_other_machine(index, machine))
			warnings_add(warnings,
				     "machine %" PRIu32
				     " is unaligned: the trace has no remote_clock_sync "
				     "for it, so its times are on its own clock; connect "
				     "it through traced_relay",
				     machine);
	}
}

void losses_add_warnings(const struct trace_index *index, struct warnings *warnings)
{
	FOR_EACH(parse_error, index->parse_errors,
		 MIN(index->parse_error_count, MAX_PARSE_ERRORS_LISTED))
		warnings_add_and_free(warnings, reader_explain_parse_error(parse_error->parse_error,
									   parse_error->offset,
									   parse_error->size));
	if (index->parse_error_count > MAX_PARSE_ERRORS_LISTED)
		warnings_add(warnings,
			     "it is damaged in %zu more places, which 'railtrace verify' lists",
			     index->parse_error_count - MAX_PARSE_ERRORS_LISTED);
	if (index->samples_without_time)
		warnings_add(warnings,
			     "samples left out, being malformed or having no time that "
			     "converts to BOOTTIME: %" PRIu64,
			     index->samples_without_time);
	if (index->samples_past_limit)
		warnings_add(warnings,
			     "%" PRIu64 " samples are left out: they pass the limit of "
			     "%d rails, %d uuids or index %d",
			     index->samples_past_limit, TRACE_MAX_RAILS, TRACE_MAX_UUIDS,
			     TRACE_MAX_INDEX);
	if (index->notes.lost_records)
		warnings_add(warnings,
			     "the kernel dropped %" PRIu64
			     " scheduling records, so who ran meanwhile is unknown",
			     index->notes.lost_records);
	warn_of_incomplete_sessions(index, warnings);
	warn_of_unsynced_machines(index, warnings);
}

void losses_log_warnings(const struct trace_index *index)
{
	struct warnings warnings = { .limit = MAX_WARNINGS_LOGGED };

	losses_add_warnings(index, &warnings);
	FOR_EACH(warning, warnings.all, warnings.count)
		log_warning("%s: %s", index->path, *warning);
	warnings_done(&warnings);
}

struct trace_index *trace_require_rails(struct trace_index *index)
{
	if (!index)
		return NULL;
	losses_log_warnings(index);
	if (index->rails.count)
		return index;
	FOR_EACH(stream, index->notes.streams, index->notes.stream_count)
		FOR_EACH(warning, (*stream)->warnings.all, (*stream)->warnings.count)
			log_warning("%s: the agent warned: %s", index->path, *warning);
	if (index->notes.stream_count)
		log_error("%s has no samples, though railtrace took part in it; 'railtrace list' "
			  "shows the rails that you can choose",
			  index->path);
	else
		log_error("%s is a Perfetto trace, but has no samples of power rails; record it "
			  "with the data source railtrace while 'railtrace daemon' runs, or on "
			  "Android with "
			  "android.power and collect_power_rails",
			  index->path);
	trace_index_free(index);
	return NULL;
}
