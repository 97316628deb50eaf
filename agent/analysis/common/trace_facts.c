// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/trace_facts.h"

#include <math.h>

#include "agent/clock/timebase.h"
#include "base/text.h"

#define FIT_POINTS 64

struct clock_fit clock_fit_from_note(const struct clock_note *clock)
{
	struct clock_fit fit = { .drift = NAN, .drift_uncertainty = NAN };
	size_t first = 0;

	if (clock->relay) {
		fit.has_offset = true;
		fit.offset_ns = clock->relay->offset_ns;
		fit.offset_uncertainty_ns = clock->alignment_ns;
		return fit;
	}
	for (size_t i = 0; i < clock->sync_count; i++)
		first = clock->syncs[i].step ? i : first;
	if (!clock->rate.hz || !clock->sync_count)
		return fit;

	struct timebase *timebase = timebase_new(&clock->rate, FIT_POINTS);
	int64_t ticks = clock->syncs[clock->sync_count - 1].point.ticks;
	long double shown_ns = (long double)ticks * (1e9L / clock->rate.hz);
	struct moment last;

	for (size_t i = first; i < clock->sync_count; i++)
		timebase_sync(timebase, &clock->syncs[i].point);
	fit.has_offset =
		timebase_convert(timebase, ticks, &last) && fabsl(shown_ns) < MAX_TRACE_TIME_NS - 1;
	if (fit.has_offset) {
		fit.offset_ns = last.ns - llroundl(shown_ns);
		fit.offset_uncertainty_ns = last.uncertainty_ns;
	}
	timebase_drift(timebase, &fit.drift, &fit.drift_uncertainty);
	timebase_free(timebase);
	return fit;
}

struct total_facts total_facts_from_rail_note(const struct rail_note *note)
{
	struct total_facts facts = {
		.has_scope = note->scope,
		.counter = text_equal(note->method, method_name(METHOD_COUNTER)),
		.imported = note->imported,
		.may_overlap = note->may_overlap,
		.separate = note->separate,
		.excludes = note->excludes,
		.sibling_group = note->sibling_group,
		.mirror_group = note->mirror_group,
		.mirror_confirmed = note->mirror_confirmed,
	};

	for (enum scope each = SCOPE_UNKNOWN; each <= SCOPE_SYSTEM; each++)
		if (text_equal(note->scope, scope_name(each)))
			facts.scope = each;
	return facts;
}
