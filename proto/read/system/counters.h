// SPDX-License-Identifier: Apache-2.0
/* The kernel's counters that `record --system` put in a trace. */
#pragma once

#include "proto/counter_kinds.h"
#include "proto/read/index.h"

struct counter_reading {
	int64_t time_ns;
	/* In the kind's unit. A cumulative counter starts at 0, and never falls. */
	double value;
};

struct trace_counter {
	enum counter_kind kind;
	/* Unique within the kind, and the same after a reboot. */
	char *name;
	/* What else identifies it for a user, such as a device's driver, or NULL. */
	char *detail;
	/* For an idle state, the number of CPUs that the value is summed over. Otherwise 0. */
	unsigned cpus;
	/* In time order, and never empty. A long trace's readings are thinned evenly. */
	struct counter_reading *readings;
	size_t reading_count;
};

struct trace_counters {
	/* Sorted by kind, then by name. */
	struct trace_counter *all;
	size_t count;
};

/*
 * Reads the file again. Of a trace with several recordings of the system, it takes the first.
 * Logs any error. Call trace_counters_done() either way.
 */
int trace_counters_read(struct trace_counters *counters, struct trace_index *index);
void trace_counters_done(struct trace_counters *counters);

/* Returns NULL if the trace has no such counter. */
const struct trace_counter *trace_counters_find(const struct trace_counters *counters,
						enum counter_kind kind, const char *name);
/*
 * Returns a cumulative counter's increase per second, or a gauge's mean, over the part of that
 * time that the readings cover. It interpolates between readings. NAN if they cover none of it.
 */
double trace_counter_mean(const struct trace_counter *counter, int64_t start_ns, int64_t end_ns);
