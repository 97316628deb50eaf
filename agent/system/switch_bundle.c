// SPDX-License-Identifier: Apache-2.0
#include "agent/system/switch_bundle.h"

#include <string.h>

#include "base/alloc.h"

enum {
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1,
	/* The kernel's number for nice 0. */
	DEFAULT_PRIORITY = 120,
	/* Upper bounds on encoded sizes. */
	PACKET_BOUND = 128,
	SWITCH_BOUND = 24,
};

void switch_bundle_add(struct switch_bundle *bundle, int64_t time_ns, bool previous_can_run,
		       int32_t tid, const char *name)
{
	size_t at = bundle->count++, index = 0;

	while (index < bundle->name_count && strcmp(bundle->names[index], name) != 0)
		index++;
	if (index == bundle->name_count)
		memcpy(bundle->names[bundle->name_count++], name, strlen(name) + 1);
	bundle->times[at] = (uint64_t)(time_ns - (at ? bundle->last_ns : 0));
	bundle->states[at] = previous_can_run ? STATE_RUNNABLE : STATE_SLEEPING;
	bundle->tids[at] = tid;
	bundle->name_indexes[at] = (uint32_t)index;
	bundle->last_ns = time_ns;
}

size_t switch_bundle_size(const struct switch_bundle *bundle)
{
	return PACKET_BOUND + bundle->count * SWITCH_BOUND +
	       bundle->name_count * (THREAD_NAME_SIZE + 2);
}

void switch_bundle_write(struct switch_bundle *bundle, struct writer *writer)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
	Pf__FtraceEventBundle events = PF__FTRACE_EVENT_BUNDLE__INIT;
	Pf__CompactSched columns = PF__COMPACT_SCHED__INIT;
	int32_t priorities[BUNDLE_MAX_SWITCHES];
	char *names[BUNDLE_MAX_SWITCHES];

	if (!bundle->count)
		return;
	for (size_t i = 0; i < bundle->count; i++) {
		priorities[i] = DEFAULT_PRIORITY;
		names[i] = bundle->names[i];
	}
	columns.n_intern_table = bundle->name_count;
	columns.intern_table = names;
	columns.n_switch_timestamp = columns.n_switch_prev_state = columns.n_switch_next_pid =
		columns.n_switch_next_prio = columns.n_switch_next_comm_index = bundle->count;
	columns.switch_timestamp = bundle->times;
	columns.switch_prev_state = bundle->states;
	columns.switch_next_pid = bundle->tids;
	columns.switch_next_prio = priorities;
	columns.switch_next_comm_index = bundle->name_indexes;
	events.has_cpu = true;
	events.cpu = bundle->cpu;
	events.has_lost_events = events.lost_events = bundle->follows_loss;
	events.compact_sched = &columns;
	packet.data_case = PF__TRACE_PACKET__DATA_FTRACE_EVENTS;
	packet.ftrace_events = &events;
	writer_write_packet(writer, &packet);
	bundle->count = bundle->name_count = 0;
	bundle->follows_loss = false;
}
