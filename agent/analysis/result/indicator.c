// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/indicator.h"

#include <math.h>

#include "agent/analysis/result/json_numbers.h"
#include "agent/output/formatting.h"
#include "base/order.h"

const struct indicator_kind_info indicator_kinds[INDICATOR_KIND_COUNT] = {
	[INDICATOR_RAIL] = { "rail", "rail", "W", "rails" },
	[INDICATOR_REGION_RATE] = { "region_rate", "region, how often", "/s", "regions", true },
	[INDICATOR_REGION_DURATION] = { "region_duration", "region's duration", "s", "regions" },
	[INDICATOR_REGION_ENERGY] = { "region_energy", "region's energy", "J", "regions" },
	[INDICATOR_REGION_PER_ITEM] = { "region_per_item", "energy per item", "J", "items" },
	[INDICATOR_PROCESS_WAKEUPS] = { "process_wakeups", "process wake-ups", "/s", "processes",
					true },
	[INDICATOR_PROCESS_CPU] = { "process_cpu", "process CPU time", "share", "processes", true },
	[INDICATOR_KERNEL_WAKEUPS] = { "kernel_thread_wakeups", "kernel thread wake-ups", "/s",
				       "processes", true },
	[INDICATOR_KERNEL_CPU] = { "kernel_thread_cpu", "kernel thread CPU time", "share",
				   "processes", true },
	[INDICATOR_INTERRUPT] = { "interrupt", "interrupt", "/s", "interrupts", true },
	[INDICATOR_CPU_INTERRUPT] = { "cpu_interrupt", "CPU interrupt", "/s", "CPU interrupts",
				      true },
	[INDICATOR_SOFT_INTERRUPT] = { "soft_interrupt", "soft interrupt", "/s",
				       "soft interrupts" },
	[INDICATOR_IDLE_STATE] = { "idle_state", "time in idle state", "share", "idle states",
				   true },
	[INDICATOR_IDLE_ENTRIES] = { "idle_entries", "idle entries", "/s", "idle states" },
	[INDICATOR_FREQUENCY] = { "frequency", "frequency", "Hz", "frequencies" },
	[INDICATOR_DEVICE_AWAKE] = { "device_awake", "device awake", "share", "runtime PM" },
	[INDICATOR_WAKEUP_EVENTS] = { "wakeup_source_events", "wake-up source events", "/s",
				      "wake-up sources", true },
	[INDICATOR_WAKEUP_HELD] = { "wakeup_source_held", "wake-up source held", "share",
				    "wake-up sources", true },
	[INDICATOR_SUSPENDS] = { "suspends", "suspends", "/s", "suspends" },
	[INDICATOR_TEMPERATURE] = { "temperature", "temperature", "C", "temperatures" },
};

static void indicator_done(struct indicator *indicator)
{
	free(indicator->name);
	free(indicator->rail);
	free(indicator->detail);
}

void indicators_done(struct indicators *indicators)
{
	FOR_EACH(indicator, indicators->all, indicators->count)
		indicator_done(indicator);
	free(indicators->all);
	*indicators = (struct indicators){};
}

static char *copy_as_utf8(const char *text)
{
	return text ? text_to_valid_utf8(text, strlen(text)) : NULL;
}

void indicators_add(struct indicators *indicators, struct indicator indicator)
{
	if (!isfinite(indicator.mean.value))
		return;
	indicator.name = copy_as_utf8(indicator.name);
	indicator.rail = copy_as_utf8(indicator.rail);
	indicator.detail = copy_as_utf8(indicator.detail);
	indicators->recorded[indicator.kind] = true;
	PUSH(indicators->all, indicators->count, indicators->capacity) = indicator;
}

static int by_kind_name_and_rail(const void *first, const void *second)
{
	const struct indicator *a = first, *b = second;

	return COMPARE(a->kind, b->kind)
		       ?: strcmp(a->name, b->name) ?: strcmp(a->rail ?: "", b->rail ?: "");
}

void indicators_sort(struct indicators *indicators)
{
	struct indicator *all = indicators->all;
	size_t kept = 0;

	SORT(all, indicators->count, by_kind_name_and_rail);
	FOR_EACH(indicator, all, indicators->count) {
		if (kept && by_kind_name_and_rail(&all[kept - 1], indicator) == 0)
			indicator_done(indicator);
		else
			all[kept++] = *indicator;
	}
	indicators->count = kept;
}

const struct indicator *indicators_find(const struct indicators *indicators,
					const struct indicator *key)
{
	return indicators->count ? bsearch(key, indicators->all, indicators->count, sizeof(*key),
					   by_kind_name_and_rail)
				 : NULL;
}

static json_t *indicator_json(const struct indicator *indicator)
{
	return json_pack("{ss ss* ss* sf so so}", "name", indicator->name, "rail", indicator->rail,
			 "detail", indicator->detail, "mean", indicator->mean.value, "sem",
			 json_real_or_null(indicator->mean.error), "df",
			 json_real_or_null(indicator->mean.freedom));
}

json_t *indicators_json(const struct indicators *indicators)
{
	json_t *object = json_pack("{sb}", "only_some_processes", indicators->only_some_processes);

	for (enum indicator_kind kind = 0; kind < INDICATOR_KIND_COUNT; kind++)
		if (indicators->recorded[kind])
			json_object_set_new(object, indicator_kinds[kind].key, json_array());
	FOR_EACH(indicator, indicators->all, indicators->count)
		json_array_append_new(json_object_get(object, indicator_kinds[indicator->kind].key),
				      indicator_json(indicator));
	return object;
}

static bool read_indicator(struct indicators *indicators, enum indicator_kind kind,
			   const json_t *object)
{
	struct indicator indicator = {
		kind,
		(char *)json_string_value(json_object_get(object, "name")),
		(char *)json_string_value(json_object_get(object, "rail")),
		(char *)json_string_value(json_object_get(object, "detail")),
	};

	if (!indicator.name || json_read_mean(object, 1, &indicator.mean))
		return false;
	indicators_add(indicators, indicator);
	return true;
}

bool indicators_read_json(struct indicators *indicators, const json_t *object)
{
	indicators->only_some_processes =
		json_is_true(json_object_get(object, "only_some_processes"));
	for (enum indicator_kind kind = INDICATOR_RAIL + 1; kind < INDICATOR_KIND_COUNT; kind++) {
		const json_t *list = json_object_get(object, indicator_kinds[kind].key);

		indicators->recorded[kind] = json_is_array(list);
		for (size_t i = 0; i < json_array_size(list); i++)
			if (!read_indicator(indicators, kind, json_array_get(list, i)))
				return false;
	}
	indicators_sort(indicators);
	return true;
}
