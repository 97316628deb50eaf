// SPDX-License-Identifier: Apache-2.0
/* Tells changes from noise, and puts them in order. docs/reference/compare.md has the method. */
#pragma once

#include "agent/analysis/compare/change.h"

/* Whether the change is surely large enough for its kind, and unlikely to be chance. */
bool change_is_beyond_noise(const struct change *change);
/* Compares the results' indicators, and ranks them and the rails. Call it once the rails are in. */
void comparison_rank_changes(struct comparison *comparison);
/* Fills `regions`. The rails and the total must have been compared. */
void comparison_list_regions(struct comparison *comparison);
