// SPDX-License-Identifier: Apache-2.0
#include "agent/config/config.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "agent/config/config_text.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/limits.h"

#define MAX_TRIGGER_NAME_BYTES 64
#define IN_CONFIG(member) offsetof(struct config, member)
#define IN_RAIL(member) offsetof(struct rail_rule, member)
#define IN_PAIR(member) offsetof(struct pair_rule, member)
#define IN_TRIGGER(member) offsetof(struct trigger_rule, member)

static const struct config defaults = {
	.sampling = DEFAULT_SAMPLING,
	.max_rate_hz = 1000,
	.use_board = true,
	.flight = { .write_budget = INT64_C(256) * 1024 * 1024, .keep_snapshots = 10 },
	.metrics = { .period_ns = 15 * NS_PER_S },
};

static const struct setting sampling_settings[] = {
	{ "rate", value_rate, IN_CONFIG(rate_hz) },
	{ "rails", value_patterns, IN_CONFIG(rails) },
	{ "board", value_switch, IN_CONFIG(use_board) },
	{ "buffers", value_switch, IN_CONFIG(sampling.buffers) },
	{ "jitter", value_switch, IN_CONFIG(sampling.jitter) },
	{ "volts_amps", value_switch, IN_CONFIG(sampling.volts_amps) },
	{ "realtime", value_switch, IN_CONFIG(sampling.realtime) },
	{ "cpu", value_cpu, IN_CONFIG(sampling.cpu) },
	{},
};

static const struct setting daemon_settings[] = {
	{ "socket", value_address, IN_CONFIG(socket) },
	{ "max_rate", value_rate, IN_CONFIG(max_rate_hz) },
	{ "android_power", value_switch, IN_CONFIG(android_power) },
	{},
};

static const struct setting rail_settings[] = {
	{ "name", value_name, IN_RAIL(name), IN_RAIL(name_line) },
	{ "subsystem", value_name, IN_RAIL(subsystem) },
	{ "parent", value_name, IN_RAIL(parent), IN_RAIL(parent_line) },
	{ "rate", value_rate, IN_RAIL(rate_hz) },
	{ "gain", value_gain, IN_RAIL(gain) },
	{ "offset", value_watts, IN_RAIL(offset_w) },
	{ "max_power", value_positive_watts, IN_RAIL(max_power_w) },
	{ "shunt", value_shunt, IN_RAIL(shunt_ohms), IN_RAIL(shunt_line) },
	{ "averaging", value_averaging, IN_RAIL(tuning.averaging), IN_RAIL(averaging_line) },
	{ "conversion_time", value_conversion_time, IN_RAIL(tuning.conversion_s),
	  IN_RAIL(conversion_line) },
	{ "trigger", value_trigger, IN_RAIL(tuning.trigger) },
	{},
};

static const struct setting pair_settings[] = {
	{ "current", value_text, IN_PAIR(current), IN_PAIR(current_line) },
	{ "voltage", value_voltage, IN_PAIR(voltage), IN_PAIR(voltage_line) },
	{},
};

static const struct setting flight_settings[] = {
	{ "size", value_flight_size, IN_CONFIG(flight.size) },
	{ "rate", value_rate, IN_CONFIG(flight.rate_hz) },
	{ "rails", value_patterns, IN_CONFIG(flight.rails) },
	{ "file", value_text, IN_CONFIG(flight.file) },
	{ "write_budget", value_size, IN_CONFIG(flight.write_budget) },
	{ "snapshot_dir", value_text, IN_CONFIG(flight.snapshot_dir) },
	{ "keep_snapshots", value_count, IN_CONFIG(flight.keep_snapshots) },
	{},
};

static const struct setting trigger_settings[] = {
	{ "rail", value_patterns, IN_TRIGGER(rails) },
	{ "above", value_positive_watts, IN_TRIGGER(above_w) },
	{ "for", value_duration, IN_TRIGGER(duration_ns) },
	{ "cooldown", value_long_duration, IN_TRIGGER(cooldown_ns) },
	{ "rate", value_rate, IN_TRIGGER(rate_hz) },
	{},
};

static const struct setting metrics_settings[] = {
	{ "file", value_text, IN_CONFIG(metrics.file) },
	{ "period", value_long_duration, IN_CONFIG(metrics.period_ns) },
	{ "rate", value_rate, IN_CONFIG(metrics.rate_hz) },
	{},
};

static const struct setting board_settings[] = {
	{ "compatible", value_text, IN_CONFIG(compatible) },
	{},
};

static void *new_rail_rule(struct config *config, const char *pattern, int line)
{
	struct rail_rule *rule = &APPEND(config->rules, config->rule_count);

	*rule = (struct rail_rule){ .pattern = xstrdup(pattern), .line = line, .offset_w = NAN };
	return rule;
}

