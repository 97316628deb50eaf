// SPDX-License-Identifier: Apache-2.0
/* Decodes the packets of ftrace events and of process names in place, since there are millions. */
#pragma once

#include "proto/packet.h"
#include "proto/read/system/tasks.h"

struct ftrace_bundle {
	uint32_t cpu;
	/* Events of this CPU were lost before the bundle. */
	bool follows_loss;
	/* Add this to the events' times to get CLOCK_BOOTTIME. */
	int64_t offset_ns;
	struct wire payload;
};

struct ftrace_switch {
	int64_t time_ns;
	/* The thread that starts to run, from 0 for idle up to EXITED_TID. */
	int32_t tid;
	/* Its name, which may be empty. */
	struct wire name;
	/* The thread that stops went to sleep, and was not just preempted. */
	bool previous_sleeps;
};

/* Where a bundle's other events go. */
struct ftrace_facts {
	struct trace_tasks *tasks;
	/* The highest frequency seen on each of MAX_TRACE_CPUS. */
	uint64_t *highest_khz;
};

typedef void switch_consumer(void *context, const struct ftrace_switch *change);

/* Returns false if the packet is no bundle, or its CPU or its clock cannot be used. */
bool ftrace_bundle_open(struct ftrace_bundle *bundle, const struct packet *packet);
/* Passes on the bundle's switches. `facts` may be NULL. Returns false if a part is malformed. */
bool ftrace_bundle_read(const struct ftrace_bundle *bundle, const struct ftrace_facts *facts,
			switch_consumer *consume, void *context);

/* Adds the frequencies of a cpu_info packet. */
void cpu_info_read(const struct packet *packet, const struct ftrace_facts *facts);
/* Adds the processes and threads of a process_tree packet, whose time is `time_ns`. */
void process_tree_read(const struct packet *packet, int64_t time_ns, struct trace_tasks *tasks);
