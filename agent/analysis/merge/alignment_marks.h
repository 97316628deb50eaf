// SPDX-License-Identifier: Apache-2.0
/* Makes sync points from marks that two traces both have. */
#pragma once

#include "agent/analysis/merge/alignment.h"

/* Adds sync points from the marks with this name in both traces. Logs any error. */
int aligner_add_points_from_marks(struct aligner *aligner, const char *name);
