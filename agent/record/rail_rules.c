// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rail_rules.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "agent/config/patterns.h"
#include "agent/config/setting.h"
#include "base/log.h"
#include "base/text.h"
#include "hal/limits.h"

#define MAX_UNUSED_WARNINGS 10

/* The names that a pattern can match. The first three do not depend on the configuration. */
#define NAMES_OF(rail)                                                               \
	(const char *[])                                                             \
	{                                                                            \
		(rail)->hardware_name, (rail)->qualified_name, (rail)->default_name, \
			(rail)->former_name, (rail)->name                            \
	}

static bool matches(const struct rail *rail, const char *pattern)
{
	return pattern_fits(pattern, NAMES_OF(rail), 5);
}

static bool matches_any(const struct rails *rails, const char *pattern)
{
	FOR_EACH(rail, rails->all, rails->count)
		if (matches(*rail, pattern))
			return true;
	return false;
}

static char *no_such_rail(const struct rails *rails, const char *pattern)
{
	AUTO_FREE const char **names = xcalloc(rails->count, sizeof(*names));
	AUTO_FREE char *quoted = text_clean(pattern, MAX_NAME_BYTES);

	for (size_t i = 0; i < rails->count; i++)
		names[i] = rails->all[i]->name;

	AUTO_FREE char *suggestion = setting_suggest(quoted, names, rails->count);

	return xasprintf("no rail matches '%s'; %s", quoted, suggestion);
}

bool rail_is_chosen(const struct rail *rail, const char *patterns)
{
	return patterns_choose(patterns, NAMES_OF(rail), 5);
}

char *rails_check_patterns(const struct rails *rails, const char *patterns)
{
	if (!patterns || matches_any(rails, patterns))
		return NULL;

	AUTO_FREE char *copy = xstrdup(patterns);

	for (char *rest = copy; rest;) {
		const char *pattern = text_trim(strsep(&rest, ","));

		pattern += *pattern == '!';
		if (*pattern && !matches_any(rails, pattern))
			return no_such_rail(rails, pattern);
	}
	return NULL;
}

void rails_warn_of_unused_rules(const struct rails *rails, const struct config *config)
{
	size_t unused = 0;

	FOR_EACH(rule, config->rules, config->rule_count) {
		if (rule->from_board || matches_any(rails, rule->pattern) ||
		    ++unused > MAX_UNUSED_WARNINGS)
			continue;

		AUTO_FREE char *problem = no_such_rail(rails, rule->pattern);

		log_warning("%s:%d: %s", config->path, rule->line, problem);
	}
	if (unused > MAX_UNUSED_WARNINGS)
		log_warning("%s: %zu more sections match no rail", config->path,
			    unused - MAX_UNUSED_WARNINGS);
}

struct rule_pass {
	struct rails *rails;
	const struct config *config;
	char *problem;
};

/* Takes ownership of the message. Keeps the first problem, and ignores those of board files. */
static void set_problem(struct rule_pass *pass, const struct rail_rule *rule, int line,
			char *message)
{
	if (!pass->problem && !rule->from_board)
		pass->problem = xasprintf("%s:%d: %s", pass->config->path, line, message);
	free(message);
}

/* Returns the last rule that names this rail, or NULL. Also sets the rail's `former_name`. */
static const struct rail_rule *naming_rule(const struct config *config, struct rail *rail)
{
	const struct rail_rule *found = NULL;

	free(rail->former_name);
	rail->former_name = NULL;
	FOR_EACH(rule, config->rules, config->rule_count) {
		if (!rule->name ||
		    !(pattern_fits(rule->pattern, NAMES_OF(rail), 3) ||
		      (found && pattern_fits(rule->pattern, (const char **)&found->name, 1))))
			continue;
		if (found)
			value_text(found->name, &rail->former_name);
		found = rule;
	}
	return found;
}

static void assign_name(struct rule_pass *pass, struct rail *rail, const struct rail_rule *rule)
{
	rail->name = rails_unique_name(pass->rails, rule->name);
	if (!text_equal(rail->name, rule->name))
		set_problem(
			pass, rule, rule->name_line,
			xasprintf("%s cannot be named '%s', as another rail is; give each its own "
				  "name",
				  rail->hardware_name, rule->name));
}

static void assign_names(struct rule_pass *pass)
{
	struct rails *rails = pass->rails;

	FOR_EACH(rail, rails->all, rails->count) {
		free((*rail)->name);
		(*rail)->name = naming_rule(pass->config, *rail)
					? NULL
					: xstrdup((*rail)->default_name ?: (*rail)->hardware_name);
	}
	/* Assign the user's names first, so that they win over those from a board file. */
	for (int from_board = 0; from_board <= 1; from_board++) {
		FOR_EACH(rail, rails->all, rails->count) {
			const struct rail_rule *rule = naming_rule(pass->config, *rail);

			if (rule && rule->from_board == from_board)
				assign_name(pass, *rail, rule);
		}
	}
}

static bool contains(const struct rail *outer, const struct rail *inner)
{
	while (inner && inner != outer)
		inner = inner->parent;
	return inner;
}

