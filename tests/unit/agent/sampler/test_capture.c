// SPDX-License-Identifier: Apache-2.0
/* A meter with a descriptor, from its fetches to its rails' points, on a simulated clock. */
#include <poll.h>
#include <string.h>

#include "agent/sampler/active_meter.h"
#include "tests/unit/unit.h"

#define START_NS (1000 * NS_PER_S)
#define PERIOD_NS (100 * NS_PER_US)
#define WATT INT64_C(1000000000)
#define NONE SCAN_NO_VALUE

enum {
	CHANNELS = 2,
	BATCH = 64,
};

/* Channel 0 is a power, and channel 1 a counter unless the scans are counted. */
static struct rig {
	int64_t now_ns;
	struct active_meter *active;
	struct ring ring;
	enum stamps stamps;
	/* The scans that wait to be fetched, and the error that follows them. */
	struct row {
		int64_t stamp, values[CHANNELS];
	} * rows;
	size_t row_count, row_capacity, fetched;
	int error, starts;
	struct result {
		struct point first, last;
		unsigned points, gaps;
		/* The time in gaps, and the latest gap's cause and start. */
		int64_t gap_ns, gap_start_ns;
		enum gap_cause cause;
	} results[CHANNELS];
} rig;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
typeof(clock_gettime) __wrap_clock_gettime;
typeof(clock_nanosleep) __wrap_clock_nanosleep;
typeof(poll) __wrap_poll;

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = timespec_from_ns(rig.now_ns);
	return 0;
}

