// SPDX-License-Identifier: Apache-2.0
#include "proto/read/system/tasks.h"

#include "base/order.h"
#include "base/text.h"
#include "proto/events.h"

enum {
	IDS_PER_PAGE = 64,
	KTHREADD_PID = 2,
	/* Enough for a cgroup's path in a deep tree of containers. */
	MAX_TEXT_BYTES = 1024,
};

struct numbered_note {
	struct task_note note;
	size_t number;
};

/* All uses of one id. */
struct id_slot {
	/* In time order. */
	struct trace_task **tasks;
	uint32_t count, capacity;
	/* The latest process with this id. */
	struct trace_process *process;
	/* The name in the last switch to this id. */
	const char *running_name;
};

/* Every trace has EXITED_TID, so it goes first, and the pages end at the highest real id. */
static size_t slot_number(int32_t id)
{
	return id == EXITED_TID ? 0 : (size_t)id + 1;
}

static struct id_slot *find_or_add_slot(struct trace_tasks *tasks, int32_t id)
{
	size_t number = slot_number(id);

	while (tasks->id_page_count <= number / IDS_PER_PAGE)
		PUSH(tasks->id_pages, tasks->id_page_count, tasks->id_page_capacity) = NULL;

	struct id_slot **page = &tasks->id_pages[number / IDS_PER_PAGE];

	*page = *page ?: xcalloc(IDS_PER_PAGE, sizeof(**page));
	return &(*page)[number % IDS_PER_PAGE];
}

static int by_text(const void *first, const void *second)
{
	return strcmp(first, second);
}

const char *trace_tasks_intern(struct trace_tasks *tasks, const void *text, size_t size)
{
	if (!size || !*(const char *)text)
		return NULL;

	AUTO_FREE char *raw = memcpy(xcalloc(size + 1, 1), text, size);
	AUTO_FREE char *clean = text_to_valid_utf8(raw, MAX_TEXT_BYTES);

	return tree_find(&tasks->text_tree, clean, by_text)
		       ?: tree_add_copy(&tasks->text_tree, clean, strlen(clean) + 1, by_text);
}

void trace_tasks_add_note(struct trace_tasks *tasks, const struct task_note *note)
{
	struct numbered_note numbered = { *note, tasks->note_count };

	if (note->owner < 0 || note->owner >= EXITED_TID)
		numbered.note.owner = 0;
	if (note->id > 0 && note->id < EXITED_TID)
		PUSH(tasks->notes, tasks->note_count, tasks->note_capacity) = numbered;
}

void trace_tasks_add_running(struct trace_tasks *tasks, int64_t time_ns, int32_t tid,
			     const void *name, size_t size)
{
	struct id_slot *slot = find_or_add_slot(tasks, tid);
	const char *last = slot->running_name;

	if (last && (!size || (strlen(last) == size && memcmp(last, name, size) == 0)))
		return;

	const char *text = trace_tasks_intern(tasks, name, size);

	slot->running_name = text ?: "";
	if (slot->running_name != last)
		trace_tasks_add_note(
			tasks, &(struct task_note){ time_ns, NOTE_THREAD, tid, .text = text });
}

static struct trace_task *add_task(struct trace_tasks *tasks, struct trace_thread *thread,
				   int64_t time_ns)
{
	struct id_slot *slot = find_or_add_slot(tasks, thread->tid);
	struct trace_task *task = xcalloc(1, sizeof(*task));

	*task = (struct trace_task){ (uint32_t)tasks->count, thread,
				     .from_ns = slot->count ? time_ns : 0 };
	PUSH(tasks->all, tasks->count, tasks->capacity) = task;
	PUSH(slot->tasks, slot->count, slot->capacity) = task;
	return task;
}

static struct trace_thread *add_thread(struct trace_tasks *tasks, int32_t tid, int64_t time_ns)
{
	struct trace_thread *thread = xcalloc(1, sizeof(*thread));

	*thread = (struct trace_thread){ (uint32_t)tasks->thread_count, tid };
	PUSH(tasks->threads, tasks->thread_count, tasks->thread_capacity) = thread;
	add_task(tasks, thread, time_ns);
	return thread;
}

static struct trace_task *latest_task(struct trace_tasks *tasks, int32_t tid)
{
	struct id_slot *slot = find_or_add_slot(tasks, tid);

	if (!slot->count)
		add_thread(tasks, tid, 0);
	return slot->tasks[slot->count - 1];
}

/* If the thread with this id belongs to another process, the id has been used again. */
static void join_process(struct trace_tasks *tasks, int32_t tid, struct trace_process *process,
			 int64_t time_ns)
{
	struct trace_thread *thread = latest_task(tasks, tid)->thread;

	if (thread->process == process)
		return;
	if (thread->process)
		thread = add_thread(tasks, tid, time_ns);
	thread->process = process;
	thread->previous_in_process = process->last_thread;
	process->last_thread = thread;
	latest_task(tasks, tid)->cgroup = process->cgroup;
}

static struct trace_process *add_process(struct trace_tasks *tasks, int32_t pid)
{
	struct trace_process *process = xcalloc(1, sizeof(*process));

	*process = (struct trace_process){ (uint32_t)tasks->process_count, pid };
	PUSH(tasks->processes, tasks->process_count, tasks->process_capacity) = process;
	return process;
}

static struct trace_process *latest_process(struct trace_tasks *tasks, int32_t pid, int64_t time_ns)
{
	struct id_slot *slot = find_or_add_slot(tasks, pid);

