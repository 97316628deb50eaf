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
/* The most [rail] sections. Each is tried on every rail whenever meters come or go. */
#define MAX_RAIL_RULES 4096
#define NEEDS_DEVICE "a [meter] section starts with its device, such as device = scpi:192.0.2.7"

/*
 * The compiler ignores this part of a row. packaging/man/update reads it to write railtrace.conf.5
 * and the commented config/railtrace.conf. A key with an empty example is left out of the latter.
 */
#define HELP(placeholder, example, text)
#define IN_CONFIG(member) offsetof(struct config, member)
#define IN_RAIL(member) offsetof(struct rail_rule, member)
#define IN_PAIR(member) offsetof(struct pair_rule, member)
#define IN_TRIGGER(member) offsetof(struct trigger_rule, member)

static const struct setting sampling_settings[] = {
	{ "rate", value_rate, IN_CONFIG(rate_hz),
	  HELP("HZ", "100",
	       "Poll every meter at this rate. The default is 100 Hz, or as fast as the meter is "
	       "known to update.") },
	{ "rails", value_patterns, IN_CONFIG(rails),
	  HELP("GLOB[,GLOB...]", "*",
	       "Use only these rails. A pattern that starts with ! leaves rails out.") },
	{ "board", value_switch, IN_CONFIG(use_board),
	  HELP("yes|no", "yes",
	       "Use the built-in names and parents if the device tree is a Jetson's or a Pixel's. "
	       "The default is yes. This file overrides them key by key.") },
	{ "local", value_switch, IN_CONFIG(local),
	  HELP("yes|no", "no",
	       "Use this machine's own meters beside those of the [meter] sections. The default is "
	       "no.") },
	{ "buffers", value_switch, IN_CONFIG(sampling.buffers),
	  HELP("yes|no", "yes",
	       "Capture from an IIO buffer where there is one, instead of polling. The default is "
	       "yes.") },
	{ "jitter", value_switch, IN_CONFIG(sampling.jitter),
	  HELP("yes|no", "no",
	       "Read at a random moment of each period, so that a periodic load cannot alias. The "
	       "default is no.") },
	{ "volts_amps", value_switch, IN_CONFIG(sampling.volts_amps),
	  HELP("yes|no", "no",
	       "Also record each rail's voltage and current, as counter tracks. The default is "
	       "no.") },
	{ "realtime", value_switch, IN_CONFIG(sampling.realtime),
	  HELP("yes|no", "no",
	       "Sample at real-time priority. The default is no. A change needs a restart.") },
	{ "cpu", value_cpu, IN_CONFIG(sampling.cpu),
	  HELP("N", "0", "Run only on this CPU. A change needs a restart.") },
	{},
};

static const struct setting daemon_settings[] = {
	{ "socket", value_address, IN_CONFIG(socket),
	  HELP("ADDRESS", "/run/perfetto/traced-producer.sock",
	       "traced's producer socket: a path, @NAME, IP:PORT, [IPV6]:PORT or vsock://CID:PORT. "
	       "The default is where Perfetto's tools look.") },
	{ "max_rate", value_rate, IN_CONFIG(max_rate_hz),
	  HELP("HZ", "1000", "The highest rate that a session may ask for. The default is 1000.") },
	{ "android_power", value_switch, IN_CONFIG(android_power),
	  HELP("yes|no", "no",
	       "Also serve Perfetto configs that ask android.power for collect_power_rails. The "
	       "default is no.") },
	{},
};

