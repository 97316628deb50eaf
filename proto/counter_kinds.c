// SPDX-License-Identifier: Apache-2.0
#include "proto/counter_kinds.h"

#include "base/text.h"

const struct counter_kind_info counter_kinds[COUNTER_KIND_COUNT] = {
	[COUNTER_INTERRUPTS] = { "interrupts", "" },
	[COUNTER_SOFT_INTERRUPTS] = { "soft_interrupts", "" },
	[COUNTER_IDLE_TIME] = { "idle_time", "s" },
	[COUNTER_IDLE_ENTRIES] = { "idle_entries", "" },
	[COUNTER_CPU_FREQUENCY] = { "cpu_frequency", "Hz", .is_gauge = true },
	[COUNTER_FREQUENCY_TIME] = { "frequency_time", "s" },
	[COUNTER_DEVICE_FREQUENCY] = { "device_frequency", "Hz", .is_gauge = true },
	[COUNTER_TEMPERATURE] = { "temperature", "C", .is_gauge = true },
	[COUNTER_WAKEUP_EVENTS] = { "wakeup_events", "" },
	[COUNTER_WAKEUP_TIME] = { "wakeup_time", "s" },
	[COUNTER_DEVICE_ACTIVE_TIME] = { "device_active_time", "s" },
	[COUNTER_SUSPENDS] = { "suspends", "" },
};

enum counter_kind counter_kind_from_name(const char *name)
{
	enum counter_kind kind = 0;

	while (kind < COUNTER_KIND_COUNT && !text_equal(counter_kinds[kind].name, name))
		kind++;
	return kind;
}
