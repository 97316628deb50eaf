// SPDX-License-Identifier: Apache-2.0
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "proto/wire.h"
#include "proto/write/writer.h"
#include "tests/unit/unit.h"

enum {
	RAILS = 600,
	MAX_SEEN = 1024
};

/* Reads each block with no memory of any other, and refuses some. */
struct judge {
	struct sink sink;
	uint64_t random, samples;
	struct {
		uint64_t uuid;
		uint32_t index;
	} seen[MAX_SEEN];
	size_t seen_count;
};

static void see(struct judge *judge, uint64_t uuid, uint32_t index)
{
	assert_true(judge->seen_count < MAX_SEEN);
	judge->seen[judge->seen_count].uuid = uuid;
	judge->seen[judge->seen_count++].index = index;
}

static bool has_seen(const struct judge *judge, uint64_t uuid, uint32_t index)
{
	FOR_EACH(seen, judge->seen, judge->seen_count)
		if (seen->uuid == uuid && seen->index == index)
			return true;
	return false;
}

static void judge_rails(struct judge *judge, const Pf__PowerRails *rails)
{
	assert_true(rails->session_uuid && rails->n_energy_data);
	FOR_EACH(descriptor, rails->rail_descriptor, rails->n_rail_descriptor)
		see(judge, rails->session_uuid, (*descriptor)->index);
	FOR_EACH(energy, rails->energy_data, rails->n_energy_data)
		assert_true((*energy)->index < 256 &&
			    has_seen(judge, rails->session_uuid, (*energy)->index));
	judge->samples += rails->n_energy_data;
}

static int judge_block(struct sink *sink, const struct block *block)
{
	struct judge *judge = CONTAINER_OF(sink, struct judge, sink);

	assert_true(block->size <= sink->block_size);
	if (random_below(&judge->random, 5) == 0)
		return -ENOBUFS;

	Pf__Trace *trace = pf__trace__unpack(NULL, block->size, block->data);

	assert_non_null(trace);
	assert_int_equal(trace->n_packet, block->packet_count);
	judge->seen_count = 0;
	FOR_EACH(each, trace->packet, trace->n_packet) {
		const Pf__TracePacket *packet = *each;

		if (packet->data_case == PF__TRACE_PACKET__DATA_POWER_RAILS)
			judge_rails(judge, packet->power_rails);
		else if (packet->data_case == PF__TRACE_PACKET__DATA_TRACK_DESCRIPTOR)
			see(judge, packet->track_descriptor->uuid, 0);
		else
			assert_true(has_seen(judge, packet->track_event->track_uuid, 0));
	}
	pf__trace__free_unpacked(trace, NULL);
	return 0;
}

static void run(uint64_t seed, size_t block_size, size_t rail_count)
{
	struct judge judge = { { judge_block, FRAMING_FILE, block_size }, seed };
	struct writer *writer = writer_new(&judge.sink, "root");
	struct event event = { PF__TRACK_EVENT__TYPE__INSTANT, writer_add_track(writer, "child") };
	char name[EVENT_MAX_TEXT] = "";
	const uint64_t samples = 8000;
	int64_t time_ns = INT64_MAX / 2;

	memset(name, 'x', sizeof(name) - 1);
	for (size_t i = 0; i < rail_count; i++)
		writer_add_rail(writer, name + random_below(&seed, sizeof(name)), name, 100);
	event_add(&event, ARG_MESSAGE, name);
	for (uint64_t i = 0; i < samples; i++) {
		time_ns += random_below(&seed, rail_count) == 0;
		writer_write_sample(
			writer, i % rail_count, time_ns,
			(struct energy_sum){ UINT64_MAX >> random_below(&seed, 64),
					     (FJ_PER_UJ - 1) >> random_below(&seed, 32) });
		if (random_below(&seed, 2000) == 0)
			writer_write_event(writer, &event);
	}
	writer_set_wait_deadline(writer, INT64_MAX);
	assert_int_equal(writer_commit(writer), 0);
	assert_int_equal(judge.samples + writer_counts(writer)->dropped_samples, samples);
	writer_free(writer);
}

static void every_block_reads_alone_and_every_loss_is_counted(void **state)
{
	for (uint64_t seed = 1; seed <= 5; seed++) {
		run(seed * 7919, SINK_MIN_BLOCK, RAILS);
		run(seed * 7919, 32752, RAILS);
		run(seed * 7919, 65536, 1);
	}
}

static int count_chunk_packets(struct sink *sink, const struct block *block)
{
	struct wire rest = { block->data, block->data + block->size };
	size_t packets = 0;

	for (uint64_t size; wire_varint(&rest, &size); rest.at += size, packets++) {
		AUTO_MESSAGE Pf__TracePacket *packet =
			pf__trace_packet__unpack(NULL, size, rest.at);

		assert_true(packet && !packet->has_trusted_packet_sequence_id);
		assert_int_equal(packet->timestamp,
				 ++CONTAINER_OF(sink, struct judge, sink)->samples);
	}
	assert_int_equal(packets, block->packet_count);
	assert_in_range(packets, 1, SINK_MAX_PACKETS);
	return 0;
}

static void a_chunk_has_no_more_packets_than_its_header_can_count(void **state)
{
	struct judge judge = { { count_chunk_packets, FRAMING_CHUNK, 65536 } };
	struct writer *writer = writer_new(&judge.sink, "root");

	writer_add_rail(writer, "rail", "", 100);
	for (int64_t time_ns = 1; time_ns <= 3000; time_ns++)
		writer_write_sample(writer, 0, time_ns, (struct energy_sum){});
	assert_int_equal(writer_commit(writer), 0);
	assert_int_equal(judge.samples, 3000);
	writer_free(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_block_reads_alone_and_every_loss_is_counted),
		cmocka_unit_test(a_chunk_has_no_more_packets_than_its_header_can_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
