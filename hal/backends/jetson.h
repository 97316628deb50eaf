// SPDX-License-Identifier: Apache-2.0
/* A Jetson's drivers do not say that one rail feeds the others, so this goes by the labels. */
#pragma once

#include "hal/inventory.h"

/* Makes a Jetson's input rail the parent of its other rails, which may be on other chips. */
void jetson_link_rails(struct inventory *inventory);
