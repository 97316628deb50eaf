// SPDX-License-Identifier: Apache-2.0
#include "agent/live/stream_view.h"

#include <inttypes.h>

#include "agent/output/summary.h"
#include "agent/record/rail_total.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

static struct summary summarize_stream(const struct stream *stream)
{
	struct summary summary = { xcalloc(2 * stream->rail_count, sizeof(*summary.rails)) };

	AUTO_FREE struct summary_rail **rows = xcalloc(stream->rail_slots, sizeof(*rows));

	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		rows[rail_from_spec(stream_rail->spec)->number] = &summary.rails[summary.count];
		summary.count += stream_rail->reverse.name ? 2 : 1;
	}
	FOR_EACH_STREAM_RAIL(stream_rail, stream) {
		const struct rail *rail = rail_from_spec(stream_rail->spec);
		const struct stream_rail *parent = stream_parent_rail(stream, stream_rail);
		struct summary_rail *row = rows[rail->number];

		row[0] = (struct summary_rail){
			.name = stream_rail->forward.name,
			.parent = parent ? rows[rail_from_spec(parent->spec)->number] : NULL,
			.facts = rail_total_facts(rail),
			.simulated = rail->simulated,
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
	summary_choose_total(&summary);
	return summary;
}

void stream_show_progress(const struct stream *stream, int64_t duration_ns, uint64_t file_bytes)
{
	struct summary summary = summarize_stream(stream);
	const struct total *total = &summary.total;
	AUTO_FREE char *limit =
		duration_ns ? xasprintf(" of %g", seconds_from_ns(duration_ns)) : NULL;
	AUTO_FREE char *energy =
		total->exists && !isnan(total->mean_w)
			? xasprintf(", %.1f J%s, mean %.3g W", total->joules,
				    total->partial ? " (partial)" : "", total->mean_w)
			: NULL;
	AUTO_FREE char *line =
		xasprintf("%zu %srail%s: %.0f%s s%s, %" PRIu64 " KiB. Ctrl-C stops.",
			  stream->rail_count, summary_is_simulated(&summary) ? "simulated " : "",
			  plural(stream->rail_count), seconds_from_ns(now_ns() - stream->start_ns),
			  limit ?: "", energy ?: "", file_bytes / 1024);

	log_progress(line);
	summary_done(&summary);
}

void stream_show_summary(const struct stream *stream, FILE *out)
{
	struct summary summary = summarize_stream(stream);

	summary_print(&summary, SUMMARY_PLAIN, out);
	summary_print_notes(&summary, out);
	(void)fflush(out);
	summary_done(&summary);
}
