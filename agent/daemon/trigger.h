// SPDX-License-Identifier: Apache-2.0
/* "This rail is above so many watts for so long." */
#pragma once

#include "agent/record/recorder.h"

struct trigger;

struct spike {
	const char *trigger;
	const struct rail *rail;
	int64_t start_ns, time_ns;
	/* The mean since its start. */
	double power_w;
};

/* `fire` is bound by the rules for a listener's callbacks. The rule is copied. */
struct trigger *trigger_new(struct recorder *recorder, const struct trigger_rule *rule,
			    void (*fire)(void *context, const struct spike *spike), void *context);
void trigger_free(struct trigger *trigger);

/* Takes a new rule of the same name, and keeps the cooldown running. Reconfigure the recorder
 * afterwards. */
void trigger_change(struct trigger *trigger, const struct trigger_rule *rule);
const char *trigger_name(const struct trigger *trigger);
uint64_t trigger_times_fired(const struct trigger *trigger);
