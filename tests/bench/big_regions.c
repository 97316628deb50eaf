// SPDX-License-Identifier: Apache-2.0
/*
 * usage: big_regions REGIONS RATE_HZ [distinct] [shuffled] [unending] >FILE
 *
 * Writes 16 rails, where rail N draws N watts, and 1,000 regions a second. Each of four threads
 * handles a request every 20 ms, with four stages inside it. One more region spans the whole trace.
 * tests/fixtures/many_regions.py computes the same regions.
 *
 * "distinct" gives each region its own name and set. "shuffled" writes the seconds out of order.
 * "unending" ends every region with the one that spans the trace.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "proto/write/file_sink.h"
#include "proto/write/writer.h"

enum {
	RAILS = 16,
	REGIONS_PER_S = 1000,
	THREADS = 4,
	/* A prime, so that stepping by it visits every second once. */
	STRIDE = 7919,
};

static const char *const names[] = { "request", "parse", "look up", "render", "send" };
static bool distinct, shuffled, unending;
static int64_t seconds;

static void write_region(struct writer *writer, uint64_t id, const char *name, const char *set,
			 int64_t start_ns, int64_t end_ns, int64_t items)
{
	struct event begin = { PF__TRACK_EVENT__TYPE__SLICE_BEGIN, .time_ns = start_ns,
			       .name = name };
	struct event end = { PF__TRACK_EVENT__TYPE__SLICE_END, .time_ns = end_ns, .name = name };

	event_add(&begin, ARG_ID, id);
	event_add(&begin, ARG_SET, set);
	writer_write_mark(writer, &begin, id);
	event_add(&end, ARG_ID, id);
	event_add(&end, ARG_SET, set);
	event_add(&end, ARG_START_NS, start_ns);
	if (items)
		event_add(&end, ARG_ITEMS, items);
	writer_write_mark(writer, &end, id);
}

static void write_numbered_region(struct writer *writer, int64_t number)
{
	int64_t request = number / 5, stage = number % 5, thread = request % THREADS;
	int64_t start_us = 5000 * request + (stage ? 3000 * stage : 0) + 100;
	int64_t length_us = stage ? 1500 + number % 997 : 15000 + number % 4999;
	/* A hash, so that the order of the names is not that of the times. */
	uint32_t tag = (uint32_t)number * 2654435761U;
	AUTO_FREE char *name =
		distinct ? xasprintf("%s %08" PRIx32, names[stage], tag) : xstrdup(names[stage]);
	AUTO_FREE char *set = distinct ? xasprintf("client %08" PRIx32, tag)
			      : stage  ? NULL
				       : xasprintf("thread %" PRId64, thread);

	write_region(writer, (uint64_t)((thread + 1) << 32 | number), name, set,
		     NS_PER_S + 1000 * start_us,
		     unending ? seconds * NS_PER_S : NS_PER_S + 1000 * (start_us + length_us),
		     stage ? 0 : 1 + request % 8);
}

int main(int argc, char **argv)
{
	struct output_file file;
	struct file_sink sink;

	if (argc < 3 || output_file_open(&file, "-", NULL) < 0)
		return 2;
	file_sink_init(&sink, &file, false);
	FOR_EACH(word, argv + 3, argc - 3) {
		distinct |= text_equal(*word, "distinct");
		shuffled |= text_equal(*word, "shuffled");
		unending |= text_equal(*word, "unending");
	}

	int64_t count = strtoll(argv[1], NULL, 10), rate_hz = strtoll(argv[2], NULL, 10);
	struct writer *writer = writer_new(&sink.sink, "railtrace");

	/* The last second has only the ends of some regions. */
	seconds = count / REGIONS_PER_S + 2;
	for (int rail = 1; rail <= RAILS; rail++) {
		AUTO_FREE char *name = xasprintf("rail%d", rail);

		writer_add_rail(writer, name, "benchmark", (uint32_t)rate_hz);
	}
	write_region(writer, 1, "whole run", NULL, NS_PER_S, seconds * NS_PER_S, 0);
	for (int64_t i = 0; i < seconds; i++) {
		int64_t second = shuffled ? i * STRIDE % seconds : i;

		for (int64_t tick = second * rate_hz; tick < (second + 1) * rate_hz; tick++) {
			int64_t us = tick * 1000000 / rate_hz;

			for (size_t rail = 0; rail < RAILS; rail++)
				writer_write_sample(
					writer, rail, NS_PER_S + 1000 * us,
					(struct energy_sum){ (uint64_t)us * (rail + 1) });
		}
		for (int64_t number = second * REGIONS_PER_S;
		     number < (second + 1) * REGIONS_PER_S && number < count; number++)
			write_numbered_region(writer, number);
	}
	writer_commit(writer);
	writer_free(writer);
	file_sink_done(&sink);
	return output_file_close(&file) < 0;
}
