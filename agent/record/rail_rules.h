// SPDX-License-Identifier: Apache-2.0
/* Applies the user's wishes to rails: the configuration's rules, and the choice by pattern. */
#pragma once

#include "agent/record/rails.h"

/*
 * Sets each rail's name, subsystem, parent, rate and calibration. What cannot be done is left out,
 * and the first such thing is given as a message, for the caller to free. Else NULL.
 */
char *rails_configure(struct rails *rails, const struct config *config);
/* Logs each rule that fits no rail. That is no error, since its meter may come later. */
void rails_warn_of_idle_rules(const struct rails *rails, const struct config *config);

/* `patterns` are names or globs with commas between. One that starts with ! excludes. NULL is all.
 */
bool rail_is_chosen(const struct rail *rail, const char *patterns);
/* A message on the first pattern that fits no rail, for the caller to free, or NULL. */
char *rails_check_patterns(const struct rails *rails, const char *patterns);
