// SPDX-License-Identifier: Apache-2.0
/* Runs `perf record`, which samples call stacks into a temporary file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stacks/perf_process.h"

enum unwinding {
	/* Frame pointers are used, and the user did not ask for them. */
	UNWIND_DEFAULT,
	UNWIND_FRAME_POINTERS,
	/* perf copies the top of each stack, and unwinds it later. */
	UNWIND_DWARF,
};

struct stack_options {
	bool enabled;
	/* 0 for the default. perf takes only whole numbers, so it is rounded. */
	double rate_hz;
	enum unwinding unwinding;
};

struct perf_record {
	struct stack_options options;
	/* If false, perf samples this process and those that it starts from now on. */
	bool whole_machine;
	struct perf_process process;
	/* perf's file, or -1 if perf did not start. */
	int data;
	int64_t start_ns, end_ns;
	/* Why some or all samples are missing, and what to do about it. NULL if none are. */
	char *problem;
};

/* Returns once perf is sampling. If it fails, logs a warning and sets `problem`. */
void perf_record_start(struct perf_record *perf, const struct stack_options *options,
		       bool whole_machine);
/* Waits until perf has written its file. These two also accept a zeroed struct. */
void perf_record_stop(struct perf_record *perf);
void perf_record_done(struct perf_record *perf);
/* Logs a warning, and keeps it if it is the first. */
void perf_record_note_problem(struct perf_record *perf, const char *format, ...) PRINTF(2, 3);
