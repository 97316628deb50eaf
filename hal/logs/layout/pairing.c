// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/pairing.h"

#include <string.h>

#include "hal/limits.h"
#include "hal/logs/layout/left_out.h"
#include "hal/logs/layout/rail_names.h"
#include "hal/logs/layout/totals.h"

/* A column without a unit is a candidate only if no rival has one, so that the error names it. */
static void mark_candidates(struct layout *layout)
{
	bool has_unit[QUANTITY_CHARGE + 1] = {};

	FOR_EACH(column, layout->columns, layout->column_count) {
		column->is_candidate =
			!column->heading.is_auxiliary && !layout_choice_of_column(layout, column);
		has_unit[column->heading.quantity] |=
			column->is_candidate && column_has_unit(column);
	}
	FOR_EACH(column, layout->columns, layout->column_count) {
		enum quantity quantity = column->heading.quantity;
		bool has_rival = has_unit[quantity] ||
				 (quantity != QUANTITY_VOLTAGE &&
				  (has_unit[QUANTITY_POWER] || has_unit[QUANTITY_CURRENT] ||
				   has_unit[QUANTITY_ENERGY]));

		column->is_candidate &= column_has_unit(column) || !has_rival;
	}
}

static bool is_candidate(const struct column *column, enum quantity quantity)
{
	return column->is_candidate && column->heading.quantity == quantity;
}

static bool is_input_or_output(const struct column *column)
{
	return text_is_one_of(column->heading.channel, "in input out output");
}

/* A voltage with any other name may be the drop across a shunt, or some signal. */
static bool is_supply(const struct column *voltage)
{
	return is_input_or_output(voltage) ||
	       text_is_one_of(voltage->heading.channel,
			      "bus supply source vdd vcc vsupply bat batt battery cell load sys "
			      "system main usb line");
}

/* Beside columns that say what they are, a cell such as "2W" that never changes is a setting. */
static void mark_settings(struct layout *layout)
{
	bool has_other = false;

	FOR_EACH(column, layout->columns, layout->column_count) {
		has_other |=
			column->heading.quantity >= QUANTITY_POWER && !column->is_named_by_cell;
		if (!layout_choice_of_column(layout, column) &&
		    text_is_one_of(column->heading.channel, "reading value") && column->units)
			*column->heading.channel = '\0';
	}
	FOR_EACH(column, layout->columns, has_other ? layout->column_count : 0) {
		const char *first = first_cell(layout, column);
		bool is_setting = column->is_named_by_cell && !strpbrk(first, " .,");

		FOR_EACH_DATA_ROW(row, layout)
			is_setting = is_setting && (!cell_is_value(row_cell(row, column->index)) ||
						    text_equal(row->cells[column->index], first));
		column->heading.is_auxiliary |= is_setting;
	}
}

/* Prefer a power column: the instrument computes it from faster samples than the file has. */
static bool has_power(struct layout *layout, const struct column *current)
{
	const struct column *power = NULL;
	size_t powers = 0, currents = 0;
	bool has_own_voltage = false;

	FOR_EACH(column, layout->columns, layout->column_count) {
		if (is_candidate(column, QUANTITY_POWER) && columns_share_channel(column, current))
			return true;
		if (is_candidate(column, QUANTITY_POWER) && !powers++)
			power = column;
		currents += is_candidate(column, QUANTITY_CURRENT);
		has_own_voltage |= is_candidate(column, QUANTITY_VOLTAGE) &&
				   *current->heading.channel &&
				   columns_share_channel(column, current);
	}
	if (powers != 1 || currents != 1)
		return false;

	bool names_channel = *power->heading.channel &&
			     !text_is_one_of(power->heading.channel, "active real true");

	if (names_channel && has_own_voltage)
		return false;
	if (names_channel || has_own_voltage)
		warnings_add(&layout->warnings,
			     "%s is used in place of %s; if they are two rails, add --current %zu "
			     "--power %zu",
			     power->label, current->label, current->index + 1, power->index + 1);
	return true;
}

static void add_rail(struct layout *layout, const struct column *column, enum role role)
{
	const struct choice *choice = layout_choice_of_column(layout, column);

	APPEND(layout->rails, layout->rail_count) = (struct layout_rail){
		.role = role,
		.reading = column,
		.why = choice ? choice->from_format ? "the format says so" : "a flag says so"
		       : column->units	       ? "a column gives its unit"
		       : column->has_cell_unit ? "its cells give the unit"
					       : "its heading gives the unit",
	};
}

static void add_candidates(struct layout *layout, enum role role)
{
	FOR_EACH(column, layout->columns, layout->column_count)
		if (is_candidate(column, role_quantity(role)))
			add_rail(layout, column, role);
}