static const struct setting rail_settings[] = {
	{ "name", value_name, IN_RAIL(name), IN_RAIL(name_line),
	  HELP("TEXT", "cpu",
	       "A new name for the rail. It must be unique, and at most 200 bytes.") },
	{ "subsystem", value_name, IN_RAIL(subsystem),
	  HELP("TEXT", "CPU", "The group that Perfetto shows the rail in.") },
	{ "parent", value_name, IN_RAIL(parent), IN_RAIL(parent_line),
	  HELP("RAIL", "VDD_IN",
	       "The rail whose energy includes this one's. A total adds only the rails that have "
	       "no recorded ancestor. 'none' says that the rail overlaps no other.") },
	{ "rate", value_rate, IN_RAIL(rate_hz),
	  HELP("HZ", "1kHz", "This rail's rate, unless a flag or a session sets one.") },
	{ "gain", value_gain, IN_RAIL(gain),
	  HELP("NUMBER", "1.02",
	       "True power is gain * measured + offset. The default is 1. Use -1 for a shunt that "
	       "is wired backwards.") },
	{ "offset", value_watts, IN_RAIL(offset_w),
	  HELP("POWER", "-3mW", "The default is 0. It is not added during gaps.") },
	{ "max_power", value_positive_watts, IN_RAIL(max_power_w),
	  HELP("POWER", "50W",
	       "A calibrated reading above this is discarded as corrupt. The default is 1000kW.") },
	{ "shunt", value_shunt, IN_RAIL(shunt_ohms), IN_RAIL(shunt_line),
	  HELP("RESISTANCE", "10mOhm",
	       "The shunt that is fitted, such as 10mOhm, if the driver assumes another. Readings "
	       "are scaled to match; the driver's setting is not changed.") },
	{ "bidirectional", value_switch, IN_RAIL(bidirectional), IN_RAIL(bidirectional_line),
	  HELP("yes|no", "yes",
	       "Whether the current can flow backwards. The default is yes. With no, a polled chip "
	       "whose power has no sign, such as an ina226, is not asked for its current. That "
	       "saves up to half of its bus transfers, and all its power counts as forward.") },
	{ "averaging", value_averaging, IN_RAIL(tuning.averaging), IN_RAIL(averaging_line),
	  HELP("COUNT", "16",
	       "How many conversions the rail's chip averages. This and the next two settings are "
	       "restored when the chip is no longer read, or after SIGKILL by the next run. While "
	       "one process has set a chip, another is refused with a warning.") },
	{ "conversion_time", value_conversion_time, IN_RAIL(tuning.conversion_s),
	  IN_RAIL(conversion_line),
	  HELP("TIME", "1.1ms", "How long each conversion takes, such as 140us or 1.1ms.") },
	{ "trigger", value_trigger, IN_RAIL(tuning.trigger),
	  HELP("NAME", "hrtimer0", "The IIO trigger that drives the chip's buffer.") },
	{},
};

static const struct setting pair_settings[] = {
	{ "current", value_text, IN_PAIR(current), IN_PAIR(current_line),
	  HELP("CHANNEL", "ina226@1-0040.current3", "Required.") },
	{ "voltage", value_voltage, IN_PAIR(voltage), IN_PAIR(voltage_line),
	  HELP("CHANNEL|VOLTS", "12V",
	       "Required. Write a fixed voltage with its unit, such as 12V or 900mV.") },
	{},
};

/* set_meter_key() takes this key and those of each kind of meter. */
static const struct setting meter_settings[] = {
	{ "device", NULL, 0,
	  HELP("KIND:TARGET", "scpi:192.0.2.7",
	       "Required, and the first key. It is written as for --meter. After exec: the rest of "
	       "the line goes to the shell as it is.") },
	{},
};

static const struct setting flight_settings[] = {
	{ "size", value_flight_size, IN_CONFIG(flight.size),
	  HELP("SIZE", "8M", "How much to keep, from 64K to 256M. The default is off.") },
	{ "rate", value_rate, IN_CONFIG(flight.rate_hz),
	  HELP("HZ", "10", "The default is a rate given elsewhere, or else 10 Hz.") },
	{ "rails", value_patterns, IN_CONFIG(flight.rails),
	  HELP("GLOB[,GLOB...]", "*", "The default is every rail that the daemon serves.") },
	{ "file", value_text, IN_CONFIG(flight.file),
	  HELP("PATH", "/var/lib/railtrace/flight",
	       "Also keep the samples in this file, so that they survive a crash. At startup, an "
	       "existing file becomes PATH.previous. If that would replace a longer run, the "
	       "longer run becomes PATH.long. 'railtrace snapshot --from' reads all three.") },
	{ "write_budget", value_size, IN_CONFIG(flight.write_budget),
	  HELP("SIZE", "256M", "The most to write to that file in a day. The default is 256M.") },
	{ "snapshot_dir", value_text, IN_CONFIG(flight.snapshot_dir),
	  HELP("DIR", "/var/lib/railtrace",
	       "Where SIGUSR1 and triggers save snapshots. The default is $STATE_DIRECTORY, or "
	       "else the working directory.") },
	{ "keep_snapshots", value_count, IN_CONFIG(flight.keep_snapshots),
	  HELP("COUNT", "10", "Older snapshots in that folder are deleted. The default is 10.") },
	{},
};

