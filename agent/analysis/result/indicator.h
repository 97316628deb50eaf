// SPDX-License-Identifier: Apache-2.0
/* An indicator is a figure that may explain the power: of a region, a process or a counter. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "agent/analysis/stat/statistics.h"

/* No indicator grows with the length of the measurement: each is a rate, a share or a mean. */
enum indicator_kind {
	INDICATOR_RAIL,
	INDICATOR_REGION_RATE,
	INDICATOR_REGION_DURATION,
	INDICATOR_REGION_ENERGY,
	INDICATOR_REGION_PER_ITEM,
	INDICATOR_PROCESS_WAKEUPS,
	INDICATOR_PROCESS_CPU,
	INDICATOR_KERNEL_WAKEUPS,
	INDICATOR_KERNEL_CPU,
	INDICATOR_INTERRUPT,
	INDICATOR_CPU_INTERRUPT,
	INDICATOR_SOFT_INTERRUPT,
	INDICATOR_IDLE_STATE,
	INDICATOR_IDLE_ENTRIES,
	INDICATOR_FREQUENCY,
	INDICATOR_DEVICE_AWAKE,
	INDICATOR_WAKEUP_EVENTS,
	INDICATOR_WAKEUP_HELD,
	INDICATOR_SUSPENDS,
	INDICATOR_TEMPERATURE,
	INDICATOR_KIND_COUNT,
};

struct indicator_kind_info {
	/* Its name in JSON, and in tables. */
	const char *key, *label;
	/* A "share" is a fraction of the time. */
	const char *unit;
	/* The data that it comes from, for messages. */
	const char *source;
	/* Whatever is active gets listed. So if the kind was recorded, a missing name had none. */
	bool missing_is_zero;
};

extern const struct indicator_kind_info indicator_kinds[INDICATOR_KIND_COUNT];

struct indicator {
	enum indicator_kind kind;
	char *name;
	/* The rail of a region's energy, or "total". Otherwise NULL. */
	char *rail;
	/* What else helps a user to recognise it, such as a driver or "state3". Or NULL. */
	char *detail;
	struct mean mean;
};

/* A zeroed struct is empty. */
struct indicators {
	struct indicator *all;
	size_t count, capacity;
	bool recorded[INDICATOR_KIND_COUNT];
	/* The recorder saw only its command's processes, or its container's. */
	bool only_some_processes;
};

void indicators_done(struct indicators *indicators);
/* Copies the strings. Leaves out an indicator whose value is unknown. */
void indicators_add(struct indicators *indicators, struct indicator indicator);
/* Call it after the last indicators_add(). Of equal indicators, one is kept. */
void indicators_sort(struct indicators *indicators);
/* Finds the indicator with the same kind, name and rail as `key`, or returns NULL. */
const struct indicator *indicators_find(const struct indicators *indicators,
					const struct indicator *key);

/* The "activity" of `stat --system --json`. The caller owns the result. */
json_t *indicators_json(const struct indicators *indicators);
/* Reads what indicators_json() wrote, and skips unknown kinds. Returns false if it is invalid. */
bool indicators_read_json(struct indicators *indicators, const json_t *object);
