// SPDX-License-Identifier: Apache-2.0
/* Finds meters by asking every backend. */
#pragma once

#include "hal/inventory.h"

/* Opens every meter in the sources. It may block for seconds, and logs nothing. */
struct inventory *inventory_discover(const struct sources *sources);
