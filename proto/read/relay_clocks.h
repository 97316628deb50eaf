// SPDX-License-Identifier: Apache-2.0
/* The clock offsets of machines that sent data through Perfetto's traced_relay. */
#pragma once

#include "proto/packet.h"

struct relay_clock {
	uint32_t machine;
	/* The host's time minus this machine's. As in Perfetto, the mean of all round trips. */
	int64_t offset_ns;
	/* The bounds of the offset over all round trips. Drift widens them. */
	int64_t least_ns, most_ns;
	/* The number of round trips. If 0, the offset is from one message, plus its delay. */
	uint64_t rounds;
};

/* A zeroed struct is empty. */
struct relay_clocks {
	struct relay_clock *all;
	size_t count;
};

void relay_clocks_done(struct relay_clocks *clocks);
/* Ignores any packet but a remote_clock_sync. */
void relay_clocks_add_packet(struct relay_clocks *clocks, const struct packet *packet);

/* Returns NULL for the host, and for a machine with no clock sync. */
const struct relay_clock *relay_clocks_find(const struct relay_clocks *clocks, uint32_t machine);
/* Whether the times of two machines can be compared. The host is machine 0. */
bool relay_clocks_are_comparable(const struct relay_clocks *clocks, uint32_t a, uint32_t b);
int64_t relay_clock_uncertainty_ns(const struct relay_clock *clock);

static inline int64_t relay_clocks_offset_ns(const struct relay_clocks *clocks, uint32_t machine)
{
	const struct relay_clock *clock = machine ? relay_clocks_find(clocks, machine) : NULL;

	return clock ? clock->offset_ns : 0;
}

/* Adds the offset. Returns 0 (unknown) if the time is 0 or the result is out of range. */
static inline int64_t time_shifted(int64_t time_ns, int64_t offset_ns)
{
	uint64_t shifted = (uint64_t)time_ns + (uint64_t)offset_ns;

	return time_ns && shifted <= MAX_TRACE_TIME_NS ? (int64_t)shifted : 0;
}
