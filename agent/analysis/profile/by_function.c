// SPDX-License-Identifier: Apache-2.0
/*
 * The switches say exactly when each thread ran, and the samples say what it did. A thread is taken
 * to be in a sample's stack from half a period before that sample until the next one takes over.
 */
#include "agent/analysis/profile/by_function.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/read/system/schedule.h"
#include "proto/read/system/stacks.h"

#define NO_STACK_NAME "[no stack]"
/* A sample stands for at most this many periods of its thread's CPU time. */
#define MAX_PERIODS_PER_SAMPLE 4
/* For a trace that does not state its period. */
#define ASSUMED_PERIOD_NS (10 * NS_PER_MS)

struct sampled_thread {
	/* The id of its process's name, or 0 until it is first needed. */
	uint32_t process;
	/* Its latest stack, and how much more CPU time that may stand for. */
	uint32_t stack;
	int64_t remaining_ns;
	/* NULL unless it is running. */
	struct running *cpu;
};

struct running {
	/* NULL unless a thread is running. */
	struct sampled_thread *thread;
	uint32_t key;
	int64_t since_ns;
};

struct builder {
	const struct report *report;
	struct schedule *schedule;
	struct trace_stacks *samples;
	int64_t period_ns;
	struct split *split;
	struct sampled_thread *threads;
	struct running *cpus;
	/* Pairs of a process's name and a stack, or 0 for none. The value is the CPU time. */
	struct intern_table keys;
	/* The sample that is due next. Its time is NEVER after the last. */
	struct trace_stack_sample next;
	/* No running thread's stack expires before this. */
	int64_t expiry_ns;
	int64_t now_ns;
};

/* Processes of one name share their rows. That name's value is the pid, or MANY_PIDS. */
#define MANY_PIDS UINT64_MAX

static struct sampled_thread *thread_of_task(struct builder *builder, const struct trace_task *task)
{
	struct sampled_thread *thread = &builder->threads[task->thread->number];
	const struct trace_process *process = task->thread->process;

	if (!thread->process) {
		struct interned *name = intern_text(&builder->samples->names, process->name);
		uint64_t pid = (uint64_t)process->pid;

		name->value = !name->value || name->value == pid ? pid : MANY_PIDS;
		thread->process = name->id;
	}
	return thread;
}

/* Books the CPU's time since its last change. */
static void update_cpu_time(struct builder *builder, struct running *cpu)
{
	const struct report *report = builder->report;
	int64_t reported_ns =
		MIN(builder->now_ns, report->to_ns) - MAX(cpu->since_ns, report->from_ns);

	if (cpu->thread) {
		intern_entry(&builder->keys, cpu->key + 1)->value += (uint64_t)MAX(reported_ns, 0);
		cpu->thread->remaining_ns =
			MAX(cpu->thread->remaining_ns - (builder->now_ns - cpu->since_ns), 0);
	}
	cpu->since_ns = builder->now_ns;
}

static void switch_to_key(struct builder *builder, struct running *cpu, uint32_t key)
{
	if (key != cpu->key)
		split_switch(builder->split, builder->now_ns, (uint32_t)(cpu - builder->cpus), key);
	cpu->key = key;
}

/* Call update_cpu_time() first. */
static void switch_to_current_stack(struct builder *builder, struct running *cpu)
{
	const struct sampled_thread *thread = cpu->thread;
	uint32_t stack = thread->remaining_ns ? thread->stack : 0;

	switch_to_key(builder, cpu, intern_pair(&builder->keys, thread->process, stack)->id - 1);
	if (stack)
		builder->expiry_ns =
			MIN(builder->expiry_ns, builder->now_ns + thread->remaining_ns);
}

static void expire_stacks(struct builder *builder)
{
	builder->expiry_ns = NEVER;
	FOR_EACH(cpu, builder->cpus, builder->schedule->cpu_count) {
		if (cpu->thread) {
			update_cpu_time(builder, cpu);
			switch_to_current_stack(builder, cpu);
		}
	}
}

static void read_next_sample(struct builder *builder)
{
	if (!trace_stacks_next(builder->samples, &builder->next))
		builder->next.time_ns = NEVER;
}

