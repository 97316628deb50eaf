// SPDX-License-Identifier: Apache-2.0
/* A report's total, with the meters and rails that the trace names but has no samples of. */
#include <string.h>

#include "agent/analysis/report/report.h"
#include "base/alloc.h"
#include "base/order.h"

static int by_stream_and_name(const void *first, const void *second)
{
	const struct rail_note *a = first, *b = second;

	return COMPARE((uintptr_t)a->stream, (uintptr_t)b->stream) ?: strcmp(a->name, b->name);
}

static bool has_note(void **tree, const struct stream_note *stream, const char *name)
{
	return name &&
	       tree_find(tree, &(struct rail_note){ .stream = stream, .name = (char *)name },
			 by_stream_and_name);
}

static void keep_note(void *note)
{
}

static bool is_reported(const struct report *report, const struct stream_note *stream)
{
	FOR_EACH(rail, report->rails, report->summary.count)
		if (rail->rail->note->stream == stream)
			return true;
	return false;
}

static void omit_unrecorded(struct report *report, const char *patterns, void **sampled)
{
	const struct trace_notes *notes = &report->index->notes;
	struct total *total = &report->summary.total;

	FOR_EACH(each, notes->rails, notes->rail_count) {
		const struct rail_note *note = *each;

		if (note->stream && !note->reverse_of &&
		    !has_note(sampled, note->stream, note->name) &&
		    !has_note(sampled, note->stream, note->parent))
			total_omit(total, note->name,
				   report_chooses(patterns, note, note->name) ? TOTAL_NO_READINGS
									      : TOTAL_NOT_CHOSEN,
				   NULL);
	}
	FOR_EACH(stream, notes->streams, notes->stream_count) {
		if (!(*stream)->omission_count || !is_reported(report, *stream))
			continue;
		/* A new configuration may have brought a rail in later. */
		FOR_EACH(omission, (*stream)->omissions, (*stream)->omission_count)
			if (!has_note(sampled, *stream, omission->name))
				total_omit(total, omission->name, omission->reason,
					   omission->detail);
	}
}

void report_decide_total(struct report *report, const char *patterns)
{
	const struct trace_rails *rails = &report->index->rails;
	void *sampled = NULL;

	FOR_EACH(rail, rails->all, rails->count)
		if ((*rail)->note->stream)
			tree_add(&sampled, (void *)(*rail)->note, by_stream_and_name);
	omit_unrecorded(report, patterns, &sampled);
	tdestroy(sampled, keep_note);
	summary_decide_total(&report->summary);
}

double report_total_net_j(const struct report *report, const struct report_region *region)
{
	double net_j = 0;
	bool reverses = false;

	for (size_t i = 0; i < report->summary.count; i++) {
		const struct summary_rail *rail = &report->summary.rails[i];

		if (!rail->in_total)
			continue;
		if (rail->reverse_rail)
			net_j += report_net_j(report, i, region);
		else
			net_j += region ? region->energy[i].joules : rail->figures.joules;
		reverses |= rail->reverse_rail != NULL;
	}
	return reverses ? net_j : NAN;
}