static void *new_pair_rule(struct config *config, const char *name, int line)
{
	struct pair_rule *rule = &APPEND(config->pairs, config->pair_count);

	*rule = (struct pair_rule){ xstrdup(name), .line = line };
	return rule;
}

static void *new_trigger_rule(struct config *config, const char *name, int line)
{
	struct trigger_rule *rule = &APPEND(config->triggers, config->trigger_count);

	*rule = (struct trigger_rule){ xstrdup(name), .line = line, .cooldown_ns = 60 * NS_PER_S };
	return rule;
}

const struct section config_sections[] = {
	{ "sampling", sampling_settings },	  { "daemon", daemon_settings },
	{ "rail", rail_settings, new_rail_rule }, { "pair", pair_settings, new_pair_rule },
	{ "flight_recorder", flight_settings },	  { "trigger", trigger_settings, new_trigger_rule },
	{ "metrics", metrics_settings },	  { "board", board_settings },
};

static const char *fault_of(const struct config *config, const struct trigger_rule *rule)
{
	size_t earlier_count = (size_t)(rule - config->triggers);

	/* It becomes part of a file's name. */
	if (strlen(rule->name) > MAX_TRIGGER_NAME_BYTES ||
	    fnmatch("*[!A-Za-z0-9_.-]*", rule->name, 0) == 0)
		return "name a trigger with up to 64 letters, digits, dots, dashes and underscores";
	FOR_EACH(earlier, config->triggers, earlier_count)
		if (text_equal(earlier->name, rule->name))
			return "another trigger has this name; rename one";
	if (!rule->rails || !rule->above_w)
		return "a trigger needs 'rail' and 'above', such as rail = cpu and above = 5W";
	return NULL;
}

static const char *fault_of_pair(const struct config *config, const struct pair_rule *rule)
{
	AUTO_FREE char *name = NULL;

	FOR_EACH(earlier, config->pairs, (size_t)(rule - config->pairs))
		if (text_equal(earlier->name, rule->name))
			return "another pair has this name; rename one";
	if (!rule->current_line || !rule->voltage_line)
		return "a pair needs 'current' and 'voltage', such as current = "
		       "adc@1-0048.current0 "
		       "and voltage = 12V";
	return value_name(rule->name, &name);
}

struct config *config_from_text(const char *name, const char *text, char **problem)
{
	struct config *config = xcalloc(1, sizeof(*config));
	AUTO_FREE char *copy = xstrdup(text);

	*config = defaults;
	config->path = xstrdup(name);
	*problem = config_text_parse(config, copy);
	FOR_EACH(rule, config->triggers, config->trigger_count)
		if (!*problem && fault_of(config, rule))
			*problem = xasprintf("%s:%d: %s", name, rule->line, fault_of(config, rule));
	FOR_EACH(rule, config->pairs, config->pair_count) {
		const char *fault = *problem ? NULL : fault_of_pair(config, rule);

		if (fault)
			*problem = xasprintf("%s:%d: %s", name, rule->line, fault);
	}
	if (!*problem)
		return config;
	config_free(config);
	return NULL;
}

struct config *config_load(const char *path, char **problem)
{
	const char *name = path ?: RAILTRACE_CONFIG_PATH;
	AUTO_FREE char *text = xcalloc(MAX_CONFIG_BYTES + 2, 1);
	FILE *file = fopen(name, "re");
	size_t size = file ? fread(text, 1, MAX_CONFIG_BYTES + 1, file) : 0;
	int error = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (error && (path || error != ENOENT))
		*problem = xasprintf("cannot read %s: %s", name, strerror(error));
	else if (size > MAX_CONFIG_BYTES)
		*problem = xasprintf("%s is over the limit of 1 MiB; is it a configuration file?",
				     name);
	else if (strlen(text) != size)
		*problem = xasprintf("%s:1: this is UTF-16, or not text; save it as UTF-8", name);
	else
		return config_from_text(name, text, problem);
	return NULL;
}

void trigger_rule_done(struct trigger_rule *rule)
{
	free(rule->name);
	free(rule->rails);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	FOR_EACH(rule, config->rules, config->rule_count) {
		free(rule->pattern);
		free(rule->name);
		free(rule->subsystem);
		free(rule->parent);
	}
	FOR_EACH(rule, config->triggers, config->trigger_count)
		trigger_rule_done(rule);
	FOR_EACH(rule, config->pairs, config->pair_count) {
		free(rule->name);
		free(rule->current);
		free(rule->voltage.channel);
	}
	free(config->pairs);
	free(config->pair_problem);
	free(config->triggers);
	free(config->flight.rails);
	free(config->flight.file);
	free(config->flight.snapshot_dir);
	free(config->metrics.file);
	free(config->compatible);
	free(config->rules);
	free(config->path);
	free(config->rails);
	free(config->socket);
	free(config);
}
