// SPDX-License-Identifier: Apache-2.0
#include "agent/system/switches.h"

#include <stdio.h>
#include <sys/param.h>

#include "agent/system/switch_bundle.h"
#include "base/clock.h"
#include "base/text.h"

/* A CPU that has sent no record for this long after its start is idle. */
#define FIRST_RECORD_TIMEOUT_NS (100 * NS_PER_MS)

struct cpu_switches {
	enum {
		/* Its first record will say who has been running since `since_ns`. */
		CPU_STARTING,
		/* Its next record will say who runs from then on. */
		CPU_AFTER_LOSS,
		CPU_KNOWN,
	} state;
	/* The thread that is running, and since when. */
	int32_t tid;
	int64_t since_ns;
	bool runs_hotplug_thread;
	/* The last thread that exited here, and the same if it was then preempted. Otherwise 0. */
	int32_t exited_tid, preempted_exited_tid;
	struct switch_bundle bundle;
};

void switches_done(struct switches *switches)
{
	FOR_EACH(cpu, switches->cpus, switches->cpu_count)
		free(*cpu);
	free(switches->cpus);
	threads_done(&switches->threads);
}

/* The block may have had names, and switches of any CPU. */
static void notice_dropped_blocks(struct switches *switches)
{
	uint64_t dropped = writer_counts(switches->writer)->dropped_blocks;

	if (dropped == switches->dropped_blocks)
		return;
	switches->dropped_blocks = dropped;
	threads_mark_outdated(&switches->threads);
	FOR_EACH(cpu, switches->cpus, switches->cpu_count)
		if (*cpu)
			(*cpu)->bundle.follows_loss = true;
}

static void write_bundle(struct switches *switches, struct cpu_switches *cpu)
{
	if (!cpu->bundle.count)
		return;
	/* Making room may drop a block, which this bundle must then report. */
	writer_reserve(switches->writer, switch_bundle_size(&cpu->bundle), 1);
	notice_dropped_blocks(switches);
	switch_bundle_write(&cpu->bundle, switches->writer);
}

/* Makes the time between the CPU's last switch and its next one unknown. */
static void mark_loss(struct switches *switches, struct cpu_switches *cpu)
{
	write_bundle(switches, cpu);
	cpu->bundle.follows_loss = true;
	cpu->state = CPU_AFTER_LOSS;
}

static void add_switch(struct switches *switches, struct cpu_switches *cpu, int64_t time_ns,
		       bool previous_can_run, int32_t pid, int32_t tid)
{
	char idle_name[THREAD_NAME_SIZE];
	const char *name = "";

	notice_dropped_blocks(switches);
	time_ns = MAX(time_ns, cpu->since_ns);
	/* The thread that suspends the machine never switches out, but does not run meanwhile. */
	if (cpu->tid && MIN(time_ns, switches->resumed_ns) - cpu->since_ns > switches->suspended_ns)
		mark_loss(switches, cpu);
	if (tid == REAPED_TID) {
		tid = cpu->preempted_exited_tid ?: EXITED_TID;
		name = threads_find_name(&switches->threads, tid);
		cpu->exited_tid = tid;
		cpu->preempted_exited_tid = 0;
	} else if (tid) {
		name = threads_describe(&switches->threads, pid, tid, time_ns);
	} else if (switches->sees_all) {
		snprintf(idle_name, sizeof(idle_name), "swapper/%u", cpu->bundle.cpu);
		name = idle_name;
	}
	switch_bundle_add(&cpu->bundle, time_ns, previous_can_run, tid, name);
	cpu->state = CPU_KNOWN;
	cpu->tid = tid;
	cpu->since_ns = time_ns;
	cpu->runs_hotplug_thread = text_after_prefix(name, "cpuhp/");
	if (cpu->bundle.count == BUNDLE_MAX_SWITCHES)
		write_bundle(switches, cpu);
}

/* It is written twice, since Perfetto makes no slice of a CPU's first switch. */
static void add_first_switch(struct switches *switches, struct cpu_switches *cpu, int32_t pid,
			     int32_t tid)
{
	add_switch(switches, cpu, cpu->since_ns, true, pid, tid);
	add_switch(switches, cpu, cpu->since_ns, true, pid, tid);
}

void switches_start_cpu(struct switches *switches, uint32_t number, bool is_online)
{
	struct cpu_switches *cpu = xcalloc(1, sizeof(*cpu));

	switches->cpus = switches->cpus ?: xcalloc(switches->cpu_count, sizeof(*switches->cpus));
	switches->cpus[number] = cpu;
	cpu->bundle.cpu = number;
	cpu->since_ns = switches->start_ns;
	if (!is_online || switches->only_children)
		add_first_switch(switches, cpu, 0, 0);
}

