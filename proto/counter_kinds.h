// SPDX-License-Identifier: Apache-2.0
/* The kinds of kernel counter in a trace. docs/reference/system.md says where each comes from. */
#pragma once

#include <stdbool.h>

/* The comments say what the counters of each kind are named after. */
enum counter_kind {
	/* The handlers, such as "nvme0q1", or "Local timer interrupts". Summed over the CPUs. */
	COUNTER_INTERRUPTS,
	/* The type, such as "NET_RX". Summed over the CPUs. */
	COUNTER_SOFT_INTERRUPTS,
	/* The idle state, such as "C6". Summed over the CPUs that have it. */
	COUNTER_IDLE_TIME,
	COUNTER_IDLE_ENTRIES,
	/* The cpufreq policy, such as "policy0". */
	COUNTER_CPU_FREQUENCY,
	/* The policy and one of its frequencies, such as "policy0 1800000 kHz". */
	COUNTER_FREQUENCY_TIME,
	/* The devfreq device. */
	COUNTER_DEVICE_FREQUENCY,
	/* The thermal zone's type. */
	COUNTER_TEMPERATURE,
	/* The wake-up source. */
	COUNTER_WAKEUP_EVENTS,
	COUNTER_WAKEUP_TIME,
	/* The device's path below /sys/devices. It counts while the device is not suspended. */
	COUNTER_DEVICE_ACTIVE_TIME,
	/* "success" or "fail". */
	COUNTER_SUSPENDS,
	COUNTER_KIND_COUNT,
};

struct counter_kind_info {
	/* As in the `kind` annotation. */
	const char *name;
	/* "s", "Hz" or "C", or "" for a count. */
	const char *unit;
	/* A gauge is a level. All other counters are cumulative. */
	bool is_gauge;
};

extern const struct counter_kind_info counter_kinds[COUNTER_KIND_COUNT];

/* Returns COUNTER_KIND_COUNT if the name is unknown or NULL. */
enum counter_kind counter_kind_from_name(const char *name);
