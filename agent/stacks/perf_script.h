// SPDX-License-Identifier: Apache-2.0
/* Parses what `perf script` prints with PERF_SCRIPT_OPTIONS, as it arrives. */
#pragma once

#include "base/bytes.h"
#include "proto/write/stack_writer.h"

/* Leaves out the thread's name, which could be any text. The trace has it already. */
#define PERF_SCRIPT_OPTIONS \
	"--ns --no-inline --show-lost-events --fields pid,tid,cpu,time,event,ip,sym,dso"

/* To start, set the first three fields and leave the rest zero. */
struct perf_script {
	/* The sample is valid only during the call. Its texts are valid UTF-8. */
	void (*take_sample)(void *context, const struct stack_sample *sample);
	void *context;
	/* Added to each time. */
	int64_t offset_ns;

	/* The name of the sampled event, such as "cpu-clock:u". Empty before the first sample. */
	char event[64];
	uint64_t lost_records, unknown_lines;

	struct bytes line;
	struct stack_sample sample;
	bool in_sample;
};

void perf_script_feed(struct perf_script *script, const char *text, size_t size);
/* Frees the parser's memory. A sample whose end has not come is dropped. */
void perf_script_done(struct perf_script *script);
