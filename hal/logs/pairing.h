// SPDX-License-Identifier: Apache-2.0
/* Makes rails of columns: each is a power, or a current with its voltage. */
#pragma once

#include "hal/logs/layout.h"

/* A column that a flag names. The unit is unknown unless the flag has one. */
struct choice {
	enum quantity quantity;
	struct column *column;
	struct unit unit;
};

/* There is a choice for each of the options' columns. Logs why if it fails. */
int pair_columns(struct layout *layout, const struct choice *choices, const struct rows *rows,
		 const struct log_options *options);
