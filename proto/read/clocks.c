// SPDX-License-Identifier: Apache-2.0
#include "proto/read/clocks.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"

enum {
	MAX_DEFAULTS = 4096,
	/* The longest chain of conversions, such as a private clock to MONOTONIC to BOOTTIME. */
	MAX_HOPS = 3,
};

struct clock_default {
	uint32_t machine, sequence, clock;
};

/* When clock `from` showed `from_time`, in units of `unit_ns`, clock `to` showed `to_ns`. */
struct clock_mapping {
	uint32_t machine, sequence, from, to;
	uint64_t from_time, unit_ns, to_ns;
};

void clocks_done(struct clocks *clocks)
{
	free(clocks->defaults);
	free(clocks->mappings);
}

static bool clock_is_private_to_sequence(uint32_t id)
{
	return id >= 64 && id < 128;
}

static const struct clock_default *find_default_clock(const struct clocks *clocks,
						      const struct packet *packet)
{
	FOR_EACH(known, clocks->defaults, clocks->default_count)
		if (known->sequence == packet->sequence && known->machine == packet->machine)
			return known;
	return NULL;
}

static Pf__ClockSnapshot *unpack_clock_snapshot(const struct packet *packet)
{
	return packet->kind == PACKET_CLOCK_SNAPSHOT ? WIRE_UNPACK(clock_snapshot, packet->payload)
						     : NULL;
}

Pf__RemoteClockSync *remote_clock_sync_unpack(const struct packet *packet)
{
	return packet->kind == PACKET_REMOTE_CLOCK_SYNC && packet->machine
		       ? WIRE_UNPACK(remote_clock_sync, packet->payload)
		       : NULL;
}

int64_t clock_snapshot_ns(const Pf__ClockSnapshot *snapshot, uint32_t id)
{
	if (!snapshot)
		return 0;
	FOR_EACH(clock, snapshot->clocks, snapshot->n_clocks)
		if ((*clock)->clock_id == id && (*clock)->timestamp < MAX_TRACE_TIME_NS)
			return (int64_t)(*clock)->timestamp;
	return 0;
}

static void update_boot_date(struct boot_date *date, const Pf__ClockSnapshot *snapshot)
{
	int64_t wall_ns = clock_snapshot_ns(snapshot, CLOCK_ID_REALTIME);
	int64_t boot_ns = clock_snapshot_ns(snapshot, CLOCK_ID_BOOTTIME),
		date_ns = wall_ns - boot_ns;

	if (!wall_ns || !boot_ns)
		return;
	if (!date->is_known)
		*date = (struct boot_date){ true, date_ns, date_ns };
	date->earliest_ns = MIN(date->earliest_ns, date_ns);
	date->latest_ns = MAX(date->latest_ns, date_ns);
}

void clocks_read_defaults(struct clocks *clocks, const struct packet *packet)
{
	AUTO_MESSAGE Pf__ClockSnapshot *snapshot = unpack_clock_snapshot(packet);

	if (packet->default_clock && clocks->default_count < MAX_DEFAULTS &&
	    !find_default_clock(clocks, packet))
		APPEND(clocks->defaults, clocks->default_count) =
			(struct clock_default){ packet->machine, packet->sequence,
						packet->default_clock };
	if (snapshot && !packet->machine)
		update_boot_date(&clocks->boot_date, snapshot);
	/* If snapshots disagree, the result must not depend on their order in the file. */
	if (snapshot && !packet->machine && snapshot->primary_trace_clock > clocks->primary)
		clocks->primary = snapshot->primary_trace_clock;
}

uint32_t clocks_id_of(const struct clocks *clocks, const struct packet *packet)
{
	if (packet->clock)
		return packet->clock;

	const struct clock_default *known = find_default_clock(clocks, packet);

	return known ? known->clock : clocks->primary ?: CLOCK_ID_BOOTTIME;
}

/* Returns the clock to map the others to: BOOTTIME, else MONOTONIC, else any global one. */
static const Pf__ClockSnapshot__Clock *choose_reference_clock(const Pf__ClockSnapshot *snapshot)
{
	const Pf__ClockSnapshot__Clock *anchor = NULL;

	FOR_EACH(clock, snapshot->clocks, snapshot->n_clocks) {
		uint32_t id = (*clock)->clock_id;

		if (id == CLOCK_ID_BOOTTIME)
			return *clock;
		if (!clock_is_private_to_sequence(id) && (!anchor || id == CLOCK_ID_MONOTONIC))
			anchor = *clock;
	}
	return anchor;
}

