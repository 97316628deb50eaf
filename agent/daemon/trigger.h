// SPDX-License-Identifier: Apache-2.0
/* Fires when a rail's power stays above a threshold for a given time. */
#pragma once

#include "agent/record/recorder.h"

struct trigger;

struct spike {
	const char *trigger;
	const struct rail *rail;
	int64_t start_ns, time_ns;
	/* The mean power since `start_ns`. */
	double power_w;
};

/*
 * Creates a trigger with a copy of the rule. `fire` may call no recorder function except
 * recorder_write_event().
 */
struct trigger *trigger_new(struct recorder *recorder, const struct trigger_rule *rule,
			    void (*fire)(void *data, const struct spike *spike), void *data);
void trigger_free(struct trigger *trigger);

/* Replaces the rule but keeps the cooldown. Call recorder_reconfigure() afterwards. */
void trigger_set_rule(struct trigger *trigger, const struct trigger_rule *rule);
const char *trigger_name(const struct trigger *trigger);
uint64_t trigger_times_fired(const struct trigger *trigger);
