// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/poller.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "tests/unit/unit.h"

#define PERIOD_NS (10 * NS_PER_MS)
#define START_NS (100 * NS_PER_S)

/* A 1 W rail, and all that has come out of its ring. */
struct bench {
	struct poller poller;
	struct ring ring;
	struct point points[32];
	size_t count;
};

static int set_up(void **state)
{
	struct bench *bench = *state = xcalloc(1, sizeof(*bench));
	struct rail_request request = { PERIOD_NS, true, { .gain = 1, .max_power_w = 10 } };

	ring_resize(&bench->ring, 4);
	energy_set_channel(&bench->poller.energy, &(struct channel){ .method = METHOD_POWER });
	poller_set_request(&bench->poller, &request, START_NS);
	return 0;
}

static int tear_down(void **state)
{
	ring_done(&((struct bench *)*state)->ring);
	free(*state);
	return 0;
}

static void collect(void *context, const struct point *points, size_t count)
{
	struct bench *bench = context;

	FOR_EACH(point, points, count)
		bench->points[bench->count++] = *point;
}

static void read_at(struct bench *bench, int64_t time_ns, int error)
{
	struct attempt attempt = { time_ns, time_ns, time_ns, error,
				   .reading = { 1000000000, time_ns } };

	poller_add_attempt(&bench->poller, &bench->ring, &attempt);
}

static void full_ring_loses_detail_but_neither_energy_nor_gaps(void **state)
{
	struct bench *bench = *state;

	for (int i = 0; i < 10; i++)
		read_at(bench, START_NS + i * PERIOD_NS, i == 6 ? -EIO : 0);
	ring_drain(&bench->ring, collect, bench);
	read_at(bench, START_NS + 10 * PERIOD_NS, 0);
	ring_drain(&bench->ring, collect, bench);

	assert_int_equal(bench->count, 5);
	assert_true(bench->points[4].flags & POINT_AFTER_OVERRUN);
	assert_int_equal(bench->points[4].gap, GAP_READ_ERROR);
	/* Ten periods of 10 mJ, less the two beside the failed read. */
	assert_in_range(bench->points[4].forward_uj, 80000 - 1, 80000);
}

static void missed_deadlines_are_not_made_up(void **state)
{
	struct bench *bench = *state;

	read_at(bench, START_NS, 0);
	read_at(bench, START_NS + 5 * PERIOD_NS + NS_PER_MS, 0);
	ring_drain(&bench->ring, collect, bench);
	assert_int_equal(bench->points[1].flags, POINT_AFTER_MISS);
	assert_int_equal(bench->poller.due_ns, START_NS + 6 * PERIOD_NS);
}

/* A counter's first change is held until the next reading confirms it. */
static void deadlines_missed_after_a_held_reading_are_not_forgotten(void **state)
{
	struct bench *bench = *state;
	const int periods[] = { 0, 1, 20 };

	energy_set_channel(&bench->poller.energy, &(struct channel){ .method = METHOD_COUNTER });
	FOR_EACH(count, periods, COUNT_OF(periods)) {
		int64_t time_ns = START_NS + *count * PERIOD_NS;
		struct attempt attempt = { time_ns, time_ns, time_ns,
					   .reading = { INT64_C(10000) * (*count + 1), time_ns } };

		poller_add_attempt(&bench->poller, &bench->ring, &attempt);
		assert_int_equal(bench->poller.holding, *count == 1);
	}
	ring_drain(&bench->ring, collect, bench);
	assert_int_equal(bench->count, 3);
	assert_true(bench->points[2].flags & POINT_AFTER_MISS);
}

static void reads_keep_half_a_period_apart(void **state)
{
	struct bench *bench = *state;

	read_at(bench, START_NS + PERIOD_NS - 1, 0);
	assert_int_equal(bench->poller.due_ns, START_NS + PERIOD_NS - 1 + PERIOD_NS / 2);
}

static void ring_keeps_its_points_in_order_when_resized(void **state)
{
	struct bench *bench = *state;

	for (int i = 0; i < 7; i++) {
		read_at(bench, START_NS + i * PERIOD_NS, 0);
		if (i == 2)
			ring_drain(&bench->ring, collect, bench);
	}
	ring_resize(&bench->ring, 1);
	ring_resize(&bench->ring, 64);
	ring_drain(&bench->ring, collect, bench);
	assert_int_equal(bench->count, 7);
	for (int i = 0; i < 7; i++)
		assert_int_equal(bench->points[i].time_ns, START_NS + i * PERIOD_NS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(full_ring_loses_detail_but_neither_energy_nor_gaps,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(missed_deadlines_are_not_made_up, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			deadlines_missed_after_a_held_reading_are_not_forgotten, set_up, tear_down),
		cmocka_unit_test_setup_teardown(reads_keep_half_a_period_apart, set_up, tear_down),
		cmocka_unit_test_setup_teardown(ring_keeps_its_points_in_order_when_resized, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
