// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/stream_view.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "agent/analysis/common/summary.h"
#include "agent/record/rail_total.h"
#include "agent/record/stream_notes.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* Any busy machine misses a few deadlines. The trace counts them all. */
#define MISSES_WORTH_TELLING_PERCENT 1

static bool has_rail_with(const struct stream *stream, uint64_t samples)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (stream_rail->forward.stats.samples >= samples)
			return true;
	return false;
}

bool stream_has_samples(const struct stream *stream)
{
	return has_rail_with(stream, 1);
}

bool stream_has_energy(const struct stream *stream)
{
	return has_rail_with(stream, 2);
}

bool stream_is_simulated(const struct stream *stream)
{
	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		if (rail_from_spec(stream_rail->spec)->simulated)
			return true;
	return false;
}

static struct summary summarize(const struct stream *stream)
{
	struct summary summary = { xcalloc(2 * stream->rail_count, sizeof(*summary.rails)) };

	AUTO_FREE struct summary_rail **rows = xcalloc(stream->rail_slots, sizeof(*rows));

	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		rows[rail_from_spec(stream_rail->spec)->number] = &summary.rails[summary.count];
		summary.count += stream_rail->reverse.name ? 2 : 1;
	}
	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		const struct stream_rail *parent = stream_parent_rail(stream, stream_rail);
		struct summary_rail *row = rows[rail_from_spec(stream_rail->spec)->number];

		row[0] = (struct summary_rail){
			.name = stream_rail->forward.name,
			.parent = parent ? rows[rail_from_spec(parent->spec)->number] : NULL,
			.facts = rail_total_facts(rail_from_spec(stream_rail->spec)),
			.simulated = rail_from_spec(stream_rail->spec)->simulated,
			.reverse_rail = stream_rail->reverse.name ? &row[1] : NULL,
			.figures = figures_from_stats(&stream_rail->forward.stats),
		};
		if (stream_rail->reverse.name)
			row[1] = (struct summary_rail){
				stream_rail->reverse.name, row->parent, .reverse = true,
				.figures = figures_from_stats(&stream_rail->reverse.stats)
			};
	}
	stream_omit_unrecorded(stream, &summary.total);
	summary_decide_total(&summary);
	return summary;
}

void stream_show_line(const char *text)
{
	struct winsize window = {};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);

	char line[window.ws_col ?: 80];

	/* Cut to fit, since a line that wraps cannot be redrawn. */
	(void)snprintf(line, sizeof(line), "%s", text);
	log_progress(line);
}

void stream_show_progress(const struct stream *stream, int64_t duration_ns, uint64_t file_bytes)
{
	struct summary summary = summarize(stream);
	const struct total *total = &summary.total;
	AUTO_FREE char *goal =
		duration_ns ? xasprintf(" of %g", seconds_from_ns(duration_ns)) : NULL;
	AUTO_FREE char *energy =
		total->exists && !isnan(total->mean_w)
			? xasprintf(", %.1f J%s, mean %.3g W", total->joules,
				    total->partial ? " (partial)" : "", total->mean_w)
			: NULL;
	AUTO_FREE char *line = xasprintf(
		"%zu %srail%s: %.0f%s s%s, %" PRIu64 " KiB. Ctrl-C stops.", stream->rail_count,
		summary_is_simulated(&summary) ? "simulated " : "",
		stream->rail_count == 1 ? "" : "s", seconds_from_ns(now_ns() - stream->start_ns),
		goal ?: "", energy ?: "", file_bytes / 1024);

	stream_show_line(line);
	summary_done(&summary);
}

void stream_show_summary(const struct stream *stream, FILE *out)
{
	struct summary summary = summarize(stream);

	summary_print(&summary, SUMMARY_PLAIN, out);
	summary_print_notes(&summary, out);
	(void)fflush(out);
	summary_done(&summary);
	stream_warn_of_loss(stream);
}

void stream_warn_of_loss(const struct stream *stream)
{
	struct stream_loss loss = stream_loss(stream);
	uint64_t samples = 0;

	FOR_EACH_STREAM_RAIL(stream_rail, stream)
		samples += stream_rail->forward.stats.samples + stream_rail->reverse.stats.samples;
	if (loss.missed_deadlines * 100 > samples * MISSES_WORTH_TELLING_PERCENT)
		log_warning("%" PRIu64 " of %" PRIu64 " deadlines were missed; the meters or this "
			    "machine may need a lower --rate",
			    loss.missed_deadlines, samples + loss.missed_deadlines);
	if (stream->lost_marks)
		log_warning(
			"%" PRIu64
			" marks were lost or refused, so regions may be missing or lack an edge",
			stream->lost_marks);
	if (loss.dropped_samples)
		log_warning("%" PRIu64
			    " samples are not in the trace, because the output did not keep up",
			    loss.dropped_samples);
}
