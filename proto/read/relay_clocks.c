// SPDX-License-Identifier: Apache-2.0
#include "proto/read/relay_clocks.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "proto/read/clocks.h"

#define MAX_MACHINES 1024

/* traced_relay starts a round trip this often. */
#define ROUND_PERIOD_NS (30 * NS_PER_S)
/* Small enough that sums of uncertainties cannot overflow. */
#define MAX_UNCERTAINTY_NS (INT64_C(1) << 52)

/* The relay read its clock and sent the value, and then the host read its own. */
struct sync_message {
	int64_t client_ns, host_ns;
};

void relay_clocks_done(struct relay_clocks *clocks)
{
	free(clocks->all);
}

const struct relay_clock *relay_clocks_find(const struct relay_clocks *clocks, uint32_t machine)
{
	FOR_EACH(clock, clocks->all, clocks->count)
		if (clock->machine == machine)
			return clock;
	return NULL;
}

static struct relay_clock *find_or_add_relay_clock(struct relay_clocks *clocks, uint32_t machine,
						   const struct sync_message *first)
{
	struct relay_clock *clock = (struct relay_clock *)relay_clocks_find(clocks, machine);
	int64_t offset_ns = first->host_ns - first->client_ns;

	if (clock || clocks->count == MAX_MACHINES)
		return clock;
	APPEND(clocks->all, clocks->count) =
		(struct relay_clock){ machine, offset_ns, offset_ns, offset_ns };
	return &clocks->all[clocks->count - 1];
}

/* Times were read in this order: `ping` on client, then host; `update` on client, then host. */
static void update_offset_from_round_trip(struct relay_clock *clock,
					  const struct sync_message *ping,
					  const struct sync_message *update)
{
	int64_t least_ns = ping->host_ns - update->client_ns;
	int64_t first_ns = ping->host_ns - ping->client_ns;
	int64_t second_ns = update->host_ns - update->client_ns;
	int64_t most_ns = MIN(first_ns, second_ns);
	int64_t offset_ns = (least_ns + (first_ns + second_ns) / 2) / 2;

	if (!clock->rounds++)
		clock->offset_ns = clock->least_ns = clock->most_ns = offset_ns;
	clock->offset_ns += (offset_ns - clock->offset_ns) / (int64_t)clock->rounds;
	clock->least_ns = MIN(clock->least_ns, least_ns);
	clock->most_ns = MAX(clock->most_ns, most_ns);
}

void relay_clocks_add_packet(struct relay_clocks *clocks, const struct packet *packet)
{
	AUTO_MESSAGE Pf__RemoteClockSync *sync = remote_clock_sync_unpack(packet);
	struct sync_message ping = {};

	for (size_t i = 0; sync && i < sync->n_synced_clocks; i++) {
		const Pf__RemoteClockSync__SyncedClocks *pair = sync->synced_clocks[i];
		struct sync_message message = {
			clock_snapshot_ns(pair->client_clocks, CLOCK_ID_BOOTTIME),
			clock_snapshot_ns(pair->host_clocks, CLOCK_ID_BOOTTIME),
		};
		struct relay_clock *clock =
			message.client_ns && message.host_ns
				? find_or_add_relay_clock(clocks, packet->machine, &message)
				: NULL;
		int64_t pause_ns = message.client_ns - ping.client_ns;

		if (clock && ping.client_ns && pause_ns >= 0 && pause_ns < ROUND_PERIOD_NS) {
			update_offset_from_round_trip(clock, &ping, &message);
			ping = (struct sync_message){};
		} else if (clock) {
			ping = message;
		}
	}
}

bool relay_clocks_are_comparable(const struct relay_clocks *clocks, uint32_t a, uint32_t b)
{
	return a == b ||
	       ((!a || relay_clocks_find(clocks, a)) && (!b || relay_clocks_find(clocks, b)));
}

int64_t relay_clock_uncertainty_ns(const struct relay_clock *clock)
{
	int64_t ns = MAX(clock->offset_ns - clock->least_ns, clock->most_ns - clock->offset_ns);

	return MIN(ns, MAX_UNCERTAINTY_NS);
}
