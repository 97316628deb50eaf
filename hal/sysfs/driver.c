// SPDX-License-Identifier: Apache-2.0
#include "hal/sysfs/driver.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "hal/pattern.h"

static bool any_sensor_label_matches(const struct sensors *sensors, const char *pattern)
{
	FOR_EACH(sensor, sensors->all, sensors->count)
		if (pattern_matches(pattern, sensor->label))
			return true;
	return false;
}

const struct driver *driver_find(const struct driver *table, const struct device *device,
				 const struct sensors *sensors)
{
	AUTO_FREE char *link = xasprintf("%s/driver", device->hardware_path ?: "");
	AUTO_FREE char *target = device->hardware_path ? realpath(link, NULL) : NULL;
	const char *bound = target ? path_file_name(target) : NULL;
	const struct driver *row = table;

	for (; row->source; row++) {
		bool named = pattern_matches(row->chips, device->chip) ||
			     pattern_matches(row->bound, bound);

		if (row->labels ? (named || !row->chips) &&
					  any_sensor_label_matches(sensors, row->labels)
				: named)
			break;
	}
	return row;
}

/* Returns the part of the text that # or $ matches, or NULL if the pattern does not match. */
static const char *key_matched_by_pattern(struct device *device, const char *pattern,
					  const char *text)
{
	size_t start = strcspn(pattern, "#$");

	if (!pattern[start])
		return fnmatch(pattern, text, 0) == 0 ? "" : NULL;
	if (strncmp(pattern, text, start) != 0)
		return NULL;

	const char *key = text + start;
	size_t longest = pattern[start] == '#' ? strspn(key, "0123456789") : strlen(key);

	for (size_t length = longest + 1; length--;)
		if (fnmatch(pattern + start + 1, key + length, 0) == 0)
			return device_asprintf(device, "%.*s", (int)length, key);
	return NULL;
}

static const char *key_matched_by_rule(struct device *device, const struct rule *rule,
				       const struct sensor *sensor)
{
	AUTO_FREE char *patterns = xstrdup(rule->ids ?: rule->labels);
	const char *text = rule->ids ? sensor->id : sensor->label, *key = NULL;

	for (char *rest = patterns; text && rest && !key;)
		key = key_matched_by_pattern(device, strsep(&rest, "|"), text);
	return key;
}

void assign_rules_to_sensors(const struct rule *rules, struct device *device,
			     struct sensors *sensors)
{
	for (const struct rule *rule = rules; rule && (rule->ids || rule->labels); rule++)
		FOR_EACH(sensor, sensors->all, sensors->count)
			if (!sensor->rule &&
			    (sensor->key = key_matched_by_rule(device, rule, sensor)))
				sensor->rule = rule;
}

const char *rule_expand_placeholders(struct device *device, const char *text, const char *key,
				     const char *label)
{
	const char *done = "";

	for (;;) {
		int length = (int)strcspn(text, "#$@|");
		char mark = text[length];

		if (!mark || mark == '|')
			return device_asprintf(device, "%s%.*s", done, length, text);
		done = device_asprintf(device, "%s%.*s%s", done, length, text,
				       (mark == '@' ? label : key) ?: "");
		text += length + 1;
	}
}
