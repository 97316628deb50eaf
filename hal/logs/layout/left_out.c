// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/left_out.h"

#include <string.h>

enum reason {
	REASON_NOT_NAMED,
	REASON_AUXILIARY,
	REASON_OTHER_UNIT,
	REASON_SPARE,
	/* From here on, a rail may be missing. */
	REASON_NO_UNIT,
	REASON_NO_VOLTAGE,
	REASON_MIXED,
};

static enum reason why_left_out(const struct layout *layout, const struct column *column)
{
	const struct heading *heading = &column->heading;

	if (layout_choice_of_column(layout, layout->rails->reading))
		return REASON_NOT_NAMED;
	if (heading->is_auxiliary)
		return REASON_AUXILIARY;
	if (!column_has_unit(column))
		return strpbrk(heading->text, "([") ? REASON_OTHER_UNIT : REASON_NO_UNIT;
	if (heading->quantity == QUANTITY_CURRENT)
		return column->is_replaced ? REASON_SPARE : REASON_NO_VOLTAGE;
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (columns_share_channel(rail->reading, column) ||
		    !*rail->reading->heading.channel || !*heading->channel)
			return REASON_SPARE;
	return REASON_MIXED;
}

void note_left_out_columns(struct layout *layout)
{
	static const char *const reasons[] = {
		[REASON_NOT_NAMED] = "since the flags or the format name other columns",
		[REASON_AUXILIARY] = "for looking like a limit, a peak or a setting",
		[REASON_OTHER_UNIT] = "for a unit that is not known",
		[REASON_SPARE] = "in favour of another column",
		[REASON_NO_UNIT] =
			"for lack of a unit; to use one, name it with a flag, as in --power 2:mW",
		[REASON_NO_VOLTAGE] =
			"for lack of a voltage; to use one, give --current and --voltage",
		[REASON_MIXED] =
			"since the rails are of another kind; to use both, name each with a flag",
	};
	char *lists[COUNT_OF(reasons)] = {};

	FOR_EACH(column, layout->columns, layout->column_count)
		if (column->heading.quantity >= QUANTITY_POWER &&
		    column->heading.quantity != QUANTITY_VOLTAGE &&
		    !layout_uses_column(layout, column) && !layout_choice_of_column(layout, column))
			column_list_add(&lists[why_left_out(layout, column)], column);
	for (size_t i = 0; i < COUNT_OF(reasons); i++) {
		if (lists[i])
			warnings_add(i >= REASON_NO_UNIT ? &layout->warnings : &layout->notes,
				     "left out %s, %s", lists[i], reasons[i]);
		free(lists[i]);
	}
}
