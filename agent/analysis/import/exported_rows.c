// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/exported_rows.h"

#include <string.h>

#include "agent/output/spreadsheet.h"
#include "base/alloc.h"
#include "base/text.h"
#include "hal/limits.h"

static char *exported_text(const char *cell)
{
	AUTO_FREE char *text = text_from_spreadsheet(cell);

	return text_to_valid_utf8(text, MAX_NAME_BYTES + strlen(REVERSE_SUFFIX));
}

static struct import_rail *exported_rail(struct import_stream *stream,
					 const struct log_exported_row *row)
{
	AUTO_FREE char *name = exported_text(row->rail);

	FOR_EACH(rail, stream->rails, stream->rail_count)
		if (text_equal((*rail)->stream_rail->forward.name, name))
			return *rail;
	if (!*name || stream->rail_count == 2 * MAX_RAILS)
		return NULL;

	AUTO_FREE char *subsystem = exported_text(row->subsystem);

	/* The file does not say how the energy was measured, so assume sampled power. */
	return import_stream_add(stream, name, subsystem, METHOD_POWER);
}

char *exported_row_import(struct import_stream *stream, const struct log_exported_row *row,
			  int64_t time_ns)
{
	struct import_rail *rail = exported_rail(stream, row);

	if (!rail)
		return xstrdup(
			"the rail has no name, or is one too many; export fewer with --rails");
	if (!(row->uj >= 0 && row->uj < 0x1p63) ||
	    energy_sum_less(import_energy_from_uj(row->uj),
			    point_forward(&rail->stream_rail->last)))
		return xasprintf("the energy of %s falls, or is too large; export the trace again",
				 rail->stream_rail->forward.name);
	rail->simulated |= row->simulated;
	if (row->after_gap)
		import_rail_mark_gap(rail, GAP_NO_DATA);
	import_rail_add_total(rail, time_ns, import_energy_from_uj(row->uj));
	return NULL;
}
