// SPDX-License-Identifier: Apache-2.0
/* Writes a profile for other tools. The caller checks for write errors with ferror(out). */
#pragma once

#include "agent/analysis/profile/profile.h"

/* An uncompressed pprof profile, with a sample type for each rail and one for CPU time. */
void profile_write_pprof(const struct profile *profile, FILE *out);
/*
 * A line for each stack, as in "process;caller;function MICROJOULES". It has the first rail only.
 */
void profile_write_folded(const struct profile *profile, FILE *out);
