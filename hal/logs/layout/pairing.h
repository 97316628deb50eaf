// SPDX-License-Identifier: Apache-2.0
/* Groups columns into rails: a power or an energy, or a current or a charge with its voltage. */
#pragma once

#include "hal/logs/layout/layout.h"

/* Sets the layout's rails and notes the columns that it leaves out, or else sets its error. */
bool pair_columns(struct layout *layout);
