// SPDX-License-Identifier: Apache-2.0
/*
 * Creates a meter for each [pair] section, which multiplies a current by a voltage. The first error
 * is stored in the configuration's `pair_problem`.
 */
#pragma once

#include "agent/record/rails.h"

/* Adds a meter for each pair to a new inventory. Call it before rails_update_from_inventory(). */
void pair_rules_apply(struct config *config, struct inventory *inventory,
		      const struct rails *rails);
/* After a reload, adds the rails of new pairs. The next search creates their meters. */
void pair_rules_reload(struct config *config, const struct config *old,
		       const struct inventory *inventory, struct rails *rails);
/* Returns whether the rail is a pair whose section was removed from the configuration. */
bool pair_rules_is_removed(const struct config *config, const struct rail *rail);

/* Returns a [pair] section that would use a skipped current, or NULL. The caller frees it. */
char *pair_rules_suggest(const struct inventory *inventory, const struct skipped *skipped);
