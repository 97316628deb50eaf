// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/activity_counters.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "proto/read/system/counters.h"

static const enum indicator_kind kind_of_counter[COUNTER_KIND_COUNT] = {
	[COUNTER_INTERRUPTS] = INDICATOR_INTERRUPT,
	[COUNTER_SOFT_INTERRUPTS] = INDICATOR_SOFT_INTERRUPT,
	[COUNTER_IDLE_TIME] = INDICATOR_IDLE_STATE,
	[COUNTER_IDLE_ENTRIES] = INDICATOR_IDLE_ENTRIES,
	[COUNTER_CPU_FREQUENCY] = INDICATOR_FREQUENCY,
	[COUNTER_FREQUENCY_TIME] = INDICATOR_FREQUENCY,
	[COUNTER_DEVICE_FREQUENCY] = INDICATOR_FREQUENCY,
	[COUNTER_TEMPERATURE] = INDICATOR_TEMPERATURE,
	[COUNTER_WAKEUP_EVENTS] = INDICATOR_WAKEUP_EVENTS,
	[COUNTER_WAKEUP_TIME] = INDICATOR_WAKEUP_HELD,
	[COUNTER_DEVICE_ACTIVE_TIME] = INDICATOR_DEVICE_AWAKE,
	[COUNTER_SUSPENDS] = INDICATOR_SUSPENDS,
};

/* The CPUs' own timers that have an ordinary interrupt number. */
#define CPU_TIMERS "arch_timer arch_mem_timer twd riscv-timer gp_timer timer IPI"

/* A counter's increase, or a gauge's mean times the time, in each slice. */
struct sliced_counter {
	double amounts[MAX_SLICES], seconds[MAX_SLICES];
	size_t count;
};

static struct sliced_counter slice_counter(const struct trace_counter *counter,
					   const struct slices *runs)
{
	/* Slices that share a reading would look steadier than the counter is. */
	size_t independent = counter_kinds[counter->kind].is_gauge ? counter->reading_count / 2
								   : counter->reading_count - 1;
	struct slices own = slices_of_equal_length(
		counter->readings[0].time_ns, counter->readings[counter->reading_count - 1].time_ns,
		MAX(MIN(independent, MAX_SLICES), 1));
	const struct slices *slices = runs ?: &own;
	struct sliced_counter sliced = { .count = slices->count };

	for (size_t i = 0; i < slices->span_count; i++) {
		const struct span *span = &slices->spans[i];
		double mean = trace_counter_mean(counter, span->start_ns, span->end_ns);
		double seconds = seconds_from_ns(span->end_ns - span->start_ns);

		if (isnan(mean))
			continue;
		sliced.amounts[slice_of_span(slices, i)] += mean * seconds;
		sliced.seconds[slice_of_span(slices, i)] += seconds;
	}
	free(own.spans);
	return sliced;
}

/* The length of the part of the name that the counters of one indicator share. */
static size_t group_name_length(const struct trace_counter *counter)
{
	return counter->kind == COUNTER_IDLE_ENTRIES	 ? 0
	       : counter->kind == COUNTER_FREQUENCY_TIME ? strcspn(counter->name, " ")
							 : strlen(counter->name);
}

static bool in_same_group(const struct trace_counter *a, const struct trace_counter *b)
{
	return a->kind == b->kind && group_name_length(a) == group_name_length(b) &&
	       strncmp(a->name, b->name, group_name_length(a)) == 0;
}

/* Adds up a group's counters. For a policy's times at each frequency, that gives the mean. */
static struct mean mean_of_group(const struct trace_counter *group, size_t count,
				 const struct slices *runs)
{
	struct sliced_counter sum = {};

	FOR_EACH(counter, group, count) {
		struct sliced_counter part = slice_counter(counter, runs);
		bool is_time = counter->kind == COUNTER_FREQUENCY_TIME;
		double factor = 1;

		if (is_time)
			factor = 1e3 * strtod(counter->name + group_name_length(counter), NULL);
		else if (counter->kind == COUNTER_IDLE_TIME)
			factor = 1.0 / MAX(counter->cpus, 1);
		/* Slices differ only for a counter that missed readings, and cannot be added. */
		if (sum.count && sum.count != part.count)
			return (struct mean){ NAN, NAN, NAN };
		sum.count = part.count;
		for (size_t i = 0; i < part.count; i++) {
			sum.amounts[i] += factor * part.amounts[i];
			sum.seconds[i] =
				is_time ? sum.seconds[i] + part.amounts[i] : part.seconds[i];
		}
	}

	struct mean mean = rate_over_slices(sum.amounts, sum.seconds, sum.count);

	/* A clock's frequency jumps about, so two or three readings say too little. */
	if (!runs && sum.count < 2 && counter_kinds[group->kind].is_gauge &&
	    group->kind != COUNTER_TEMPERATURE)
		mean.error = NAN;
	return mean;
}

/* The CPUs' timers and their signals to each other, which follow any kind of activity. */
static bool is_cpu_interrupt(const struct trace_counter *counter)
{
	return (counter->detail && !text_after_prefix(counter->detail, "irq ")) ||
	       text_is_one_of(counter->name, CPU_TIMERS);
}

static void add_group(struct indicators *indicators, const struct trace_counter *group,
		      size_t count, const struct slices *runs)
{
	AUTO_FREE char *name =
		group->kind == COUNTER_IDLE_ENTRIES
			? xstrdup("all states")
			: xasprintf("%.*s", (int)group_name_length(group), group->name);
	enum indicator_kind kind = kind_of_counter[group->kind];

	if (kind == INDICATOR_INTERRUPT && is_cpu_interrupt(group))
		kind = INDICATOR_CPU_INTERRUPT;
	indicators_add(indicators,
		       (struct indicator){ kind, name, .detail = count == 1 ? group->detail : NULL,
					   .mean = mean_of_group(group, count, runs) });
}

/* Whether it is a policy's sampled frequency, and the trace has the exact times as well. */
static bool has_better_source(const struct trace_counters *counters,
			      const struct trace_counter *counter)
{
	struct trace_counter key = { COUNTER_FREQUENCY_TIME, counter->name };

	FOR_EACH(other, counters->all, counter->kind == COUNTER_CPU_FREQUENCY ? counters->count : 0)
		if (in_same_group(other, &key))
			return true;
	return false;
}

int activity_read_counters(struct indicators *indicators, struct trace_index *index,
			   const struct slices *runs)
{
	struct trace_counters counters;
	int error = trace_counters_read(&counters, index);

	for (size_t first = 0, next = 1; first < counters.count; next++) {
		const struct trace_counter *group = &counters.all[first];

		if (next < counters.count && in_same_group(group, &counters.all[next]))
			continue;
		if (!has_better_source(&counters, group))
			add_group(indicators, group, next - first, runs);
		first = next;
	}
	trace_counters_done(&counters);
	return error;
}
