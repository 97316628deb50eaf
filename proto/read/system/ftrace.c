// SPDX-License-Identifier: Apache-2.0
#include "proto/read/system/ftrace.h"

#include <sched.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "proto/events.h"
#include "proto/read/relay_clocks.h"
#include "proto/read/system/timeline.h"

/* Perfetto's field numbers, each after the name of its message. */
enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,
	BUNDLE_LOST_EVENTS = 3,
	BUNDLE_COMPACT_SCHED = 4,
	BUNDLE_CLOCK = 5,
	BUNDLE_CLOCK_TIME = 6,
	BUNDLE_BOOT_TIME = 7,

	COMPACT_TIMES = 1,
	COMPACT_STATES = 2,
	COMPACT_TIDS = 3,
	COMPACT_NAME = 5,
	COMPACT_NAME_INDEXES = 6,

	FTRACE_TIME = 1,
	FTRACE_TID = 2,
	FTRACE_SWITCH = 4,
	FTRACE_FREQUENCY = 11,
	FTRACE_SUSPEND = 113,
	FTRACE_NEW_TASK = 235,
	FTRACE_RENAME = 236,
	FTRACE_SUSPEND_MINIMAL = 481,

	SWITCH_STATE = 4,
	SWITCH_NAME = 5,
	SWITCH_TID = 6,
	FREQUENCY_KHZ = 1,
	FREQUENCY_CPU = 2,
	SUSPEND_ACTION = 1,
	SUSPEND_START = 3,
	SUSPEND_MINIMAL_START = 1,
	TASK_TID = 1,
	NEW_TASK_NAME = 2,
	NEW_TASK_FLAGS = 3,
	RENAME_NAME = 3,

	INFO_CPU = 1,
	INFO_CPU_KHZ = 2,

	TREE_PROCESS = 1,
	TREE_THREAD = 2,
	PROCESS_PID = 1,
	PROCESS_PPID = 2,
	PROCESS_CMDLINE = 3,
	PROCESS_START = 7,
	PROCESS_IS_KTHREAD = 8,
	THREAD_TID = 1,
	THREAD_NAME = 2,
	THREAD_TGID = 3,

	LOW_FIELDS = 9,
};

/* Every kernel's sleeping states are in these bits. A higher one marks preemption. */
#define SLEEPING_STATES 0xff
/* The step of a suspend in which CLOCK_BOOTTIME jumps by the time spent asleep. */
#define ASLEEP_ACTION "syscore_resume"

/* The first value of each field with a low number. Absent ones are 0 or empty. */
struct fields {
	uint64_t value[LOW_FIELDS];
	struct wire bytes[LOW_FIELDS];
	/* The last submessage, whatever its number. */
	struct wire_field last;
};

static bool read_fields(struct wire message, struct fields *fields)
{
	struct wire_field field;

	*fields = (struct fields){};
	while (wire_next(&message, &field)) {
		if (field.type == WIRE_BYTES)
			fields->last = field;
		if (field.number < LOW_FIELDS && !fields->bytes[field.number].at) {
			fields->value[field.number] = field.value;
			fields->bytes[field.number] = field.bytes;
		}
	}
	return !wire_size(message);
}

static int32_t thread_id(uint64_t value)
{
	return value < EXITED_TID ? (int32_t)value : EXITED_TID;
}

static int64_t event_time_ns(const struct ftrace_bundle *bundle, uint64_t time)
{
	return time <= MAX_TRACE_TIME_NS ? time_shifted((int64_t)time, bundle->offset_ns) : 0;
}

static const char *intern(struct trace_tasks *tasks, struct wire text)
{
	return trace_tasks_intern(tasks, text.at, wire_size(text));
}

