// SPDX-License-Identifier: Apache-2.0
/*
 * usage: big_trace SAMPLES [shuffled] >FILE
 *
 * Writes 16 rails at 1 kHz, where rail N draws N watts. "shuffled" writes the seconds out of order.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "proto/write/file_sink.h"
#include "proto/write/writer.h"

enum {
	RAILS = 16,
	RATE_HZ = 1000,
	/* A prime, so that stepping by it visits every second once. */
	STRIDE = 7919,
};

int main(int argc, char **argv)
{
	struct output_file file;
	struct file_sink sink;

	if (argc < 2 || output_file_open(&file, "-", NULL) < 0)
		return 2;
	file_sink_init(&sink, &file, false);

	int64_t seconds = strtoll(argv[1], NULL, 10) / RAILS / RATE_HZ;
	struct writer *writer = writer_new(&sink.sink, "railtrace");

	for (int rail = 1; rail <= RAILS; rail++) {
		AUTO_FREE char *name = xasprintf("rail%d", rail);

		writer_add_rail(writer, name, "benchmark", RATE_HZ);
	}
	for (int64_t i = 0; i < seconds; i++) {
		int64_t first_ms = (argc > 2 ? i * STRIDE % seconds : i) * RATE_HZ;

		for (int64_t ms = first_ms; ms < first_ms + RATE_HZ; ms++)
			for (size_t rail = 0; rail < RAILS; rail++)
				writer_write_sample(
					writer, rail, NS_PER_S + ms * NS_PER_MS,
					(struct energy_sum){ (uint64_t)ms * 1000 * (rail + 1) });
	}
	writer_commit(writer);
	writer_free(writer);
	file_sink_done(&sink);
	return output_file_close(&file) < 0;
}
