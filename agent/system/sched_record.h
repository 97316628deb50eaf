// SPDX-License-Identifier: Apache-2.0
/* What the kernel reports about scheduling, apart from the format of its ring buffers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel reports this id for a thread that has exited and has been reaped. */
#define REAPED_TID (-1)

struct sched_record {
	enum {
		/* Only says which thread is running, and perhaps in which cgroup. */
		RECORD_RUNNING,
		RECORD_SWITCH_IN,
		RECORD_SWITCH_OUT,
		RECORD_FORK,
		RECORD_EXIT,
		RECORD_RENAME,
		RECORD_EXEC,
		RECORD_NEW_CGROUP,
		RECORD_LOST,
	} type;
	uint32_t cpu;
	int64_t time_ns;
	/* The thread that was running when the kernel wrote the record, and its process. */
	int32_t pid, tid;
	/* The thread that runs next (0 if unseen), or that is created, exits or gets a name. */
	int32_t subject_pid, subject_tid;
	/* The thread that switches out could have run on. */
	bool is_preempted;
	/* A cgroup's id or 0, or the number of lost records. */
	uint64_t value;
	/* A new name, or a new cgroup's path. The record owns it. */
	char *text;
	/* Its position in the list before sorting. */
	size_t order;
};

struct sched_records {
	struct sched_record *all;
	size_t count, capacity;
};
