// SPDX-License-Identifier: Apache-2.0
/* Tells the user which columns of readings make no rail, and why. */
#pragma once

#include "hal/logs/layout/layout.h"

/* Call it once the layout's rails are final. */
void note_left_out_columns(struct layout *layout);
