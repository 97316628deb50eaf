// SPDX-License-Identifier: Apache-2.0
/* Works out from the kernel's records who runs on each CPU, and writes that to the trace. */
#pragma once

#include "agent/system/threads.h"

/* To start, set the fields up to `threads`, and leave the rest zero. */
struct switches {
	struct writer *writer;
	uint32_t cpu_count;
	int64_t start_ns;
	/*
	 * A switch to thread 0 means that the CPU is idle, and not that it runs an unseen thread.
	 */
	bool sees_all;
	/*
	 * Only our children are reported. None runs at the start, and none after its exit record.
	 */
	bool only_children;
	struct threads threads;

	/* How long the machine was last suspended, and a time by which it had resumed. */
	int64_t suspended_ns, resumed_ns;
	/* NULL for a CPU that has not been started. */
	struct cpu_switches **cpus;
	/* The trace has all switches up to this time. */
	int64_t written_ns;
	uint64_t lost_records, dropped_blocks;
};

void switches_done(struct switches *switches);

/* An offline CPU counts as idle. */
void switches_start_cpu(struct switches *switches, uint32_t number, bool is_online);
/* The CPU's records start at `time_ns`. It was offline until `offline_ns`, and unseen after. */
void switches_restart_cpu(struct switches *switches, uint32_t number, int64_t offline_ns,
			  int64_t time_ns);
/* The CPU went offline after its last record. */
void switches_stop_cpu(struct switches *switches, uint32_t number);
/* Returns whether the CPU's last thread was the one with which the kernel takes it offline. */
bool switches_cpu_may_be_offline(const struct switches *switches, uint32_t cpu);

/* Records of all CPUs must come in time order. */
void switches_add_record(struct switches *switches, const struct sched_record *record);
/* Writes what is pending. All records up to that time must have been added. */
void switches_write(struct switches *switches, int64_t time_ns);
/* The same, and ends each CPU's last thread. */
void switches_finish(struct switches *switches, int64_t time_ns);
