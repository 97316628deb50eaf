// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/activity_processes.h"

#include <errno.h>
#include <math.h>

#include "base/order.h"
#include "base/text.h"
#include "proto/read/system/schedule.h"

/* A slice is left out if records are lost for more than this fraction of it. */
#define MAX_LOST_FRACTION 0.02

/* The processes of one name. Their pids differ from one measurement to the next. */
struct program {
	char *name;
	bool is_kernel_thread;
	int32_t pid;
	size_t process_count;
	double cpu_s[MAX_SLICES], wakeups[MAX_SLICES];
};

struct process_slicer {
	const struct slices *slices;
	void *tree;
	struct program **programs, **by_process;
	size_t count, capacity;
	bool *cpu_has_switched;
	double lost_s[MAX_SLICES];
};

/* Drops the numbers from "kworker/3:1-events" and "irq/129-iwlwifi", since they are not stable. */
static char *program_name(const struct trace_process *process)
{
	const char *name = process->name, *irq = text_after_prefix(name, "irq/");

	if (!process->is_kernel_thread)
		return xstrdup(name);
	if (irq && strchr(irq, '-'))
		return xasprintf("irq/%s", strchr(irq, '-') + 1);
	return xasprintf("%.*s", (int)strcspn(name, "/"), name);
}

static int by_name(const void *first, const void *second)
{
	const struct program *a = first, *b = second;

	return COMPARE(a->is_kernel_thread, b->is_kernel_thread) ?: strcmp(a->name, b->name);
}

static struct program *program_of(struct process_slicer *slicer,
				  const struct trace_process *process)
{
	struct program **program = &slicer->by_process[process->number];

	if (*program)
		return *program;

	struct program key = { program_name(process), process->is_kernel_thread, process->pid };

	*program = tree_find(&slicer->tree, &key, by_name);
	if (*program) {
		free(key.name);
	} else {
		*program = tree_add_copy(&slicer->tree, &key, sizeof(key), by_name);
		PUSH(slicer->programs, slicer->count, slicer->capacity) = *program;
	}
	(*program)->process_count++;
	return *program;
}

static void add_cpu_slice(void *context, const struct cpu_slice *slice)
{
	struct process_slicer *slicer = context;

	if (slice->state == CPU_UNKNOWN && slicer->cpu_has_switched[slice->cpu])
		slices_add_time(slicer->slices, slicer->lost_s, slice->start_ns, slice->end_ns);
	slicer->cpu_has_switched[slice->cpu] |= slice->state != CPU_UNKNOWN;
	if (slice->state != CPU_BUSY)
		return;

	struct program *program = program_of(slicer, slice->task->thread->process);

	slices_add_time(slicer->slices, program->cpu_s, slice->start_ns, slice->end_ns);
	if (slice->is_wakeup)
		slices_add_event(slicer->slices, program->wakeups, slice->start_ns);
}

static void add_program(struct indicators *indicators, const struct program *program,
			const double *seconds, size_t count)
{
	bool kernel = program->is_kernel_thread;
	AUTO_FREE char *detail = program->process_count > 1
					 ? xasprintf("%zu pids", program->process_count)
					 : xasprintf("pid %d", program->pid);

	indicators_add(
		indicators,
		(struct indicator){ kernel ? INDICATOR_KERNEL_WAKEUPS : INDICATOR_PROCESS_WAKEUPS,
				    program->name, .detail = detail,
				    .mean = rate_over_slices(program->wakeups, seconds, count) });
	indicators_add(
		indicators,
		(struct indicator){ kernel ? INDICATOR_KERNEL_CPU : INDICATOR_PROCESS_CPU,
				    program->name, .detail = detail,
				    .mean = rate_over_slices(program->cpu_s, seconds, count) });
}

static void add_programs(struct indicators *indicators, struct warnings *notes,
			 const struct process_slicer *slicer, const struct schedule *schedule)
{
	double seconds[MAX_SLICES] = {};
	size_t count = slicer->slices->count, lost = 0, usable = 0;

	slices_add_time(slicer->slices, seconds, schedule->first_ns, schedule->last_ns);
	for (size_t i = 0; i < count; i++) {
		if (slicer->lost_s[i] > MAX_LOST_FRACTION * seconds[i]) {
			seconds[i] = 0;
			lost++;
		}
		usable += seconds[i] > 0;
	}
	if (lost)
		warnings_add(notes,
			     "context switches were lost, so the rates of processes leave out "
			     "%zu%% of the time",
			     100 * lost / count);
	if (!usable)
		return;
	indicators->only_some_processes = schedule->is_partial;
	for (int kind = INDICATOR_PROCESS_WAKEUPS; kind <= INDICATOR_KERNEL_CPU; kind++)
		indicators->recorded[kind] = true;
	FOR_EACH(program, slicer->programs, slicer->count)
		add_program(indicators, *program, seconds, count);
}

static int read_schedule(struct indicators *indicators, struct warnings *notes,
			 const struct schedule *schedule, const struct slices *slices)
{
	struct process_slicer slicer = {
		slices,
		.by_process = xcalloc(schedule->tasks.process_count, sizeof(*slicer.by_process)),
		.cpu_has_switched = xcalloc(schedule->cpu_count, sizeof(bool)),
	};
	int error = schedule_walk(schedule, &(struct schedule_visitor){ .end = add_cpu_slice },
				  &slicer);

	if (!error)
		add_programs(indicators, notes, &slicer, schedule);
	FOR_EACH(program, slicer.programs, slicer.count)
		free((*program)->name);
	tdestroy(slicer.tree, free);
	free(slicer.programs);
	free(slicer.by_process);
	free(slicer.cpu_has_switched);
	return error;
}

int activity_read_processes(struct indicators *indicators, struct warnings *notes,
			    struct trace_index *index, const struct slices *runs)
{
	struct schedule *schedule = schedule_open(index, 0);

	if (!schedule)
		return -EIO;

	struct slices all =
		slices_of_equal_length(schedule->first_ns, schedule->last_ns, MAX_SLICES);
	int error =
		schedule->cpu_count ? read_schedule(indicators, notes, schedule, runs ?: &all) : 0;

	if (schedule->missing)
		warnings_add(notes, "%s", schedule->missing);
	free(all.spans);
	schedule_free(schedule);
	return error;
}
