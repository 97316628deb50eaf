// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/check/budget.h"

#include <math.h>
#include <string.h>

#include "agent/config/config_text.h"
#include "base/text.h"
#include "base/text_file.h"
#include "hal/limits.h"
#include "hal/units.h"

#define MAX_BUDGETS 1024
#define MAX_LIMIT 1e15
#define EXAMPLE "write [budget NAME], and under it lines such as rail = total and energy = 2J"

const struct limit_kind_info limit_kinds[LIMIT_KIND_COUNT] = {
	[LIMIT_ENERGY] = { "energy", "energy", "J", METRIC_MAX_ENERGY },
	[LIMIT_MEAN] = { "mean", "mean power", "W", METRIC_MEAN_POWER },
	[LIMIT_PEAK] = { "peak", "peak power", "W", METRIC_PEAK_POWER },
	[LIMIT_PER_ITEM] = { "per_item", "energy per item", "J", METRIC_PER_ITEM },
};

/* A guess could be off by a factor of 1,000 or more, so the unit is required and M is refused. */
static bool parse_limit(const char *text, enum quantity quantity, double *limit)
{
	double amount = amount_parse(text, quantity);

	if (!(amount > 0 && amount <= MAX_LIMIT) || !isnan(amount_parse(text, QUANTITY_NONE)) ||
	    strchr(text, 'M'))
		return false;
	*limit = amount;
	return true;
}

static const char *value_energy_limit(const char *text, void *value)
{
	return parse_limit(text, QUANTITY_ENERGY, value)
		       ? NULL
		       : "write an energy above 0 with its unit and a decimal point, such as "
			 "200mJ, 1.5J or 3mWh";
}

static const char *value_power_limit(const char *text, void *value)
{
	return parse_limit(text, QUANTITY_POWER, value)
		       ? NULL
		       : "write a power above 0 with its unit and a decimal point, such as 50uW, "
			 "300mW or 2.5W";
}

#define IN_BUDGET(member) offsetof(struct budget, member)

static const struct setting budget_settings[] = {
	{ "region", value_text, IN_BUDGET(region) },
	{ "rail", value_text, IN_BUDGET(rail) },
	{ "energy", value_energy_limit, IN_BUDGET(limits[LIMIT_ENERGY]) },
	{ "mean", value_power_limit, IN_BUDGET(limits[LIMIT_MEAN]) },
	{ "peak", value_power_limit, IN_BUDGET(limits[LIMIT_PEAK]) },
	{ "per_item", value_energy_limit, IN_BUDGET(limits[LIMIT_PER_ITEM]) },
	{},
};

static void *new_budget(void *root, const char *name, int line)
{
	struct budgets *budgets = root;
	struct budget *budget = &APPEND(budgets->all, budgets->count);

	*budget = (struct budget){ xstrdup(name), .line = line };
	return budget;
}

static const struct section sections[] = {
	{ "budget", budget_settings, new_budget, MAX_BUDGETS, "there may be 1024 budgets at most" },
	{},
};

static const char *check_budget(const struct budgets *budgets, const struct budget *budget)
{
	const char *const names[] = { budget->name, budget->rail, budget->region };
	bool has_limit = false;

	FOR_EACH(name, names, COUNT_OF(names)) {
		if (*name && !text_is_utf8(*name))
			return "a name in this budget is not UTF-8; save the file in that encoding";
		if (*name && strlen(*name) > EVENT_MAX_TEXT)
			return "a name in this budget is over 256 bytes; shorten it";
	}
	FOR_EACH(earlier, budgets->all, (size_t)(budget - budgets->all))
		if (text_equal(earlier->name, budget->name))
			return "another budget has this name; rename one";
	FOR_EACH(limit, budget->limits, LIMIT_KIND_COUNT)
		has_limit |= *limit > 0;
	if (!has_limit)
		return "this budget has no limit; add energy, mean, peak or per_item";
	if (!budget->rail)
		return "this budget names no rail; add rail = NAME, or rail = total";
	if (budget->limits[LIMIT_PER_ITEM] && !budget->region)
		return "per_item needs the region that counts the items; add region = NAME";
	return NULL;
}

static char *parse_budgets(struct budgets *budgets, const char *name, char *text)
{
	char *problem = config_text_parse(sections, budgets, name, text);

	if (problem || !budgets->count)
		return problem ?: xasprintf("%s has no budget; " EXAMPLE, name);
	FOR_EACH(budget, budgets->all, budgets->count) {
		const char *error = check_budget(budgets, budget);

		if (error)
			return xasprintf("%s:%d: %s", name, budget->line, error);
	}
	return NULL;
}

char *budgets_read(struct budgets *budgets, FILE *in, const char *name)
{
	struct text_file file = { in };
	struct bytes text = {};
	char *problem;
	int result;

	while ((result = text_file_read(&file, &text)) > 0 && text.size <= MAX_CONFIG_BYTES)
		;
	bytes_append(&text, "", 1);
	if (result > 0)
		problem = xasprintf("%s is over the limit of 1 MiB; is it a budget file?", name);
	else if (result < 0)
		problem = xasprintf("cannot read %s: %s", name, strerror(-result));
	else if (strlen((char *)text.data) + 1 != text.size)
		problem = xasprintf("%s is not text; is it a budget file?", name);
	else
		problem = parse_budgets(budgets, name, (char *)text.data);
	bytes_done(&text);
	return problem;
}

void budgets_done(struct budgets *budgets)
{
	FOR_EACH(budget, budgets->all, budgets->count) {
		free(budget->name);
		settings_done(budget_settings, budget);
	}
	free(budgets->all);
}

const char **budgets_region_names(const struct budgets *budgets)
{
	const char **names = xcalloc(budgets->count + 1, sizeof(*names)), **next = names;

	FOR_EACH(budget, budgets->all, budgets->count)
		if (budget->region)
			*next++ = budget->region;
	return names;
}
