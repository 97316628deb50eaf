// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/alignment.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"

void alignment_done(struct alignment *alignment)
{
	timebase_free(alignment->timebase);
	free((char *)alignment->clock.name);
	free(alignment->points);
	free(alignment->basis);
}

struct moment alignment_convert_time(const struct alignment *alignment, int64_t time_ns)
{
	struct moment moment = { time_ns };

	if (alignment_shifts_times(alignment))
		timebase_convert(alignment->timebase, time_ns, &moment);
	return moment;
}

struct moment alignment_convert_time_clamped(const struct alignment *alignment, int64_t time_ns)
{
	struct moment moment = alignment_convert_time(alignment, time_ns);

	moment.ns = MIN(MAX(moment.ns, 1), (int64_t)MAX_TRACE_TIME_NS);
	return moment;
}

void alignment_add_point(struct alignment *alignment, const char *way, struct sync_point point,
			 int64_t margin_ns)
{
	point.earliest_ns = saturated_sum(point.earliest_ns, -margin_ns);
	point.latest_ns = saturated_sum(point.latest_ns, margin_ns);
	PUSH(alignment->points, alignment->point_count, alignment->point_capacity) =
		(struct alignment_point){ point, way };
}

struct time_extent trace_time_extent(const struct trace_index *trace)
{
	struct time_extent extent = { MIN(trace->first_ns ?: NEVER, trace->marks.first_ns ?: NEVER),
				      MAX(trace->last_ns, trace->marks.last_ns) };

	extent.first_ns = MIN(extent.first_ns, extent.last_ns);
	return extent;
}

uint64_t trace_boot_id(const struct trace_index *trace)
{
	FOR_EACH(stream, trace->notes.streams, trace->notes.stream_count)
		if ((*stream)->boot_id && !(*stream)->machine)
			return (*stream)->boot_id;
	return 0;
}

int alignment_log_failure(const struct trace_index *trace, const struct alignment_request *request,
			  const char *format, ...)
{
	AUTO_FREE char *why = FORMAT_ARGS(format);

	if (alignment_is_requested(request))
		log_error("cannot move %s: %s; or keep its times with --same-clock", trace->path,
			  why);
	else
		log_warning("%s is from another clock, but its times are left as they are: %s",
			    trace->path, why);
	return -EINVAL;
}
