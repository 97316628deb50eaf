// SPDX-License-Identifier: Apache-2.0
/*
 * Divides rails among keys, by the CPU time that each key had in each of a meter's intervals. A key
 * is a small number that stands for whatever ran, such as a thread or a call stack. Keys are grouped
 * into rows, such as processes or functions. The keys of a row share their watts and bounds.
 */
#pragma once

#include "agent/analysis/attribute/attribution.h"
#include "agent/analysis/report/report_data.h"

#define KEY_IDLE UINT32_MAX
#define KEY_UNKNOWN (UINT32_MAX - 1)

struct split_options {
	enum attribute_by by;
	enum model model;
	/* The user chose the report's rails, so split them all and not just the CPU's. */
	bool all_rails;
};

/* What is known about the CPU time. */
struct split_source {
	uint32_t machine, cpu_count;
	/* Only some tasks were recorded, so time that looks idle may be that of others. */
	bool is_partial;
	/* How far from its stated time a key may have run: for samples, their period. */
	int64_t timing_ns;
};

/* Chooses the rails and reads their intervals. Logs why if it returns NULL. */
struct split *split_new(const struct report *report, const struct split_options *options,
			const struct split_source *source);
void split_free(struct split *split);

/*
 * From now on the CPU runs this key. Each starts as KEY_UNKNOWN. Calls to this function and the
 * next must be in time order.
 */
void split_switch(struct split *split, int64_t time_ns, uint32_t cpu, uint32_t key);
/* The key had this much CPU time at about this time. Switch the CPUs to KEY_IDLE first. */
void split_add_sample(struct split *split, int64_t time_ns, uint32_t key, int64_t cpu_ns);

/*
 * Key k belongs to the row with labels[row_of_key[k]]. Takes the labels, which must be on the heap.
 * Logs why if it returns NULL. The report must outlive the result.
 */
struct attribution *split_finish(struct split *split, const uint32_t *row_of_key, size_t key_count,
				 struct row_label *labels, size_t label_count);
