// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/stream_view.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "agent/analysis/summary.h"
#include "agent/core/stream_notes.h"
#include "base/clock.h"
#include "base/log.h"

/* Any busy machine misses a few deadlines. The trace counts them all. */
#define MISSES_WORTH_TELLING_PERCENT 1

static bool has_lane_with(const struct stream *stream, uint64_t samples)
{
	FOR_EACH_LANE(lane, stream)
		if (lane->forward.tally.samples >= samples)
			return true;
	return false;
}

bool stream_has_samples(const struct stream *stream)
{
	return has_lane_with(stream, 1);
}

bool stream_has_energy(const struct stream *stream)
{
	return has_lane_with(stream, 2);
}

/* The caller frees `rails`. */
static struct summary summarize(const struct stream *stream)
{
	struct summary summary = { xcalloc(2 * stream->lane_count, sizeof(*summary.rails)) };

	FOR_EACH_LANE(lane, stream) {
		const struct lane *parent = stream_parent_lane(stream, lane);
		struct summary_rail rail = {
			.name = lane->forward.name,
			.parent = parent ? parent->forward.name : NULL,
			.may_overlap = lane->rail->may_overlap,
			.simulated = lane->rail->simulated,
			.tally = lane->forward.tally,
		};

		summary.rails[summary.count++] = rail;
		if (!lane->reverse.name)
			continue;
		rail.name = lane->reverse.name;
		rail.reverse = true;
		rail.tally = lane->reverse.tally;
		summary.rails[summary.count++] = rail;
	}
	return summary;
}

void stream_show_progress(const struct stream *stream, int64_t duration_ns, uint64_t file_bytes)
{
	struct summary summary = summarize(stream);
	struct summary_total total = summary_total(&summary);
	AUTO_FREE char *goal =
		duration_ns ? xasprintf(" of %g", seconds_from_ns(duration_ns)) : NULL;
	AUTO_FREE char *energy =
		total.parts && !total.obstacle
			? xasprintf(", %.1f J, mean %.3g W", total.joules, total.mean_w)
			: NULL;
	struct winsize window = {};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);

	char line[window.ws_col ?: 80];

	/* Cut to fit, since a line that wraps cannot be redrawn. */
	(void)snprintf(
		line, sizeof(line), "%zu %srail%s: %.0f%s s%s, %" PRIu64 " KiB. Ctrl-C stops.",
		stream->lane_count, summary.count && summary.rails[0].simulated ? "simulated " : "",
		stream->lane_count == 1 ? "" : "s", seconds_from_ns(now_ns() - stream->start_ns),
		goal ?: "", energy ?: "", file_bytes / 1024);
	log_progress(line);
	free(summary.rails);
}

void stream_show_summary(const struct stream *stream, FILE *out)
{
	struct summary summary = summarize(stream);
	struct stream_loss loss = stream_loss(stream);
	uint64_t samples = 0;

	summary_print(&summary, out);
	(void)fflush(out);
	FOR_EACH(rail, summary.rails, summary.count)
		samples += rail->tally.samples;
	free(summary.rails);
	if (loss.missed_deadlines * 100 > samples * MISSES_WORTH_TELLING_PERCENT)
		log_warning("%" PRIu64 " of %" PRIu64 " deadlines were missed; the meters or this "
			    "machine may need a lower --rate",
			    loss.missed_deadlines, samples + loss.missed_deadlines);
	if (loss.dropped_samples)
		log_warning("%" PRIu64
			    " samples are not in the trace, because the output did not keep up",
			    loss.dropped_samples);
}