static const struct setting trigger_settings[] = {
	{ "rail", value_patterns, IN_TRIGGER(rails),
	  HELP("GLOB[,GLOB...]", "VDD_IN", "Required. Each rail is watched separately.") },
	{ "above", value_positive_watts, IN_TRIGGER(above_w), HELP("POWER", "15W", "Required.") },
	{ "for", value_duration, IN_TRIGGER(duration_ns),
	  HELP("DURATION", "50ms",
	       "How long the power must stay that high. By default one sample is enough.") },
	{ "cooldown", value_long_duration, IN_TRIGGER(cooldown_ns),
	  HELP("DURATION", "60s",
	       "The shortest time between two firings, 1s or more. The default is 60s.") },
	{ "rate", value_rate, IN_TRIGGER(rate_hz),
	  HELP("HZ", "100", "The default is a rate given elsewhere in the file, or else 100 Hz.") },
	{},
};

static const struct setting metrics_settings[] = {
	{ "file", value_text, IN_CONFIG(metrics.file),
	  HELP("PATH", "/run/railtrace/railtrace.prom",
	       "Where to write them; node_exporter needs the ending .prom. Without this key, none "
	       "are written.") },
	{ "period", value_long_duration, IN_CONFIG(metrics.period_ns),
	  HELP("DURATION", "15s", "How often to write them, 1s or more. The default is 15s.") },
	{ "rate", value_rate, IN_CONFIG(metrics.rate_hz),
	  HELP("HZ", "10", "The default is a rate given elsewhere, or else 10 Hz.") },
	{},
};

static const struct setting board_settings[] = {
	{ "compatible", value_text, IN_CONFIG(compatible),
	  HELP("GLOB GLOB...", "", "The device-tree strings that select the file.") },
	{},
};

static void *new_rail_rule(void *root, const char *pattern, int line)
{
	struct config *config = root;
	struct rail_rule *rule = &APPEND(config->rules, config->rule_count);

	*rule = (struct rail_rule){ .pattern = xstrdup(pattern), .line = line, .offset_w = NAN };
	return rule;
}

static void *new_pair_rule(void *root, const char *name, int line)
{
	struct config *config = root;
	struct pair_rule *rule = &APPEND(config->pairs, config->pair_count);

	*rule = (struct pair_rule){ xstrdup(name), .line = line };
	return rule;
}

static void *new_trigger_rule(void *root, const char *name, int line)
{
	struct config *config = root;
	struct trigger_rule *rule = &APPEND(config->triggers, config->trigger_count);

	*rule = (struct trigger_rule){ xstrdup(name), .line = line, .cooldown_ns = 60 * NS_PER_S };
	return rule;
}

static void *new_meter_section(void *root, const char *name, int line)
{
	struct config *config = root;
	struct named_meter *named = &APPEND(config->meters, config->meter_count);

	*named = (struct named_meter){ .name = xstrdup(name) };
	config->meter_lines[config->meter_count - 1] = line;
	return named;
}

static char *set_meter_key(void *target, const char *key, const char *value, const char *raw)
{
	struct named_meter *named = target;

	if (!setting_find(meter_settings, key))
		return named->kind ? meter_rule_set(named, key, value) : xstrdup(NEEDS_DEVICE);
	if (named->kind)
		return xstrdup("'device' is given twice; give each meter a section of its own");
	return meter_rule_parse(named, meter_rule_takes_whole_line(raw) ? raw : value);
}

static const struct section sections[] = {
	{ "sampling", sampling_settings, HELP("", "", "How meters are read.") },
	{ "daemon", daemon_settings, HELP("", "", "How 'railtrace daemon' serves Perfetto.") },
	{ "meter", meter_settings, new_meter_section, MAX_NAMED_METERS,
	  "there may be 64 [meter] sections at most", set_meter_key,
	  HELP("NAME", "bench",
	       "A meter that cannot be searched for, as with --meter. NAME names its rails. It "
	       "stands in for this machine's own meters, unless [sampling] has local = yes. "
	       "'railtrace list --meter help' shows the other keys, which depend on the kind of "
	       "meter.") },
	{ "rail", rail_settings, new_rail_rule, MAX_RAIL_RULES,
	  "there may be 4096 [rail] sections at most; use patterns",
	  HELP("NAME", "ina226@1-0040.power2",
	       "NAME is a rail's name or a glob; there may be 4,096 such sections. Every section "
	       "that matches a rail applies, and a later one overrides an earlier one key by key. "
	       "A section that renames a rail must match its hardware name; others may use either "
	       "name.") },
	{ "pair", pair_settings, new_pair_rule, MAX_RAILS,
	  "there may be 1024 [pair] sections at most",
	  HELP("NAME", "motor",
	       "Makes a rail called NAME from any current and any voltage, of one chip or two. "
	       "Write a channel as CHIP@ADDRESS.CHANNEL, such as ads1015@1-0048.voltage0, or as "
	       "SUPPLY.ATTRIBUTE, such as usb.voltage_now. CHIP.CHANNEL, LABEL and LABEL@ADDRESS "
	       "work where only one channel matches. 'railtrace list' prints these lines for each "
	       "current that has no voltage. A [rail] section sets the rail's parent, rate and "
	       "gain.") },
	{ "flight_recorder", flight_settings,
	  HELP("", "",
	       "The daemon always records, keeps the last minutes in memory, and saves them for "
	       "'railtrace snapshot'.") },
	{ "trigger", trigger_settings, new_trigger_rule, MAX_TRIGGERS,
	  "there may be 64 triggers at most; one can watch many rails",
	  HELP("NAME", "spike",
	       "When a rail stays above a power, the daemon saves the flight recorder and fires "
	       "the Perfetto trigger NAME. There may be 64, each named with up to 64 letters, "
	       "digits, dots, dashes and underscores.") },
	{ "metrics", metrics_settings,
	  HELP("", "",
	       "The daemon writes energy counters for node_exporter's textfile collector.") },
	{ "board", board_settings,
	  HELP("", "", "This section belongs only in the built-in board files.") },
	{},
};

