// SPDX-License-Identifier: Apache-2.0
#include "agent/core/survey.h"

#include "agent/core/limits.h"
#include "agent/core/rail_rules.h"
#include "base/log.h"
#include "base/text.h"

void survey_renew(struct survey *survey, struct inventory *inventory)
{
	inventory_free(survey->inventory);
	survey->inventory = inventory;
	rails_adopt(&survey->rails, inventory);
	free(survey->rule_problem);
	survey->rule_problem = rails_configure(&survey->rails, survey->config);
	survey->chosen_count = 0;
	FOR_EACH(rail, survey->rails.all, survey->rails.count)
		survey->chosen_count += rail_is_chosen(*rail, survey->chosen);
}

int survey_take(struct survey *survey, const struct sources *sources, const char *config_path,
		const char *chosen)
{
	AUTO_FREE char *problem = NULL;

	*survey =
		(struct survey){ .sources = sources, .config = config_load(config_path, &problem) };
	if (!survey->config) {
		log_error("%s", problem);
		return -EINVAL;
	}
	survey->chosen = chosen ?: survey->config->rails;
	survey_renew(survey, inventory_discover(sources));
	rails_warn_of_idle_rules(&survey->rails, survey->config);
	if (survey->chosen_count > MAX_RAILS) {
		log_error("%zu rails are over the limit of %d; choose fewer with --rails",
			  survey->chosen_count, MAX_RAILS);
		return -E2BIG;
	}
	if (survey->rails.count && (problem = rails_check_patterns(&survey->rails, survey->chosen)))
		log_warning("%s", problem);
	return 0;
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