void switches_restart_cpu(struct switches *switches, uint32_t number, int64_t offline_ns,
			  int64_t time_ns)
{
	if (!switches->cpus[number])
		switches_start_cpu(switches, number, false);

	struct cpu_switches *cpu = switches->cpus[number];

	add_switch(switches, cpu, offline_ns, true, 0, 0);
	mark_loss(switches, cpu);
	cpu->state = CPU_STARTING;
	cpu->since_ns = time_ns;
}

void switches_stop_cpu(struct switches *switches, uint32_t number)
{
	add_switch(switches, switches->cpus[number], 0, false, 0, 0);
}

bool switches_cpu_may_be_offline(const struct switches *switches, uint32_t cpu)
{
	return switches->cpus[cpu] && switches->cpus[cpu]->runs_hotplug_thread;
}

static void add_loss(struct switches *switches, struct cpu_switches *cpu,
		     const struct sched_record *record)
{
	struct event event = event_new(EVENT_LOST_RECORDS, record->time_ns);

	mark_loss(switches, cpu);
	threads_mark_outdated(&switches->threads);
	switches->lost_records += record->value;
	event_add(&event, ARG_CPU, record->cpu);
	event_add(&event, ARG_COUNT, record->value);
	writer_write_event(switches->writer, &event);
}

/* Every record names the thread that is running. */
static void note_running_thread(struct switches *switches, struct cpu_switches *cpu,
				const struct sched_record *record)
{
	bool differs = record->tid == REAPED_TID ? !cpu->tid : record->tid != cpu->tid;

	if (cpu->state == CPU_STARTING)
		add_first_switch(switches, cpu, record->pid, record->tid);
	else if (cpu->state == CPU_AFTER_LOSS || differs)
		add_switch(switches, cpu, record->time_ns, true, record->pid, record->tid);
}

void switches_add_record(struct switches *switches, const struct sched_record *record)
{
	struct cpu_switches *cpu = switches->cpus[record->cpu];

	if (record->type == RECORD_LOST) {
		add_loss(switches, cpu, record);
		return;
	}
	/* Our own child is reported only from its exec on. */
	if (switches->only_children && record->type == RECORD_EXEC && !cpu->tid)
		threads_add_record(&switches->threads,
				   &(struct sched_record){ RECORD_FORK, record->cpu,
							   record->time_ns, getpid(), getpid(),
							   record->pid, record->tid });
	threads_add_record(&switches->threads, record);
	note_running_thread(switches, cpu, record);
	if (record->type == RECORD_RUNNING && record->value) {
		threads_set_cgroup(&switches->threads, cpu->tid, record->value,
				   MAX(cpu->since_ns, switches->written_ns));
	} else if (record->type == RECORD_EXIT && switches->only_children) {
		add_switch(switches, cpu, record->time_ns, false, 0, 0);
	} else if (record->type == RECORD_EXIT) {
		cpu->exited_tid = cpu->tid;
	} else if (record->type == RECORD_SWITCH_OUT) {
		/* Its parent may reap it meanwhile, and then it comes back with no id. */
		if (record->is_preempted && cpu->tid && cpu->tid == cpu->exited_tid)
			cpu->preempted_exited_tid = cpu->tid;
		if (cpu->tid || record->subject_tid)
			add_switch(switches, cpu, record->time_ns, record->is_preempted,
				   record->subject_pid, record->subject_tid);
	}
}

void switches_write(struct switches *switches, int64_t time_ns)
{
	FOR_EACH(slot, switches->cpus, switches->cpu_count) {
		struct cpu_switches *cpu = *slot;

		if (!cpu)
			continue;
		if (cpu->state == CPU_STARTING && time_ns - cpu->since_ns > FIRST_RECORD_TIMEOUT_NS)
			add_first_switch(switches, cpu, 0, 0);
		write_bundle(switches, cpu);
	}
	switches->written_ns = time_ns;
	threads_forget_exited(&switches->threads, time_ns);
}

void switches_finish(struct switches *switches, int64_t time_ns)
{
	FOR_EACH(cpu, switches->cpus, switches->cpu_count) {
		if (*cpu && (*cpu)->state == CPU_STARTING)
			add_first_switch(switches, *cpu, 0, 0);
		if (*cpu)
			add_switch(switches, *cpu, time_ns, true, 0, 0);
	}
	switches_write(switches, time_ns);
}
