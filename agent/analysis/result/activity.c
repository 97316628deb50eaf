// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/activity.h"

#include <sys/param.h>

#include "agent/analysis/result/activity_counters.h"
#include "agent/analysis/result/activity_processes.h"
#include "base/order.h"

int activity_read(struct indicators *indicators, struct warnings *notes, struct trace_index *index,
		  const struct slices *runs)
{
	return activity_read_counters(indicators, index, runs)
		       ?: activity_read_processes(indicators, notes, index, runs);
}

static struct slices slices_of_runs(const struct stat_result *result)
{
	const struct region_spool *regions = &result->report->regions;
	const struct stat_runs *runs = result->runs;
	struct slices slices = { xcalloc(regions->count, sizeof(struct span)) };

	FOR_EACH_REGION(region, regions) {
		size_t run = COUNT_WHILE(i, runs->count, runs->ids[i] < region->mark->id);

		if (run < runs->count && runs->ids[run] == region->mark->id)
			slices.spans[slices.span_count++] =
				(struct span){ region->start_ns, region->end_ns };
	}
	slices.count = MIN(slices.span_count, MAX_SLICES);
	return slices;
}

json_t *activity_of_runs_json(const struct stat_result *result)
{
	struct slices runs = slices_of_runs(result);
	struct indicators indicators = {};
	struct warnings notes = {};
	json_t *json = json_null();

	if (activity_read(&indicators, &notes, result->report->index, &runs) == 0) {
		indicators_sort(&indicators);
		json = indicators_json(&indicators);
		json_object_set_new(json, "notes", warnings_json(&notes));
	}
	indicators_done(&indicators);
	warnings_done(&notes);
	free(runs.spans);
	return json;
}
