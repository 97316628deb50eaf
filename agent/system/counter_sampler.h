// SPDX-License-Identifier: Apache-2.0
/*
 * Decides when to read the kernel's counters, and reads them on a thread, since drivers may block.
 */
#pragma once

#include "agent/system/counter_events.h"
#include "base/task.h"

struct counter_sampler {
	struct writer *writer;
	/* The recording's planned length, or 0. */
	int64_t duration_ns;
	int64_t start_ns, due_ns;
	/* NULL while a task has it. */
	struct counter_reader *reader;
	struct counter_totals totals;
	/* A loop of its own, so that waiting for a reading handles nothing else. */
	struct loop loop;
	struct task *task;
	/* The last wait for a reading timed out. */
	bool is_stuck;
};

/* Takes the first reading. */
void counter_sampler_start(struct counter_sampler *sampler, const char *sysfs, int64_t duration_ns,
			   struct writer *writer);
/* Writes a reading that has finished, and starts one if it is due. It never waits. */
void counter_sampler_poll(struct counter_sampler *sampler);
/* Takes a reading, and waits for it for a limited time. */
void counter_sampler_read_now(struct counter_sampler *sampler);
void counter_sampler_done(struct counter_sampler *sampler);