int __wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
			   struct timespec *left)
{
	return 0;
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static int start(struct buffer *buffer, const struct buffer_request *request, struct undo_log *undo)
{
	buffer->run = (struct buffer_run){ rig.stamps == STAMPS_COUNTED ? PERIOD_NS : 0, BATCH,
					   .stamps = rig.stamps, .latency_ns = 4 * NS_PER_MS };
	rig.starts++;
	return rig.error;
}

static ssize_t fetch(struct buffer *buffer, const struct scans *scans)
{
	size_t count = MIN(rig.row_count - rig.fetched, BATCH);

	for (size_t i = 0; i < count; i++, rig.fetched++) {
		scans->stamps[i] = rig.rows[rig.fetched].stamp;
		memcpy(&scans->values[i * CHANNELS], rig.rows[rig.fetched].values,
		       sizeof(rig.rows->values));
	}
	return (ssize_t)count ?: rig.error;
}

static void stop(struct buffer *buffer, struct undo_log *undo)
{
}

static void collect(void *context, const struct point *points, size_t count)
{
	FOR_EACH(point, points, count) {
		struct result *result = &rig.results[point->rail];

		if (point->flags & POINT_GAP_START)
			continue;
		if (point->gap && result->points) {
			result->gaps++;
			result->gap_ns += point->time_ns - result->last.time_ns;
			result->gap_start_ns = result->last.time_ns - START_NS;
			result->cause = point->gap;
		}
		result->last = *point;
		if (!result->points++)
			result->first = *point;
	}
}

/* Runs the session's step, if one is due by that time since the start. */
static void step_at(int64_t time_ns)
{
	struct meter_session *session = rig.active->session;

	rig.now_ns = START_NS + time_ns;
	if (session->due_ns > rig.now_ns)
		return;
	meter_session_step(session, &session->request);
	active_meter_publish_scans_and_events(rig.active, &rig.ring);
	ring_drain(&rig.ring, collect, NULL);
}

static void begin(enum stamps stamps)
{
	static const struct meter_ops meter_ops = {};
	static const struct buffer_ops ops = { start, fetch, NULL, stop };
	struct meter *meter = meter_new(sizeof(*meter), &meter_ops, "test", &(struct device){});
	struct rail_request request = { NS_PER_S, true, { .gain = 1, .max_power_w = 100 } };

	meter->buffer = buffer_new(sizeof(struct buffer), &ops, meter);
	meter_add_channel(meter, &(struct channel){ "a", .method = METHOD_POWER });
	meter_add_channel(meter, &(struct channel){ "b", .method = stamps == STAMPS_COUNTED
									   ? METHOD_POWER
									   : METHOD_COUNTER });
	rig = (struct rig){ START_NS, active_meter_new(meter), .stamps = stamps };
	ring_resize(&rig.ring, 65536);
	for (uint32_t i = 0; i < CHANNELS; i++) {
		rig.active->pollers[i].rail = i;
		energy_set_channel(&rig.active->pollers[i].energy, &meter->channels[i]);
		poller_set_request(&rig.active->pollers[i], &request, START_NS);
	}
	active_meter_set_request(rig.active, (struct rail_request[]){ request, request }, true);
	step_at(0);
}

static int end(void **state)
{
	meter_session_step(rig.active->session, &(struct meter_request){ .closing = true });
	active_meter_free(rig.active);
	ring_done(&rig.ring);
	free(rig.rows);
	return 0;
}

static void queue(int64_t stamp, int64_t first, int64_t second)
{
	PUSH(rig.rows, rig.row_count, rig.row_capacity) = (struct row){ stamp, { first, second } };
}

/* Returns the mean over the time outside gaps. */
static double watts(size_t channel)
{
	const struct result *result = &rig.results[channel];

	return (double)(result->last.forward_uj - result->first.forward_uj) * 1e3 /
	       (double)(result->last.time_ns - result->first.time_ns - result->gap_ns);
}

static void assert_last_time(size_t channel, int64_t time_ns)
{
	const struct point *last = &rig.results[channel].last;

	assert_true(llabs(last->time_ns - START_NS - time_ns) <=
		    point_uncertainty_ns(last->uncertainty));
}

static void slow_rows_for_different_channels_share_their_arrival(void **state)
{
	begin(STAMPS_ARRIVAL);
	for (int64_t s = 0; s <= 100; s += 10) {
		queue(0, 2 * WATT, NONE);
		queue(0, NONE, 7000000 + s * 3000000);
		step_at(s * NS_PER_S);
		step_at((s + 9) * NS_PER_S);
	}
	for (size_t i = 0; i < CHANNELS; i++) {
		assert_int_equal(rig.results[i].last.time_ns, START_NS + 100 * NS_PER_S);
		assert_int_equal(rig.results[i].last.forward_uj, (2 + i) * 100000000);
		assert_int_equal(rig.results[i].gaps, 0);
	}
}

static void rows_that_come_in_bursts_are_spread_and_say_so(void **state)
{
	begin(STAMPS_ARRIVAL);
	queue(0, WATT, NONE);
	step_at(0);
	for (int64_t s = 4; s <= 20; s += 4) {
		for (int row = 0; row < 200; row++)
			queue(0, row == 100 ? 51 * WATT : WATT, NONE);
		step_at(s * NS_PER_S);
	}
	assert_int_equal(rig.results[0].points, 1001);
	assert_float_equal(watts(0), 1.25, 1e-6);
	assert_true(point_uncertainty_ns(rig.results[0].last.uncertainty) > 3980 * NS_PER_MS);
}

static void logged_stamps_keep_their_spacing_however_the_rows_arrive(void **state)
{
	begin(STAMPS_LOGGED);
	for (int64_t row = 1; row <= 600; row++) {
		int64_t time_ns = row * 100 * NS_PER_MS;

		queue(1700000000 * NS_PER_S + time_ns, row % 30 == 7 ? 31 * WATT : WATT, NONE);
		if (row % 30 == 0)
			step_at(time_ns + NS_PER_MS);
		queue(1700000000 * NS_PER_S + time_ns, NONE, row * 500000);
		if (row % 30 == 0)
			step_at(time_ns + 2 * NS_PER_MS);
	}
	assert_int_equal(rig.results[0].points + rig.results[1].points, 1200);
	assert_int_equal(rig.results[0].gaps + rig.results[1].gaps, 0);
	assert_float_equal(watts(0), 2, 4e-3);
	assert_float_equal(watts(1), 5, 5e-3);
	assert_last_time(0, 60 * NS_PER_S);
}

static void stamps_coarser_than_the_rows_give_way_to_arrival(void **state)
{
	begin(STAMPS_LOGGED);
	for (int64_t row = 1; row <= 50; row++) {
		queue(row / 10 * NS_PER_S, WATT, NONE);
		step_at(row * 100 * NS_PER_MS);
	}
	assert_int_equal(rig.results[0].points, 50);
	assert_last_time(0, 5 * NS_PER_S);
}

static void clock_that_is_set_back_or_runs_slow_leaves_a_gap(void **state)
{
	begin(STAMPS_LOGGED);
	for (int64_t s = 1; s <= 20; s++) {
		queue((s <= 10 ? 3600 + s : s) * NS_PER_S, WATT, NONE);
		step_at(s * NS_PER_S);
	}
	assert_int_equal(rig.results[0].gaps, 1);
	assert_int_equal(rig.results[0].cause, GAP_CLOCK_STEP);
	assert_last_time(0, 20 * NS_PER_S);
	for (int64_t s = 21; s <= 200; s++) {
		queue(20 * NS_PER_S + (s - 20) * 990 * NS_PER_MS, WATT, NONE);
		step_at(s * NS_PER_S);
	}
	assert_true(rig.results[0].last.time_ns > START_NS + 199700 * NS_PER_MS);
	assert_int_equal(rig.starts, 1);
}

static void channel_that_pauses_has_a_gap_of_its_own(void **state)
{
	begin(STAMPS_ARRIVAL);
	for (int64_t s = 0; s <= 30; s++) {
		queue(0, s > 10 && s < 20 ? NONE : WATT, s * 1000000);
		step_at(s * NS_PER_S);
	}
	assert_int_equal(rig.results[0].cause, GAP_NO_DATA);
	assert_int_equal(rig.results[0].last.forward_uj, 20000000);
	assert_int_equal(rig.results[1].gaps, 0);
}

static void rows_that_queued_up_during_a_pause_keep_their_spacing(void **state)
{
	begin(STAMPS_ARRIVAL);
	for (int64_t s = 0; s <= 30; s++) {
		queue(0, WATT, NONE);
		if (s <= 10 || s >= 17)
			step_at(s * NS_PER_S);
	}
	assert_int_equal(rig.results[0].gaps, 0);
	assert_int_equal(rig.results[0].last.forward_uj, 30000000);
}

static void silence_is_a_gap_and_then_a_restart(void **state)
{
	begin(STAMPS_ARRIVAL);
	for (int64_t s = 0; s <= 60; s++) {
		if (s <= 10 || s >= 50)
			queue(0, WATT, NONE);
		step_at(s * NS_PER_S);
		assert_int_equal(rig.active->session->events.warnings.count, s >= 16);
	}
	assert_int_equal(rig.starts, 2);
	assert_int_equal(rig.results[0].cause, GAP_STALL);
	assert_int_equal(rig.results[0].gap_ns, 40 * NS_PER_S);
}

static void last_rows_are_kept_and_retries_back_off(void **state)
{
	begin(STAMPS_ARRIVAL);
	queue(0, WATT, 0);
	step_at(0);
	for (int row = 0; row < BATCH; row++)
		queue(0, WATT, NONE);
	rig.error = -METER_GONE;
	for (int64_t ms = 1000; ms < 100000; ms += 50)
		step_at(ms * NS_PER_MS);
	assert_int_equal(rig.results[0].points, 1 + BATCH);
	assert_in_range(rig.starts, 15, 20);
	rig.error = 0;
	for (int64_t s = 100; s <= 112; s++) {
		step_at(s * NS_PER_S);
		if (rig.active->session->capturing)
			queue(0, WATT, NONE);
	}
	assert_int_equal(rig.results[0].cause, GAP_REMOVED);
	assert_float_equal(watts(0), 1, 1e-6);
}

/* Sends `ms` of scans every 5 ms from `from_ms` on, and returns the next scan's number. */
static int64_t count_scans(int64_t number, int64_t from_ms, int64_t ms, int scans_per_step)
{
	for (int64_t at_ms = from_ms + 5; at_ms <= from_ms + ms; at_ms += 5) {
		for (int i = 0; i < scans_per_step; i++)
			queue(++number * PERIOD_NS, WATT, WATT);
		step_at(at_ms * NS_PER_MS + at_ms % 3 * NS_PER_MS);
	}
	return number;
}

/* While we are stalled, the first 50 ms are queued and the next 150 ms are lost. */
static void uncounted_loss_is_placed_around_the_queued_scans(void **state)
{
	begin(STAMPS_COUNTED);

	int64_t number = count_scans(0, 0, 1000, 50);

	while (number < 10500)
		queue(++number * PERIOD_NS, WATT, WATT);
	count_scans(number, 1200, 2000, 50);
	assert_int_equal(rig.results[0].gaps, 1);
	assert_int_equal(rig.results[0].cause, GAP_OVERRUN);
	assert_in_range(rig.results[0].gap_start_ns, 995 * NS_PER_MS, 1005 * NS_PER_MS);
	assert_in_range(rig.results[0].gap_ns, 200 * NS_PER_MS, 210 * NS_PER_MS);
	assert_last_time(0, 3200 * NS_PER_MS);
}

static void backlog_that_clears_slowly_is_no_loss(void **state)
{
	begin(STAMPS_COUNTED);
	count_scans(count_scans(count_scans(0, 0, 1000, 50), 1500, 1000, 75), 2500, 1000, 50);
	assert_int_equal(rig.results[0].gaps, 0);
	assert_int_equal(rig.results[0].points, 35000);
}

static void steady_loss_keeps_most_scans_and_the_time(void **state)
{
	begin(STAMPS_COUNTED);
	count_scans(0, 0, 10000, 49);
	assert_true(rig.results[0].points > 90000);
	assert_true(rig.results[0].gap_ns > 180 * NS_PER_MS);
	assert_in_range(rig.results[0].last.time_ns - START_NS, 9400 * NS_PER_MS,
			10000 * NS_PER_MS);
	assert_float_equal(watts(0), 1, 1e-6);
}

/* Each delay looks like a loss of 40 ms, which is too little for a clock step by itself. */
static void delays_that_pass_for_losses_do_not_add_up(void **state)
{
	int64_t number = 0;

	begin(STAMPS_COUNTED);
	for (int64_t ms = 0; ms < 80000; ms += 2000) {
		number = count_scans(number, ms, 1000, 50);
		number = count_scans(number, ms + 1040, 960, 50);
		for (int i = 0; i < 400; i++)
			queue(++number * PERIOD_NS, WATT, WATT);
		assert_in_range(rig.results[0].last.time_ns, rig.now_ns - 100 * NS_PER_MS,
				rig.now_ns + 100 * NS_PER_MS);
	}
	assert_true(rig.results[0].points > 0.9 * 800000);
	assert_float_equal(watts(0), 1, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(slow_rows_for_different_channels_share_their_arrival,
					  end),
		cmocka_unit_test_teardown(rows_that_come_in_bursts_are_spread_and_say_so, end),
		cmocka_unit_test_teardown(logged_stamps_keep_their_spacing_however_the_rows_arrive,
					  end),
		cmocka_unit_test_teardown(stamps_coarser_than_the_rows_give_way_to_arrival, end),
		cmocka_unit_test_teardown(clock_that_is_set_back_or_runs_slow_leaves_a_gap, end),
		cmocka_unit_test_teardown(channel_that_pauses_has_a_gap_of_its_own, end),
		cmocka_unit_test_teardown(rows_that_queued_up_during_a_pause_keep_their_spacing,
					  end),
		cmocka_unit_test_teardown(silence_is_a_gap_and_then_a_restart, end),
		cmocka_unit_test_teardown(last_rows_are_kept_and_retries_back_off, end),
		cmocka_unit_test_teardown(uncounted_loss_is_placed_around_the_queued_scans, end),
		cmocka_unit_test_teardown(backlog_that_clears_slowly_is_no_loss, end),
		cmocka_unit_test_teardown(steady_loss_keeps_most_scans_and_the_time, end),
		cmocka_unit_test_teardown(delays_that_pass_for_losses_do_not_add_up, end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
