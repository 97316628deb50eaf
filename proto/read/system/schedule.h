// SPDX-License-Identifier: Apache-2.0
/* Reads who ran on each CPU of one machine, in time order, from railtrace's trace or ftrace's. */
#pragma once

#include "proto/read/index.h"
#include "proto/read/system/tasks.h"

struct schedule {
	struct trace_index *index;
	uint32_t machine;
	/* The highest CPU number plus 1. It is 0 if the trace has no context switches. */
	uint32_t cpu_count;
	/* If true, only some tasks were recorded, so CPU_IDLE may also mean that others ran. */
	bool is_partial;
	/* Why some or all switches are missing, and what to do about it. May be NULL. */
	char *missing;
	/* The time that the switches cover. */
	int64_t first_ns, last_ns;
	uint64_t switches;
	/* In how many places a CPU's switches are missing. */
	uint64_t losses;
	struct trace_tasks tasks;

	/* Each CPU's cluster, counted from 0, or NULL unless the trace has each one's frequency. */
	uint32_t *clusters;

	/* The rest is for schedule_walk(). */
	bool *has_switches;
	struct recording_end *ends;
	size_t end_count;
	struct time_bound *bounds;
	size_t bound_count, bound_capacity;
};

enum cpu_state {
	/* Before a CPU's first switch, after the schedule's end, and where records were lost. */
	CPU_UNKNOWN,
	CPU_IDLE,
	CPU_BUSY,
};

/* A time in which one CPU did not switch. */
struct cpu_slice {
	uint32_t cpu;
	enum cpu_state state;
	/* NULL unless the state is CPU_BUSY. */
	const struct trace_task *task;
	/* `end_ns` is set only once the slice has ended. */
	int64_t start_ns, end_ns;
	/* The task had been asleep, and not just preempted. */
	bool is_wakeup;
	/* The CPU had been idle. */
	bool is_after_idle;
};

struct schedule_visitor {
	/*
	 * Optional. Gets each slice as it starts, in time order. The last of each CPU is unknown.
	 */
	void (*start)(void *context, const struct cpu_slice *slice);
	/* Optional. Gets each slice as it ends, in time order. They cover first_ns to last_ns. */
	void (*end)(void *context, const struct cpu_slice *slice);
};

/*
 * Reads the names of all tasks. If `machine` has no context switches, takes the first that has.
 * Logs why if it returns NULL. The index must outlive the schedule.
 */
struct schedule *schedule_open(struct trace_index *index, uint32_t machine);
void schedule_free(struct schedule *schedule);

/* Its memory does not grow with the switches. Logs any error. */
int schedule_walk(const struct schedule *schedule, const struct schedule_visitor *visitor,
		  void *context);
