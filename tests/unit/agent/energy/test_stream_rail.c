// SPDX-License-Identifier: Apache-2.0
#include <errno.h>

#include "agent/energy/stream_rail.h"
#include "base/clock.h"
#include "tests/unit/unit.h"

static int refuse_block(struct sink *sink, const struct block *block)
{
	return -ENOBUFS;
}

/* Returns whether the gap makes the rail's description due. */
static bool add_gap(struct stream_rail *rail, int64_t time_ns)
{
	rail->undescribed = false;
	stream_rail_add_point(rail, &(struct point){ time_ns, time_ns, .gap = GAP_OVERRUN });
	return rail->undescribed;
}

static void count_of_gaps_is_kept_current_once_a_block_is_dropped(void **state)
{
	struct sink full = { refuse_block, FRAMING_FILE, SINK_MIN_BLOCK };
	struct writer *writer = writer_new(&full, "test");
	struct rail_spec spec = { .subsystem = "test" };
	struct stream_rail *rail = stream_rail_new(writer, &spec, "rail", NS_PER_MS);
	int64_t time_ns = NS_PER_S;

	add_gap(rail, time_ns++);
	assert_false(add_gap(rail, time_ns++));
	while (!writer_counts(writer)->dropped_blocks)
		add_gap(rail, time_ns++);
	assert_true(add_gap(rail, time_ns));
	stream_rail_free(rail);
	writer_free(writer);
}

static void rail_that_a_gap_started_early_keeps_every_deadline(void **state)
{
	struct sink full = { refuse_block, FRAMING_FILE, SINK_MIN_BLOCK };
	struct writer *writer = writer_new(&full, "test");
	struct rail_spec spec = { .subsystem = "test" };
	struct stream_rail *rail = stream_rail_new(writer, &spec, "rail", NS_PER_MS);

	rail->waiting = true;
	stream_rail_add_point(rail, &(struct point){ .flags = POINT_GAP_START, .gap = GAP_STALL });
	for (int64_t ms = 1; ms <= 4; ms++)
		stream_rail_add_point(rail, &(struct point){ ms * NS_PER_MS, ms * NS_PER_MS });
	stream_rail_begin(rail);
	assert_int_equal(rail->forward.stats.samples, 4);
	stream_rail_free(rail);
	writer_free(writer);
}

static void scans_from_before_the_stream_are_left_out(void **state)
{
	struct sink full = { refuse_block, FRAMING_FILE, SINK_MIN_BLOCK };
	struct writer *writer = writer_new(&full, "test");
	struct rail_spec spec = { .subsystem = "test", .scan_period_ns = NS_PER_S };
	struct stream_rail *rail = stream_rail_new(writer, &spec, "rail", NS_PER_S);

	rail->joined_ns = 10 * NS_PER_S + 1;
	rail->scan_period_ns = EVERY_SCAN;
	stream_rail_add_point(rail, &(struct point){ .flags = POINT_GAP_START, .gap = GAP_STALL });
	/* 2 W since the first second. The scans of seconds 10 to 13 belong to the stream. */
	for (int64_t s = 1; s <= 13; s++)
		stream_rail_add_point(rail, &(struct point){ s * NS_PER_S, s * NS_PER_S,
							     .forward_uj = (uint64_t)s * 2000000,
							     .flags = POINT_SCAN });
	assert_int_equal(rail->forward.stats.samples, 4);
	assert_int_equal(rail->forward.stats.last.uj, 3 * 2000000);
	stream_rail_free(rail);
	writer_free(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(count_of_gaps_is_kept_current_once_a_block_is_dropped),
		cmocka_unit_test(rail_that_a_gap_started_early_keeps_every_deadline),
		cmocka_unit_test(scans_from_before_the_stream_are_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
