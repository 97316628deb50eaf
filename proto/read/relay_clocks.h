// SPDX-License-Identifier: Apache-2.0
/* Ties the BOOTTIME of each machine that traced_relay served to the host's, by remote_clock_sync.
 */
#pragma once

#include "proto/packet.h"

struct relay_clock {
	uint32_t machine;
	/* Added to its times to give the host's. As in Perfetto, it is the mean of all rounds. */
	int64_t offset_ns;
	/* The least and the most that the offset was in any round, so drift widens them. */
	int64_t least_ns, most_ns;
	/* With none, the offset is from a single message and includes its unknown delay. */
	uint64_t rounds;
};

/* Zeroed, it knows no machine. */
struct relay_clocks {
	struct relay_clock *all;
	size_t count;
};

void relay_clocks_done(struct relay_clocks *clocks);
/* Ignores any packet but a remote_clock_sync. */
void relay_clocks_learn(struct relay_clocks *clocks, const struct packet *packet);

/* NULL for the host, and for a machine with no sync. */
const struct relay_clock *relay_clocks_find(const struct relay_clocks *clocks, uint32_t machine);
/* Whether the times of two machines can be compared. The host is machine 0. */
bool relay_clocks_are_tied(const struct relay_clocks *clocks, uint32_t a, uint32_t b);
int64_t relay_clock_uncertainty_ns(const struct relay_clock *clock);

static inline int64_t relay_clocks_offset_ns(const struct relay_clocks *clocks, uint32_t machine)
{
	const struct relay_clock *clock = machine ? relay_clocks_find(clocks, machine) : NULL;

	return clock ? clock->offset_ns : 0;
}

/* Returns 0 for an unknown time, which is 0, and for one that the offset takes out of range. */
static inline int64_t time_shifted(int64_t time_ns, int64_t offset_ns)
{
	uint64_t shifted = (uint64_t)time_ns + (uint64_t)offset_ns;

	return time_ns && shifted <= MAX_TRACE_TIME_NS ? (int64_t)shifted : 0;
}