bool ftrace_bundle_open(struct ftrace_bundle *bundle, const struct packet *packet)
{
	struct fields fields;

	if (packet->kind != PACKET_FTRACE_EVENTS || !read_fields(packet->payload, &fields) ||
	    fields.value[BUNDLE_CPU] >= MAX_TRACE_CPUS)
		return false;

	uint64_t own = fields.value[BUNDLE_CLOCK_TIME], boot = fields.value[BUNDLE_BOOT_TIME];

	*bundle = (struct ftrace_bundle){ (uint32_t)fields.value[BUNDLE_CPU],
					  fields.value[BUNDLE_LOST_EVENTS],
					  .payload = packet->payload };
	if (!fields.value[BUNDLE_CLOCK])
		return true;
	if (!own || !boot || own >= MAX_TRACE_TIME_NS || boot >= MAX_TRACE_TIME_NS)
		return false;
	bundle->offset_ns = (int64_t)boot - (int64_t)own;
	return true;
}

static bool read_compact_switches(const struct ftrace_bundle *bundle, struct wire message,
				  switch_consumer *consume, void *context)
{
	struct fields columns;
	struct wire_field field;
	AUTO_FREE struct wire *names = NULL;
	size_t name_count = 0, capacity = 0;
	uint64_t time = 0, delta, state, tid, name;

	if (!read_fields(message, &columns))
		return false;
	while (wire_next(&message, &field))
		if (field.number == COMPACT_NAME)
			PUSH(names, name_count, capacity) = field.bytes;
	while (wire_varint(&columns.bytes[COMPACT_TIMES], &delta)) {
		struct ftrace_switch change = { event_time_ns(bundle, time += delta) };

		if (!change.time_ns || !wire_varint(&columns.bytes[COMPACT_TIDS], &tid))
			return false;
		change.tid = thread_id(tid);
		change.previous_sleeps = wire_varint(&columns.bytes[COMPACT_STATES], &state) &&
					 (state & SLEEPING_STATES);
		if (wire_varint(&columns.bytes[COMPACT_NAME_INDEXES], &name) && name < name_count)
			change.name = names[name];
		consume(context, &change);
	}
	return !wire_size(columns.bytes[COMPACT_TIMES]) && !wire_size(columns.bytes[COMPACT_TIDS]);
}

static void add_new_task(struct trace_tasks *tasks, int64_t time_ns, int32_t creator,
			 const struct fields *event)
{
	struct task_note note = { time_ns, NOTE_PROCESS, thread_id(event->value[TASK_TID]), creator,
				  .is_new = true };

	if (!(event->value[NEW_TASK_FLAGS] & CLONE_THREAD)) {
		trace_tasks_add_note(tasks, &note);
		note.is_new = false;
		note.owner = 0;
	}
	note.kind = NOTE_THREAD;
	note.text = intern(tasks, event->bytes[NEW_TASK_NAME]);
	trace_tasks_add_note(tasks, &note);
}

static void note_frequency(const struct ftrace_facts *facts, uint64_t cpu, uint64_t khz)
{
	if (cpu < MAX_TRACE_CPUS)
		facts->highest_khz[cpu] = MAX(facts->highest_khz[cpu], khz);
}

static void add_fact(const struct ftrace_facts *facts, uint32_t kind, int64_t time_ns, int32_t tid,
		     const struct fields *event)
{
	if (kind == FTRACE_FREQUENCY)
		note_frequency(facts, event->value[FREQUENCY_CPU], event->value[FREQUENCY_KHZ]);
	else if (kind == FTRACE_NEW_TASK)
		add_new_task(facts->tasks, time_ns, tid, event);
	else if (kind == FTRACE_RENAME)
		trace_tasks_add_note(
			facts->tasks,
			&(struct task_note){
				time_ns, NOTE_THREAD, thread_id(event->value[TASK_TID]),
				.text = intern(facts->tasks, event->bytes[RENAME_NAME]) });
}

static bool is_asleep_action(struct wire action)
{
	return wire_size(action) == strlen(ASLEEP_ACTION) &&
	       memcmp(action.at, ASLEEP_ACTION, wire_size(action)) == 0;
}

