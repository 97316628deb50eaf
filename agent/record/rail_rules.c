// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rail_rules.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "agent/config/patterns.h"
#include "base/log.h"
#include "base/text.h"

#define MAX_UNUSED_WARNINGS 10
#define NAME_COUNT 5

/* The names that a pattern can match. The first three do not depend on the configuration. */
#define NAMES_OF(rail)                                                               \
	(const char *[])                                                             \
	{                                                                            \
		(rail)->hardware_name, (rail)->qualified_name, (rail)->default_name, \
			(rail)->former_name, (rail)->name                            \
	}

/* Returns all names of all rails, the displayed ones first. The caller frees the array. */
static const char **list_names(const struct rails *rails, struct known_names *names)
{
	const char **all = xcalloc(rails->count * NAME_COUNT, sizeof(*all));

	*names = (struct known_names){ all, 0, rails->count };
	for (int kind = NAME_COUNT - 1; kind >= 0; kind--)
		FOR_EACH(rail, rails->all, rails->count)
			all[names->count++] = NAMES_OF(*rail)[kind];
	return all;
}

static char *unknown_rail_message(const struct rails *rails, const char *name)
{
	struct known_names names;
	AUTO_FREE const char **storage = list_names(rails, &names);

	/* Match nothing, and use the names only for suggestions. */
	names.count = 0;
	return unmatched_pattern_message(name, names);
}

bool rail_is_chosen(const struct rail *rail, const char *patterns)
{
	return patterns_select_rail(patterns, NAMES_OF(rail), NAME_COUNT);
}

char *rails_check_patterns(const struct rails *rails, const char *patterns)
{
	struct known_names names;
	AUTO_FREE const char **storage = list_names(rails, &names);
	struct warnings first = { .limit = 1 };

	patterns_check(patterns, names, &first, &first);

	char *message = first.count ? xstrdup(first.all[0]) : NULL;

	warnings_done(&first);
	return message;
}

static bool named_meter_has_rails(const struct rails *rails, const struct named_meter *named)
{
	AUTO_FREE char *key = named_meter_key(named);

	FOR_EACH(rail, rails->all, rails->count)
		if (text_equal((*rail)->meter_key, key))
			return true;
	return false;
}

bool rails_may_appear_later(const struct rails *rails, const struct config *config,
			    const char *name)
{
	bool is_new_name = !name;

	FOR_EACH(rule, config->rules, name ? config->rule_count : 0)
		is_new_name |= rule->name && strcasecmp(rule->name, name) == 0;
	FOR_EACH(named, config->meters, config->meter_count)
		if ((is_new_name || strncasecmp(name, named->name, strlen(named->name)) == 0) &&
		    !named_meter_has_rails(rails, named))
			return true;
	return false;
}

