// SPDX-License-Identifier: Apache-2.0
/* Finds label columns: those that hold each row's unit, or the name of its rail. */
#pragma once

#include "hal/logs/layout/layout.h"

/* Gives a quantity to each column that has none, but a column of units after it. */
void labels_find_quantities(struct layout *layout);
/* Sets each column's `units`. Call it once the quantities are final. */
void labels_find_units(struct layout *layout);
/* Sets `layout->split` if a column names each row's rail. */
void labels_find_rail_name_column(struct layout *layout);
/* Sets each column's `change_error`, and warns of one that may name rails. Call it last. */
void labels_check(struct layout *layout);
/* Whether more rows of a live log are needed to tell if a column names rails or counts rows. */
bool labels_are_unclear(const struct layout *layout);

/* Parses the unit in a cell such as "mA" or "Amp DC". */
struct unit labels_unit(const char *cell);
