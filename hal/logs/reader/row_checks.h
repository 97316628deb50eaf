// SPDX-License-Identifier: Apache-2.0
/* Checks whether a row is data that fits the layout. */
#pragma once

#include "hal/logs/layout/layout.h"

/* The length of the last row's last cell, and how many consecutive rows had that length. */
struct last_cells {
	size_t length, equal_lengths;
};

bool row_repeats_heading(const struct layout *layout, const struct row *row);
bool is_heading_with_new_units(const struct layout *layout, const struct row *row);
/* Whether the row has one cell too many, because its only number has a bare decimal comma. */
bool row_has_split_number(const struct layout *layout, const struct row *row);
/* Whether any rail's cell passes the test. */
bool row_has_rail_cell(const struct layout *layout, const struct row *row,
		       bool (*test)(const char *cell));

/* These return NULL, or an error message that the caller frees. */
char *row_check_width(const struct layout *layout, const struct row *row);
char *row_check_ending(struct layout *layout, struct last_cells *last, const struct row *row);
/* Checks that the labels that must not change have not. */
char *row_check_labels(const struct layout *layout, const struct row *row);
/* Checks that some rail's cell is a number or a gap. */
char *row_check_readings(const struct layout *layout, const struct row *row);
