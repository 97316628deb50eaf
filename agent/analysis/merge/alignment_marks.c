// SPDX-License-Identifier: Apache-2.0
/*
 * Of each pair of marks, the shorter is taken to lie within the longer. So a region around
 * `ssh DEVICE railtrace mark ...` bounds the offset with no guess.
 */
#include "agent/analysis/merge/alignment_marks.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/analysis/merge/mark_pairing.h"
#include "base/log.h"

static int64_t mark_duration_ns(const struct trace_mark *mark)
{
	return mark->end_ns - mark->start_ns;
}

static void add_points_from_mark_pair(struct aligner *aligner, const struct trace_mark *in_trace,
				      const struct trace_mark *in_reference)
{
	struct offset_range offsets = offsets_of_mark_pair(aligner, in_trace, in_reference);
	int64_t earliest_ns = saturated_sum(in_trace->start_ns, offsets.low_ns);
	int64_t latest_ns = saturated_sum(in_trace->start_ns, offsets.high_ns);

	alignment_add_point(aligner->alignment, "mark",
			    (struct sync_point){ in_trace->start_ns, earliest_ns, latest_ns }, 0);
	if (!mark_duration_ns(in_trace))
		return;

	/* The range at the end mirrors that at the start. */
	int64_t later_ns = saturated_sum(latest_ns, -in_reference->start_ns);
	int64_t earlier_ns = saturated_sum(in_reference->start_ns, -MAX(earliest_ns, -INT64_MAX));

	alignment_add_point(aligner->alignment, "mark",
			    (struct sync_point){ in_trace->end_ns,
						 saturated_sum(in_reference->end_ns, -later_ns),
						 saturated_sum(in_reference->end_ns, earlier_ns) },
			    0);
}

int aligner_add_points_from_marks(struct aligner *aligner, const char *name)
{
	struct mark_list in_trace = {}, in_reference = {};
	int error = aligner_pair_marks(aligner, name, &in_trace, &in_reference);

	for (size_t i = 0; !error && i < in_trace.count; i++) {
		if (mark_duration_ns(&in_trace.all[i]) || mark_duration_ns(&in_reference.all[i]) ||
		    aligner->request->has_max_error) {
			add_points_from_mark_pair(aligner, &in_trace.all[i], &in_reference.all[i]);
			continue;
		}
		log_error("the marks '%s' are instants in both %s and %s, so nothing says how far "
			  "apart the two were made; say it with --doubt",
			  name, aligner->reference->path, aligner->trace->path);
		error = -EINVAL;
	}
	free(in_trace.all);
	free(in_reference.all);
	return error;
}
