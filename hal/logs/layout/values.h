// SPDX-License-Identifier: Apache-2.0
/* Parses the numbers in a log's rows, with one notation for the whole log. */
#pragma once

#include "hal/logs/layout/layout.h"
#include "hal/logs/log_handler.h"

struct values {
	const struct layout *layout;
	struct notation notation;
	/* For each column, the size of its largest reading that is no error code, or NAN. */
	double *peaks;
	/* How many readings were taken for error codes, and the first one's line. */
	uint64_t error_codes, first_error_line;
};

/* Detects the decimal mark from the first rows, and notes the size of their readings. */
void values_start(struct values *values, const struct layout *layout);
void values_done(struct values *values);

/* These return NULL, or an error message that the caller frees. */
char *values_parse_number(struct values *values, const struct row *row, const struct column *column,
			  struct number *number);
/* Also finds the number's unit. `unit` comes in as the one that applies if the row has none. */
char *values_parse_amount(struct values *values, const struct row *row, const struct column *column,
			  enum quantity quantity, struct number *number, struct unit *unit);
/* Parses a reading into its base unit. If the instrument had no reading, sets `gap` instead. */
char *values_parse_reading(struct values *values, const struct row *row,
			   const struct column *column, double *reading, enum log_gap *gap);
