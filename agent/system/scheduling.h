// SPDX-License-Identifier: Apache-2.0
/* Records context switches with as many rights as this process has. */
#pragma once

#include "base/loop.h"
#include "proto/write/writer.h"

struct scheduling;

struct scheduling_status {
	/* One of the SYSTEM_SCOPE texts. */
	const char *scope;
	/* What is missing and how to allow it, or NULL. */
	char *missing;
	uint32_t cpu_count;
	uint64_t lost_records;
	/* The trace has all switches up to this time. */
	int64_t written_ns;
};

/* It never fails, but may record nothing. `has_command` says whether a command will be run. */
struct scheduling *scheduling_start(struct loop *loop, struct writer *writer, bool has_command);
/* Writes the switches so far. Between calls, the loop does so only if a ring buffer fills. */
void scheduling_drain(struct scheduling *self);
void scheduling_stop(struct scheduling *self);
void scheduling_free(struct scheduling *self);

const struct scheduling_status *scheduling_status(const struct scheduling *self);
