// SPDX-License-Identifier: Apache-2.0
#include "proto/read/system/schedule.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"
#include "proto/read/system/ftrace.h"
#include "proto/read/system/timeline.h"

enum {
	PACKET_CPU_INFO = 67,
	BYTES_PER_BOUND = 256 * 1024,
	MAX_RECORDINGS = 4096,
	CLOCK_JITTER_NS = 1000 * 1000,
};

/* What a timeline event means. Its value is a task's number plus 1, or 0 for idle. */
enum change {
	CHANGE_PREEMPT,
	CHANGE_SLEEP,
	CHANGE_LOSS,
	CHANGE_CGROUP,
	CHANGE_END,
};

/* The time up to which one run of `record --system` wrote all switches. */
struct recording_end {
	uint32_t sequence;
	int64_t time_ns;
};

/* No event at this offset in the file, or after the last bound's offset, is before this time. */
struct time_bound {
	uint64_t offset;
	int64_t time_ns;
};

/* Reads the bundles in file order, and works out where switches are missing. */
struct bundle_reader {
	const struct schedule *schedule;
	void (*on_switch)(struct bundle_reader *reader, const struct ftrace_switch *change);
	/* Who ran after `time_ns`, the CPU's last switch, is unknown. */
	void (*on_loss)(struct bundle_reader *reader, int64_t time_ns);
	/* The current bundle's place, CPU and recording, which is NULL for another writer. */
	uint64_t offset;
	uint32_t cpu;
	struct recording_end *end;
	size_t parse_errors_passed;
	int64_t clock_offset_ns;
	/* Each CPU's last switch, or 0 if it has none since the last loss. */
	int64_t *last_ns;
	uint32_t cpu_count;
	bool has_unusable_bundle;
};

static struct recording_end *find_recording(const struct schedule *schedule, uint32_t sequence)
{
	FOR_EACH(end, schedule->ends, schedule->end_count)
		if (end->sequence == sequence)
			return end;
	return NULL;
}

static void lose_cpu(struct bundle_reader *reader, uint32_t cpu)
{
	reader->cpu = cpu;
	if (reader->last_ns[cpu])
		reader->on_loss(reader, reader->last_ns[cpu]);
	reader->last_ns[cpu] = 0;
}

static void lose_all_cpus(struct bundle_reader *reader)
{
	for (uint32_t cpu = 0; cpu < reader->cpu_count; cpu++)
		lose_cpu(reader, cpu);
}

static void pass_switch_on(void *context, const struct ftrace_switch *change)
{
	struct bundle_reader *reader = context;

	reader->last_ns[reader->cpu] = MAX(reader->last_ns[reader->cpu], change->time_ns);
	reader->on_switch(reader, change);
}

/* Any CPU's bundle may have been in a damaged part of the file. */
static void check_for_damage(struct bundle_reader *reader, const struct packet *packet)
{
	const struct trace_index *index = reader->schedule->index;

	while (reader->parse_errors_passed <
		       MIN(index->parse_error_count, INDEX_MAX_PARSE_ERRORS) &&
	       index->parse_errors[reader->parse_errors_passed].offset < packet->offset) {
		reader->parse_errors_passed++;
		lose_all_cpus(reader);
	}
}

static void read_bundle(struct bundle_reader *reader, const struct packet *packet,
			const struct ftrace_facts *facts)
{
	const struct schedule *schedule = reader->schedule;
	struct ftrace_bundle bundle;

	reader->offset = packet->offset;
	check_for_damage(reader, packet);
	if (packet->kind != PACKET_FTRACE_EVENTS || packet->machine != schedule->machine)
		return;

	bool is_usable = ftrace_bundle_open(&bundle, packet);

	reader->has_unusable_bundle |= !is_usable;
	if (!is_usable || packet->follows_loss)
		lose_all_cpus(reader);
	if (!is_usable)
		return;
	if (bundle.follows_loss)
		lose_cpu(reader, bundle.cpu);
	/* Each bundle measures its clock anew, and that jitter would put switches out of order. */
	if (!bundle.offset_ns ||
	    llabs(bundle.offset_ns - reader->clock_offset_ns) > CLOCK_JITTER_NS)
		reader->clock_offset_ns = bundle.offset_ns;
	bundle.offset_ns = (int64_t)((uint64_t)reader->clock_offset_ns +
				     (uint64_t)relay_clocks_offset_ns(&schedule->index->relays,
								      schedule->machine));
	reader->cpu = bundle.cpu;
	reader->cpu_count = MAX(reader->cpu_count, bundle.cpu + 1);
	reader->end = find_recording(schedule, packet->sequence);
	if (!ftrace_bundle_read(&bundle, facts, pass_switch_on, reader))
		lose_cpu(reader, bundle.cpu);
}

