// SPDX-License-Identifier: Apache-2.0
/*
 * Marks of one name are paired in order, and of each pair the shorter is taken to lie within the
 * longer. So a region around `ssh DEVICE railtrace mark ...` bounds the offset with no guess.
 */
#include "agent/analysis/merge/alignment_marks.h"

#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"

static bool is_complete_local_mark_named(const struct trace_mark *mark, const char *name)
{
	return text_equal(mark->name, name) && mark->start_ns && mark->end_ns && !mark->machine;
}

/*
 * Returns true if a mark of this name was timed by the trace's own clock. A merged trace may also
 * have marks from other machines.
 */
static bool has_mark_on_own_clock(const struct trace_marks *marks, const char *name)
{
	FOR_EACH(mark, marks->all, marks->count)
		if (is_complete_local_mark_named(mark, name) && mark->clock == OWN_CLOCK)
			return true;
	return false;
}

/* The caller frees the list. */
static const struct trace_mark **list_marks_named(const struct trace_marks *marks, const char *name,
						  size_t *count)
{
	const struct trace_mark **list = xcalloc(marks->count, sizeof(*list));
	bool own_only = has_mark_on_own_clock(marks, name);

	*count = 0;
	FOR_EACH(mark, marks->all, marks->count)
		if (is_complete_local_mark_named(mark, name) &&
		    (!own_only || mark->clock == OWN_CLOCK))
			list[(*count)++] = mark;
	return list;
}

static int64_t mark_duration_ns(const struct trace_mark *mark)
{
	return mark->end_ns - mark->start_ns;
}

static void add_points_from_mark_pair(struct aligner *aligner, const struct trace_mark *in_trace,
				      const struct trace_mark *in_reference)
{
	int64_t margin_ns = aligner->request->max_error_ns +
			    trace_clocks_uncertainty_between_ns(&aligner->trace->foreign_clocks,
								in_trace->clock, OWN_CLOCK) +
			    trace_clocks_uncertainty_between_ns(&aligner->reference->foreign_clocks,
								in_reference->clock, OWN_CLOCK);
	/* How much longer the reference's mark is, and how much of that may be due to drift. */
	int64_t spare_ns = mark_duration_ns(in_reference) - mark_duration_ns(in_trace);
	double max_drift = aligner->alignment->clock.rate.max_drift;
	int64_t drift_ns =
		(int64_t)((double)mark_duration_ns(in_trace) * max_drift / (1 - max_drift));
	int64_t more_ns = MAX(drift_ns + spare_ns, 0), less_ns = MAX(drift_ns - spare_ns, 0);

	alignment_add_point(aligner->alignment, "mark",
			    (struct sync_point){ in_trace->start_ns,
						 in_reference->start_ns - less_ns,
						 in_reference->start_ns + more_ns },
			    margin_ns);
	if (mark_duration_ns(in_trace))
		alignment_add_point(
			aligner->alignment, "mark",
			(struct sync_point){ in_trace->end_ns, in_reference->end_ns - more_ns,
					     saturated_sum(in_reference->end_ns, less_ns) },
			margin_ns);
}

int aligner_add_points_from_marks(struct aligner *aligner, const char *name)
{
	const struct trace_index *trace = aligner->trace, *reference = aligner->reference;
	size_t count, reference_count;
	AUTO_FREE const struct trace_mark **in_trace =
		list_marks_named(&trace->marks, name, &count);
	AUTO_FREE const struct trace_mark **in_reference =
		list_marks_named(&reference->marks, name, &reference_count);

	if (!count || !reference_count) {
		log_error("%s has no instant or whole region named '%s'; 'railtrace report' lists "
			  "its marks",
			  count ? reference->path : trace->path, name);
		return -ENOENT;
	}
	if (count != reference_count) {
		log_error("cannot pair the marks '%s': %s has %zu, and %s has %zu; choose a name "
			  "that both have equally often, or give the pairs with --sync",
			  name, reference->path, reference_count, trace->path, count);
		return -EINVAL;
	}
	for (size_t i = 0; i < count; i++) {
		if (!mark_duration_ns(in_trace[i]) && !mark_duration_ns(in_reference[i]) &&
		    !aligner->request->has_max_error) {
			log_error("the marks '%s' are instants in both %s and %s, so nothing says "
				  "how far apart the two were made; say it with --doubt",
				  name, reference->path, trace->path);
			return -EINVAL;
		}
		add_points_from_mark_pair(aligner, in_trace[i], in_reference[i]);
	}
	return 0;
}
