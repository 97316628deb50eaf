// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/totals.h"

#include <math.h>
#include <string.h>

bool totals_classify(struct layout *layout, struct layout_rail *rail)
{
	const struct column *column = rail->reading;
	size_t steps = 0, rises = 0, falls = 0;
	double last = NAN;

	FOR_EACH_FIRST_RAIL_ROW(row, layout) {
		const char *cell = row_cell(row, column->index);
		struct number number;

		if (number_parse(cell, &(struct notation){ strchr(cell, ',') ? ',' : '.' },
				 &number) != NUMBER_OK)
			continue;

		double value = cell_number_value(&number);

		steps += isnan(last) ? 0 : 1;
		rises += value > last ? 1 : 0;
		falls += value < last ? 1 : 0;
		last = value;
	}
	rail->counts_down = falls > 10 * rises && rail->role != ROLE_ROW_ENERGY;
	if (layout_choice_of_column(layout, column))
		return true;

	bool says_step = column->heading.mentions_step, mostly_rises = rises > 10 * falls;

	if (!says_step && (mostly_rises ? rises >= 8 || (rises >= 2 && 2 * rises > steps) ||
						  column->heading.mentions_total
					: rail->role == ROLE_CHARGE && rail->counts_down)) {
		rail->why = rail->counts_down ? "its values fall" : "its values rise";
		return true;
	}
	if (rail->role == ROLE_CHARGE)
		return layout_fail(
			layout, NULL,
			"it is not clear that %s is a running total; if it is, add --charge %zu",
			column->label, column->index + 1);
	if (says_step && !column->heading.mentions_total) {
		rail->role = ROLE_ROW_ENERGY;
		rail->counts_down = false;
		rail->why = "its heading says so";
		return true;
	}
	return layout_fail(
		layout, NULL,
		"it is not clear what %s holds; add --energy %zu if it is a running total or what "
		"is left, or --energy-per-row %zu if each row has the energy since the last",
		column->label, column->index + 1, column->index + 1);
}
