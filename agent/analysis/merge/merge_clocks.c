// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/merge_clocks.h"

#include "base/alloc.h"
#include "base/order.h"
#include "proto/trace.pb-c.h"

#define BUILT_IN_CLOCKS 64

struct snapshot {
	uint32_t machine;
	uint64_t boot_ns;
	Pf__ClockSnapshot *message;
};

struct snapshots {
	struct snapshot *all;
	size_t count, capacity;
};

/* Returns NULL unless the packet is a snapshot with BOOTTIME and only built-in clocks. */
static Pf__ClockSnapshot *unpack_built_in_snapshot(const struct packet *packet, uint64_t *boot_ns)
{
	if (packet->kind != PACKET_CLOCK_SNAPSHOT)
		return NULL;

	Pf__ClockSnapshot *message = WIRE_UNPACK(clock_snapshot, packet->payload);
	bool built_in = true;

	*boot_ns = 0;
	for (size_t i = 0; message && i < message->n_clocks; i++) {
		built_in &= message->clocks[i]->clock_id < BUILT_IN_CLOCKS;
		if (message->clocks[i]->clock_id == CLOCK_ID_BOOTTIME)
			*boot_ns = message->clocks[i]->timestamp;
	}
	if (built_in && *boot_ns)
		return message;
	pf__clock_snapshot__free_unpacked(message, NULL);
	return NULL;
}

bool is_built_in_snapshot(const struct packet *packet)
{
	AUTO_MESSAGE Pf__ClockSnapshot *message =
		unpack_built_in_snapshot(packet, &(uint64_t){ 0 });

	return message;
}

static void collect_snapshot(void *context, const struct packet *packet)
{
	struct snapshots *snapshots = context;
	struct snapshot snapshot = { packet->machine };

	snapshot.message = unpack_built_in_snapshot(packet, &snapshot.boot_ns);
	if (snapshot.message)
		PUSH(snapshots->all, snapshots->count, snapshots->capacity) = snapshot;
}

static int by_machine_and_time(const void *first, const void *second)
{
	const struct snapshot *a = first, *b = second;

	return COMPARE(a->machine, b->machine) ?: COMPARE(a->boot_ns, b->boot_ns);
}

static void append_snapshot_packet(const struct snapshot *snapshot, uint32_t sequence,
				   struct bytes *out)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	snapshot->message->has_primary_trace_clock = true;
	snapshot->message->primary_trace_clock = CLOCK_ID_BOOTTIME;
	packet.has_trusted_packet_sequence_id = true;
	packet.trusted_packet_sequence_id = sequence;
	packet.has_machine_id = snapshot->machine != 0;
	packet.machine_id = snapshot->machine;
	packet.data_case = PF__TRACE_PACKET__DATA_CLOCK_SNAPSHOT;
	packet.clock_snapshot = snapshot->message;
	wire_put_message(out, TRACE_PACKET_FIELD, &packet.base);
}

int merge_clock_snapshots(struct trace_index *const *inputs, size_t count, uint32_t sequence,
			  struct bytes *out)
{
	struct snapshots snapshots = {};
	int error = 0;

	for (size_t i = 0; i < count && !error; i++)
		error = trace_index_packets(inputs[i], collect_snapshot, &snapshots);
	SORT(snapshots.all, snapshots.count, by_machine_and_time);
	FOR_EACH(snapshot, snapshots.all, snapshots.count)
		if (snapshot == snapshots.all || by_machine_and_time(snapshot - 1, snapshot) != 0)
			append_snapshot_packet(snapshot, sequence, out);
	FOR_EACH(snapshot, snapshots.all, snapshots.count)
		pf__clock_snapshot__free_unpacked(snapshot->message, NULL);
	free(snapshots.all);
	return error;
}
