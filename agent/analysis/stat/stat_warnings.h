// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "agent/analysis/stat/stat_data.h"

/* Fills result->warnings. All other fields of the result must be final. */
void stat_find_warnings(struct stat_result *result);
