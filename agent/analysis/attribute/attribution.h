// SPDX-License-Identifier: Apache-2.0
/* The result of `report --by`: the energy of some rails, divided among those who spent it. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "agent/config/value.h"
#include "agent/output/summary.h"

enum attribute_by {
	BY_NOTHING,
	BY_PROCESS,
	/* Processes of one name together. */
	BY_PROGRAM,
	BY_THREAD,
	BY_CGROUP,
	BY_FUNCTION,
};

enum model {
	/* Each row's watts are learned from the intervals that tell it from the others. */
	MODEL_REGRESSION,
	/* Within an interval, every row draws the same watts while it runs. */
	MODEL_CPU_TIME,
};

enum row_kind {
	ROW_TASK,
	ROW_IDLE,
	ROW_OTHER,
};

/* What a row stands for. */
struct row_label {
	/* The attribution owns both. `process` is that of a thread or function, and may be NULL. */
	char *name, *process;
	/* 0 where there is none. */
	int32_t pid, tid;
};

struct attribution_row {
	const struct row_label *label;
	enum row_kind kind;
	double cpu_s;
	/* `joules` is NAN if the row ran only in gaps. `high_j` is INFINITY if it has no limit. */
	double joules, low_j, high_j;
	/*
	 * What a CPU that runs this row adds, or for idle, idle power. NAN if it was not learned.
	 */
	double watts;
};

struct attribution_rail {
	/* It belongs to the report. */
	const struct summary_rail *rail;
	/* The model behind most of the CPU time. */
	enum model model;
	/* The mean length of the intervals that were split. */
	double interval_s;
	/* The CPUs whose tasks share the rail, as in "4-7", or NULL for all. The rail owns it. */
	char *cpus;
	/* The tasks that ran, with the most energy first; then idle; then unknown. */
	struct attribution_row *rows;
	size_t row_count;
	/* The energy of each key. A task's row is the sum of its keys. */
	double *key_joules;
};

struct attribution {
	enum attribute_by by;
	struct attribution_rail *rails;
	size_t rail_count;
	struct row_label *labels;
	size_t label_count;
	struct warnings warnings;
};

/* For the flags --by and --model. */
value_parser value_attribute_by, value_model;

void attribution_free(struct attribution *attribution);

/* Adds "by" to the JSON of a report, and the warnings to its list. */
void attribution_add_to_json(const struct attribution *attribution, json_t *report);
void attribution_print(const struct attribution *attribution, FILE *out);
