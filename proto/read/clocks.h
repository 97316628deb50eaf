// SPDX-License-Identifier: Apache-2.0
/* Converts the times of packets to their machine's CLOCK_BOOTTIME, by a trace's clock snapshots. */
#pragma once

#include "proto/packet.h"
#include "proto/remote_clock_sync.pb-c.h"

/* When the host's BOOTTIME was 0, in nanoseconds since 1970, by each of its snapshots. */
struct boot_date {
	bool is_known;
	int64_t earliest_ns, latest_ns;
};

/* Zeroed, it knows nothing. */
struct clocks {
	uint32_t primary;
	struct boot_date boot_date;
	struct clock_default *defaults;
	size_t default_count;
	struct clock_tie *ties;
	size_t tie_count, tie_capacity;
};

void clocks_done(struct clocks *clocks);

/* Learns the boot date, and which clock a packet means that names none. Show it every packet. */
void clocks_learn_defaults(struct clocks *clocks, const struct packet *packet);
uint32_t clocks_id_of(const struct clocks *clocks, const struct packet *packet);

/* Only a trace with times on other clocks needs these. Show it every packet, then settle. */
void clocks_learn_snapshot(struct clocks *clocks, const struct packet *packet);
void clocks_settle(struct clocks *clocks);

/* Gives 0 if the packet has no time, or no snapshot ties its clock to CLOCK_BOOTTIME. */
int64_t clocks_convert(const struct clocks *clocks, const struct packet *packet);
/* Returns 0 if the snapshot is NULL or lacks that clock. */
int64_t clock_snapshot_ns(const Pf__ClockSnapshot *snapshot, uint32_t id);
/* NULL for any other packet. The caller frees it. */
Pf__RemoteClockSync *remote_clock_sync_unpack(const struct packet *packet);
