// SPDX-License-Identifier: Apache-2.0
/* Reads the kernel's power counters once, as they are in sysfs and /proc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/counter_kinds.h"

/* One number from the kernel. The values with the same kind and name make one counter. */
struct counter_value {
	enum counter_kind kind;
	/* Both are valid UTF-8. `detail` may be NULL. */
	char *name, *detail;
	/* The number of its CPU, interrupt, zone or wake-up source, or 0. */
	int part;
	/* For the architecture's own interrupts, `part` is a CPU. */
	bool is_numbered_interrupt;
	/* In the kernel's unit. */
	double raw;
};

struct counter_reader {
	char *sysfs;
	/* Finding the devices with runtime PM is slow, so only the first reading does it. */
	struct runtime_pm_device *devices;
	size_t device_count;

	/* The last reading: its values, its time or 0, and the CPU time that it took. */
	struct counter_value *values;
	size_t count, capacity;
	int64_t time_ns, cost_ns;
	/* Whether any wake-up source was listed in it, and whether one could not be read. */
	bool has_wakeup_source, lacks_wakeup_source;
};

/* The folder `proc` beside `sysfs` stands in for /proc. */
struct counter_reader *counter_reader_new(const char *sysfs);
void counter_reader_free(struct counter_reader *reader);
/* Replaces the last reading. It blocks for as long as a driver takes to answer. */
void counter_reader_read(struct counter_reader *reader);

/* Returns what one of the kernel's units is in the kind's unit. */
double counter_raw_unit(enum counter_kind kind);
