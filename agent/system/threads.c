// SPDX-License-Identifier: Apache-2.0
#include "agent/system/threads.h"

#include <inttypes.h>
#include <stdio.h>

#include "agent/system/kernel_files.h"
#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

/* A thread runs on after its exit record, to free its memory. */
#define KEEP_EXITED_NS (5 * NS_PER_S)
/* PF_KTHREAD, among the flags in /proc/PID/stat. */
#define KERNEL_THREAD_FLAG 0x00200000

struct thread {
	int32_t tid, pid;
	/* Empty if unknown. */
	char name[THREAD_NAME_SIZE];
	unsigned generation;
	bool is_in_trace;
	uint64_t cgroup_id;
	/* When it last ran, if it has exited. Otherwise 0. */
	int64_t exited_ns;

	/* The rest describes the process, and is used only in its main thread. */
	int32_t ppid;
	bool is_kernel_thread;
	/* It was forked during the recording, and the trace does not say so yet. */
	bool is_new;
	char *cgroup;
};

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static void thread_free(void *thread)
{
	free(((struct thread *)thread)->cgroup);
	free(thread);
}

static struct thread *find_thread(const struct threads *threads, int32_t tid)
{
	return tree_find(&threads->tree, &tid, compare_tids);
}

/* Replaces any earlier thread with that id. */
static struct thread *add_thread(struct threads *threads, int32_t pid, int32_t tid)
{
	struct thread blank = { tid, pid, .generation = threads->generation };
	struct thread *thread = find_thread(threads, tid);

	if (!thread)
		return tree_add_copy(&threads->tree, &blank, sizeof(blank), compare_tids);
	free(thread->cgroup);
	*thread = blank;
	return thread;
}

static void set_name(struct thread *thread, const char *name)
{
	AUTO_FREE char *valid = text_to_valid_utf8(name, sizeof(thread->name) - 1);

	snprintf(thread->name, sizeof(thread->name), "%s", valid);
}

/* Returns whether the path is new. */
static bool set_cgroup(struct thread *process, const char *path)
{
	AUTO_FREE char *valid = path ? text_to_valid_utf8(path, EVENT_MAX_TEXT) : NULL;

	if (!valid || text_equal(process->cgroup, valid))
		return false;
	free(process->cgroup);
	process->cgroup = xstrdup(valid);
	return true;
}

static void read_cgroup_from_proc(const struct threads *threads, struct thread *thread)
{
	AUTO_FREE char *path = threads->has_proc && thread->tid == thread->pid
				       ? cgroup_of_process(thread->pid)
				       : NULL;

	set_cgroup(thread, path);
}

/* Returns false if the thread is gone or hidden. */
static bool read_from_proc(const struct threads *threads, struct thread *thread)
{
	AUTO_FREE char *stat = threads->has_proc
				       ? kernel_file_text("/proc/%" PRId32 "/task/%" PRId32 "/stat",
							  thread->pid, thread->tid)
				       : NULL;
	char *name = stat ? strchr(stat, '(') : NULL, *rest = name ? strrchr(name++, ')') : NULL;
	unsigned flags;

	if (!rest)
		return false;
	/* NOLINTNEXTLINE(cert-err34-c): the kernel prints these from the same types. */
	if (sscanf(rest, ") %*c %" SCNd32 " %*d %*d %*d %*d %u", &thread->ppid, &flags) != 2)
		return false;
	*rest = '\0';
	thread->is_kernel_thread = flags & KERNEL_THREAD_FLAG;
	/* /proc adds what a worker happens to be doing, as in "kworker/0:1-events". */
	if (thread->is_kernel_thread && text_after_prefix(name, "kworker/") && strchr(name, ':'))
		name[strcspn(name, "-+")] = '\0';
	set_name(thread, name);
	read_cgroup_from_proc(threads, thread);
	return true;
}

static void scan_thread(void *context, const char *path)
{
	struct threads *threads = context;
	int32_t pid = (int32_t)strtol(path + strlen("/proc/"), NULL, 10);

	read_from_proc(threads,
		       add_thread(threads, pid, (int32_t)strtol(path_file_name(path), NULL, 10)));
}

void threads_start(struct threads *threads, bool read_all)
{
	char self[16] = "";

	/* After `unshare --pid`, /proc may still be that of the outer namespace. */
	threads->has_proc = readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
			    strtol(self, NULL, 10) == getpid();
	if (threads->has_cgroup_ids)
		cgroup_paths_scan(&threads->cgroups);
	if (threads->has_proc && read_all)
		kernel_folders_match("/proc", "[0-9]*/task/*", scan_thread, threads);
}

void threads_done(struct threads *threads)
{
	tdestroy(threads->tree, thread_free);
	cgroup_paths_done(&threads->cgroups);
	free(threads->exited);
}

static void mark_exited(struct threads *threads, struct thread *thread, int64_t time_ns)
{
	if (!thread->exited_ns)
		PUSH(threads->exited, threads->exited_count, threads->exited_capacity) =
			thread->tid;
	thread->exited_ns = time_ns;
}

static struct thread *find_or_read_thread(struct threads *threads, int32_t pid, int32_t tid,
					  int64_t time_ns)
{
	struct thread *thread = find_thread(threads, tid);

	if (!thread || thread->pid != pid)
		thread = add_thread(threads, pid, tid);
	else if (thread->generation == threads->generation)
		return thread;
	thread->generation = threads->generation;
	thread->is_in_trace = false;
	if (!read_from_proc(threads, thread))
		mark_exited(threads, thread, time_ns);
	return thread;
}

static void write_cgroup(struct threads *threads, const struct thread *process, int64_t time_ns)
{
	struct event event = event_new(EVENT_CGROUP, time_ns);

	event_add(&event, ARG_PID, process->pid);
	event_add(&event, ARG_PATH, process->cgroup);
	writer_write_event(threads->writer, &event);
}

