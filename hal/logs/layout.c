// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout.h"

#include "base/text.h"

void layout_done(struct layout *layout)
{
	FOR_EACH(column, layout->columns, layout->column_count) {
		heading_done(&column->heading);
		free(column->label);
		free(column->change_error);
	}
	FOR_EACH(rail, layout->rails, layout->rail_count)
		free(rail->name);
	free(layout->columns);
	free(layout->rails);
	*layout = (struct layout){};
}

bool layout_selects_row(const struct layout *layout, const struct row *row)
{
	return !layout->key || text_equal(row_cell(row, layout->key->index), layout->key_value);
}

bool layout_uses(const struct layout *layout, const struct column *column)
{
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (column == rail->reading || column == rail->voltage)
			return true;
	return column == layout->time || column == layout->date;
}