static void set_defaults(const struct rule_pass *pass, struct rail *rail)
{
	free(rail->spec.subsystem);
	rail->spec.subsystem = xstrdup(rail->hardware_subsystem);
	rail->may_overlap = rail->hardware_may_overlap;
	rail->separate = false;
	rail->rate_hz = pass->config->rate_hz;
	rail->spec.calibration =
		(struct calibration){ .gain = 1, .max_power_w = DEFAULT_MAX_POWER_W };
	rail->spec.shunt_gain = 1;
	rail->tuning = (struct tuning){};
	rail->parent = rail->hardware_parent;
}

static struct rail *find_named(const struct rails *rails, const char *name)
{
	struct rail *loose_match = NULL;

	FOR_EACH(rail, rails->all, rails->count) {
		if (text_equal((*rail)->name, name))
			return *rail;
		if (strcasecmp((*rail)->name, name) == 0 ||
		    strcasecmp((*rail)->hardware_name, name) == 0 ||
		    text_equal((*rail)->default_name, name) ||
		    text_equal((*rail)->former_name, name) ||
		    text_equal((*rail)->qualified_name, name))
			loose_match = *rail;
	}
	return loose_match;
}

static void set_parent(struct rule_pass *pass, struct rail *rail, const struct rail_rule *rule)
{
	const struct rail *parent = find_named(pass->rails, rule->parent);

	if (!parent && strcasecmp(rule->parent, "none") == 0) {
		rail->parent = NULL;
		rail->may_overlap = false;
		rail->separate = true;
	} else if (!parent) {
		set_problem(pass, rule, rule->parent_line, no_such_rail(pass->rails, rule->parent));
	} else if (parent == rail && strpbrk(rule->pattern, "*?[")) {
		/* "[rail *] parent = TOTAL" means all the others. */
	} else if (contains(rail, parent)) {
		set_problem(
			pass, rule, rule->parent_line,
			xasprintf("%s cannot lie within %s, which it contains; remove one of the "
				  "parents",
				  rail->name, parent->name));
	} else {
		rail->parent = parent;
		rail->separate = false;
	}
}

/* An unsupported setting is no error for a glob, which may match several kinds of meter. */
static bool can_set(struct rule_pass *pass, const struct rail *rail, const struct rail_rule *rule,
		    int line, double hardware_value, const char *reason)
{
	if (line && !hardware_value && !strpbrk(rule->pattern, "*?["))
		set_problem(pass, rule, line, xasprintf("the driver of %s %s", rail->name, reason));
	return line && hardware_value;
}

static void set_meter(struct rule_pass *pass, struct rail *rail, const struct rail_rule *rule)
{
	struct tuning tuning = rail->tuning;

	if (can_set(pass, rail, rule, rule->shunt_line, rail->hardware_shunt_ohms,
		    "does not say which shunt it assumes; use 'gain' instead"))
		rail->spec.shunt_gain = rail->hardware_shunt_ohms / rule->shunt_ohms;
	if (can_set(pass, rail, rule, rule->averaging_line, rail->hardware_averaging,
		    "has no setting for averaging; remove this line"))
		tuning.averaging = rule->tuning.averaging;
	if (can_set(pass, rail, rule, rule->conversion_line, rail->hardware_conversion_s,
		    "has no setting for the conversion time; remove this line"))
		tuning.conversion_s = rule->tuning.conversion_s;
	if (*rule->tuning.trigger)
		memcpy(tuning.trigger, rule->tuning.trigger, sizeof(tuning.trigger));
	if (!rule->averaging_line && !rule->conversion_line && !*rule->tuning.trigger)
		return;
	FOR_EACH(other, pass->rails->all, pass->rails->count)
		if (text_equal((*other)->meter_key, rail->meter_key))
			(*other)->tuning = tuning;
}

static double setting_ratio(double configured, double found)
{
	return configured ? configured / found : 1;
}

static void compute_derived(struct rail *rail)
{
	rail->spec.calibration.gain *= rail->spec.shunt_gain;
	rail->spec.update_ns =
		llround((double)rail->hardware_update_ns *
			setting_ratio(rail->tuning.averaging, rail->hardware_averaging) *
			setting_ratio(rail->tuning.conversion_s, rail->hardware_conversion_s));
}

static void apply(struct rule_pass *pass, struct rail *rail, const struct rail_rule *rule)
{
	struct calibration *calibration = &rail->spec.calibration;

	if (rule->subsystem)
		value_text(rule->subsystem, &rail->spec.subsystem);
	if (rule->parent)
		set_parent(pass, rail, rule);
	set_meter(pass, rail, rule);
	rail->rate_hz = rule->rate_hz ?: rail->rate_hz;
	calibration->gain = rule->gain ?: calibration->gain;
	calibration->max_power_w = rule->max_power_w ?: calibration->max_power_w;
	if (!isnan(rule->offset_w))
		calibration->offset_w = rule->offset_w;
}

char *rails_configure(struct rails *rails, const struct config *config)
{
	struct rule_pass pass = { rails, config, xstrdup(config->pair_problem) };

	assign_names(&pass);
	FOR_EACH(rail, rails->all, rails->count)
		set_defaults(&pass, *rail);
	FOR_EACH(rule, config->rules, config->rule_count)
		FOR_EACH(rail, rails->all, rails->count)
			if (matches(*rail, rule->pattern))
				apply(&pass, *rail, rule);
	FOR_EACH(rail, rails->all, rails->count)
		compute_derived(*rail);
	return pass.problem;
}