static void write_thread(struct threads *threads, struct thread *thread, int64_t time_ns)
{
	Pf__TracePacket packet =
		packet_with_timestamp(time_ns, PF__TRACE_PACKET__DATA_PROCESS_TREE);
	Pf__ProcessTree tree = PF__PROCESS_TREE__INIT;
	Pf__ProcessTree__Thread entry = PF__PROCESS_TREE__THREAD__INIT, *entries = &entry;
	Pf__ProcessTree__Process process = PF__PROCESS_TREE__PROCESS__INIT, *processes = &process;
	char *name = *thread->name ? thread->name : NULL;

	entry.has_tid = entry.has_tgid = process.has_pid = process.has_ppid = true;
	entry.tid = thread->tid;
	entry.tgid = process.pid = thread->pid;
	entry.name = name;
	process.ppid = thread->ppid;
	process.n_cmdline = name != NULL;
	process.cmdline = &name;
	process.has_is_kthread = process.is_kthread = thread->is_kernel_thread;
	process.has_process_start_from_boot = thread->is_new;
	process.process_start_from_boot = (uint64_t)time_ns;
	tree.n_threads = 1;
	tree.threads = &entries;
	tree.n_processes = thread->tid == thread->pid;
	tree.processes = &processes;
	packet.process_tree = &tree;
	writer_write_packet(threads->writer, &packet);
	if (thread->cgroup && !thread->is_in_trace)
		write_cgroup(threads, thread, time_ns);
	thread->is_in_trace = true;
	thread->is_new = false;
}

const char *threads_describe(struct threads *threads, int32_t pid, int32_t tid, int64_t time_ns)
{
	struct thread *thread = find_or_read_thread(threads, pid, tid, time_ns);

	if (thread->exited_ns)
		thread->exited_ns = time_ns;
	if (thread->is_in_trace)
		return thread->name;

	struct thread *process = find_or_read_thread(threads, pid, pid, time_ns);

	if (process != thread && !process->is_in_trace)
		write_thread(threads, process, time_ns);
	write_thread(threads, thread, time_ns);
	return thread->name;
}

const char *threads_find_name(const struct threads *threads, int32_t tid)
{
	const struct thread *thread = find_thread(threads, tid);

	return thread ? thread->name : "";
}

/* A new thread starts with the name and the cgroup of the one that made it. */
static void add_forked_thread(struct threads *threads, const struct sched_record *record)
{
	bool is_process = record->subject_tid == record->subject_pid;
	struct thread *thread = add_thread(threads, record->subject_pid, record->subject_tid);

	thread->is_new = is_process;
	if (record->tid <= 0) {
		read_from_proc(threads, thread);
		return;
	}

	const struct thread *creator =
		find_or_read_thread(threads, record->pid, record->tid, record->time_ns);
	const struct thread *parent =
		find_or_read_thread(threads, record->pid, record->pid, record->time_ns);

	memmove(thread->name, creator->name, sizeof(thread->name));
	thread->ppid = parent->pid;
	thread->is_kernel_thread = parent->is_kernel_thread;
	set_cgroup(thread, is_process ? parent->cgroup : NULL);
}

static void rename_thread(struct threads *threads, const struct sched_record *record)
{
	struct thread *thread = find_or_read_thread(threads, record->subject_pid,
						    record->subject_tid, record->time_ns);
	bool was_in_trace = thread->is_in_trace;

	set_name(thread, record->text);
	if (record->type == RECORD_EXEC) {
		/* If another thread executes a program, the main one exits and passes on its id. */
		thread->exited_ns = 0;
		thread->is_kernel_thread = false;
	}
	/* A program that is to run in another cgroup is usually moved just before its exec. */
	if (record->type == RECORD_EXEC && !threads->has_cgroup_ids) {
		read_cgroup_from_proc(threads, thread);
		thread->is_in_trace = false;
	}
	if (was_in_trace)
		write_thread(threads, thread, record->time_ns);
}

void threads_add_record(struct threads *threads, const struct sched_record *record)
{
	struct thread *thread;

	if (record->type == RECORD_NEW_CGROUP)
		cgroup_paths_add(&threads->cgroups, record->value, record->text);
	if (record->subject_tid <= 0)
		return;
	if (record->type == RECORD_FORK)
		add_forked_thread(threads, record);
	else if (record->type == RECORD_RENAME || record->type == RECORD_EXEC)
		rename_thread(threads, record);
	else if (record->type == RECORD_EXIT &&
		 (thread = find_thread(threads, record->subject_tid)))
		mark_exited(threads, thread, record->time_ns);
}

void threads_set_cgroup(struct threads *threads, int32_t tid, uint64_t id, int64_t since_ns)
{
	struct thread *thread = find_thread(threads, tid);

	if (!thread || thread->cgroup_id == id)
		return;
	thread->cgroup_id = id;

	struct thread *process = find_thread(threads, thread->pid);

	if (process && set_cgroup(process, cgroup_paths_find(&threads->cgroups, id)))
		write_cgroup(threads, process, since_ns);
}

void threads_mark_outdated(struct threads *threads)
{
	threads->generation++;
}

void threads_forget_exited(struct threads *threads, int64_t time_ns)
{
	size_t kept = 0;

	FOR_EACH(tid, threads->exited, threads->exited_count) {
		struct thread *thread = find_thread(threads, *tid);

		if (!thread || !thread->exited_ns)
			continue;
		if (time_ns - thread->exited_ns < KEEP_EXITED_NS) {
			threads->exited[kept++] = *tid;
			continue;
		}
		tdelete(thread, &threads->tree, compare_tids);
		thread_free(thread);
	}
	threads->exited_count = kept;
}
