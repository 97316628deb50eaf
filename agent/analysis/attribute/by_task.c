// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/by_task.h"

#include "base/order.h"

/* A key is a task's number. */
struct keyed_label {
	/* Tasks with the same group and name share a row. */
	uint32_t group;
	uint32_t key;
	const char *name, *process;
	int32_t pid, tid;
};

static struct keyed_label label_of(const struct trace_task *task, enum attribute_by by)
{
	const struct trace_thread *thread = task->thread;
	const struct trace_process *process = thread->process;
	const char *name = by == BY_CGROUP ? task->cgroup ?: "unknown cgroup" : process->name;

	if (by == BY_THREAD)
		return (struct keyed_label){ thread->number, task->number, thread->name,
					     process->name,  process->pid, thread->tid };
	if (by == BY_PROCESS)
		return (struct keyed_label){ process->number, task->number, name,
					     .pid = process->pid };
	return (struct keyed_label){ .key = task->number, .name = name };
}

static int by_group(const void *first, const void *second)
{
	const struct keyed_label *a = first, *b = second;

	return COMPARE(a->group, b->group) ?: strcmp(a->name, b->name);
}

static struct attribution *group_and_finish(struct split *split, const struct trace_tasks *tasks,
					    enum attribute_by by)
{
	AUTO_FREE struct keyed_label *all = xcalloc(tasks->count, sizeof(*all));
	AUTO_FREE uint32_t *row_of_key = xcalloc(tasks->count, sizeof(*row_of_key));
	struct row_label *labels = NULL;
	size_t count = 0, capacity = 0;

	for (size_t i = 0; i < tasks->count; i++)
		all[i] = label_of(tasks->all[i], by);
	SORT(all, tasks->count, by_group);
	FOR_EACH(each, all, tasks->count) {
		if (each == all || by_group(each - 1, each))
			PUSH(labels, count, capacity) =
				(struct row_label){ xstrdup(each->name), xstrdup(each->process),
						    each->pid, each->tid };
		row_of_key[each->key] = (uint32_t)count - 1;
	}
	return split_finish(split, row_of_key, tasks->count, labels, count);
}

static void start_slice(void *split, const struct cpu_slice *slice)
{
	split_switch(split, slice->start_ns, slice->cpu,
		     slice->task		? slice->task->number
		     : slice->state == CPU_IDLE ? KEY_IDLE
						: KEY_UNKNOWN);
}

static bool has_cgroups(const struct trace_tasks *tasks)
{
	FOR_EACH(task, tasks->all, tasks->count)
		if ((*task)->cgroup)
			return true;
	return false;
}

struct attribution *attribute_by_task(const struct report *report,
				      const struct split_options *options)
{
	struct schedule *schedule = split_open_schedule(report, options);
	struct split *split = schedule ? split_new(report, options, schedule, 0) : NULL;
	struct attribution *result = NULL;

	if (split && !schedule_walk(schedule, &(struct schedule_visitor){ start_slice }, split))
		result = group_and_finish(split, &schedule->tasks, options->by);
	if (result && options->by == BY_CGROUP && !has_cgroups(&schedule->tasks))
		warnings_add(
			&result->warnings,
			"The trace names no cgroups; 'railtrace record --system' records them.");
	split_free(split);
	schedule_free(schedule);
	return result;
}
