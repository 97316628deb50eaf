// SPDX-License-Identifier: Apache-2.0
/* Shell patterns with alternatives, for the tables in our code. musl has no FNM_EXTMATCH. */
#pragma once

#include <stdbool.h>

/*
 * Whether the text matches any of the shell patterns, which are separated by |. Within one,
 * @(a|b) stands for a or b, and ?(a|b) for those or nothing. False if either argument is NULL.
 */
bool pattern_matches(const char *patterns, const char *text);
