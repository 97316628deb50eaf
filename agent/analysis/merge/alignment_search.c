// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/alignment_search.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/analysis/merge/alignment_marks.h"
#include "agent/analysis/merge/alignment_wall.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/order.h"
#include "base/random.h"
#include "base/text.h"
#include "proto/write/writer.h"

#define DEFAULT_MAX_DRIFT 200e-6
/* The most sync points that the fit keeps. Each new point is compared with all of them. */
#define MAX_KEPT_POINTS 1024
#define UNCERTAINTY_STEPS 4096

static int add_point_from_wall_clocks(struct aligner *aligner)
{
	const struct alignment_request *request = aligner->request;
	int64_t margin_ns = request->by_wall_clock ? request->wall_error_ns : DEFAULT_WALL_ERROR_NS;

	/* The margin applies to the whole trace, so it already includes any drift. */
	aligner->alignment->clock.rate.max_drift = 0;
	aligner->alignment->basis =
		xasprintf("by the wall clocks, assuming that they never differ by more than %s%s",
			  DURATION_TEXT(margin_ns),
			  request->by_wall_clock ? "" : " (a guess: set --wall-clock)");
	return aligner_add_wall_clock_point(aligner, margin_ns);
}

static char *describe_method_and_assumptions(const struct aligner *aligner)
{
	const struct alignment_request *request = aligner->request;
	bool has_marks = request->mark_count;
	bool has_given = request->point_count || request->by_offset;
	AUTO_FREE char *precision =
		request->has_max_error
			? xasprintf("to within %s", DURATION_TEXT(request->max_error_ns))
			: xstrdup("exactly (see --doubt)");

	return xasprintf("by %s%s%s, assuming %s%s%s %s, and a drift of at most %g ppm",
			 has_marks ? "marks" : "", has_marks && has_given ? " and " : "",
			 request->point_count ? "given times"
			 : request->by_offset ? "a given offset"
					      : "",
			 has_marks ? "that the shorter mark of a pair lies within the longer" : "",
			 has_marks && has_given ? " and " : "",
			 request->point_count ? "that the times hold"
			 : request->by_offset ? "that the offset holds at the trace's start"
					      : "",
			 precision, aligner->alignment->clock.rate.max_drift * 1e6);
}

static int add_requested_sync_points(struct aligner *aligner)
{
	const struct alignment_request *request = aligner->request;
	int64_t start_ns = trace_time_extent(aligner->trace).first_ns;
	int64_t moved_ns = start_ns + request->offset_ns;
	int error = 0;

	aligner->alignment->clock.rate.max_drift =
		request->has_max_drift ? request->max_drift : DEFAULT_MAX_DRIFT;
	aligner->alignment->basis = describe_method_and_assumptions(aligner);
	if (request->by_offset)
		alignment_add_point(aligner->alignment, "offset",
				    (struct sync_point){ start_ns, moved_ns, moved_ns },
				    request->max_error_ns);
	FOR_EACH(point, request->points, request->point_count)
		alignment_add_point(aligner->alignment, "given", *point, request->max_error_ns);
	FOR_EACH(name, request->marks, request->mark_count)
		error = error ?: aligner_add_points_from_marks(aligner, *name);
	return error;
}

static int by_ticks(const void *a, const void *b)
{
	return COMPARE(((const struct alignment_point *)a)->point.ticks,
		       ((const struct alignment_point *)b)->point.ticks);
}

/* Fails if the sync points imply that the clock jumped, which a boot clock never does. */
static int fit_clock_to_sync_points(struct aligner *aligner)
{
	struct alignment *alignment = aligner->alignment;

	SORT(alignment->points, alignment->point_count, by_ticks);
	alignment->timebase = timebase_new(&alignment->clock.rate, MAX_KEPT_POINTS);
	FOR_EACH(each, alignment->points, alignment->point_count) {
		if (!timebase_sync(alignment->timebase, &each->point))
			continue;
		return alignment_log_failure(
			aligner->trace, aligner->request,
			"its sync point at %.6f s contradicts the earlier ones; check that they "
			"are paired correctly, or raise --doubt or --max-drift",
			seconds_from_ns(each->point.ticks));
	}
	return 0;
}

/*
 * Returns an upper bound on the time uncertainty: the largest at evenly spaced times, plus the
 * drift that is possible between two of them.
 */
static int64_t greatest_uncertainty(const struct alignment *alignment, struct time_extent extent)
{
	int64_t step_ns = (extent.last_ns - extent.first_ns) / UNCERTAINTY_STEPS + 1;
	int64_t greatest_ns = alignment_convert_time(alignment, extent.last_ns).uncertainty_ns;

	for (int64_t time_ns = extent.first_ns; time_ns < extent.last_ns; time_ns += step_ns) {
		int64_t uncertainty_ns = alignment_convert_time(alignment, time_ns).uncertainty_ns;

		greatest_ns = MAX(greatest_ns, uncertainty_ns);
	}
	return greatest_ns + (int64_t)ceil((double)step_ns * alignment->clock.rate.max_drift);
}

static int check_and_log_alignment(struct aligner *aligner)
{
	struct alignment *alignment = aligner->alignment;
	const char *path = aligner->trace->path, *reference = aligner->reference->path;
	struct time_extent in_trace = trace_time_extent(aligner->trace),
			   in_reference = trace_time_extent(aligner->reference);
	struct time_extent moved = { alignment_convert_time(alignment, in_trace.first_ns).ns,
				     alignment_convert_time(alignment, in_trace.last_ns).ns };
	double drift, drift_uncertainty;

	if (moved.first_ns <= 0)
		return alignment_log_failure(
			aligner->trace, aligner->request,
			"it would start %.3f s before the clock of %s does; name it first",
			-seconds_from_ns(moved.first_ns), reference);
	alignment->start_ns = moved.first_ns;
	alignment->uncertainty_ns = greatest_uncertainty(alignment, in_trace);

	AUTO_FREE char *drifting = timebase_drift(alignment->timebase, &drift, &drift_uncertainty)
					   ? xasprintf(" with a drift of %+.1f +- %.1f ppm",
						       drift * 1e6, drift_uncertainty * 1e6)
					   : NULL;

	log_info("moved %s by %+.6f s%s: aligned to within %s, %s", path,
		 seconds_from_ns(moved.first_ns - in_trace.first_ns), drifting ?: "",
		 DURATION_TEXT(alignment->uncertainty_ns), alignment->basis);
	if (in_reference.last_ns &&
	    (moved.first_ns > in_reference.last_ns || moved.last_ns < in_reference.first_ns))
		log_warning(
			"%s and %s then have no time in common; if they should, the alignment is "
			"wrong",
			path, reference);
	return 0;
}

int alignment_find(struct aligner *aligner)
{
	aligner->alignment->clock =
		(struct foreign_clock){ random_uuid(),
					text_to_valid_utf8(path_file_name(aligner->trace->path),
							   EVENT_MAX_TEXT),
					{ .hz = 1e9 } };

	int error = alignment_request_has_points(aligner->request)
			    ? add_requested_sync_points(aligner)
			    : add_point_from_wall_clocks(aligner);

	return error ?: fit_clock_to_sync_points(aligner) ?: check_and_log_alignment(aligner);
}
