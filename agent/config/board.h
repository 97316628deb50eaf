// SPDX-License-Identifier: Apache-2.0
/* The built-in files of config/boards/, which know a board's rails. */
#pragma once

#include "agent/config/config.h"

/* Puts the rules of the file that fits the machine's device tree before the configuration's own. */
void board_apply(struct config *config, const char *sysfs);
