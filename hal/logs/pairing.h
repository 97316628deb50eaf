// SPDX-License-Identifier: Apache-2.0
/* Groups columns into rails. A rail is a power column, or a current column with its voltage. */
#pragma once

#include "hal/logs/layout.h"

/* A column that a flag selects. `unit` is zeroed unless the flag includes one. */
struct choice {
	enum quantity quantity;
	struct column *column;
	struct unit unit;
};

/* `choices` has one element for each of `options->columns`. Logs any error. */
int pair_columns(struct layout *layout, const struct choice *choices, const struct rows *rows,
		 const struct log_options *options);
