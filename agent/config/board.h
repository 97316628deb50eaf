// SPDX-License-Identifier: Apache-2.0
/* The built-in configurations from config/boards/, which name the rails of known boards. */
#pragma once

#include "agent/config/config.h"

/* Finds the board file that matches the device tree, and inserts its rules before the user's. */
void board_apply(struct config *config, const char *sysfs);
