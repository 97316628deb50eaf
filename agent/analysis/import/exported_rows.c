// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/exported_rows.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "hal/limits.h"

/* `export` puts an apostrophe before a name that a spreadsheet would run as a formula. */
static char *exported_text(const struct row *row, const struct column *column)
{
	const char *cell = row_cell(row, column->index);

	cell += cell[0] == '\'' && cell[1] && strchr("=+-@", cell[1]);
	return text_clean(cell, MAX_NAME_BYTES + strlen(REVERSE_SUFFIX));
}

static struct import_rail *exported_rail(struct importer *importer, const struct row *row)
{
	const struct export_columns *columns = &importer->layout.exported;
	struct import_stream *stream = &importer->stream;
	AUTO_FREE char *name = exported_text(row, columns->rail);

	FOR_EACH(rail, stream->rails, stream->rail_count)
		if (text_equal((*rail)->stream_rail->forward.name, name))
			return *rail;
	if (!*name || stream->rail_count == 2 * MAX_RAILS)
		return NULL;

	AUTO_FREE char *subsystem = exported_text(row, columns->subsystem);

	/* The file does not say how the energy was measured, so assume sampled power. */
	return import_stream_add(stream, name, subsystem, METHOD_POWER);
}

/* Rounds to an integer if the difference is only floating-point error. */
static struct energy_sum sum_from_uj(double uj)
{
	return energy_sum_from_uj(fabs(uj - round(uj)) <= uj * 4 * DBL_EPSILON ? round(uj) : uj);
}

int exported_row_import(struct importer *importer, const struct row *row, int64_t time_ns)
{
	const struct export_columns *columns = &importer->layout.exported;
	struct import_rail *rail = exported_rail(importer, row);
	struct number number;

	if (!rail)
		return rows_error(importer->rows, row->line,
				  "the rail has no name, or is one too many; export fewer with "
				  "--rails");
	if (importer_error(importer, row,
			   values_number(&importer->values, row, columns->energy, &number)))
		return -EINVAL;

	double uj = number_value(&number, (struct unit){ .exponent = 6, .multiple = 1 });

	if (!(uj >= 0 && uj < 0x1p63) ||
	    energy_sum_less(sum_from_uj(uj), point_forward(&rail->stream_rail->last)))
		return rows_error(importer->rows, row->line,
				  "the energy of %s falls, or is too large; export the trace again",
				  rail->stream_rail->forward.name);
	rail->simulated |= !text_equal(row_cell(row, columns->simulated->index), "0");
	if (!text_equal(row_cell(row, columns->gap->index), "0"))
		import_rail_interrupt(rail, GAP_NO_DATA);
	import_rail_total(rail, time_ns + importer->shift_ns, sum_from_uj(uj));
	return 0;
}
