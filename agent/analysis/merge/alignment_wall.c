// SPDX-License-Identifier: Apache-2.0
/*
 * A trace's boot date is its wall-clock time minus its time since boot. NTP slews both clocks
 * alike, so the boot date stays constant unless the wall clock is set.
 */
#include "agent/analysis/merge/alignment_wall.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

/* Two boot dates that differ by at most this much count as the same boot. */
#define SAME_DATE_NS (100 * NS_PER_MS)
#define MAX_STEP_NS NS_PER_S

/* Returns true if the trace's times count from the start of an imported log, not from a boot. */
static bool is_imported(const struct trace_index *trace)
{
	FOR_EACH(rail, trace->rails.all, trace->rails.count)
		if (!(*rail)->note->imported && (*rail)->machine_clock == OWN_CLOCK)
			return false;
	FOR_EACH(rail, trace->rails.all, trace->rails.count)
		if ((*rail)->machine_clock == OWN_CLOCK)
			return true;
	return false;
}

/* Returns 0 if either boot date is unknown. */
static int64_t boot_date_difference_ns(const struct boot_date *a, const struct boot_date *b)
{
	if (!a->is_known || !b->is_known)
		return 0;
	return MAX(MAX(a->earliest_ns - b->latest_ns, b->earliest_ns - a->latest_ns), 0);
}

enum clock_relation clock_relation_of(const struct trace_index *trace,
				      const struct trace_index *other)
{
	if (is_imported(trace) || is_imported(other))
		return RELATION_OTHER_CLOCK;
	if (!trace_boot_id(trace) || !trace_boot_id(other))
		return RELATION_UNKNOWN;
	return trace_boot_id(trace) == trace_boot_id(other) ? RELATION_SAME_BOOT
							    : RELATION_OTHER_CLOCK;
}

bool alignment_warn_if_boot_dates_differ(const struct trace_index *trace,
					 const struct trace_index *reference)
{
	int64_t apart_ns =
		boot_date_difference_ns(&trace->clocks.boot_date, &reference->clocks.boot_date);

	if (apart_ns <= SAME_DATE_NS)
		return false;

	log_warning("%s is taken to be from the same boot as %s, though their wall clocks date it "
		    "%s apart; if it is, --same-clock says so, and if not, %s",
		    trace->path, reference->path, DURATION_TEXT(apart_ns),
		    trace_time_extent(trace).last_ns
			    ? "align it with --wall-clock, --mark or --offset"
		    : trace_time_extent(reference).last_ns
			    ? "name it first, and align the other with --wall-clock or --offset"
			    : "they cannot be aligned, since only rails and marks can be moved");
	return true;
}

static bool check_wall_clock_is_usable(const struct aligner *aligner,
				       const struct trace_index *trace)
{
	const struct boot_date *date = &trace->clocks.boot_date;
	AUTO_FREE char *why = NULL;

	if (!date->is_known)
		why = xasprintf("%s has no wall-clock time", trace->path);
	else if (date->latest_ns - date->earliest_ns > MAX_STEP_NS)
		why = xasprintf("the wall clock was set by %s during %s",
				DURATION_TEXT(date->latest_ns - date->earliest_ns), trace->path);
	if (why)
		alignment_log_failure(aligner->trace, aligner->request,
				      "%s; say how to align it with --mark, --sync or --offset",
				      why);
	return !why;
}

int aligner_add_wall_clock_point(struct aligner *aligner, int64_t margin_ns)
{
	const struct boot_date *in_trace = &aligner->trace->clocks.boot_date;
	const struct boot_date *in_reference = &aligner->reference->clocks.boot_date;
	int64_t time_ns = aligner->trace->first_ns;

	if (!check_wall_clock_is_usable(aligner, aligner->trace) ||
	    !check_wall_clock_is_usable(aligner, aligner->reference))
		return -EINVAL;
	alignment_add_point(
		aligner->alignment, "wall_clock",
		(struct sync_point){
			time_ns,
			saturated_sum(time_ns, in_trace->earliest_ns - in_reference->latest_ns),
			saturated_sum(time_ns, in_trace->latest_ns - in_reference->earliest_ns) },
		margin_ns);
	return 0;
}
