// SPDX-License-Identifier: Apache-2.0
#include "agent/record/context.h"

#include "agent/config/board.h"
#include "agent/record/pair_rules.h"
#include "agent/record/rail_rules.h"
#include "base/log.h"
#include "base/text.h"
#include "hal/backends/search.h"
#include "hal/limits.h"

/* Whether `describe` yields that text for one of the named meters. */
static bool has_named_meter(const struct sources *sources,
			    char *(*describe)(const struct named_meter *), const char *text)
{
	FOR_EACH(named, sources->named, sources->named_count) {
		AUTO_FREE char *own = describe(named);

		if (text_equal(own, text))
			return true;
	}
	return false;
}

/* A --meter overrides a section with the same name or device. */
static bool is_overridden_by_flag(const struct sources *given, const struct named_meter *named)
{
	AUTO_FREE char *key = named_meter_key(named), *path = named_meter_path(named);

	return has_named_meter(given, named_meter_key, key) ||
	       has_named_meter(given, named_meter_path, path);
}

static bool uses_own_meters(const struct sources *given, const struct config *config)
{
	return given->sysfs &&
	       (given->local || config->local || (!given->named_count && !config->meter_count));
}

static void merge_flag_and_config_sources(struct context *context)
{
	const struct sources *given = context->given;
	const struct config *config = context->config;
	struct sources *sources = &context->sources;
	bool simulated = given->simulated || given->sim_buffer_hz;

	sources_done(sources);
	*sources = sources_without_named_meters(given);
	sources->sysfs = uses_own_meters(given, config) ? given->sysfs : NULL;
	FOR_EACH(named, given->named, given->named_count)
		sources_add_named(sources, named);
	FOR_EACH(named, config->meters, simulated ? 0 : config->meter_count)
		if (!is_overridden_by_flag(given, named))
			sources_add_named(sources, named);
}

static bool is_removed_from_config(const struct context *context, const struct rail *rail)
{
	if (text_after_prefix(rail->meter_key, NAMED_KEY_PREFIX))
		return !has_named_meter(&context->sources, named_meter_key, rail->meter_key);
	return pair_rules_is_removed(context->config, rail);
}

bool context_meter_was_dropped(const struct context *context, const struct meter *meter)
{
	return meter->named_id &&
	       !has_named_meter(&context->sources, named_meter_id, meter->named_id);
}

static void apply_config(struct context *context)
{
	free(context->rule_problem);
	context->rule_problem = rails_configure(&context->rails, context->config);
	context->selected_count = 0;
	FOR_EACH(rail, context->rails.all, context->rails.count) {
		(*rail)->selected =
			rail_is_chosen(*rail, context->patterns ?: context->config->rails) &&
			!is_removed_from_config(context, *rail);
		context->selected_count += (*rail)->selected;
	}
}

static void apply_flags(struct sampling *sampling, const struct sampling *flags)
{
	sampling->buffers &= flags->buffers;
	sampling->jitter |= flags->jitter;
	sampling->volts_amps |= flags->volts_amps;
	sampling->realtime |= flags->realtime;
	if (flags->cpu != ANY_CPU)
		sampling->cpu = flags->cpu;
}

static struct config *load_config(const struct context *context, char **problem)
{
	struct config *config = config_load(context->config_path, problem);

	if (config && context->sampling)
		apply_flags(&config->sampling, context->sampling);
	if (config && config->use_board && uses_own_meters(context->given, config))
		board_apply(config, context->given->sysfs);
	return config;
}

static void warn_of_patterns(const struct context *context, const char *section,
			     const char *patterns)
{
	AUTO_FREE char *problem = rails_check_patterns(&context->rails, patterns);

	if (problem && context->rails.count)
		log_warning("%s: %s", section, problem);
}

static void warn_of_unmatched(const struct context *context)
{
	const struct config *config = context->config;

	if (rails_may_appear_later(&context->rails, config, NULL))
		return;
	rails_warn_of_unused_rules(&context->rails, config);
	warn_of_patterns(context, context->patterns ? "--rails" : "[sampling]",
			 context->patterns ?: config->rails);
	warn_of_patterns(context, "[flight_recorder]", config->flight.rails);
	FOR_EACH(trigger, config->triggers, config->trigger_count)
		warn_of_patterns(context, trigger->name, trigger->rails);
}

static char *check_limit(const struct context *context)
{
	if (context->selected_count <= MAX_RAILS)
		return NULL;
	return xasprintf("%zu rails are over the limit of %d; choose fewer with --rails",
			 context->selected_count, MAX_RAILS);
}

static bool was_skipped(const struct inventory *earlier, const struct skipped *skipped)
{
	FOR_EACH(other, earlier->skipped, earlier->skipped_count)
		if (text_equal(other->device, skipped->device) &&
		    text_equal(other->reason, skipped->reason))
			return true;
	return false;
}

void context_set_inventory(struct context *context, struct inventory *inventory)
{
	FOR_EACH(skipped, inventory->skipped, context->inventory ? inventory->skipped_count : 0)
		if (skipped->named && !was_skipped(context->inventory, skipped))
			log_warning("%s: %s", skipped->device, skipped->reason);
	inventory_free(context->inventory);
	context->inventory = inventory;
	pair_rules_apply(context->config, inventory, &context->rails);
	rails_update_from_inventory(&context->rails, inventory);
	apply_config(context);
}

int context_load(struct context *context, const struct sources *sources, const char *config_path,
		 const char *patterns)
{
	AUTO_FREE char *problem = NULL;

	*context = (struct context){ sources, config_path, patterns };
	context->config = load_config(context, &problem);
	if (context->config) {
		merge_flag_and_config_sources(context);
		context_set_inventory(context, inventory_discover(&context->sources));
		warn_of_unmatched(context);
		problem = check_limit(context);
	}
	if (problem)
		log_error("%s", problem);
	return problem ? -EINVAL : 0;
}

void context_override(struct context *context, const struct sampling *flags)
{
	context->sampling = flags;
	apply_flags(&context->config->sampling, flags);
}

char *context_reload(struct context *context)
{
	char *problem = NULL;
	struct config *old = context->config, *config = load_config(context, &problem);

	if (!config)
		return problem;
	context->config = config;
	merge_flag_and_config_sources(context);
	pair_rules_reload(config, old, context->inventory, &context->rails);
	apply_config(context);
	problem = xstrdup(context->rule_problem) ?: check_limit(context);
	if (problem) {
		context->config = old;
		merge_flag_and_config_sources(context);
		apply_config(context);
	} else {
		warn_of_unmatched(context);
	}
	config_free(problem ? config : old);
	return problem;
}

void context_done(struct context *context)
{
	inventory_free(context->inventory);
	rails_done(&context->rails);
	sources_done(&context->sources);
	config_free(context->config);
	free(context->rule_problem);
}

void context_warn_of_skipped(const struct context *context, int priority)
{
	const struct inventory *inventory = context->inventory;

	FOR_EACH(skipped, inventory->skipped, inventory->skipped_count) {
		size_t earlier = 0, later = 0;

		if (!skipped->fixable)
			continue;
		FOR_EACH(other, inventory->skipped, inventory->skipped_count) {
			earlier += other < skipped && text_equal(other->reason, skipped->reason);
			later += other > skipped && text_equal(other->reason, skipped->reason);
		}
		if (earlier)
			continue;
		if (later)
			log_message(priority, "%s and %zu more: %s", skipped->device, later,
				    skipped->reason);
		else
			log_message(priority, "%s: %s", skipped->device, skipped->reason);
	}
}
