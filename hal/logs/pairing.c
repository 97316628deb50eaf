// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/pairing.h"

#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/text.h"
#include "hal/limits.h"

#define DEFAULT_NAME "bench"

struct pairing {
	struct layout *layout;
	const struct choice *choices;
	const struct rows *rows;
	const struct log_options *options;
	/* The header's line number, for messages. */
	uint64_t line;
};

static int apply_choice(const struct pairing *pairing, const struct choice *choice)
{
	struct heading *heading = &choice->column->heading;
	struct unit unit = choice->unit.quantity ? choice->unit : heading->unit;
	bool is_current = choice->quantity == QUANTITY_CURRENT;
	enum quantity needed =
		is_current && pairing->options->shunt_ohms ? QUANTITY_VOLTAGE : choice->quantity;

	if (unit.quantity && unit.quantity != needed)
		return rows_error(pairing->rows, pairing->line,
				  "%s is a %s, but --%s needs one in %s; name another column%s",
				  choice->column->label, quantity_name(unit.quantity),
				  quantity_name(choice->quantity), quantity_units(needed),
				  is_current && unit.quantity == QUANTITY_VOLTAGE
					  ? ", or give the shunt that it was measured across with "
					    "--shunt OHMS"
					  : "");
	if (heading->unit.quantity && memcmp(&unit, &heading->unit, sizeof(unit)) != 0)
		log_warning("%s has a unit of its own, but the flag's is used",
			    choice->column->label);
	heading->unit = unit;
	heading->quantity = needed;
	return 0;
}

static bool is_chosen(const struct pairing *pairing, const struct column *column)
{
	FOR_EACH(choice, pairing->choices, pairing->options->column_count)
		if (choice->column == column)
			return true;
	return false;
}

static bool is_candidate(const struct pairing *pairing, const struct column *column,
			 enum quantity quantity)
{
	return column->heading.quantity == quantity && !column->heading.is_auxiliary &&
	       column != pairing->layout->time && !is_chosen(pairing, column);
}

static bool same_channel(const struct column *a, const struct column *b)
{
	return strcasecmp(a->heading.channel, b->heading.channel) == 0;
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
			      "bus supply source vdd vcc vsupply bat batt "
			      "battery cell load sys system main usb line");
}

static void add_rail(struct layout *layout, const struct column *reading)
{
	APPEND(layout->rails, layout->rail_count) = (struct layout_rail){ .reading = reading };
}

/* Prefer a power column: the instrument computes it from faster samples than the file has. */
static bool has_power(const struct pairing *pairing, const struct column *current)
{
	const struct layout *layout = pairing->layout;
	const struct column *power = NULL;
	size_t powers = 0, currents = 0;

	FOR_EACH(column, layout->columns, layout->column_count) {
		if (is_candidate(pairing, column, QUANTITY_POWER) && same_channel(column, current))
			return true;
		if (is_candidate(pairing, column, QUANTITY_POWER) && !powers++)
			power = column;
		currents += is_candidate(pairing, column, QUANTITY_CURRENT);
	}
	if (powers != 1 || currents != 1)
		return false;
	if (*power->heading.channel && !text_is_one_of(power->heading.channel, "active real true"))
		log_warning("%s is used in place of %s; if it is not the power that was drawn, use "
			    "--current %zu",
			    power->label, current->label, current->index + 1);
	return true;
}

static void find_readings(const struct pairing *pairing)
{
	struct layout *layout = pairing->layout;
	bool wants_current = pairing->options->volts != 0;

	FOR_EACH(choice, pairing->choices, pairing->options->column_count) {
		if (choice->quantity == QUANTITY_POWER || choice->quantity == QUANTITY_CURRENT)
			add_rail(layout, choice->column);
		wants_current |= choice->quantity == QUANTITY_VOLTAGE;
	}
	if (layout->rail_count)
		return;
	FOR_EACH(column, layout->columns, layout->column_count)
		if (is_candidate(pairing, column, QUANTITY_CURRENT)
			    ? wants_current || !has_power(pairing, column)
			    : !wants_current && is_candidate(pairing, column, QUANTITY_POWER))
			add_rail(layout, column);
}