	if (!slot->process || latest_task(tasks, pid)->thread->process != slot->process) {
		slot->process = add_process(tasks, pid);
		join_process(tasks, pid, slot->process, time_ns);
	}
	return slot->process;
}

static void move_to_cgroup(struct trace_tasks *tasks, struct trace_process *process,
			   const char *cgroup, int64_t time_ns)
{
	if (!cgroup || cgroup == process->cgroup)
		return;
	process->cgroup = cgroup;
	for (struct trace_thread *thread = process->last_thread; thread;
	     thread = thread->previous_in_process) {
		struct trace_task *task = latest_task(tasks, thread->tid);

		if (task->thread != thread)
			continue;
		if (task->cgroup) {
			task = add_task(tasks, thread, time_ns);
			task->has_moved = true;
		}
		task->cgroup = cgroup;
	}
}

static void apply_process_note(struct trace_tasks *tasks, const struct task_note *note)
{
	const struct trace_process *parent = find_or_add_slot(tasks, note->owner)->process;

	if (note->is_new)
		add_thread(tasks, note->id, note->time_ns);

	struct trace_process *process = latest_process(tasks, note->id, note->time_ns);

	process->name = note->text ?: process->name;
	process->ppid = process->ppid ?: note->owner;
	process->is_kernel_thread |=
		note->is_kernel_thread || note->id == KTHREADD_PID || note->owner == KTHREADD_PID;
	if (note->is_new && parent)
		move_to_cgroup(tasks, process, parent->cgroup, note->time_ns);
}

static void apply_thread_note(struct trace_tasks *tasks, const struct task_note *note)
{
	if (note->is_new) {
		struct trace_thread *creator =
			note->owner ? latest_task(tasks, note->owner)->thread : NULL;

		add_thread(tasks, note->id, note->time_ns)->creator = creator;
	} else if (note->owner) {
		join_process(tasks, note->id, latest_process(tasks, note->owner, note->time_ns),
			     note->time_ns);
	}

	struct trace_thread *thread = latest_task(tasks, note->id)->thread;

	thread->name = note->text ?: thread->name;
}

/* At one time a process comes before its threads and its cgroup. */
static int by_time(const void *first, const void *second)
{
	const struct numbered_note *a = first, *b = second;

	return COMPARE(a->note.time_ns, b->note.time_ns) ?:
	       COMPARE(a->note.kind, b->note.kind)	 ?: COMPARE(a->number, b->number);
}

/* A thread whose process the trace never names counts as a process of its own. */
static void fill_in_processes_and_names(struct trace_tasks *tasks)
{
	FOR_EACH(each, tasks->threads, tasks->thread_count) {
		struct trace_thread *thread = *each;

		if (!thread->process)
			thread->process = thread->creator ? thread->creator->process
							  : add_process(tasks, thread->tid);
		if (thread->tid == thread->process->pid) {
			thread->process->name = thread->process->name ?: thread->name;
			thread->name = thread->name ?: thread->process->name;
		}
		thread->name = thread->name ?: "unnamed";
	}
	FOR_EACH(process, tasks->processes, tasks->process_count)
		(*process)->name = (*process)->name ?: "unnamed";
}

void trace_tasks_finish(struct trace_tasks *tasks)
{
	struct trace_thread *exited = add_thread(tasks, EXITED_TID, 0);

	exited->tid = 0;
	exited->name = "exited threads";
	SORT(tasks->notes, tasks->note_count, by_time);
	FOR_EACH(each, tasks->notes, tasks->note_count) {
		const struct task_note *note = &each->note;

		if (note->kind == NOTE_PROCESS)
			apply_process_note(tasks, note);
		else if (note->kind == NOTE_THREAD)
			apply_thread_note(tasks, note);
		else
			move_to_cgroup(tasks, latest_process(tasks, note->id, note->time_ns),
				       note->text, note->time_ns);
	}
	free(tasks->notes);
	tasks->notes = NULL;
	tasks->note_count = tasks->note_capacity = 0;
	fill_in_processes_and_names(tasks);
}

const struct trace_task *trace_tasks_find(const struct trace_tasks *tasks, int32_t tid,
					  int64_t time_ns)
{
	size_t number = slot_number(tid);
	const struct id_slot *page = tid >= 0 && number / IDS_PER_PAGE < tasks->id_page_count
					     ? tasks->id_pages[number / IDS_PER_PAGE]
					     : NULL;
	const struct id_slot *slot = page ? &page[number % IDS_PER_PAGE] : NULL;

	if (!slot || !slot->count)
		return NULL;
	return slot->tasks[COUNT_WHILE(i, slot->count - 1, slot->tasks[i + 1]->from_ns <= time_ns)];
}

void trace_tasks_done(struct trace_tasks *tasks)
{
	FOR_EACH(task, tasks->all, tasks->count)
		free(*task);
	FOR_EACH(thread, tasks->threads, tasks->thread_count)
		free(*thread);
	FOR_EACH(process, tasks->processes, tasks->process_count)
		free(*process);
	FOR_EACH(page, tasks->id_pages, tasks->id_page_count) {
		FOR_EACH(slot, *page, IDS_PER_PAGE)
			free(slot->tasks);
		free(*page);
	}
	free(tasks->all);
	free(tasks->threads);
	free(tasks->processes);
	free(tasks->id_pages);
	free(tasks->notes);
	tdestroy(tasks->text_tree, free);
	*tasks = (struct trace_tasks){};
}