void rails_warn_of_unused_rules(const struct rails *rails, const struct config *config)
{
	struct known_names names;
	AUTO_FREE const char **storage = list_names(rails, &names);
	size_t unused = 0;

	FOR_EACH(rule, config->rules, config->rule_count) {
		if (rule->from_board ||
		    pattern_matches_any(rule->pattern, names.all, names.count) ||
		    ++unused > MAX_UNUSED_WARNINGS)
			continue;

		AUTO_FREE char *problem = unmatched_pattern_message(rule->pattern, names);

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
static void set_first_error(struct rule_pass *pass, const struct rail_rule *rule, int line,
			    char *message)
{
	if (!pass->problem && !rule->from_board)
		pass->problem = xasprintf("%s:%d: %s", pass->config->path, line, message);
	free(message);
}

/* Returns the last rule that names this rail, or NULL. Also sets the rail's `former_name`. */
static const struct rail_rule *find_naming_rule(const struct config *config, struct rail *rail)
{
	const struct rail_rule *found = NULL;

	free(rail->former_name);
	rail->former_name = NULL;
	FOR_EACH(rule, config->rules, config->rule_count) {
		if (!rule->name ||
		    !(pattern_matches_any(rule->pattern, NAMES_OF(rail), 3) ||
		      (found &&
		       pattern_matches_any(rule->pattern, (const char **)&found->name, 1))))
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
		set_first_error(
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
		(*rail)->name = find_naming_rule(pass->config, *rail)
					? NULL
					: xstrdup((*rail)->default_name ?: (*rail)->hardware_name);
	}
	/* Assign the user's names first, so that they win over those from a board file. */
	for (int from_board = 0; from_board <= 1; from_board++) {
		FOR_EACH(rail, rails->all, rails->count) {
			const struct rail_rule *rule = find_naming_rule(pass->config, *rail);

			if (rule && rule->from_board == from_board)
				assign_name(pass, *rail, rule);
		}
	}
}

static bool is_ancestor_or_same(const struct rail *outer, const struct rail *inner)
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
	rail->separate = rail->unidirectional = false;
	rail->rate_hz = pass->config->rate_hz;
	rail->spec.calibration =
		(struct calibration){ .gain = 1, .max_power_w = DEFAULT_MAX_POWER_W };
	rail->spec.shunt_gain = 1;
	rail->tuning = (struct tuning){};
	rail->parent = rail->hardware_parent;
}

static struct rail *find_rail_by_name(const struct rails *rails, const char *name)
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
	const struct rail *parent = find_rail_by_name(pass->rails, rule->parent);

	if (!parent && strcasecmp(rule->parent, "none") == 0) {
		rail->parent = NULL;
		rail->may_overlap = false;
		rail->separate = true;
	} else if (!parent) {
		if (!rails_may_appear_later(pass->rails, pass->config, rule->parent))
			set_first_error(pass, rule, rule->parent_line,
					unknown_rail_message(pass->rails, rule->parent));
	} else if (parent == rail && strpbrk(rule->pattern, "*?[")) {
		/* "[rail *] parent = TOTAL" also matches TOTAL itself, which is skipped. */
	} else if (is_ancestor_or_same(rail, parent)) {
		set_first_error(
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
static bool check_setting_is_supported(struct rule_pass *pass, const struct rail *rail,
				       const struct rail_rule *rule, int line,
				       double hardware_value, const char *reason)
{
	if (line && !hardware_value && !strpbrk(rule->pattern, "*?["))
		set_first_error(pass, rule, line,
				xasprintf("the driver of %s %s", rail->name, reason));
	return line && hardware_value;
}

static void apply_meter_settings(struct rule_pass *pass, struct rail *rail,
				 const struct rail_rule *rule)
{
	struct tuning tuning = rail->tuning;

	if (check_setting_is_supported(pass, rail, rule, rule->shunt_line,
				       rail->hardware_shunt_ohms,
				       "does not say which shunt it assumes; use 'gain' instead"))
		rail->spec.shunt_gain = rail->hardware_shunt_ohms / rule->shunt_ohms;
	if (check_setting_is_supported(pass, rail, rule, rule->averaging_line,
				       rail->hardware_averaging,
				       "has no setting for averaging; remove this line"))
		tuning.averaging = rule->tuning.averaging;
	if (check_setting_is_supported(pass, rail, rule, rule->conversion_line,
				       rail->hardware_conversion_s,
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

static void compute_gain_and_update_period(struct rail *rail)
{
	rail->spec.calibration.gain *= rail->spec.shunt_gain;
	rail->spec.update_ns =
		llround((double)rail->hardware_update_ns *
			setting_ratio(rail->tuning.averaging, rail->hardware_averaging) *
			setting_ratio(rail->tuning.conversion_s, rail->hardware_conversion_s));
}

static void apply_rule(struct rule_pass *pass, struct rail *rail, const struct rail_rule *rule)
{
	struct calibration *calibration = &rail->spec.calibration;

	if (rule->subsystem)
		value_text(rule->subsystem, &rail->spec.subsystem);
	if (rule->parent)
		set_parent(pass, rail, rule);
	apply_meter_settings(pass, rail, rule);
	rail->rate_hz = rule->rate_hz ?: rail->rate_hz;
	if (rule->bidirectional_line)
		rail->unidirectional = !rule->bidirectional;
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
			if (pattern_matches_any(rule->pattern, NAMES_OF(*rail), NAME_COUNT))
				apply_rule(&pass, *rail, rule);
	FOR_EACH(rail, rails->all, rails->count)
		compute_gain_and_update_period(*rail);
	return pass.problem;
}
