// SPDX-License-Identifier: Apache-2.0
/* Tells a running total of energy or charge from an amount in each row. */
#pragma once

#include "hal/logs/layout/layout.h"

/* Sets the rail's role and direction from the first rows, or else the layout's error. */
bool totals_classify(struct layout *layout, struct layout_rail *rail);
