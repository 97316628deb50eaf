// SPDX-License-Identifier: Apache-2.0
/* Reads the sampled call stacks of one machine, in time order. */
#pragma once

#include <stdio.h>

#include "proto/intern.h"
#include "proto/read/index.h"

struct trace_stack_sample {
	int64_t time_ns;
	int32_t tid;
	/* An id in trace_stacks.stacks, or 0 if the sample has no stack. */
	uint32_t stack;
};

struct trace_stacks {
	/*
	 * Names of functions, in valid UTF-8. One with no name is called "[FILE]", after its file.
	 */
	struct intern_table names;
	/* Each is an array of uint32_t ids of names, with the outermost caller first. */
	struct intern_table stacks;
	uint64_t sample_count, lost_records;
	/* 0 if the trace does not say. */
	int64_t period_ns;
	/* What the recorder said was missing, and why. May be NULL. */
	char *missing;
	bool is_whole_machine, is_cut_off;
	/* perf's name for what it sampled, such as "cpu-clock:u". May be NULL. */
	char *event;

	/* The samples in time order. Memory grows only with the number of distinct stacks. */
	FILE *sorted;
};

/* Logs why if it returns NULL. */
struct trace_stacks *trace_stacks_read(struct trace_index *index, uint32_t machine);
void trace_stacks_free(struct trace_stacks *stacks);

/* Takes the next sample. Returns false after the last. */
bool trace_stacks_next(struct trace_stacks *stacks, struct trace_stack_sample *sample);
