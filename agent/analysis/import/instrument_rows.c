// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/instrument_rows.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"

/* With the limit on a file's span, this keeps a rail's microjoules within 64 bits. */
#define MAX_POWER_W 1e5

static char *read_watts(struct importer *importer, const struct row *row,
			const struct layout_rail *rail, double *watts, enum absence *absence)
{
	const struct import_options *options = importer->options;
	enum quantity quantity = rail->reading->heading.quantity;
	double volts = quantity == QUANTITY_POWER ? 1 : options->log.volts, reading = 0;
	char *problem = values_reading(&importer->values, row, rail->reading, &reading, absence);

	if (!problem && rail->voltage)
		problem = values_reading(&importer->values, row, rail->voltage, &volts, absence);
	if (rail->voltage && !*absence)
		importer->max_volts[rail - importer->layout.rails] =
			fmax(importer->max_volts[rail - importer->layout.rails], fabs(volts));
	*watts = *absence ? INFINITY
			  : reading * volts /
				    (quantity == QUANTITY_VOLTAGE ? options->log.shunt_ohms : 1);
	if (problem || *absence || fabs(*watts) <= MAX_POWER_W)
		return problem;
	return xasprintf("%s comes to %g W, which is over the limit of 100 kW; check its unit",
			 rail->reading->label, *watts);
}

int instrument_row_import(struct importer *importer, const struct row *row, int64_t time_ns)
{
	bool is_repeat = importer->count && time_ns == importer->last_ns;
	bool after_time_gap = time_ns - importer->last_ns > importer->max_step_ns;
	const struct layout *layout = &importer->layout;

	FOR_EACH(column, layout->columns, layout->column_count)
		if (column->change_error && !text_equal(row_cell(row, column->index),
							row_cell(layout->first, column->index)))
			return rows_error(importer->rows, row->line, "%s changes, so %s",
					  column->label, column->change_error);
	if (after_time_gap && !importer->time_gaps++)
		importer->first_gap_line = row->line;
	for (size_t i = 0; i < importer->layout.rail_count; i++) {
		struct import_rail *rail = importer->stream.rails[i];
		enum absence absence = ABSENCE_NONE;
		double watts;

		if (importer_error(importer, row,
				   read_watts(importer, row, &importer->layout.rails[i], &watts,
					      &absence)))
			return -EINVAL;
		if (is_repeat && watts != importer->watts[i])
			return rows_error(importer->rows, row->line,
					  "the time is that of line %" PRIu64
					  ", but the reading is not; export more digits of the "
					  "time, or give the rows per second with --rate HZ",
					  importer->last_line);
		importer->watts[i] = watts;
		if (absence || after_time_gap)
			import_rail_interrupt(rail, absence == ABSENCE_OVERLOAD ? GAP_BAD_VALUE
										: GAP_NO_DATA);
		if (!absence && !is_repeat)
			import_rail_watts(rail, time_ns + importer->shift_ns, watts);
	}
	return 0;
}