static void apply_next_sample(struct builder *builder)
{
	const struct trace_stack_sample *sample = &builder->next;
	const struct trace_task *task =
		trace_tasks_find(&builder->schedule->tasks, sample->tid, sample->time_ns);
	struct sampled_thread *thread = task ? thread_of_task(builder, task) : NULL;

	if (thread) {
		if (thread->cpu)
			update_cpu_time(builder, thread->cpu);
		thread->stack = sample->stack;
		thread->remaining_ns = MAX_PERIODS_PER_SAMPLE * builder->period_ns;
		if (thread->cpu)
			switch_to_current_stack(builder, thread->cpu);
	}
	read_next_sample(builder);
}

static void apply_samples_until(struct builder *builder, int64_t time_ns)
{
	for (;;) {
		int64_t sample_ns = builder->next.time_ns - builder->period_ns / 2;
		int64_t due_ns = MIN(sample_ns, builder->expiry_ns);

		builder->now_ns = MIN(due_ns, time_ns);
		if (due_ns > time_ns)
			return;
		if (due_ns == sample_ns)
			apply_next_sample(builder);
		else
			expire_stacks(builder);
	}
}

static void start_slice(void *context, const struct cpu_slice *slice)
{
	struct builder *builder = context;
	struct running *cpu = &builder->cpus[slice->cpu];

	apply_samples_until(builder, slice->start_ns);
	update_cpu_time(builder, cpu);
	/* A thread that moves may start on its new CPU before it ends on the old one. */
	if (cpu->thread && cpu->thread->cpu == cpu)
		cpu->thread->cpu = NULL;
	cpu->thread = slice->task ? thread_of_task(builder, slice->task) : NULL;
	if (cpu->thread) {
		cpu->thread->cpu = cpu;
		switch_to_current_stack(builder, cpu);
	} else {
		switch_to_key(builder, cpu, slice->state == CPU_IDLE ? KEY_IDLE : KEY_UNKNOWN);
	}
}

/* Returns the ids of a key's names, as in a profile_stack. The caller frees them. */
static uint32_t *names_of_key(struct trace_stacks *samples, const struct interned *key,
			      size_t *depth)
{
	const uint32_t *pair = key->data;
	const struct interned *stack = pair[1] ? intern_entry(&samples->stacks, pair[1]) : NULL;

	*depth = 1 + (stack ? stack->size / sizeof(uint32_t) : 1);

	uint32_t *names = xcalloc(*depth, sizeof(*names));

	names[0] = pair[0];
	if (stack)
		memcpy(names + 1, stack->data, stack->size);
	else
		names[1] = intern_text(&samples->names, NO_STACK_NAME)->id;
	return names;
}

/* A row is a process's name and the function that was running. */
static struct attribution *split_by_function(struct builder *builder)
{
	AUTO_FREE uint32_t *row_of_key = xcalloc(builder->keys.count, sizeof(*row_of_key));
	struct intern_table rows = {};
	struct row_label *labels = NULL;
	size_t label_count = 0, label_capacity = 0, depth;

	FOR_EACH(key, builder->keys.all, builder->keys.count) {
		AUTO_FREE uint32_t *names = names_of_key(builder->samples, *key, &depth);
		const struct interned *process = intern_entry(&builder->samples->names, names[0]);
		const struct interned *leaf =
			intern_entry(&builder->samples->names, names[depth - 1]);
		uint32_t row = intern_pair(&rows, process->id, leaf->id)->id;

		row_of_key[(*key)->id - 1] = row - 1;
		if (row > label_count)
			PUSH(labels, label_count, label_capacity) = (struct row_label){
				xstrdup(leaf->data), xstrdup(process->data),
				process->value == MANY_PIDS ? 0 : (int32_t)process->value
			};
	}
	intern_table_done(&rows);
	return split_finish(builder->split, row_of_key, builder->keys.count, labels, label_count);
}

static double known_joules(double joules)
{
	return joules > 0 ? joules : 0;
}

/* The rows that are no task end each rail's list. Each gets a stack such as "[idle]". */
static void add_stacks_for_other_rows(struct profile *profile)
{
	const struct attribution *attribution = profile->attribution;
	const struct attribution_rail *first = attribution->rails;

	FOR_EACH(row, first->rows, first->row_count) {
		if (row->kind == ROW_TASK)
			continue;

		AUTO_FREE char *name = xasprintf("[%s]", row->label->name);
		size_t from_end = first->row_count - (size_t)(row - first->rows);
		struct profile_stack *stack =
			profile_add_stack(profile, xcalloc(1, sizeof(*stack->names)), 1);

		stack->names[0] = intern_text(&profile->names, name)->id;
		FOR_EACH(rail, attribution->rails, attribution->rail_count)
			stack->joules[rail - first] =
				known_joules(rail->rows[rail->row_count - from_end].joules);
	}
}

