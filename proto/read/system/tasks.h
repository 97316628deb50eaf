// SPDX-License-Identifier: Apache-2.0
/* The processes and threads of a trace. An id that the kernel used again has one for each use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct trace_process {
	/* Its index in trace_tasks.processes. */
	uint32_t number;
	/* `pid` is 0 for threads that had exited. `ppid` is 0 if unknown. */
	int32_t pid, ppid;
	/* Its last name, which is that of the program that it executed last. Never NULL. */
	const char *name;
	bool is_kernel_thread;
	/* The rest is used while the tasks are built. */
	const char *cgroup;
	struct trace_thread *last_thread;
};

struct trace_thread {
	/* Its index in trace_tasks.threads. */
	uint32_t number;
	int32_t tid;
	/* Its last name. Never NULL. */
	const char *name;
	struct trace_process *process;
	/* The rest is used while the tasks are built. */
	struct trace_thread *previous_in_process, *creator;
};

/* A thread for as long as it is in one cgroup. */
struct trace_task {
	/* Its index in trace_tasks.all. */
	uint32_t number;
	struct trace_thread *thread;
	/* NULL if unknown. Equal paths are equal pointers. */
	const char *cgroup;
	/* When the thread began or moved to this cgroup, or 0 for the first task with its id. */
	int64_t from_ns;
	/* The thread moved here from another cgroup. */
	bool has_moved;
};

/* What a trace says about a thread or process at one time. Fields are 0 or NULL if not said. */
struct task_note {
	int64_t time_ns;
	enum {
		NOTE_PROCESS,
		NOTE_THREAD,
		NOTE_CGROUP,
	} kind;
	/* A pid, or for NOTE_THREAD a tid. */
	int32_t id;
	/* For a process, its parent. For a thread, its process, or with `is_new` its creator. */
	int32_t owner;
	/* The id was given to a new process or thread at this time. */
	bool is_new;
	bool is_kernel_thread;
	/* A name, or a cgroup's path. */
	const char *text;
};

/* A zeroed struct is empty. */
struct trace_tasks {
	/* These are set by trace_tasks_finish(). */
	struct trace_task **all;
	struct trace_thread **threads;
	struct trace_process **processes;
	size_t count, thread_count, process_count;

	size_t capacity, thread_capacity, process_capacity;
	struct numbered_note *notes;
	size_t note_count, note_capacity;
	void *text_tree;
	struct id_slot **id_pages;
	size_t id_page_count, id_page_capacity;
};

void trace_tasks_done(struct trace_tasks *tasks);

/* Returns a copy in valid UTF-8 that lasts as long as the tasks, or NULL for empty text. */
const char *trace_tasks_intern(struct trace_tasks *tasks, const void *text, size_t size);
/* Notes may come in any order. Their text must be interned. */
void trace_tasks_add_note(struct trace_tasks *tasks, const struct task_note *note);
/* Notes that a thread ran under this name, which may be empty. */
void trace_tasks_add_running(struct trace_tasks *tasks, int64_t time_ns, int32_t tid,
			     const void *name, size_t size);
void trace_tasks_finish(struct trace_tasks *tasks);

/* Returns the task that had this thread id at that time, or NULL if the id was never seen. */
const struct trace_task *trace_tasks_find(const struct trace_tasks *tasks, int32_t tid,
					  int64_t time_ns);
