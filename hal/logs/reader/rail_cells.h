// SPDX-License-Identifier: Apache-2.0
/* Reads the cells that make one rail's reading: its number, voltage and power factor. */
#pragma once

#include "hal/logs/layout/values.h"

/*
 * Reads the rail's own number, and what to multiply it by to get watts or joules. Returns NULL, or
 * an error message that the caller frees.
 */
char *rail_cells_read(struct values *values, const struct row *row, const struct layout_rail *rail,
		      double *amount, double *scale, enum log_gap *gap);
/* At the end of the log, warns of cells that may not be what they were taken for. */
void rail_cells_add_warnings(const struct values *values, struct layout *layout);