static const struct config defaults = {
	.sampling = DEFAULT_SAMPLING,
	.max_rate_hz = 1000,
	.use_board = true,
	.flight = { .write_budget = INT64_C(256) * 1024 * 1024, .keep_snapshots = 10 },
	.metrics = { .period_ns = 15 * NS_PER_S },
};

static const char *check_trigger_section(const struct config *config,
					 const struct trigger_rule *rule)
{
	size_t earlier_count = (size_t)(rule - config->triggers);

	/* The name becomes part of a snapshot's file name. */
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

static const char *check_pair_section(const struct config *config, const struct pair_rule *rule)
{
	AUTO_FREE char *name = NULL;

	FOR_EACH(earlier, config->pairs, (size_t)(rule - config->pairs))
		if (text_equal(earlier->name, rule->name))
			return "another pair has this name; rename one";
	if (!rule->current_line || !rule->voltage_line)
		return "a pair needs 'current' and 'voltage', such as current = "
		       "adc@1-0048.current0 and voltage = 12V";
	return value_name(rule->name, &name);
}

static char *check_meter_section(const struct config *config, size_t index)
{
	const struct named_meter *named = &config->meters[index];
	AUTO_FREE char *name = NULL;
	const char *problem = named->kind ? value_name(named->name, &name) : NEEDS_DEVICE;

	return problem ? xstrdup(problem) : meter_rule_check(config->meters, index);
}

struct config *config_from_text(const char *name, const char *text, char **problem)
{
	struct config *config = xcalloc(1, sizeof(*config));
	AUTO_FREE char *copy = xstrdup(text);

	*config = defaults;
	config->path = xstrdup(name);
	*problem = config_text_parse(sections, config, name, copy);
	FOR_EACH(rule, config->triggers, config->trigger_count)
		if (!*problem && check_trigger_section(config, rule))
			*problem = xasprintf("%s:%d: %s", name, rule->line,
					     check_trigger_section(config, rule));
	FOR_EACH(rule, config->pairs, config->pair_count) {
		const char *error = *problem ? NULL : check_pair_section(config, rule);

		if (error)
			*problem = xasprintf("%s:%d: %s", name, rule->line, error);
	}
	for (size_t i = 0; i < config->meter_count && !*problem; i++) {
		AUTO_FREE char *error = check_meter_section(config, i);

		if (error)
			*problem = xasprintf("%s:%d: %s", name, config->meter_lines[i], error);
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
	settings_done(trigger_settings, rule);
}

void config_free(struct config *config)
{
	if (!config)
		return;
	for (const struct section *section = sections; section->name; section++)
		if (!section->add)
			settings_done(section->settings, config);
	FOR_EACH(rule, config->rules, config->rule_count) {
		free(rule->pattern);
		settings_done(rail_settings, rule);
	}
	FOR_EACH(rule, config->triggers, config->trigger_count)
		trigger_rule_done(rule);
	FOR_EACH(rule, config->pairs, config->pair_count) {
		free(rule->name);
		settings_done(pair_settings, rule);
	}
	FOR_EACH(named, config->meters, config->meter_count)
		named_meter_done(named);
	free(config->meters);
	free(config->rules);
	free(config->triggers);
	free(config->pairs);
	free(config->pair_problem);
	free(config->path);
	free(config);
}
