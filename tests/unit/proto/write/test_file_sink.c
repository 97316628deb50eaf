// SPDX-License-Identifier: Apache-2.0
/* Through a pipe that is full, every sample is read, queued or counted as dropped. */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "proto/read/reader.h"
#include "proto/write/file_sink.h"
#include "proto/write/writer.h"
#include "tests/unit/unit.h"

enum {
	SAMPLES = 100000,
	QUEUE_LIMIT = 256 * 1024,
};

static void count_samples(void *count, const struct packet *packet)
{
	struct wire payload = packet->payload;

	while (packet->kind == PACKET_POWER_RAILS &&
	       power_rails_next_energy(&payload, &(struct energy_data){}))
		++*(uint64_t *)count;
}

static void check_accounts(bool compress)
{
	struct output_file file;
	struct file_sink sink;
	uint64_t received = 0;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_true(fcntl(ends[1], F_SETPIPE_SZ, 64 * 1024) > 0);

	AUTO_FREE char *path = descriptor_path(ends[1]);

	assert_int_equal(output_file_open(&file, path, NULL), 0);
	close(ends[1]);
	file_sink_init(&sink, &file, compress);
	sink.queue_limit = QUEUE_LIMIT;

	struct writer *writer = writer_new(&sink.sink, "test");
	size_t rail = writer_add_rail(writer, "cpu", "test", 1000);

	for (int64_t i = 1; i <= SAMPLES; i++)
		writer_write_sample(writer, rail, i * 1000003,
				    (struct energy_sum){ (uint64_t)(i * i) });
	assert_in_range(sink.queued_bytes, QUEUE_LIMIT - sink.sink.block_size, QUEUE_LIMIT);
	sink.queue_limit = SIZE_MAX;
	assert_int_equal(writer_commit(writer), 0);

	uint64_t queued = file_sink_queued_samples(&sink);
	uint64_t dropped = writer_counts(writer)->dropped_samples;

	writer_free(writer);
	file_sink_done(&sink);
	assert_int_equal(output_file_close(&file), 0);
	assert_int_equal(
		reader_visit_packets(ends[0], &(struct reader_visitor){ count_samples }, &received),
		0);
	close(ends[0]);
	assert_true(received && queued && dropped);
	assert_int_equal(received + queued + dropped, SAMPLES);
}

static void plain_samples_are_all_accounted_for(void **state)
{
	check_accounts(false);
}

static void compressed_samples_are_all_accounted_for(void **state)
{
	check_accounts(true);
}

/* `merge` passes on packets that are larger than a block, and than the buffer. */
static void buffered_blocks_of_any_size_arrive_in_order(void **state)
{
	static const size_t sizes[] = { 1, 65490, 700001, 700001, 262144, 3 };
	static uint8_t sent[2000000], received[sizeof(sent)];
	FILE *temporary = tmpfile();
	struct output_file file = { .fd = fileno(temporary) };
	struct file_sink sink;
	size_t total = 0;

	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = (uint8_t)(i % 251);
	file_sink_init(&sink, &file, false);
	sink.buffers = true;
	FOR_EACH(size, sizes, COUNT_OF(sizes)) {
		struct block block = { sent + total, *size };

		assert_int_equal(sink.sink.write(&sink.sink, &block), 0);
		assert_true(sink.buffer.size < 256 * 1024UL);
		total += *size;
	}
	file_sink_flush(&sink);
	file_sink_done(&sink);
	assert_int_equal(pread(file.fd, received, sizeof(received), 0), total);
	assert_memory_equal(received, sent, total);
	fclose(temporary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_samples_are_all_accounted_for),
		cmocka_unit_test(compressed_samples_are_all_accounted_for),
		cmocka_unit_test(buffered_blocks_of_any_size_arrive_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
