// SPDX-License-Identifier: Apache-2.0
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "agent/clock/timebase.h"
#include "base/clock.h"
#include "tests/unit/unit.h"

#define START_NS (5000 * NS_PER_S)
#define HOUR_NS (3600 * NS_PER_S)
#define SINCE_1970_NS (1800000000 * NS_PER_S)
#define LEAST_LATENCY_NS (200 * NS_PER_US)
#define GREATEST_LATENCY_NS (5 * NS_PER_MS)
#define CAPACITY 64

static const struct tick_rate nanoseconds = { 1e9, 0, 500e-6 };

/* A simulated clock, and what is learned of it. */
struct rig {
	uint64_t random;
	struct tick_rate rate;
	int64_t start_ticks;
	double drift;
	/* The drift swings by this much either way, as a sine, and jumps by that at that time. */
	double swing, swing_period_s, jump, jump_s;
	struct timebase *timebase;
};

static struct rig rig_new(uint64_t seed, struct tick_rate rate, int64_t start_ticks)
{
	return (struct rig){ .random = seed * 0x9e3779b97f4a7c15,
			     .rate = rate,
			     .start_ticks = start_ticks,
			     .drift = seed % 2 ? 100e-6 : -100e-6,
			     .swing_period_s = 1,
			     .timebase = timebase_new(&rate, CAPACITY) };
}

static int64_t between(struct rig *rig, int64_t low, int64_t high)
{
	return low + (int64_t)random_below(&rig->random, (uint64_t)(high - low + 1));
}

static int64_t ticks_at(const struct rig *rig, int64_t time_ns)
{
	double s = seconds_from_ns(time_ns - START_NS), turn = 2 * M_PI / rig->swing_period_s;
	double shown_s = s * (1 + rig->drift) + rig->swing * sin(s * turn) / turn +
			 rig->jump * fmax(s - rig->jump_s, 0);

	return rig->start_ticks + (int64_t)floor(shown_s * rig->rate.hz);
}

/* The clock is read at that time, anywhere within a round trip. */
static bool ask(struct rig *rig, int64_t time_ns)
{
	int64_t latency_ns = between(rig, LEAST_LATENCY_NS, GREATEST_LATENCY_NS);
	int64_t asked_ns = time_ns - between(rig, 0, latency_ns);

	return timebase_sync(rig->timebase, &(struct sync_point){ ticks_at(rig, time_ns), asked_ns,
								  asked_ns + latency_ns });
}

/* The stamp arrives unasked, and only the limits of its delay are known. */
static bool hear(struct rig *rig, int64_t time_ns)
{
	int64_t heard_ns = time_ns + between(rig, LEAST_LATENCY_NS, GREATEST_LATENCY_NS);

	return timebase_sync(rig->timebase, &(struct sync_point){ ticks_at(rig, time_ns),
								  heard_ns - GREATEST_LATENCY_NS,
								  heard_ns - LEAST_LATENCY_NS });
}

/* Fails unless the truth is within the uncertainty, and gives that. */
static int64_t check_ticks(const struct rig *rig, int64_t ticks, int64_t time_ns)
{
	struct moment moment;

	assert_true(timebase_convert(rig->timebase, ticks, &moment));
	assert_in_range(imaxabs(moment.ns - time_ns), 0, moment.uncertainty_ns);
	return moment.uncertainty_ns;
}

static int64_t check(const struct rig *rig, int64_t time_ns)
{
	return check_ticks(rig, ticks_at(rig, time_ns), time_ns);
}

/* Reads once a second and checks in between. Gives the greatest uncertainty after a minute. */
static int64_t follow(struct rig *rig, bool (*read)(struct rig *, int64_t), int seconds)
{
	int64_t worst_ns = 0;

	for (int second = 0; second < seconds; second++) {
		int64_t time_ns = START_NS + second * NS_PER_S;

		assert_false(read(rig, time_ns));
		check(rig, between(rig, START_NS - NS_PER_S, time_ns));
		check(rig, between(rig, time_ns, time_ns + 100 * NS_PER_S));

		int64_t uncertainty_ns = check(rig, time_ns + NS_PER_S);

		if (second >= 60)
			worst_ns = MAX(worst_ns, uncertainty_ns);
	}
	return worst_ns;
}

