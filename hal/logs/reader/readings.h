// SPDX-License-Identifier: Apache-2.0
/* Turns rows of data into the readings of rails. */
#pragma once

#include "hal/logs/layout/times.h"

struct readings;

/* Adds the rails of the first rows to `description`, and sets its times. All arguments must outlive
 * it. */
struct readings *readings_new(struct layout *layout, struct times *times,
			      struct log_description *description,
			      const struct log_handler *handler, void *context);
void readings_free(struct readings *readings);

/* These return NULL, or an error message that the caller frees. */

/* Returns why the first row cannot be read, such as a missing unit. It delivers nothing. */
char *readings_check_first_row(struct readings *readings);
/* Delivers a row's readings. `time_ns` is ignored if the layout has no column for it. */
char *readings_add_row(struct readings *readings, const struct row *row, int64_t time_ns);

/* The next reading of each rail follows a gap. */
void readings_mark_gap(struct readings *readings);
/* Adds the warnings that need the whole log. */
void readings_finish(struct readings *readings);