static bool read_event(const struct ftrace_bundle *bundle, struct wire message,
		       const struct ftrace_facts *facts, switch_consumer *consume, void *context)
{
	struct fields header, event;

	if (!read_fields(message, &header))
		return false;

	uint32_t kind = header.last.number;
	struct ftrace_switch change = { event_time_ns(bundle, header.value[FTRACE_TIME]),
					thread_id(header.value[FTRACE_TID]) };

	if (kind != FTRACE_SWITCH && kind != FTRACE_SUSPEND && kind != FTRACE_SUSPEND_MINIMAL &&
	    kind != FTRACE_NEW_TASK && kind != FTRACE_RENAME && kind != FTRACE_FREQUENCY)
		return true;
	if (!change.time_ns || !read_fields(header.last.bytes, &event))
		return false;
	if (kind == FTRACE_SWITCH) {
		consume(context,
			&(struct ftrace_switch){ change.time_ns, thread_id(event.value[SWITCH_TID]),
						 event.bytes[SWITCH_NAME],
						 event.value[SWITCH_STATE] & SLEEPING_STATES });
	} else if (kind == FTRACE_SUSPEND_MINIMAL ||
		   (kind == FTRACE_SUSPEND && is_asleep_action(event.bytes[SUSPEND_ACTION]))) {
		/* The thread that suspends the machine is never switched out. */
		if (event.value[kind == FTRACE_SUSPEND ? SUSPEND_START : SUSPEND_MINIMAL_START])
			change.tid = 0;
		consume(context, &change);
	} else if (facts) {
		add_fact(facts, kind, change.time_ns, change.tid, &event);
	}
	return true;
}

bool ftrace_bundle_read(const struct ftrace_bundle *bundle, const struct ftrace_facts *facts,
			switch_consumer *consume, void *context)
{
	struct wire rest = bundle->payload;
	struct wire_field field;
	bool valid = true;

	while (wire_next(&rest, &field))
		if (field.number == BUNDLE_EVENT)
			valid &= read_event(bundle, field.bytes, facts, consume, context);
		else if (field.number == BUNDLE_COMPACT_SCHED)
			valid &= read_compact_switches(bundle, field.bytes, consume, context);
	return valid;
}

void cpu_info_read(const struct packet *packet, const struct ftrace_facts *facts)
{
	struct wire rest = packet->payload;
	struct wire_field cpu, field;

	for (uint64_t number = 0; wire_next(&rest, &cpu); number += cpu.number == INFO_CPU)
		while (cpu.number == INFO_CPU && wire_next(&cpu.bytes, &field))
			if (field.number == INFO_CPU_KHZ)
				note_frequency(facts, number, field.value);
}

/* Drops a program's folder, but not the start of a name such as kworker/0:1. */
static struct wire program_name(struct wire command)
{
	if (!wire_size(command) || *command.at != '/')
		return command;

	const uint8_t *space = memchr(command.at, ' ', wire_size(command)) ?: command.end;
	const uint8_t *slash = memrchr(command.at, '/', (size_t)(space - command.at));

	return (struct wire){ slash + 1, command.end };
}

void process_tree_read(const struct packet *packet, int64_t time_ns, struct trace_tasks *tasks)
{
	struct wire rest = packet->payload;
	struct wire_field field;
	struct fields entry;

	while (wire_next(&rest, &field)) {
		struct task_note note = { time_ns };

		if (field.number > TREE_THREAD || !read_fields(field.bytes, &entry))
			continue;
		if (field.number == TREE_PROCESS) {
			note.kind = NOTE_PROCESS;
			note.id = thread_id(entry.value[PROCESS_PID]);
			note.owner = thread_id(entry.value[PROCESS_PPID]);
			note.is_new = time_ns && entry.value[PROCESS_START] == packet->timestamp;
			note.is_kernel_thread = entry.value[PROCESS_IS_KTHREAD];
			note.text = intern(tasks, program_name(entry.bytes[PROCESS_CMDLINE]));
		} else {
			note.kind = NOTE_THREAD;
			note.id = thread_id(entry.value[THREAD_TID]);
			note.owner = thread_id(entry.value[THREAD_TGID]);
			note.text = intern(tasks, entry.bytes[THREAD_NAME]);
		}
		trace_tasks_add_note(tasks, &note);
	}
}
