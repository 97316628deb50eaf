// SPDX-License-Identifier: Apache-2.0
/* Choosing by name, as --rails does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a name or glob fits any of a thing's names, which may be NULL. Letter case is ignored. */
bool pattern_fits(const char *pattern, const char *const *names, size_t count);
/* `patterns` have commas between. One that starts with ! excludes. NULL chooses all. */
bool patterns_choose(const char *patterns, const char *const *names, size_t count);
