// SPDX-License-Identifier: Apache-2.0
/* Writes sampled call stacks on a sequence of their own. Each block has the names that it uses. */
#pragma once

#include "proto/write/writer.h"

/* Longer names and paths are cut, and a deeper stack loses its outermost callers. */
#define STACK_MAX_TEXT 1024
#define STACK_MAX_DEPTH 256

struct stack_frame {
	/* NULL if unknown. */
	char *function;
	/* The path of the program or library, or a name in brackets such as "[vdso]". */
	char *module;
};

struct stack_sample {
	int64_t time_ns;
	uint32_t cpu, pid, tid;
	bool in_kernel;
	/* The running function comes first. */
	struct stack_frame frames[STACK_MAX_DEPTH];
	size_t depth;
};

/* The writer must write to a file, get nothing else between samples, and outlive the result. */
struct stack_writer *stack_writer_new(struct writer *writer);
void stack_writer_free(struct stack_writer *self);

void stack_writer_write_sample(struct stack_writer *self, const struct stack_sample *sample);
