// SPDX-License-Identifier: Apache-2.0
/* What must hold for all that is read from a trace, whatever its bytes. */
#pragma once

#include <math.h>

#include "agent/analysis/common/walk.h"
#include "proto/read/system/counters.h"
#include "proto/read/system/schedule.h"
#include "tests/fuzz/fuzz.h"

static inline void take_interval(void *context, const struct trace_rail *rail,
				 const struct interval *interval)
{
	struct interval *last = &((struct interval *)context)[rail->number];

	CHECK(interval->start_ns > 0 && !energy_sum_less(interval->end, interval->start));
	CHECK(interval->start.uj == last->end.uj && interval->start.fj == last->end.fj);
	CHECK(!(interval->watts < 0) && !isinf(interval->watts));
	if (last->end_ns)
		CHECK(interval->start_ns == last->end_ns && interval->end_ns > interval->start_ns);
	*last = *interval;
}

/* Each rail's intervals follow on from one another, and never fall. Returns their joules. */
static inline double check_walk(struct trace_index *index)
{
	AUTO_FREE struct interval *last = xcalloc(index->rails.count, sizeof(*last));
	double joules = 0;

	CHECK(trace_walk(index, &(struct walk_visitor){ take_interval }, last) == 0);
	FOR_EACH(interval, last, index->rails.count) {
		CHECK(interval->end_ns >= index->first_ns && interval->end_ns <= index->last_ns);
		joules += energy_sum_uj(interval->end) * 1e-6;
	}
	return joules;
}

static inline void take_slice(void *context, const struct cpu_slice *slice)
{
	int64_t *end_ns = &((int64_t *)context)[slice->cpu];

	CHECK(slice->start_ns == *end_ns && slice->end_ns >= slice->start_ns);
	CHECK(!slice->task == (slice->state != CPU_BUSY));
	*end_ns = slice->end_ns;
}

/* Each CPU's slices follow on from one another, and cover the schedule. Returns its switches. */
static inline uint64_t check_schedule(struct trace_index *index)
{
	struct schedule *schedule = schedule_open(index, 0);

	CHECK(schedule);

	AUTO_FREE int64_t *ends_ns = xcalloc(schedule->cpu_count, sizeof(*ends_ns));
	uint64_t switches = schedule->switches;

	FOR_EACH(thread, schedule->tasks.threads, schedule->tasks.thread_count) {
		check_utf8((*thread)->name);
		check_utf8((*thread)->process->name);
	}
	FOR_EACH(end_ns, ends_ns, schedule->cpu_count)
		*end_ns = schedule->first_ns;
	if (switches)
		CHECK(schedule_walk(schedule, &(struct schedule_visitor){ .end = take_slice },
				    ends_ns) == 0);
	FOR_EACH(end_ns, ends_ns, switches ? schedule->cpu_count : 0)
		CHECK(*end_ns == schedule->last_ns);
	schedule_free(schedule);
	return switches;
}

/* Readings are finite and in time order, and only a gauge falls. Returns how many counters. */
static inline size_t check_counters(struct trace_index *index)
{
	struct trace_counters counters;

	CHECK(trace_counters_read(&counters, index) == 0);
	FOR_EACH(counter, counters.all, counters.count) {
		check_utf8(counter->name);
		CHECK(counter->reading_count);
		FOR_EACH(reading, counter->readings, counter->reading_count) {
			const struct counter_reading *before =
				reading - (reading > counter->readings);

			CHECK(isfinite(reading->value) && reading->time_ns >= before->time_ns);
			CHECK(counter_kinds[counter->kind].is_gauge ||
			      reading->value >= before->value);
		}
	}

	size_t count = counters.count;

	trace_counters_done(&counters);
	return count;
}
