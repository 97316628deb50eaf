// SPDX-License-Identifier: Apache-2.0
/*
 * Divides rails among keys, by the CPU time that each key had in each of a meter's intervals. A key
 * is a small number that stands for whatever ran, such as a thread or a call stack. Keys are
 * grouped into rows, such as processes or functions. The keys of a row share their watts and
 * bounds.
 */
#pragma once

#include <sched.h>

#include "agent/analysis/attribute/attribution.h"
#include "agent/analysis/attribute/usage.h"
#include "agent/analysis/report/report_data.h"
#include "proto/read/system/schedule.h"

struct split_options {
	enum attribute_by by;
	enum model model;
	/* The user chose the report's rails, so split them all and not just the CPU's. */
	bool all_rails;
	/* The CPUs that the rails feed. If empty, that is worked out for each rail. */
	cpu_set_t cpus;
};

/* Opens the schedule for the report's rails. Logs why if it returns NULL, as when there is none. */
struct schedule *split_open_schedule(const struct report *report,
				     const struct split_options *options);

/*
 * Chooses the rails and reads their intervals. `timing_ns` is how far from its stated time a key
 * may have run. Logs why if it returns NULL. The arguments must outlive the split.
 */
struct split *split_new(const struct report *report, const struct split_options *options,
			const struct schedule *schedule, int64_t timing_ns);
void split_free(struct split *split);

/* From now on the CPU runs this key. Each starts as KEY_UNKNOWN. Calls must be in time order. */
void split_switch(struct split *split, int64_t time_ns, uint32_t cpu, uint32_t key);

/*
 * Key k belongs to the row with labels[row_of_key[k]]. Takes the labels, which must be on the heap.
 * Logs why if it returns NULL. The report must outlive the result.
 */
struct attribution *split_finish(struct split *split, const uint32_t *row_of_key, size_t key_count,
				 struct row_label *labels, size_t label_count);
