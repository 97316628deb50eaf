// SPDX-License-Identifier: Apache-2.0
/*
 * Records what the machine does beside the rails: who runs on each CPU, and the kernel's power
 * counters. It writes blocks of its own to the same sink.
 */
#pragma once

#include "base/loop.h"
#include "proto/write/sink.h"

struct system_source;

struct system_setup {
	/* The sink must outlive the source, and take blocks of 64 KiB. */
	struct sink *sink;
	/* Where the counters are. NULL means /sys. */
	const char *sysfs;
	/* The recording's planned length, or 0. */
	int64_t duration_ns;
	/* Without the right to see all processes, those of the command are recorded. */
	bool has_command;
	/* How long data may wait for a commit. It is committed by the first drain after that. */
	int64_t commit_ns;
	/* Counters are read only at the start, at the end and by system_source_read_counters(). */
	bool reads_on_request;
};

/* It never fails. If it cannot record everything, it logs what is missing and how to allow it. */
struct system_source *system_source_start(struct loop *loop, const struct system_setup *setup);
/* Call a few times a second. The source has no timer, so it adds no wake-up. */
void system_source_drain(struct system_source *source);
void system_source_read_counters(struct system_source *source);
void system_source_stop(struct system_source *source);
/* Logs a warning for each kind of data that was lost. */
void system_source_warn_of_loss(const struct system_source *source);
/* `source` may be NULL. */
void system_source_free(struct system_source *source);