static int64_t follow_many(const char *name, bool (*read)(struct rig *, int64_t), uint64_t seeds)
{
	int64_t worst_ns = 0, sum_ns = 0;

	for (uint64_t seed = 1; seed <= seeds; seed++) {
		struct rig rig = rig_new(seed, nanoseconds,
					 seed % 3 ? SINCE_1970_NS : START_NS + 7 * HOUR_NS);
		int64_t uncertainty_ns = follow(&rig, read, 120);
		double drift, doubt;

		assert_true(timebase_drift(rig.timebase, &drift, &doubt));
		assert_true(fabs(drift - rig.drift) <= doubt && doubt < 50e-6);
		worst_ns = MAX(worst_ns, uncertainty_ns);
		sum_ns += uncertainty_ns;
		timebase_free(rig.timebase);
	}
	print_message("%s: a run's greatest uncertainty is %.2f ms on average, %.2f ms at worst\n",
		      name, (double)sum_ns / (double)seeds / 1e6, (double)worst_ns / 1e6);
	return worst_ns;
}

static void round_trips_give_under_a_millisecond_after_a_minute(void **state)
{
	assert_in_range(follow_many("round trips", ask, 300), 1, NS_PER_MS - 1);
}

static void delayed_stamps_converge_too(void **state)
{
	assert_in_range(follow_many("delayed stamps", hear, 300), 1, 2 * NS_PER_MS);
}

static void wander_up_to_the_stated_limits_stays_within_bounds(void **state)
{
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct rig rig = rig_new(seed, nanoseconds, SINCE_1970_NS);

		rig.swing_period_s = (double)between(&rig, 20, 2000);
		rig.swing = 0.99 * TIMEBASE_DRIFT_CHANGE * rig.swing_period_s / (2 * M_PI);
		rig.jump = (seed & 2 ? 0.99 : -0.99) * TIMEBASE_RATE_JUMP;
		rig.jump_s = (double)between(&rig, 1, 900);
		assert_in_range(follow(&rig, ask, 1000), 1, NS_PER_MS - 1);
		timebase_free(rig.timebase);
	}
}

static void exact_points_far_apart_leave_room_for_wander(void **state)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct rig rig = rig_new(seed, nanoseconds, SINCE_1970_NS);

		rig.swing_period_s = (double)between(&rig, 20, 2000);
		rig.swing = 0.99 * TIMEBASE_DRIFT_CHANGE * rig.swing_period_s / (2 * M_PI);
		rig.jump = 0.99 * TIMEBASE_RATE_JUMP;
		rig.jump_s = (double)between(&rig, 1, 300);
		/* In no order. */
		for (int i = 0; i < 8; i++) {
			int64_t time_ns = START_NS + between(&rig, 0, 300 * NS_PER_S);
			struct sync_point point = { ticks_at(&rig, time_ns), time_ns, time_ns };

			assert_false(timebase_sync(rig.timebase, &point));
			assert_in_range(check(&rig, time_ns), 1, 10);
			for (int j = 0; j < 20; j++)
				check(&rig, START_NS + between(&rig, -NS_PER_S, 400 * NS_PER_S));
		}
		timebase_free(rig.timebase);
	}
}

static void one_point_grows_by_the_greatest_drift(void **state)
{
	struct rig rig = rig_new(1, nanoseconds, SINCE_1970_NS);
	struct moment moment;

	assert_false(timebase_convert(rig.timebase, 0, &moment));
	timebase_sync(rig.timebase,
		      &(struct sync_point){ SINCE_1970_NS, START_NS - 1000, START_NS + 1000 });
	assert_true(timebase_convert(rig.timebase, SINCE_1970_NS + 2 * NS_PER_S + 1, &moment));
	assert_in_range(moment.ns, START_NS + 2 * NS_PER_S, START_NS + 2 * NS_PER_S + 2);
	/* 2 s at 500 ppm, and the point's own microsecond. */
	assert_in_range(moment.uncertainty_ns, 1001000, 1002000);
	assert_false(timebase_drift(rig.timebase, &(double){ 0 }, &(double){ 0 }));
	timebase_free(rig.timebase);
}

