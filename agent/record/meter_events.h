// SPDX-License-Identifier: Apache-2.0
/* Applies what a meter's session reported to the rails, the log and the streams. */
#pragma once

#include "agent/sampler/meter_events.h"

struct active_meter;
struct rails;
struct stream;

/* Updates the meter's rails and logs its warnings. Call it before meter_events_write(). */
void meter_events_log(const struct meter_events *events, struct active_meter *active_meter,
		      const struct rails *rails);
void meter_events_write(const struct meter_events *events, const struct active_meter *active_meter,
			struct stream *stream);
