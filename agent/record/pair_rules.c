// SPDX-License-Identifier: Apache-2.0
#include "agent/record/pair_rules.h"

#include <string.h>

#include "base/text.h"
#include "hal/limits.h"
#include "hal/sysfs/pair_meter.h"

#define MAX_LISTED 64

/* What the [pair] sections are resolved against. */
struct pair_scope {
	struct config *config;
	const struct inventory *inventory;
	const struct rails *rails;
};

/* Takes ownership of the message. Only the first problem is kept. */
static void set_first_error(struct config *config, int line, char *message)
{
	if (!config->pair_problem)
		config->pair_problem = xasprintf("%s:%d: %s", config->path, line, message);
	free(message);
}

/* Returns a list of the current or voltage inputs, filtered by `name` and `path` if not NULL. */
static char *list_inputs(const struct pair_inputs *inputs, bool current, const char *name,
			 const char *path)
{
	char *list = NULL;
	size_t count = 0;

	FOR_EACH(input, inputs->all, inputs->count) {
		if (input->is_current != current || (name && !pair_input_matches(input, name)) ||
		    (path && !text_equal(input->path, path)) || count++ > MAX_LISTED)
			continue;
		text_append(&list, ", ", "%s", count > MAX_LISTED ? "..." : input->name);
		if (input->label && count <= MAX_LISTED)
			text_append(&list, " ", "(%s)", input->label);
	}
	return list;
}

static char *unknown_input_message(const struct pair_inputs *inputs, bool current, const char *name)
{
	AUTO_FREE char *quoted = text_to_valid_utf8(name, MAX_NAME_BYTES);
	AUTO_FREE char *same = list_inputs(inputs, current, name, NULL);
	AUTO_FREE char *all = list_inputs(inputs, current, NULL, NULL);
	const char *kind = current ? "current" : "voltage";

	if (same)
		return xasprintf("more than one %s is named '%s'; choose from %s", kind, quoted,
				 same);
	return xasprintf("no %s is named '%s'%s; %s%s%s", kind, quoted,
			 strstr(name, "hwmon") || strstr(name, "iio:device")
				 ? ", and the kernel's device numbers change between boots"
				 : "",
			 all ? "choose from " : "no meter here measures one", all ?: "",
			 current ? "" : ", or write a fixed voltage such as 12V");
}

static const struct pair_input *find_input(const struct pair_inputs *inputs, bool current,
					   const char *name)
{
	const struct pair_input *found = NULL;
	size_t count = 0;

	FOR_EACH(input, inputs->all, inputs->count) {
		if (input->is_current != current || !pair_input_matches(input, name))
			continue;
		if (text_equal(input->name, name))
			return input;
		found = input;
		count++;
	}
	return count == 1 ? found : NULL;
}

static const struct pair_input *find_input_or_set_error(const struct pair_scope *scope,
							const struct pair_rule *rule, bool current)
{
	const struct pair_inputs *inputs = &scope->inventory->pair_inputs;
	const char *name = current ? rule->current : rule->voltage.channel;
	const struct pair_input *input = find_input(inputs, current, name);
	AUTO_FREE char *same = input ? NULL : list_inputs(inputs, current, name, NULL);

	if (!input && (same || !rule->was_found))
		set_first_error(scope->config, current ? rule->current_line : rule->voltage_line,
				unknown_input_message(inputs, current, name));
	return input;
}

static bool is_pair_backend(const char *backend)
{
	return text_equal(backend, PAIR_BACKEND);
}

/* Checks both places: new meters have no rails yet, and meters in use have left the inventory. */
static bool name_is_taken(const struct pair_scope *scope, const char *name)
{
	FOR_EACH(rail, scope->rails->all, scope->rails->count)
		if (!is_pair_backend((*rail)->backend) && text_equal((*rail)->hardware_name, name))
			return true;
	FOR_EACH(meter, scope->inventory->meters, scope->inventory->meter_count)
		FOR_EACH(channel, *meter ? (*meter)->channels : NULL, (*meter)->channel_count)
			if (!is_pair_backend((*meter)->backend) && text_equal(channel->label, name))
				return true;
	return false;
}

/* A current is probably also counted in a rail of its own chip, unless discovery skipped it. */
static bool pair_may_overlap_other_rail(const struct pair_scope *scope,
					const struct pair_rule *rule,
					const struct pair_input *current)
{
	const struct inventory *inventory = scope->inventory;

	FOR_EACH(other, scope->config->pairs, scope->config->pair_count)
		if (other != rule && pair_input_matches(current, other->current) &&
		    find_input(&inventory->pair_inputs, true, other->current) == current)
			return true;
	FOR_EACH(meter, inventory->meters, current->skipped_as ? 0 : inventory->meter_count)
		if (*meter && text_equal((*meter)->path, current->path))
			return true;
	return false;
}

static bool resolve_pair_inputs(const struct pair_scope *scope, struct pair_rule *rule,
				struct pair *pair)
{
	const struct pair_input *current = find_input_or_set_error(scope, rule, true);
	const struct pair_input *voltage =
		rule->voltage.channel ? find_input_or_set_error(scope, rule, false) : NULL;