/* Many points that are open on one side, and now and then a round trip. */
static bool read_lopsided(struct rig *rig, int64_t time_ns)
{
	int64_t ticks = ticks_at(rig, time_ns), near_ns = between(rig, 0, NS_PER_MS);
	struct sync_point points[] = { { ticks, INT64_MIN, time_ns + near_ns },
				       { ticks, time_ns - near_ns, INT64_MAX },
				       { ticks, time_ns - 3 * NS_PER_S, time_ns + near_ns } };

	if (time_ns == START_NS)
		return timebase_sync(rig->timebase, &points[rig->random % 2]) || ask(rig, time_ns);
	return between(rig, 0, 9) ? timebase_sync(rig->timebase, &points[between(rig, 0, 2)])
				  : ask(rig, time_ns);
}

static void points_that_are_wide_on_one_side_still_help(void **state)
{
	assert_in_range(follow_many("lopsided", read_lopsided, 50), 1, NS_PER_MS - 1);
}

static void a_slow_counter_is_unwrapped_across_absences(void **state)
{
	/* It wraps every 2 s. */
	struct rig rig = rig_new(1, (struct tick_rate){ 32768, 65536, 200e-6 }, 65000);
	int64_t time_ns = START_NS;

	for (int i = 0; i < 2000; i++) {
		int64_t ticks = ticks_at(&rig, time_ns);
		int64_t about_ns = time_ns + between(&rig, -400 * NS_PER_MS, 400 * NS_PER_MS);

		assert_int_equal(
			timebase_unwrap_ticks(rig.timebase, (uint64_t)ticks % 65536, about_ns),
			ticks);
		assert_false(timebase_sync(rig.timebase,
					   &(struct sync_point){ ticks, time_ns, time_ns }));
		/* A tick lasts 30.5 us. */
		assert_in_range(check(&rig, time_ns), 15258, 30600);
		check(&rig, time_ns + between(&rig, 0, NS_PER_MS));
		time_ns += between(&rig, 0, i % 50 ? NS_PER_S : 300 * NS_PER_S);
	}
	timebase_free(rig.timebase);
}

static void a_step_starts_a_segment(void **state)
{
	static const int64_t steps_ns[] = { 20 * NS_PER_MS, -20 * NS_PER_MS, HOUR_NS,
					    -HOUR_NS,	    -30 * NS_PER_S,  -SINCE_1970_NS };

	for (uint64_t seed = 1; seed <= 120; seed++) {
		struct rig rig = rig_new(seed, nanoseconds, SINCE_1970_NS), old = rig;
		int64_t step_ns = steps_ns[seed / 2 % 6], last_ns = START_NS + 69 * NS_PER_S;
		int64_t stepped_ns = last_ns + between(&rig, 0, 900 * NS_PER_MS);

		follow(&rig, ask, 70);
		rig.start_ticks += step_ns;
		assert_true(ask(&rig, last_ns + NS_PER_S));
		check(&rig, between(&rig, stepped_ns, last_ns + NS_PER_S));
		if (step_ns > -NS_PER_S) {
			check(&old, between(&rig, last_ns, stepped_ns));
			assert_in_range(check(&old, last_ns - NS_PER_S), 1, NS_PER_MS);
		}
		for (int second = 2; second < 70; second++) {
			assert_false(ask(&rig, last_ns + second * NS_PER_S));
			check(&rig, last_ns + (second + 1) * NS_PER_S);
		}
		assert_in_range(check(&rig, last_ns + 70 * NS_PER_S), 1, NS_PER_MS);
		timebase_free(rig.timebase);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(round_trips_give_under_a_millisecond_after_a_minute),
		cmocka_unit_test(delayed_stamps_converge_too),
		cmocka_unit_test(wander_up_to_the_stated_limits_stays_within_bounds),
		cmocka_unit_test(exact_points_far_apart_leave_room_for_wander),
		cmocka_unit_test(one_point_grows_by_the_greatest_drift),
		cmocka_unit_test(points_that_are_wide_on_one_side_still_help),
		cmocka_unit_test(a_slow_counter_is_unwrapped_across_absences),
		cmocka_unit_test(a_step_starts_a_segment),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
