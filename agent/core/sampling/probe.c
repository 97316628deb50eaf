// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/probe.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

#define SLOW_TICKS 5
#define SLOW_FORGIVEN_NS (2500 * NS_PER_MS)

struct probe *probe_new(struct meter *meter)
{
	struct probe *probe = xcalloc(1, sizeof(*probe));

	probe->meter = meter;
	probe->session = meter_session_new(meter);
	probe->taps = xcalloc(meter->channel_count, sizeof(*probe->taps));
	probe->due_ns = NEVER;
	FOR_EACH(tap, probe->taps, meter->channel_count)
		tap->due_ns = NEVER;
	return probe;
}

void probe_free(struct probe *probe)
{
	meter_session_free(probe->session);
	meter_free(probe->meter);
	free(probe->taps);
	free(probe->last_warning);
	free(probe);
}

void probe_update_due(struct probe *probe)
{
	probe->due_ns = probe->session ? probe->session->due_ns : NEVER;
	FOR_EACH(tap, probe->taps, probe->meter->channel_count)
		probe->due_ns = MIN(probe->due_ns, tap->due_ns);
}

void probe_overran(struct probe *probe, int64_t start_ns, int64_t end_ns)
{
	probe->slow_ticks =
		start_ns - probe->last_slow_ns < SLOW_FORGIVEN_NS ? probe->slow_ticks + 1 : 1;
	probe->last_slow_ns = end_ns;
}

bool probe_is_slow(const struct probe *probe, int64_t now)
{
	return probe->slow_ticks >= SLOW_TICKS && now - probe->last_slow_ns < SLOW_FORGIVEN_NS;
}
