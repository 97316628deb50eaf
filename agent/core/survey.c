// SPDX-License-Identifier: Apache-2.0
#include "agent/core/survey.h"

#include "agent/core/config/board.h"
#include "agent/core/config/pair_rules.h"
#include "agent/core/config/rail_rules.h"
#include "agent/core/limits.h"
#include "base/log.h"
#include "base/text.h"

static void apply_config(struct survey *survey)
{
	free(survey->rule_problem);
	survey->rule_problem = rails_configure(&survey->rails, survey->config);
	survey->served_count = 0;
	FOR_EACH(rail, survey->rails.all, survey->rails.count) {
		(*rail)->served =
			rail_is_chosen(*rail, survey->patterns ?: survey->config->rails) &&
			!pair_rules_dropped(survey->config, *rail);
		survey->served_count += (*rail)->served;
	}
}

static void overrule(struct sampling *sampling, const struct sampling *flags)
{
	sampling->buffers &= flags->buffers;
	sampling->jitter |= flags->jitter;
	sampling->volts_amps |= flags->volts_amps;
	sampling->realtime |= flags->realtime;
	if (flags->cpu != ANY_CPU)
		sampling->cpu = flags->cpu;
}

static struct config *load_config(const struct survey *survey, char **problem)
{
	struct config *config = config_load(survey->config_path, problem);

	if (config && survey->sampling)
		overrule(&config->sampling, survey->sampling);
	if (config && config->use_board && survey->sources->sysfs)
		board_apply(config, survey->sources->sysfs);
	return config;
}

static void warn_of_patterns(const struct survey *survey, const char *whose, const char *patterns)
{
	AUTO_FREE char *problem = rails_check_patterns(&survey->rails, patterns);

	if (problem && survey->rails.count)
		log_warning("%s: %s", whose, problem);
}

static void warn_of_misfits(const struct survey *survey)
{
	const struct config *config = survey->config;

	rails_warn_of_idle_rules(&survey->rails, config);
	warn_of_patterns(survey, survey->patterns ? "--rails" : "[sampling]",
			 survey->patterns ?: config->rails);
	warn_of_patterns(survey, "[flight_recorder]", config->flight.rails);
	FOR_EACH(trigger, config->triggers, config->trigger_count)
		warn_of_patterns(survey, trigger->name, trigger->rails);
}

static char *check_limit(const struct survey *survey)
{
	if (survey->served_count <= MAX_RAILS)
		return NULL;
	return xasprintf("%zu rails are over the limit of %d; choose fewer with --rails",
			 survey->served_count, MAX_RAILS);
}

void survey_renew(struct survey *survey, struct inventory *inventory)
{
	inventory_free(survey->inventory);
	survey->inventory = inventory;
	pair_rules_apply(survey->config, inventory, &survey->rails);
	rails_adopt(&survey->rails, inventory);
	apply_config(survey);
}

int survey_take(struct survey *survey, const struct sources *sources, const char *config_path,
		const char *patterns)
{
	AUTO_FREE char *problem = NULL;

	*survey = (struct survey){ sources, config_path, patterns };
	survey->config = load_config(survey, &problem);
	if (survey->config) {
		survey_renew(survey, inventory_discover(sources));
		warn_of_misfits(survey);
		problem = check_limit(survey);
	}
	if (problem)
		log_error("%s", problem);
	return problem ? -EINVAL : 0;
}

void survey_overrule(struct survey *survey, const struct sampling *flags)
{
	survey->sampling = flags;
	overrule(&survey->config->sampling, flags);
}

char *survey_reload(struct survey *survey)
{
	char *problem = NULL;
	struct config *old = survey->config, *config = load_config(survey, &problem);

	if (!config)
		return problem;
	survey->config = config;
	pair_rules_reload(config, old, survey->inventory, &survey->rails);
	apply_config(survey);
	problem = xstrdup(survey->rule_problem) ?: check_limit(survey);
	if (problem) {
		survey->config = old;
		apply_config(survey);
	} else {
		warn_of_misfits(survey);
	}
	config_free(problem ? config : old);
	return problem;
}

void survey_done(struct survey *survey)
{
	inventory_free(survey->inventory);
	rails_done(&survey->rails);
	config_free(survey->config);
	free(survey->rule_problem);
}

void survey_warn_of_skipped(const struct survey *survey, int priority)
{
	const struct inventory *inventory = survey->inventory;

	FOR_EACH(skipped, inventory->skipped, inventory->skipped_count) {
		size_t earlier = 0, later = 0;

		FOR_EACH(other, inventory->skipped,
			 skipped->curable ? inventory->skipped_count : 0) {
			earlier += other < skipped && text_equal(other->reason, skipped->reason);
			later += other > skipped && text_equal(other->reason, skipped->reason);
		}
		if (!skipped->curable || earlier)
			continue;
		if (later)
			log_message(priority, "%s and %zu more: %s", skipped->device, later,
				    skipped->reason);
		else
			log_message(priority, "%s: %s", skipped->device, skipped->reason);
	}
}