/* The first read of the file, which collects everything but the switches. */
struct schedule_indexer {
	struct bundle_reader reader;
	struct schedule *schedule;
	struct ftrace_facts facts;
	bool has_other_machine;
	uint32_t other_machine;
};

/* Keeps the bounds rising in both offset and time. */
static void note_time_at_offset(struct schedule *schedule, uint64_t offset, int64_t time_ns)
{
	size_t *count = &schedule->bound_count;

	offset |= BYTES_PER_BOUND - 1;
	while (*count && schedule->bounds[*count - 1].time_ns > time_ns)
		--*count;
	if (!*count || schedule->bounds[*count - 1].offset != offset)
		PUSH(schedule->bounds, schedule->bound_count, schedule->bound_capacity) =
			(struct time_bound){ offset, time_ns };
}

static void index_switch(struct bundle_reader *reader, const struct ftrace_switch *change)
{
	struct schedule *schedule = CONTAINER_OF(reader, struct schedule_indexer, reader)->schedule;

	schedule->switches++;
	schedule->cpu_count = MAX(schedule->cpu_count, reader->cpu + 1);
	schedule->has_switches[reader->cpu] = true;
	schedule->first_ns = MIN(schedule->first_ns ?: NEVER, change->time_ns);
	if (!reader->end)
		schedule->last_ns = MAX(schedule->last_ns, change->time_ns);
	note_time_at_offset(schedule, reader->offset, change->time_ns);
	if (change->tid)
		trace_tasks_add_running(&schedule->tasks, change->time_ns, change->tid,
					change->name.at, wire_size(change->name));
}

static void index_loss(struct bundle_reader *reader, int64_t time_ns)
{
	struct schedule *schedule = CONTAINER_OF(reader, struct schedule_indexer, reader)->schedule;

	schedule->losses++;
	note_time_at_offset(schedule, reader->offset, time_ns);
}

static void index_system_event(struct schedule *schedule, const struct trace_event *event)
{
	AUTO_FREE char *scope = trace_event_text(event, ARG_SCOPE);
	struct recording_end *end = find_recording(schedule, event->sequence);

	schedule->missing = schedule->missing ?: trace_event_text(event, ARG_REASON);
	if (text_equal(scope, SYSTEM_SCOPE_COUNTERS) ||
	    (!end && schedule->end_count == MAX_RECORDINGS))
		return;
	if (!end) {
		end = &APPEND(schedule->ends, schedule->end_count);
		*end = (struct recording_end){ event->sequence };
	}
	end->time_ns = MAX(end->time_ns, event->time_ns);
	schedule->last_ns = MAX(schedule->last_ns, event->time_ns);
	schedule->is_partial |= !text_equal(scope, SYSTEM_SCOPE_MACHINE);
}

static void index_event(struct schedule *schedule, const struct trace_event *event)
{
	if (event->id == EVENT_SYSTEM) {
		index_system_event(schedule, event);
	} else if (event->id == EVENT_CGROUP) {
		const Pf__DebugAnnotation *path = trace_event_find(event, ARG_PATH);
		int64_t pid = trace_event_integer(event, ARG_PID);

		if (path && path->value_case == PF__DEBUG_ANNOTATION__VALUE_STRING_VALUE &&
		    pid > 0 && pid < EXITED_TID)
			trace_tasks_add_note(
				&schedule->tasks,
				&(struct task_note){ event->time_ns, NOTE_CGROUP, (int32_t)pid,
						     .text = trace_tasks_intern(
							     &schedule->tasks, path->string_value,
							     strlen(path->string_value)) });
	}
}

/* Neighbours with the same highest frequency are one cluster. */
static uint32_t *find_clusters(const uint64_t *highest_khz, uint32_t cpu_count)
{
	uint32_t *clusters = xcalloc(cpu_count, sizeof(*clusters));

	for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
		if (!highest_khz[cpu]) {
			free(clusters);
			return NULL;
		}
		if (cpu)
			clusters[cpu] =
				clusters[cpu - 1] + (highest_khz[cpu] != highest_khz[cpu - 1]);
	}
	return clusters;
}

