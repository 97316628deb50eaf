// SPDX-License-Identifier: Apache-2.0
/* Collects the sync points that the user asked for, and fits an alignment to them. */
#pragma once

#include "agent/analysis/merge/alignment.h"

/* Uses the wall clocks if the request has no points. Logs the result, or the reason for failure. */
int alignment_find(struct aligner *aligner);
