// SPDX-License-Identifier: Apache-2.0
/* Keeps each thread's name and cgroup, and writes them to the trace once the thread has run. */
#pragma once

#include "agent/system/cgroups.h"
#include "agent/system/sched_record.h"
#include "proto/write/writer.h"

/* Only kernel threads have names of more than 15 bytes. */
#define THREAD_NAME_SIZE 40

/* To start, set the first two fields and leave the rest zero. */
struct threads {
	struct writer *writer;
	/* Records have cgroup ids, so /proc need not be asked. */
	bool has_cgroup_ids;

	/* /proc uses the same ids as the records. */
	bool has_proc;
	void *tree;
	struct cgroup_paths cgroups;
	/* A thread with an older number is read from /proc and written again. */
	unsigned generation;
	/* The ids of threads that may be gone. */
	int32_t *exited;
	size_t exited_count, exited_capacity;
};

/*
 * With `read_all`, reads the threads that exist now, since some may be gone when they are needed.
 */
void threads_start(struct threads *threads, bool read_all);
void threads_done(struct threads *threads);

/* Writes the thread's names and cgroup unless the trace has them. Returns its name, or "". */
const char *threads_describe(struct threads *threads, int32_t pid, int32_t tid, int64_t time_ns);
/* Returns "" if the thread or its name is unknown. */
const char *threads_find_name(const struct threads *threads, int32_t tid);
/* Follows forks, exits, names and new cgroups. Records must come in time order. */
void threads_add_record(struct threads *threads, const struct sched_record *record);
/* Notes that the thread has been in this cgroup since that time. */
void threads_set_cgroup(struct threads *threads, int32_t tid, uint64_t id, int64_t since_ns);
/* Call when records or blocks were lost, which may have had names. */
void threads_mark_outdated(struct threads *threads);
/* Frees the threads that exited some time before. */
void threads_forget_exited(struct threads *threads, int64_t time_ns);