static void index_packet(void *context, const struct packet *packet)
{
	struct schedule_indexer *indexer = context;
	struct schedule *schedule = indexer->schedule;
	int64_t offset_ns = relay_clocks_offset_ns(&schedule->index->relays, packet->machine);
	struct trace_event event;

	read_bundle(&indexer->reader, packet, &indexer->facts);
	if (packet->machine != schedule->machine) {
		if (packet->kind == PACKET_FTRACE_EVENTS && !indexer->has_other_machine) {
			indexer->has_other_machine = true;
			indexer->other_machine = packet->machine;
		}
	} else if (packet->kind == PACKET_PROCESS_TREE) {
		process_tree_read(
			packet,
			time_shifted(clocks_convert(&schedule->index->clocks, packet), offset_ns),
			&schedule->tasks);
	} else if (packet->kind == PACKET_CPU_INFO) {
		cpu_info_read(packet, &indexer->facts);
	} else if (trace_event_open(&event, packet)) {
		trace_event_shift_times(&event, offset_ns);
		index_event(schedule, &event);
		trace_event_done(&event);
	}
}

/* Sets `machine` to another that has ftrace events, if there is one. */
static struct schedule *index_machine(struct trace_index *index, uint32_t *machine)
{
	struct schedule *schedule = xcalloc(1, sizeof(*schedule));
	AUTO_FREE int64_t *last_ns = xcalloc(MAX_TRACE_CPUS, sizeof(*last_ns));
	AUTO_FREE uint64_t *highest_khz = xcalloc(MAX_TRACE_CPUS, sizeof(*highest_khz));
	struct schedule_indexer indexer = { { schedule, index_switch, index_loss,
					      .last_ns = last_ns },
					    schedule,
					    { &schedule->tasks, highest_khz },
					    .other_machine = *machine };

	*schedule = (struct schedule){ index, *machine,
				       .has_switches = xcalloc(MAX_TRACE_CPUS, sizeof(bool)) };
	if (trace_index_packets(index, index_packet, &indexer)) {
		schedule_free(schedule);
		return NULL;
	}
	if (indexer.reader.has_unusable_bundle && !schedule->missing)
		schedule->missing =
			xstrdup("its ftrace events are damaged, or on a clock that cannot be "
				"converted; record without use_monotonic_raw_clock");
	schedule->last_ns = MAX(schedule->last_ns, schedule->first_ns);
	schedule->clusters = find_clusters(highest_khz, schedule->cpu_count);
	trace_tasks_finish(&schedule->tasks);
	*machine = indexer.other_machine;
	return schedule;
}

struct schedule *schedule_open(struct trace_index *index, uint32_t machine)
{
	struct schedule *schedule = index_machine(index, &machine);

	if (!schedule || schedule->switches || machine == schedule->machine)
		return schedule;
	schedule_free(schedule);
	return index_machine(index, &machine);
}

void schedule_free(struct schedule *schedule)
{
	if (!schedule)
		return;
	trace_tasks_done(&schedule->tasks);
	free(schedule->missing);
	free(schedule->clusters);
	free(schedule->has_switches);
	free(schedule->ends);
	free(schedule->bounds);
	free(schedule);
}

/* The second read of the file, which sorts the switches and turns them into slices. */
struct schedule_walk {
	struct bundle_reader reader;
	struct timeline *timeline;
	const struct schedule_visitor *visitor;
	void *context;
	/* What each CPU is doing, and whether each thread was asleep when it last stopped. */
	struct cpu_slice *slices;
	bool *sleeps;
};

static void add_switch_to_timeline(struct bundle_reader *reader, const struct ftrace_switch *change)
{
	struct schedule_walk *walk = CONTAINER_OF(reader, struct schedule_walk, reader);
	const struct trace_task *task = change->tid ? trace_tasks_find(&reader->schedule->tasks,
								       change->tid, change->time_ns)
						    : NULL;

	if (change->time_ns <= (reader->end ? reader->end->time_ns : reader->schedule->last_ns))
		timeline_add(walk->timeline,
			     &(struct timeline_event){ change->time_ns, reader->cpu,
						       change->previous_sleeps ? CHANGE_SLEEP
									       : CHANGE_PREEMPT,
						       task ? task->number + 1 : 0 });
}

static void add_loss_to_timeline(struct bundle_reader *reader, int64_t time_ns)
{
	timeline_add(CONTAINER_OF(reader, struct schedule_walk, reader)->timeline,
		     &(struct timeline_event){ time_ns, reader->cpu, CHANGE_LOSS });
}

static void walk_packet(void *walk, const struct packet *packet)
{
	read_bundle(&((struct schedule_walk *)walk)->reader, packet, NULL);
}

static int64_t earliest_unread_time(void *context)
{
	const struct bundle_reader *reader = &((struct schedule_walk *)context)->reader;
	const struct schedule *schedule = reader->schedule;
	size_t passed =
		COUNT_WHILE(i, schedule->bound_count, schedule->bounds[i].offset < reader->offset);

	return passed < schedule->bound_count ? schedule->bounds[passed].time_ns : 0;
}