static int find_voltage(const struct pairing *pairing, struct layout_rail *rail, size_t currents)
{
	const struct layout *layout = pairing->layout;
	const struct column *any = NULL;
	size_t count = 0, matches = 0;

	FOR_EACH(column, layout->columns, layout->column_count) {
		if (!is_candidate(pairing, column, QUANTITY_VOLTAGE))
			continue;
		any = column;
		count++;
		if (same_channel(column, rail->reading) && !matches++)
			rail->voltage = column;
	}
	if (matches == 1)
		return 0;
	/* A converter's input voltage does not go with its output current. */
	if (count == 1 && (!*any->heading.channel ||
			   (currents == 1 && is_supply(any) &&
			    !(is_input_or_output(any) && is_input_or_output(rail->reading))))) {
		rail->voltage = any;
		return 0;
	}
	return rows_error(
		pairing->rows, pairing->line,
		count ? "it is not clear which voltage goes with %s; name the column with "
			"--voltage COLUMN, or a fixed one as in --voltage 3.3V"
		      : "%s has no voltage to go with it; give a fixed one as in "
			"--voltage 3.3V, or name its column with --voltage COLUMN",
		rail->reading->label);
}

static int find_voltages(const struct pairing *pairing)
{
	const struct layout *layout = pairing->layout;
	AUTO_FREE const struct column **named =
		xcalloc(pairing->options->column_count, sizeof(*named));
	size_t named_count = 0, currents = 0, index = 0;
	int error = 0;

	FOR_EACH(choice, pairing->choices, pairing->options->column_count)
		if (choice->quantity == QUANTITY_VOLTAGE)
			named[named_count++] = choice->column;
	FOR_EACH(rail, layout->rails, layout->rail_count)
		currents += rail->reading->heading.quantity != QUANTITY_POWER;
	if ((named_count > 1 && named_count != currents) ||
	    (!currents && (named_count || pairing->options->volts)))
		return rows_error(pairing->rows, pairing->line,
				  "the number of voltages does not match the %zu currents; give "
				  "one --voltage "
				  "for all, or one for each --current",
				  currents);
	FOR_EACH(rail, layout->rails, layout->rail_count) {
		if (rail->reading->heading.quantity == QUANTITY_POWER || pairing->options->volts)
			continue;
		if (named_count)
			rail->voltage = named[index++ % named_count];
		else
			error = error ?: find_voltage(pairing, rail, currents);
	}
	return error;
}

static int name_rails(const struct pairing *pairing)
{
	const struct layout *layout = pairing->layout;
	const struct log_options *options = pairing->options;

	if (options->name_count && options->name_count != layout->rail_count)
		return rows_error(pairing->rows, pairing->line,
				  "there are %zu rails; give one --name for each",
				  layout->rail_count);
	for (size_t i = 0; i < layout->rail_count; i++) {
		struct layout_rail *rail = &layout->rails[i];
		const char *channel = rail->reading->heading.channel;
		bool is_number = !channel[strspn(channel, "0123456789")];
		AUTO_FREE char *name = options->name_count ? xstrdup(options->names[i])
				       : !is_number	   ? xstrdup(channel)
				       : *channel	   ? xasprintf(DEFAULT_NAME "%s", channel)
							   : xstrdup(DEFAULT_NAME);

		rail->name = text_clean(name, MAX_NAME_BYTES);
		if (text_equal(strrchr(rail->name, '.'), ".reverse"))
			*strrchr(rail->name, '.') = '_';
		FOR_EACH(other, layout->rails, i)
			if (text_equal(other->name, rail->name))
				return rows_error(
					pairing->rows, pairing->line,
					"%s and %s would both be the rail '%s'; choose one with "
					"--power or --current, or give each a --name",
					other->reading->label, rail->reading->label, rail->name);
	}
	return 0;
}

int pair_columns(struct layout *layout, const struct choice *choices, const struct rows *rows,
		 const struct log_options *options)
{
	struct pairing pairing = { layout, choices, rows, options,
				   (layout->header ?: layout->first)->line };

	FOR_EACH(choice, choices, options->column_count) {
		FOR_EACH(other, choices, (size_t)(choice - choices))
			if (other->column == choice->column && other->quantity != choice->quantity)
				return rows_error(rows, pairing.line,
						  "%s is named by both --%s and --%s; drop one",
						  choice->column->label,
						  quantity_name(other->quantity),
						  quantity_name(choice->quantity));

		int error = apply_choice(&pairing, choice);

		if (error)
			return error;
	}
	find_readings(&pairing);
	if (!layout->rail_count)
		return rows_error(
			rows, pairing.line,
			"no column is known to be %s; name one with --power or --current, "
			"and add --shunt OHMS if it holds the volts across a shunt",
			options->volts ? "a current" : "power or current");
	if (layout->rail_count > MAX_RAILS)
		return rows_error(rows, pairing.line,
				  "there are more than 1,024 rails; choose some with --power");
	if (!layout->time && !options->rate_hz)
		return rows_error(rows, pairing.line,
				  "no column is known to be the time; name it as in --time 1:s, or "
				  "give the rows per second with --rate HZ");
	return find_voltages(&pairing) ?: name_rails(&pairing);
}