	if (!current || (rule->voltage.channel && !voltage))
		return false;
	/* One thread must read both inputs, and each remote machine (iiod) has its own thread. */
	if (voltage && (voltage->is_remote || current->is_remote) &&
	    !text_equal(voltage->bus, current->bus)) {
		set_first_error(
			scope->config, rule->voltage_line,
			xstrdup("the voltage and the current are on different machines; choose "
				"both from one, or write a fixed voltage"));
		return false;
	}
	if (name_is_taken(scope, rule->name)) {
		set_first_error(
			scope->config, rule->line,
			xasprintf("a meter's own rail is named '%s'; give the pair another name",
				  rule->name));
		return false;
	}
	*pair = (struct pair){ rule->name, current, voltage, rule->voltage.fixed_volts,
			       pair_may_overlap_other_rail(scope, rule, current) };
	rule->was_found = true;
	return true;
}

static void remove_from_skipped_list(struct inventory *inventory, const char *device)
{
	size_t kept = 0;

	FOR_EACH(skipped, inventory->skipped, inventory->skipped_count) {
		if (!text_equal(skipped->device, device)) {
			inventory->skipped[kept++] = *skipped;
			continue;
		}
		skipped_done(skipped);
	}
	inventory->skipped_count = kept;
}

void pair_rules_apply(struct config *config, struct inventory *inventory, const struct rails *rails)
{
	struct pair_scope scope = { config, inventory, rails };
	struct pair pair;

	free(config->pair_problem);
	config->pair_problem = NULL;
	FOR_EACH(rule, config->pairs, config->pair_count) {
		if (!resolve_pair_inputs(&scope, rule, &pair))
			continue;
		remove_from_skipped_list(inventory, pair.current->skipped_as);
		pair_meter_add(inventory, &pair);
	}
	pair_inputs_close(&inventory->pair_inputs);
}

static bool is_same_rule(const struct pair_rule *a, const struct pair_rule *b)
{
	return text_equal(a->name, b->name) && text_equal(a->current, b->current) &&
	       text_equal(a->voltage.channel ?: "", b->voltage.channel ?: "");
}

static bool rail_belongs_to_rule(const struct rail *rail, const struct pair_rule *rule)
{
	AUTO_FREE char *key = xasprintf(PAIR_BACKEND "/%s//0", rule->name);

	return text_equal(rail->meter_key, key);
}

static bool rule_has_rail(const struct rails *rails, const struct pair_rule *rule)
{
	FOR_EACH(rail, rails->all, rails->count)
		if (is_pair_backend((*rail)->backend) && rail_belongs_to_rule(*rail, rule))
			return true;
	return false;
}

void pair_rules_reload(struct config *config, const struct config *old,
		       const struct inventory *inventory, struct rails *rails)
{
	struct pair_scope scope = { config, inventory, rails };
	struct inventory *added = xcalloc(1, sizeof(*added));
	struct pair pair;

	FOR_EACH(rule, config->pairs, config->pair_count) {
		FOR_EACH(before, old->pairs, old->pair_count)
			rule->was_found |= before->was_found && is_same_rule(before, rule);
		if (resolve_pair_inputs(&scope, rule, &pair) && !rule_has_rail(rails, rule))
			pair_meter_add(added, &pair);
	}
	if (!config->pair_problem && added->meter_count)
		rails_update_from_inventory(rails, added);
	/* rails_update_from_inventory() kept a pointer to `added`, which is only temporary. */
	rails->inventory = inventory;
	inventory_free(added);
}

bool pair_rules_is_removed(const struct config *config, const struct rail *rail)
{
	if (!is_pair_backend(rail->backend))
		return false;
	FOR_EACH(rule, config->pairs, config->pair_count)
		if (rail_belongs_to_rule(rail, rule))
			return false;
	return true;
}

/* Keeps the text on its line, and quotes it if the parser would read part of it as a comment. */
static char *quote_if_needed(const char *text)
{
	AUTO_FREE char *line = text_for_terminal(text);

	return xasprintf(strstr(line, " #") || strstr(line, " ;") ? "\"%s\"" : "%s", line);
}

char *pair_rules_suggest(const struct inventory *inventory, const struct skipped *skipped)
{
	const struct pair_inputs *inputs = &inventory->pair_inputs;

	FOR_EACH(input, inputs->all, inputs->count) {
		if (!text_equal(input->skipped_as, skipped->device))
			continue;

		AUTO_FREE char *name = quote_if_needed(input->label ?: input->name);
		AUTO_FREE char *current = quote_if_needed(input->name);
		AUTO_FREE char *voltages = list_inputs(inputs, false, NULL, input->path);
		AUTO_FREE char *comment =
			text_for_terminal(voltages ?: "a channel of another chip");

		/*
		 * Use a placeholder, since a guessed voltage could be pasted and yield a wrong
		 * power.
		 */
		return xasprintf("[pair %s]\ncurrent = %s\nvoltage = VOLTAGE  # %s%s%s\n", name,
				 current, comment, voltages ? "," : "",
				 " or a fixed value such as 12V");
	}
	return NULL;
}