static void start_slice(struct schedule_walk *walk, const struct cpu_slice *next)
{
	struct cpu_slice *slice = &walk->slices[next->cpu];

	slice->end_ns = next->start_ns;
	if (walk->visitor->end && (slice->end_ns > slice->start_ns || slice->task))
		walk->visitor->end(walk->context, slice);
	*slice = *next;
	if (walk->visitor->start)
		walk->visitor->start(walk->context, slice);
}

static void apply_switch(struct schedule_walk *walk, const struct timeline_event *event,
			 const struct trace_task *task)
{
	const struct cpu_slice *last = &walk->slices[event->cpu];

	if (last->task)
		walk->sleeps[last->task->thread->number] = event->kind == CHANGE_SLEEP;
	start_slice(walk, &(struct cpu_slice){
				  event->cpu, task ? CPU_BUSY : CPU_IDLE, task, event->time_ns,
				  .is_wakeup = task && walk->sleeps[task->thread->number],
				  .is_after_idle = task && last->state == CPU_IDLE });
	if (task)
		walk->sleeps[task->thread->number] = false;
}

static void apply_change(void *context, const struct timeline_event *event)
{
	struct schedule_walk *walk = context;
	const struct schedule *schedule = walk->reader.schedule;
	const struct trace_task *task = event->value ? schedule->tasks.all[event->value - 1] : NULL;
	int64_t time_ns = event->time_ns;

	if (time_ns < schedule->first_ns || time_ns > schedule->last_ns ||
	    event->cpu >= schedule->cpu_count)
		return;
	if (event->kind == CHANGE_PREEMPT || event->kind == CHANGE_SLEEP)
		return apply_switch(walk, event, task);
	if (event->kind == CHANGE_LOSS)
		return start_slice(walk,
				   &(struct cpu_slice){ event->cpu, CPU_UNKNOWN, NULL, time_ns });
	FOR_EACH(slice, walk->slices, schedule->cpu_count)
		if (!task || (slice->task && slice->task->thread == task->thread))
			start_slice(walk,
				    &(struct cpu_slice){ slice->cpu, task ? CPU_BUSY : CPU_UNKNOWN,
							 task, time_ns });
}

/* Adds the changes that are not switches. */
static void start_timeline(struct schedule_walk *walk)
{
	const struct schedule *schedule = walk->reader.schedule;

	for (uint32_t cpu = 0; cpu < schedule->cpu_count; cpu++) {
		walk->slices[cpu] =
			(struct cpu_slice){ cpu, CPU_UNKNOWN, NULL, schedule->first_ns };
		/* A CPU that never switches is offline or asleep. */
		if (!schedule->has_switches[cpu])
			timeline_add(walk->timeline, &(struct timeline_event){ schedule->first_ns,
									       cpu, CHANGE_SLEEP });
	}
	FOR_EACH(task, schedule->tasks.all, schedule->tasks.count)
		if ((*task)->has_moved)
			timeline_add(walk->timeline,
				     &(struct timeline_event){ (*task)->from_ns, 0, CHANGE_CGROUP,
							       (*task)->number + 1 });
	FOR_EACH(end, schedule->ends, schedule->end_count)
		if (end->time_ns < schedule->last_ns)
			timeline_add(walk->timeline,
				     &(struct timeline_event){ end->time_ns, 0, CHANGE_END });
}

int schedule_walk(const struct schedule *schedule, const struct schedule_visitor *visitor,
		  void *context)
{
	AUTO_FREE int64_t *last_ns = xcalloc(MAX_TRACE_CPUS, sizeof(*last_ns));
	AUTO_FREE struct cpu_slice *slices = xcalloc(schedule->cpu_count, sizeof(*slices));
	AUTO_FREE bool *sleeps = xcalloc(schedule->tasks.thread_count, sizeof(*sleeps));
	struct schedule_walk walk = {
		{ schedule, add_switch_to_timeline, add_loss_to_timeline, .last_ns = last_ns },
		timeline_new(apply_change, earliest_unread_time, &walk),
		visitor,
		context,
		slices,
		sleeps,
	};

	/* A thread's first slice counts as a wake-up. */
	memset(sleeps, true, schedule->tasks.thread_count);
	start_timeline(&walk);

	int error = trace_index_packets(schedule->index, walk_packet, &walk);

	error = timeline_finish(walk.timeline) ?: error;
	apply_change(&walk, &(struct timeline_event){ schedule->last_ns, 0, CHANGE_END });
	return error;
}
