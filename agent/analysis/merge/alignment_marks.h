// SPDX-License-Identifier: Apache-2.0
/* Makes sync points from marks that two traces both have. */
#pragma once

#include "agent/analysis/merge/alignment.h"

/* Logs any error. */
int aligner_add_marks(struct aligner *aligner, const char *name);
