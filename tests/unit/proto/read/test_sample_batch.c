// SPDX-License-Identifier: Apache-2.0
/* Whatever the bytes, batches must hold what parsing every packet gives. */
#include <string.h>

#include "base/alloc.h"
#include "proto/read/sample_batch.h"
#include "tests/unit/unit.h"

struct shape {
	unsigned samples, bits, first_index;
	bool has_fj, has_uuid, sequence_first;
};

static uint64_t random_bits(unsigned bits)
{
	static uint64_t seed = 1;

	return random_below(&seed, UINT64_MAX) >> (64 - bits);
}

static void put_and_free(struct bytes *out, uint32_t number, struct bytes *message)
{
	wire_put_bytes(out, number, message->data, message->size);
	bytes_done(message);
}

static void put_packet(struct bytes *out, const struct shape *shape)
{
	struct bytes packet = {}, rails = {}, sample = {};

	for (unsigned i = 0; i < shape->samples; i++) {
		wire_put_number(&sample, ENERGY_INDEX, shape->first_index + i);
		wire_put_number(&sample, ENERGY_VALUE, random_bits(shape->bits));
		if (shape->has_fj && random_bits(1))
			wire_put_number(&sample, ENERGY_FJ, random_bits(32) % FJ_PER_UJ);
		put_and_free(&rails, RAILS_ENERGY, &sample);
	}
	if (shape->has_uuid)
		wire_put_number(&rails, RAILS_UUID, 0xfedcba9876543210);
	wire_put_number(&packet, PACKET_TIMESTAMP, random_bits(shape->bits + 6));
	if (shape->sequence_first)
		wire_put_number(&packet, PACKET_SEQUENCE, 1234);
	put_and_free(&packet, PACKET_POWER_RAILS, &rails);
	wire_put_number(&packet, PACKET_CLOCK, CLOCK_ID_BOOTTIME);
	put_and_free(out, TRACE_PACKET_FIELD, &packet);
}

static void list_sample(struct bytes *list, const struct packet *packet,
			const struct packet_sample *sample)
{
	const struct energy_data *energy = &sample->energy;
	const uint64_t fields[] = {
		sample->timestamp, sample->offset,
		energy->index,	   energy->sum.uj,
		energy->sum.fj,	   energy->has_timestamp_ms ? 1 + energy->timestamp_ms : 0,
		packet->clock,	   packet->sequence,
		packet->machine,   packet->session_uuid,
	};

	bytes_append(list, fields, sizeof(fields));
}

static void list_batch(void *list, const struct sample_batch *batch)
{
	assert_in_range(batch->count, 1, SAMPLE_BATCH_SIZE);
	FOR_EACH(sample, batch->samples, batch->count)
		list_sample(list, batch->packet, sample);
}

/* Lists the samples up to the first malformed packet. Returns how many packets it parsed. */
static size_t list_samples(struct wire trace, bool in_batches, struct bytes *list)
{
	struct wire rest = trace;
	struct wire_field field;
	struct packet packet;
	size_t parsed = 0;

	for (const uint8_t *at = rest.at; wire_next(&rest, &field) && *at == TRACE_PACKET_TAG &&
					  packet_parse(field.bytes, &packet);
	     at = rest.at, parsed++) {
		struct packet_sample sample = { packet.timestamp, (size_t)(at - trace.at) };

		packet.offset = sample.offset;
		if (packet.kind != PACKET_POWER_RAILS)
			continue;
		if (in_batches)
			rest.at += sample_batch_decode(
				&packet, rest.end, (size_t)(rest.at - trace.at), list_batch, list);
		while (!in_batches && power_rails_next_energy(&packet.payload, &sample.energy))
			list_sample(list, &packet, &sample);
	}
	return parsed;
}

/* Returns how many packets were not taken as repeats. */
static size_t check_same_samples(const struct bytes *trace)
{
	/* A copy of the exact size, so that the sanitizer sees any read past its end. */
	AUTO_FREE uint8_t *copy = memcpy(xcalloc(trace->size, 1), trace->data, trace->size);
	struct wire wire = { copy, copy + trace->size };
	struct bytes expected = {}, found = {};
	size_t parsed = list_samples(wire, true, &found);

	list_samples(wire, false, &expected);
	assert_int_equal(found.size, expected.size);
	assert_true(!found.size || memcmp(found.data, expected.data, found.size) == 0);
	bytes_done(&expected);
	bytes_done(&found);
	return parsed;
}

static struct bytes trace_of(const struct shape *shape, unsigned packets)
{
	struct bytes trace = {};

	while (packets--)
		put_packet(&trace, shape);
	return trace;
}

static void long_runs_are_parsed_only_at_their_ends(void **state)
{
	static const unsigned widths[] = { 1, 2, 16, 255, 256 };

	FOR_EACH(width, widths, COUNT_OF(widths)) {
		struct bytes trace = trace_of(&(struct shape){ *width, 56, 0, true, true, true },
					      5 + 1500 / *width);

		assert_in_range(check_same_samples(&trace), 1, 3);
		bytes_done(&trace);
	}
}

static void wider_packets_and_larger_values_are_the_same(void **state)
{
	static const struct shape shapes[] = {
		{ 257, 20 }, { 1500, 57 }, { 3, 58 }, { 3, 8, 16382 }, { 0, 8 }
	};

	FOR_EACH(shape, shapes, COUNT_OF(shapes)) {
		struct bytes trace = trace_of(shape, 8);

		check_same_samples(&trace);
		bytes_done(&trace);
	}
}

static void any_flipped_bit_has_the_same_effect(void **state)
{
	for (unsigned i = 0; i < 16; i++) {
		struct bytes trace =
			trace_of(&(struct shape){ 1 + i % 3, 1 + 11 * i % 56, i & 8 ? 127 : 0,
						  i & 1, i & 2, i & 4 },
				 9);

		for (size_t bit = 0; bit < 8 * trace.size / 3; bit++) {
			trace.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
			check_same_samples(&trace);
			trace.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
		}
		bytes_done(&trace);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_runs_are_parsed_only_at_their_ends),
		cmocka_unit_test(wider_packets_and_larger_values_are_the_same),
		cmocka_unit_test(any_flipped_bit_has_the_same_effect),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
