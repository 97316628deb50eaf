// SPDX-License-Identifier: Apache-2.0
/* Applies the configuration's [rail] sections to the rails, and selects rails by pattern. */
#pragma once

#include "agent/record/rails.h"

/*
 * Sets each rail's name, subsystem, parent, rate and calibration. Skips settings that cannot be
 * applied. Returns a message about the first of those, which the caller frees, or NULL.
 */
char *rails_configure(struct rails *rails, const struct config *config);
/* Logs each rule that matches no rail. This is not an error, since its meter may appear later. */
void rails_warn_of_unused_rules(const struct rails *rails, const struct config *config);

/* `patterns` is a comma-separated list of names or globs. ! excludes, and NULL selects all. */
bool rail_is_chosen(const struct rail *rail, const char *patterns);
/* Returns a message about the first pattern that matches no rail, or NULL. The caller frees it. */
char *rails_check_patterns(const struct rails *rails, const char *patterns);
/* Whether a [meter] that has not been opened yet may have a rail of that name, or any if NULL. */
bool rails_may_appear_later(const struct rails *rails, const struct config *config,
			    const char *name);
