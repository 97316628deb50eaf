// SPDX-License-Identifier: Apache-2.0
/* Turns [pair] sections into meters. What cannot be done is left in the config's pair_problem. */
#pragma once

#include "agent/record/rails.h"

/* Adds a meter for each pair to a new inventory. Call it before rails_adopt(). */
void pair_rules_apply(struct config *config, struct inventory *inventory,
		      const struct rails *rails);
/* Adds the rails of a reloaded configuration's pairs. Their meters come with the next search. */
void pair_rules_reload(struct config *config, const struct config *old,
		       const struct inventory *inventory, struct rails *rails);
/* A rail outlives its section, but is then no longer served. */
bool pair_rules_dropped(const struct config *config, const struct rail *rail);

/* Lines that would make a rail of a skipped current, for the caller to free, or NULL. */
char *pair_rules_suggest(const struct inventory *inventory, const struct skipped *skipped);