/* Adds the columns of the first kind that the log has: power or current, energy, charge. */
static void find_readings(struct layout *layout)
{
	bool wants_current = layout->options->volts != 0;

	FOR_EACH(choice, layout->choices, layout->choice_count) {
		if (role_makes_rail(choice->named->role))
			add_rail(layout, choice->column, choice->named->role);
		wants_current |= choice->named->role == ROLE_VOLTAGE;
	}
	if (layout->rail_count)
		return;
	FOR_EACH(column, layout->columns, layout->column_count) {
		column->is_replaced = is_candidate(column, QUANTITY_CURRENT) && !wants_current &&
				      has_power(layout, column);
		if (is_candidate(column, QUANTITY_CURRENT) && !column->is_replaced)
			add_rail(layout, column, ROLE_CURRENT);
		else if (!wants_current && is_candidate(column, QUANTITY_POWER))
			add_rail(layout, column, ROLE_POWER);
	}
	if (!layout->rail_count && !wants_current)
		add_candidates(layout, ROLE_ENERGY);
	if (!layout->rail_count)
		add_candidates(layout, ROLE_CHARGE);
}

/* Sets the rail's voltage if it is clear which column that is. */
static void find_voltage(const struct layout *layout, struct layout_rail *rail, size_t currents)
{
	const struct column *any = NULL, *match = NULL;
	size_t count = 0, matches = 0;

	FOR_EACH(column, layout->columns, layout->column_count) {
		if (!is_candidate(column, QUANTITY_VOLTAGE))
			continue;
		any = column;
		count++;
		if (columns_share_channel(column, rail->reading) && !matches++)
			match = column;
	}
	/* A converter's input voltage does not go with its output current. */
	if (matches == 1)
		rail->voltage = match;
	else if (count == 1 && (!*any->heading.channel ||
				(currents == 1 && is_supply(any) &&
				 !(is_input_or_output(any) && is_input_or_output(rail->reading)))))
		rail->voltage = any;
}

static bool ask_for_voltage(struct layout *layout, const struct column *current)
{
	AUTO_FREE char *list = NULL;

	FOR_EACH(column, layout->columns, layout->column_count)
		if (is_candidate(column, QUANTITY_VOLTAGE))
			column_list_add(&list, column);
	if (list)
		return layout_fail(layout, NULL,
				   "it is not clear which voltage goes with %s; give --voltage one "
				   "of %s, or a fixed one as in --voltage 3.3V",
				   current->label, list);
	return layout_fail(layout, NULL,
			   "%s has no voltage to go with it; give a fixed one as in --voltage "
			   "3.3V, or name its column with --voltage COLUMN",
			   current->label);
}

static bool find_voltages(struct layout *layout)
{
	AUTO_FREE const struct column **named = xcalloc(layout->choice_count, sizeof(*named));
	size_t named_count = 0, currents = 0, index = 0, kept = 0;

	FOR_EACH(choice, layout->choices, layout->choice_count)
		if (choice->named->role == ROLE_VOLTAGE)
			named[named_count++] = choice->column;
	FOR_EACH(rail, layout->rails, layout->rail_count)
		currents += rail_needs_voltage(rail);
	if ((named_count > 1 && named_count != currents) ||
	    (!currents && (named_count || layout->options->volts)))
		return layout_fail(layout, NULL,
				   "the number of voltages does not match the %zu currents; give "
				   "one --voltage for all, or one for each --current",
				   currents);
	FOR_EACH(rail, layout->rails, layout->rail_count) {
		bool lacks_voltage = rail_needs_voltage(rail) && !layout->options->volts;

		if (lacks_voltage && named_count)
			rail->voltage = named[index++ % named_count];
		else if (lacks_voltage)
			find_voltage(layout, rail, currents);
		if (!lacks_voltage || rail->voltage)
			layout->rails[kept++] = *rail;
		else if (currents == layout->rail_count ||
			 layout_choice_of_column(layout, rail->reading))
			return ask_for_voltage(layout, rail->reading);
	}
	layout->rail_count = kept;
	return true;
}

/* Volts times amps of alternating current is more than the power, by the power factor. */
static bool find_factors(struct layout *layout)
{
	FOR_EACH(rail, layout->rails, layout->rail_count) {
		const struct column *any = NULL;
		size_t count = 0;

		FOR_EACH(column, layout->columns,
			 rail->role == ROLE_CURRENT ? layout->column_count : 0) {
			if (!column->heading.is_power_factor ||
			    layout_choice_of_column(layout, column))
				continue;
			any = column;
			count++;
			if (columns_share_channel(column, rail->reading))
				rail->factor = column;
		}
		if (!rail->factor && count == 1 && layout->rail_count == 1)
			rail->factor = any;
		if (count && !rail->factor)
			return layout_fail(layout, NULL,
					   "it is not clear whether %s is the power factor of %s; "
					   "if it is not, add --ignore %zu",
					   any->label, rail->reading->label, any->index + 1);
	}
	return true;
}

bool pair_columns(struct layout *layout)
{
	mark_settings(layout);
	mark_candidates(layout);
	find_readings(layout);
	if (!layout->rail_count)
		return layout_fail(
			layout, NULL,
			"no column is known to be %s; name one with --power, --current or "
			"--energy, and add --shunt OHMS if it holds the volts across a shunt",
			layout->options->volts ? "a current" : "power, current or energy");
	if (layout->rail_count > MAX_RAILS)
		return layout_fail(layout, NULL,
				   "there are more than 1,024 rails; choose some with --power");
	if (!find_voltages(layout) || !find_factors(layout))
		return false;
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (rail->role >= ROLE_ENERGY && !totals_classify(layout, rail))
			return false;
	note_left_out_columns(layout);
	return rail_names_assign(layout);
}