static void add_mappings_from_snapshot(struct clocks *clocks, const struct packet *packet,
				       const Pf__ClockSnapshot *snapshot)
{
	const Pf__ClockSnapshot__Clock *anchor = snapshot ? choose_reference_clock(snapshot) : NULL;

	for (size_t i = 0; anchor && i < snapshot->n_clocks; i++) {
		const Pf__ClockSnapshot__Clock *clock = snapshot->clocks[i];

		/* Skip incremental clocks: their times are deltas that need all earlier packets. */
		if (clock == anchor || clock->is_incremental)
			continue;
		PUSH(clocks->mappings, clocks->mapping_count,
		     clocks->mapping_capacity) = (struct clock_mapping){
			.machine = packet->machine,
			.sequence = clock_is_private_to_sequence(clock->clock_id) ? packet->sequence
										  : 0,
			.from = clock->clock_id,
			.to = anchor->clock_id,
			.from_time = clock->timestamp,
			.unit_ns = clock->unit_multiplier_ns ?: 1,
			.to_ns = anchor->timestamp * (anchor->unit_multiplier_ns ?: 1),
		};
	}
}

void clocks_read_snapshot(struct clocks *clocks, const struct packet *packet)
{
	AUTO_MESSAGE Pf__ClockSnapshot *snapshot = unpack_clock_snapshot(packet);
	/* The snapshots of a machine behind traced_relay come only inside these packets. */
	AUTO_MESSAGE Pf__RemoteClockSync *sync = remote_clock_sync_unpack(packet);

	add_mappings_from_snapshot(clocks, packet, snapshot);
	for (size_t i = 0; sync && i < sync->n_synced_clocks; i++)
		add_mappings_from_snapshot(clocks, packet, sync->synced_clocks[i]->client_clocks);
}

static int compare_by_clock(const struct clock_mapping *a, const struct clock_mapping *b)
{
	int order = COMPARE(a->machine, b->machine) ?: COMPARE(a->sequence, b->sequence);

	return order ?: COMPARE(a->from, b->from);
}

static int compare_by_clock_and_time(const void *first, const void *second)
{
	const struct clock_mapping *a = first, *b = second;
	int order = compare_by_clock(a, b) ?: COMPARE(a->from_time, b->from_time);

	return order ?: COMPARE(a->to_ns, b->to_ns);
}

void clocks_sort_mappings(struct clocks *clocks)
{
	SORT(clocks->mappings, clocks->mapping_count, compare_by_clock_and_time);
}

/* Uses the last snapshot before the time, or else the first one, as Perfetto does. */
static const struct clock_mapping *find_clock_mapping(const struct clocks *clocks,
						      const struct clock_mapping *wanted)
{
	size_t low = COUNT_WHILE(i, clocks->mapping_count,
				 compare_by_clock_and_time(&clocks->mappings[i], wanted) <= 0);

	if (low && compare_by_clock(&clocks->mappings[low - 1], wanted) == 0)
		return &clocks->mappings[low - 1];
	return low < clocks->mapping_count && compare_by_clock(&clocks->mappings[low], wanted) == 0
		       ? &clocks->mappings[low]
		       : NULL;
}

int64_t clocks_convert(const struct clocks *clocks, const struct packet *packet)
{
	return clocks_convert_time(clocks, packet, packet->timestamp);
}

int64_t clocks_convert_time(const struct clocks *clocks, const struct packet *packet, uint64_t time)
{
	uint32_t id = clocks_id_of(clocks, packet);

	for (int hop = 0; time && id != CLOCK_ID_BOOTTIME; hop++) {
		struct clock_mapping wanted = { packet->machine,
						clock_is_private_to_sequence(id) ? packet->sequence
										 : 0,
						id, .from_time = time, .to_ns = UINT64_MAX };
		const struct clock_mapping *mapping =
			hop < MAX_HOPS ? find_clock_mapping(clocks, &wanted) : NULL;

		if (!mapping)
			return 0;
		time = mapping->to_ns + (time - mapping->from_time) * mapping->unit_ns;
		id = mapping->to;
	}
	return time <= MAX_TRACE_TIME_NS ? (int64_t)time : 0;
}
