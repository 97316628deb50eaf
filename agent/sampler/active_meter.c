// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/active_meter.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

#define SLOW_TICKS 5
#define SLOW_FORGIVEN_NS (2500 * NS_PER_MS)

struct active_meter *active_meter_new(struct meter *meter)
{
	struct active_meter *active_meter = xcalloc(1, sizeof(*active_meter));

	active_meter->meter = meter;
	active_meter->session = meter_session_new(meter);
	active_meter->pollers = xcalloc(meter->channel_count, sizeof(*active_meter->pollers));
	active_meter->due_ns = NEVER;
	FOR_EACH(poller, active_meter->pollers, meter->channel_count)
		poller->due_ns = NEVER;
	return active_meter;
}

void active_meter_free(struct active_meter *active_meter)
{
	meter_session_free(active_meter->session);
	meter_free(active_meter->meter);
	free(active_meter->pollers);
	free(active_meter->last_warning);
	free(active_meter);
}

void active_meter_update_due(struct active_meter *active_meter)
{
	active_meter->due_ns = active_meter->session ? active_meter->session->due_ns : NEVER;
	FOR_EACH(poller, active_meter->pollers, active_meter->meter->channel_count)
		active_meter->due_ns = MIN(active_meter->due_ns, poller->due_ns);
}

void active_meter_overran(struct active_meter *active_meter, int64_t start_ns, int64_t end_ns)
{
	active_meter->slow_ticks = start_ns - active_meter->last_slow_ns < SLOW_FORGIVEN_NS
					   ? active_meter->slow_ticks + 1
					   : 1;
	active_meter->last_slow_ns = end_ns;
}

bool active_meter_is_slow(const struct active_meter *active_meter, int64_t now)
{
	return active_meter->slow_ticks >= SLOW_TICKS &&
	       now - active_meter->last_slow_ns < SLOW_FORGIVEN_NS;
}
