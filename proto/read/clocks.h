// SPDX-License-Identifier: Apache-2.0
/* Converts the times of packets to their machine's CLOCK_BOOTTIME, by a trace's clock snapshots. */
#pragma once

#include "proto/packet.h"
#include "proto/remote_clock_sync.pb-c.h"

/* The date of the host's boot in nanoseconds since 1970, as a range over all snapshots. */
struct boot_date {
	bool is_known;
	int64_t earliest_ns, latest_ns;
};

/* A zeroed struct is empty. */
struct clocks {
	uint32_t primary;
	struct boot_date boot_date;
	struct clock_default *defaults;
	size_t default_count;
	struct clock_mapping *mappings;
	size_t mapping_count, mapping_capacity;
};

void clocks_done(struct clocks *clocks);

/* Call for every packet. Records the boot date and the default clock of each sequence. */
void clocks_read_defaults(struct clocks *clocks, const struct packet *packet);
uint32_t clocks_id_of(const struct clocks *clocks, const struct packet *packet);

/*
 * Collects clock snapshots, to convert times. Pass every packet, then call clocks_sort_mappings().
 */
void clocks_read_snapshot(struct clocks *clocks, const struct packet *packet);
void clocks_sort_mappings(struct clocks *clocks);

/* Returns the packet's time on CLOCK_BOOTTIME, or 0 if it has none or it cannot be converted. */
int64_t clocks_convert(const struct clocks *clocks, const struct packet *packet);
/* The same for another time on the packet's clock. */
int64_t clocks_convert_time(const struct clocks *clocks, const struct packet *packet,
			    uint64_t time);
/* Returns that clock's time in the snapshot, or 0 if the snapshot is NULL or lacks the clock. */
int64_t clock_snapshot_ns(const Pf__ClockSnapshot *snapshot, uint32_t id);
/* Returns NULL for any other kind of packet. The caller frees the message. */
Pf__RemoteClockSync *remote_clock_sync_unpack(const struct packet *packet);
