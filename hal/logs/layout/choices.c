// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/choices.h"

#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define MAX_SUGGESTED_RAILS 16

/* Finds a column by heading or number. Returns NULL unless exactly one matches. */
static struct column *column_named(const struct layout *layout, const char *text)
{
	struct column *found = NULL;
	size_t count = 0;
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	for (int whole = 1; whole >= 0 && !count && *text; whole--) {
		FOR_EACH(column, layout->columns, layout->column_count) {
			if (strcasecmp(whole ? column->heading.text : column->heading.title,
				       text) != 0)
				continue;
			found = column;
			count++;
		}
	}
	if (!count && !*end && number >= 1 && number <= layout->column_count)
		return &layout->columns[number - 1];
	return count == 1 ? found : NULL;
}

/* If flags name any rail's column, no other becomes a rail. Likewise for each other role. */
static bool is_overridden(const struct log_options *options, enum role role)
{
	bool names_rails = log_options_has_role(options, ROLE_POWER, ROLE_CHARGE);

	if (role_makes_rail(role) || (role == ROLE_VOLTAGE && names_rails))
		return names_rails;
	return role != ROLE_IGNORE && (log_options_has_role(options, role, role) ||
				       (role == ROLE_VOLTAGE && options->volts));
}

static void add_choice(struct layout *layout, struct choice choice)
{
	struct column *column = choice.column;
	const struct choice *earlier = layout_choice_of_column(layout, column);
	bool is_taken = earlier && earlier->named->role != ROLE_ROWS;

	if (choice.from_format && choice.unit.quantity && !column_has_unit(column) &&
	    !(earlier && earlier->from_format)) {
		column->heading.unit = choice.unit;
		column->heading.quantity = choice.unit.quantity;
	}
	if (choice.from_format)
		choice.unit = (struct unit){};
	if (!choice.from_format ||
	    !(is_taken || is_overridden(layout->options, choice.named->role)))
		APPEND(layout->choices, layout->choice_count) = choice;
}

static bool add_choices(struct layout *layout, struct choice choice)
{
	AUTO_FREE char *name = xstrdup(choice.named->text);
	char *colon = strrchr(name, ':');
	bool is_found = false;

	if (!column_named(layout, name) && colon && (choice.unit = unit_parse(colon + 1)).quantity)
		*colon = '\0';
	if ((choice.column = column_named(layout, name))) {
		add_choice(layout, choice);
		return true;
	}
	FOR_EACH(column, layout->columns, strchr(name, '*') ? layout->column_count : 0) {
		if (!cell_matches(column->heading.text, name))
			continue;
		is_found = true;
		choice.column = column;
		if (choice.from_format || !layout_choice_of_column(layout, column))
			add_choice(layout, choice);
	}
	return is_found;
}

const struct named_column *choices_find(struct layout *layout)
{
	const struct log_options *format = &layout->format->options;

	layout->choice_count = 0;
	FOR_EACH(named, layout->options->columns, layout->options->column_count)
		if (!add_choices(layout, (struct choice){ named }))
			return named;
	FOR_EACH(named, format->columns, format->column_count)
		add_choices(layout, (struct choice){ named, .from_format = true });
	return NULL;
}

static bool apply_unit(struct layout *layout, const struct choice *choice)
{
	struct heading *heading = &choice->column->heading;
	struct unit unit = choice->unit.quantity ? choice->unit : heading->unit;
	enum role role = choice->named->role;
	enum quantity needed = role == ROLE_CURRENT && layout->options->shunt_ohms
				       ? QUANTITY_VOLTAGE
				       : role_quantity(role);

	if (unit.quantity && unit.quantity != needed)
		return layout_fail(layout, NULL,
				   "%s is %s, but --%s needs one in %s; name another column%s",
				   choice->column->label, quantity_phrase(unit.quantity),
				   role_key(role), quantity_units(needed),
				   role == ROLE_CURRENT && unit.quantity == QUANTITY_VOLTAGE
					   ? ", or give the shunt that it was measured across with "
					     "--shunt OHMS"
					   : "");
	if (choice->column->has_own_unit && memcmp(&unit, &heading->unit, sizeof(unit)) != 0)
		warnings_add(&layout->warnings, "%s has a unit of its own, but the flag's is used",
			     choice->column->label);
	heading->unit = unit;
	heading->quantity = needed;
	return true;
}

static bool apply_filter(struct layout *layout, const struct choice *choice)
{
	layout->filter = choice->column;
	layout->filter_value = choice->named->value;
	FOR_EACH_DATA_ROW(row, layout) {
		layout->first = row;
		return true;
	}
	return layout_fail(
		layout, layout->first,
		"none of the first rows has '%s' in %s; give --rows a value such as '%.60s'",
		layout->filter_value, layout->filter->label, first_cell(layout, layout->filter));
}

bool choices_apply(struct layout *layout)
{
	FOR_EACH(choice, layout->choices, layout->choice_count) {
		enum role role = choice->named->role;
		enum role first_role = layout_choice_of_column(layout, choice->column)->named->role;

		if (role != first_role && role != ROLE_ROWS && first_role != ROLE_ROWS)
			return layout_fail(
				layout, NULL, "%s is named by both --%s and --%s; drop one",
				choice->column->label, role_key(first_role), role_key(role));
		if ((role_quantity(role) && !apply_unit(layout, choice)) ||
		    (role == ROLE_ROWS && !apply_filter(layout, choice)))
			return false;
		if (role == ROLE_SPLIT)
			layout->split = choice->column;
		if (role == ROLE_DURATION)
			layout->duration = choice->column;
	}
	return true;
}

static void append_flag(char **flags, const struct layout *layout, enum role role,
			const struct column *column)
{
	const struct choice *choice = layout_choice_of_column(layout, column);

	if (choice && !choice->from_format && column_has_unit(column))
		return;
	if (!column_has_unit(column))
		text_append(flags, " ", "--%s %zu:UNIT", role_key(role), column->index + 1);
	else if (role == ROLE_VOLTAGE)
		text_append(flags, " ", "--voltage %s", column->label);
	else
		text_append(flags, " ", "--%s %zu", role_key(role), column->index + 1);
}

char *choices_suggest_unit_flags(const struct layout *layout, const struct column *column)
{
	size_t count = MIN(layout->rail_count, MAX_SUGGESTED_RAILS);
	bool rail_lacks_unit = false, voltage_lacks_unit = false;
	char *flags = NULL;

	FOR_EACH(rail, layout->rails, layout->rail_count) {
		rail_lacks_unit |= !column_has_unit(rail->reading);
		voltage_lacks_unit |= rail->voltage && !column_has_unit(rail->voltage);
	}
	if (column->heading.quantity < QUANTITY_POWER)
		append_flag(&flags, layout, column == layout->duration ? ROLE_DURATION : ROLE_TIME,
			    column);
	if (!rail_lacks_unit && !voltage_lacks_unit)
		return flags;
	FOR_EACH(rail, layout->rails, count) {
		append_flag(&flags, layout, rail->role, rail->reading);
		if (rail->voltage && voltage_lacks_unit)
			append_flag(&flags, layout, ROLE_VOLTAGE, rail->voltage);
	}
	if (count < layout->rail_count)
		text_append(&flags, " ", "and so on");
	return flags;
}