static struct profile *build_profile(struct builder *builder, struct attribution *attribution)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->attribution = attribution;
	profile->report = builder->report;
	FOR_EACH(key, builder->keys.all, builder->keys.count) {
		size_t depth;
		uint32_t *names = names_of_key(builder->samples, *key, &depth);
		struct profile_stack *stack = profile_add_stack(profile, names, depth);

		stack->cpu_ns = (int64_t)(*key)->value;
		for (size_t i = 0; i < attribution->rail_count; i++)
			stack->joules[i] =
				known_joules(attribution->rails[i].key_joules[(*key)->id - 1]);
	}
	profile->names = builder->samples->names;
	builder->samples->names = (struct intern_table){};
	add_stacks_for_other_rows(profile);
	return profile;
}

static void warn_about_samples(const struct trace_stacks *samples, struct warnings *warnings)
{
	const char *modifiers = strrchr(samples->event ?: "", ':');

	if (samples->missing)
		warnings_add(warnings, "The recorder said: %s.", samples->missing);
	if (samples->is_cut_off)
		warnings_add(warnings,
			     "The stacks are cut off, so the rest is under " NO_STACK_NAME ".");
	if (samples->lost_records)
		warnings_add(warnings,
			     "perf lost %" PRIu64
			     " record%s, so some CPU time is under " NO_STACK_NAME
			     "; record with a lower --stack-rate.",
			     samples->lost_records, plural(samples->lost_records));
	if (modifiers && strchr(modifiers, 'u') && !strchr(modifiers, 'k'))
		warnings_add(
			warnings,
			"perf was not allowed to sample the kernel, so time there counts as the "
			"function sampled last, or as " NO_STACK_NAME
			"; record as root to see it.");
	if (samples->is_whole_machine && text_after_prefix(samples->event ?: "", "cpu-clock"))
		warnings_add(
			warnings,
			"Sampling stacks woke each idle CPU every %s, which raised idle power.",
			DURATION_TEXT(samples->period_ns));
	if (!samples->period_ns)
		warnings_add(warnings, "The trace does not say how often stacks were sampled, so "
				       "100 Hz is assumed.");
}

static bool has_samples(const struct trace_index *index, const struct trace_stacks *samples)
{
	if (samples->sample_count)
		return true;
	if (samples->missing)
		log_error("%s has no call stacks; the recorder said: %s", index->path,
			  samples->missing);
	else if (samples->period_ns)
		log_error("%s has no call stacks, since too little ran for perf to take a sample; "
			  "record for longer, or raise --stack-rate",
			  index->path);
	else
		log_error("%s has no call stacks; record it with 'railtrace record --stacks', "
			  "and let that end or press Ctrl-C, since stacks are written last",
			  index->path);
	return false;
}

static struct profile *split_rails(struct builder *builder, const struct split_options *options)
{
	const struct schedule *schedule = builder->schedule;
	AUTO_FREE struct sampled_thread *threads =
		xcalloc(schedule->tasks.thread_count, sizeof(*threads));
	AUTO_FREE struct running *cpus = xcalloc(schedule->cpu_count, sizeof(*cpus));

	FOR_EACH(cpu, cpus, schedule->cpu_count)
		cpu->key = KEY_UNKNOWN;
	builder->threads = threads;
	builder->cpus = cpus;
	builder->period_ns = builder->samples->period_ns ?: ASSUMED_PERIOD_NS;
	builder->split = split_new(builder->report, options, schedule, builder->period_ns);
	read_next_sample(builder);
	if (!builder->split ||
	    schedule_walk(schedule, &(struct schedule_visitor){ start_slice }, builder))
		return NULL;

	struct attribution *attribution = split_by_function(builder);

	if (!attribution)
		return NULL;
	warn_about_samples(builder->samples, &attribution->warnings);
	return build_profile(builder, attribution);
}

struct profile *attribute_by_function(const struct report *report,
				      const struct split_options *options)
{
	struct builder builder = { report, split_open_schedule(report, options),
				   .expiry_ns = NEVER };
	struct profile *profile = NULL;

	if (builder.schedule)
		builder.samples = trace_stacks_read(report->index, builder.schedule->machine);
	if (builder.samples && has_samples(report->index, builder.samples))
		profile = split_rails(&builder, options);
	split_free(builder.split);
	intern_table_done(&builder.keys);
	trace_stacks_free(builder.samples);
	schedule_free(builder.schedule);
	return profile;
}
