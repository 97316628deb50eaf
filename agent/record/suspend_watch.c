// SPDX-License-Identifier: Apache-2.0
#include "agent/record/suspend_watch.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"

/* A fuel gauge may repeat its old value for a moment after a resume. */
#define GAUGE_SETTLE_NS (3 * NS_PER_S)
/* If the rail has counted all but this share of the gauge's change, the gauge adds nothing. */
#define MIN_UNCOUNTED_SHARE 0.01

struct gauge_reading {
	int64_t time_ns;
	/* The energy drawn so far, by the gauge and by the rail's own readings. */
	double gauge_j, rail_j;
	double step_j;
	int64_t epoch;
};

struct gauge_watch {
	struct gauge_reading last, next;
	/* The last reading before a suspend whose energy is yet to be written, and the resume. */
	struct gauge_reading before;
	int64_t resumed_ns;
};

void suspend_watch_done(struct suspend_watch *watch)
{
	wakeup_sources_done(&watch->wakeup_sources);
	free(watch->gauges);
}

static void read_gauges(struct suspend_watch *watch, const struct suspend_watch_input *input)
{
	FOR_EACH(gauge, watch->gauges, watch->gauge_count)
		gauge->next = (struct gauge_reading){};
	FOR_EACH(active, input->meters->active_meters, input->meters->active_meter_count) {
		const struct fuel_gauge_state *state = &(*active)->meter->gauge;

		if (!state->epoch)
			continue;

		const struct rail *rail = input->context->rails.all[(*active)->pollers[0].rail];

		while (watch->gauge_count <= rail->number)
			APPEND(watch->gauges, watch->gauge_count) = (struct gauge_watch){};
		watch->gauges[rail->number].next = (struct gauge_reading){
			now_ns(),
			(double)state->drawn_uj / 1e6,
			((double)rail->status.forward_uj - (double)rail->status.reverse_uj) / 1e6,
			(double)state->step_uj / 1e6,
			state->epoch,
		};
	}
}

/*
 * The suspend's energy is the gauge's drop, minus what the rail measured while awake. The gauge
 * lags behind the rail, so all of that awake energy counts as a possible error.
 */
static void write_gauge_drop(const struct suspend_watch_input *input, uint32_t rail,
			     struct gauge_watch *gauge)
{
	const struct gauge_reading *before = &gauge->before, *after = &gauge->last;
	double drop_j = after->gauge_j - before->gauge_j, awake_j = after->rail_j - before->rail_j;
	bool is_known = before->epoch && before->epoch == after->epoch && drop_j &&
			(drop_j - awake_j) / drop_j > MIN_UNCOUNTED_SHARE;

	gauge->resumed_ns = 0;
	FOR_EACH(stream, input->streams, is_known ? input->stream_count : 0) {
		const struct stream_rail *recorded = stream_find_rail(*stream, rail);
		struct event event = event_new(EVENT_GAUGE_DROP, after->time_ns);

		if (!recorded || before->time_ns < (*stream)->start_ns)
			continue;
		event_add(&event, ARG_RAIL, recorded->forward.name);
		event_add(&event, ARG_SESSION_UUID,
			  writer_session_uuid(recorded->writer, recorded->forward.handle));
		event_add(&event, ARG_START_NS, before->time_ns);
		event_add(&event, ARG_ENERGY_J, drop_j - awake_j);
		event_add(&event, ARG_ERROR_J, after->step_j + fabs(awake_j));
		writer_write_event((*stream)->writer, &event);
	}
}

static void follow_gauges(struct suspend_watch *watch, const struct suspend_watch_input *input,
			  bool resumed, bool ending)
{
	FOR_EACH(gauge, watch->gauges, watch->gauge_count) {
		uint32_t rail = (uint32_t)(gauge - watch->gauges);

		if (resumed && gauge->resumed_ns)
			write_gauge_drop(input, rail, gauge);
		if (resumed) {
			gauge->before = gauge->last;
			gauge->resumed_ns = watch->checked_ns;
		}
		gauge->last = gauge->next;
		if (gauge->resumed_ns &&
		    (ending || watch->checked_ns - gauge->resumed_ns >= GAUGE_SETTLE_NS))
			write_gauge_drop(input, rail, gauge);
	}
}

static const char *sysfs_of(const struct suspend_watch_input *input)
{
	return input->context->sources.sysfs ?: "/sys";
}

static void write_suspend(struct suspend_watch *watch, const struct suspend_watch_input *input,
			  int64_t time_ns, int64_t asleep_ns)
{
	int64_t awake_ns = MAX(watch->checked_ns, input->awake_ns);
	AUTO_FREE char *reason = wake_reason_read(&watch->wakeup_sources, sysfs_of(input),
						  awake_ns - watch->asleep_ns);
	AUTO_FREE char *text = reason ? text_to_valid_utf8(reason, EVENT_MAX_TEXT) : NULL;

	FOR_EACH(stream, input->streams, input->stream_count) {
		struct event event = event_new(EVENT_SUSPEND, time_ns);

		if ((*stream)->rail_count)
			event_add(&event, ARG_SESSION_UUID,
				  writer_session_uuid((*stream)->writer, 0));
		event_add(&event, ARG_START_NS, awake_ns);
		event_add(&event, ARG_ASLEEP_NS, asleep_ns);
		event_add(&event, ARG_REASON, text);
		writer_write_event((*stream)->writer, &event);
	}
}

void suspend_watch_check(struct suspend_watch *watch, const struct suspend_watch_input *input,
			 bool ending)
{
	/* In this order, a reading is from before a suspend unless the clocks show that suspend. */
	read_gauges(watch, input);

	int64_t time_ns = now_ns(), monotonic_ns = clock_ns(CLOCK_MONOTONIC);
	int64_t asleep_ns = time_ns - monotonic_ns;
	bool resumed = watch->has_wakeup_counts && input->stream_count &&
		       asleep_ns > watch->asleep_ns + SHORTEST_SUSPEND_NS;

	if (resumed)
		write_suspend(watch, input, time_ns, asleep_ns - watch->asleep_ns);
	if (input->stream_count && !watch->has_wakeup_counts)
		wakeup_sources_read(&watch->wakeup_sources, sysfs_of(input));
	watch->has_wakeup_counts = input->stream_count;
	watch->asleep_ns = watch->checked_ns ? MAX(watch->asleep_ns, asleep_ns) : asleep_ns;
	watch->checked_ns = time_ns;
	follow_gauges(watch, input, resumed, ending);
}
