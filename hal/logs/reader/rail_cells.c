// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/reader/rail_cells.h"

#include <inttypes.h>
#include <string.h>

/* The largest shunt voltage that common current monitors can measure. */
#define MAX_SHUNT_VOLTS 0.32
#define MIN_MAINS_VOLTS 90

__attribute__((noinline)) static char *read_factor(struct values *values, const struct row *row,
						   const struct column *column, double *factor,
						   enum log_gap *gap)
{
	struct number number;

	if (cell_is_missing(row_cell(row, column->index))) {
		*gap = LOG_GAP_NO_DATA;
		return NULL;
	}

	char *problem = values_parse_number(values, row, column, &number);

	if (problem)
		return problem;
	/* Its sign only says whether the current leads or lags. */
	*factor = fabs(number_value(
		&number, (struct unit){ .exponent = strchr(column->heading.text, '%') ? -2 : 0,
					.multiple = 1 }));
	return *factor <= 1.05
		       ? NULL
		       : xasprintf("%s is above 1; if it is no power factor, add --ignore %zu",
				   column->label, column->index + 1);
}

char *rail_cells_read(struct values *values, const struct row *row, const struct layout_rail *rail,
		      double *amount, double *scale, enum log_gap *gap)
{
	const struct log_options *options = values->layout->options;
	double volts = rail_needs_voltage(rail) ? options->volts : 1, factor = 1;
	char *problem = values_parse_reading(values, row, rail->reading, amount, gap);

	if (!problem && rail->voltage)
		problem = values_parse_reading(values, row, rail->voltage, &volts, gap);
	if (!problem && rail->factor)
		problem = read_factor(values, row, rail->factor, &factor, gap);
	*scale = volts * factor;
	if (rail->role == ROLE_CURRENT && options->shunt_ohms)
		*scale /= options->shunt_ohms;
	return problem;
}

/* An RMS value, or a voltage like that of the mains beside a phase, a frequency or the like. */
static bool may_alternate(const struct values *values, const struct layout_rail *rail)
{
	static const char *const signs[] = { "*phase*",	   "*freq*", "*apparent*",
					     "*reactive*", "* AC*",  "AC *" };
	const struct layout *layout = values->layout;
	double volts = rail->voltage ? values->peaks[rail->voltage->index] : layout->options->volts;

	FOR_EACH(column, layout->columns, volts >= MIN_MAINS_VOLTS ? layout->column_count : 0)
		FOR_EACH(sign, signs, COUNT_OF(signs))
			if (cell_matches(column->heading.text, *sign))
				return true;
	return strcasestr(rail->reading->heading.title, "rms");
}

void rail_cells_add_warnings(const struct values *values, struct layout *layout)
{
	FOR_EACH(rail, layout->rails, layout->rail_count) {
		if (rail->voltage && values->peaks[rail->voltage->index] <= MAX_SHUNT_VOLTS)
			warnings_add(&layout->warnings,
				     "%s is never above %g V; if it is the drop across a shunt, "
				     "give the supply's voltage with --voltage",
				     rail->voltage->label, values->peaks[rail->voltage->index]);
		if (rail->role == ROLE_CURRENT && !rail->factor && may_alternate(values, rail))
			warnings_add(&layout->warnings,
				     "%s seems to be an alternating current, so this is apparent "
				     "power, which may be above the real one; import a column of "
				     "power if there is one",
				     rail->reading->label);
	}
	if (values->error_codes)
		warnings_add(&layout->warnings,
			     "line %" PRIu64 " has an error code in place of a reading (%" PRIu64
			     " in all)",
			     values->first_error_line, values->error_codes);
}
