// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_clock.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/energy/gap.h"
#include "base/clock.h"
#include "base/random.h"

/* The most that NTP slews a clock. */
#define MAX_DRIFT 500e-6
#define SYNC_POINTS 32
#define SYNC_PERIOD_NS NS_PER_S
/* Of this many batches that we waited for, at least one is assumed to arrive without delay. */
#define READINGS_PER_SYNC 8
#define MAX_LATE_SYNCS 3
#define WAKE_UP_NS NS_PER_MS
/*
 * Correcting the clock stretches time and therefore energy, so the rate of correction is limited.
 */
#define MAX_SLEW 0.8e-3
#define MAX_SLEWED_NS (50 * NS_PER_MS)

/* A driver timestamps a scan, takes up to one period to read it, and then sends it to us. */
static int64_t max_latency_ns(const struct buffer_run *run)
{
	/* The bound is for the fastest of many batches, so one slow round trip is ignored. */
	int64_t usual_ns = MIN(run->greatest_round_trip_ns, 2 * run->least_round_trip_ns);

	return WAKE_UP_NS + (buffer_run_has_fd(run)
				     ? run->latency_ns
				     : MAX(usual_ns, run->round_trip_ns) + run->period_ns);
}

void scan_clock_init(struct scan_clock *clock, const char *name, const struct buffer_run *run,
		     bool readable)
{
	struct clock_read_method arrival = { "arrival of scans", run->least_round_trip_ns / 2,
					     max_latency_ns(run) };

	*clock = (struct scan_clock){
		.clock = { random_uuid(), name, { .hz = 1e9, .max_drift = MAX_DRIFT } },
		.way = readable ? (struct clock_read_method){ "clock_gettime", NEVER, 0 } : arrival,
		.run = run,
		.readable = readable,
	};
	clock->timebase = timebase_new(&clock->clock.rate, SYNC_POINTS);
}

void scan_clock_done(struct scan_clock *clock)
{
	timebase_free(clock->timebase);
	clock->timebase = NULL;
}

static void add_sync_point(struct scan_clock *clock, const struct sync_point *point, int64_t now)
{
	clock->stepped = timebase_sync(clock->timebase, point);
	clock->new_sync = *point;
	clock->has_new_sync = true;
	clock->synced_ns = now;
	clock->readings = clock->late_syncs = 0;
	clock->latency_ns = 0;
}

static bool contradicts_sync_points(const struct scan_clock *clock, const struct sync_point *point)
{
	struct moment expected;

	return !timebase_convert(clock->timebase, point->ticks, &expected) ||
	       expected.ns - expected.uncertainty_ns > point->latest_ns ||
	       expected.ns + expected.uncertainty_ns < point->earliest_ns;
}

static void sync_by_reading_clock(struct scan_clock *clock)
{
	struct sync_point point = { .earliest_ns = now_ns() };

	point.ticks = clock_ns(clock->run->local_clock);
	point.latest_ns = now_ns();
	if (!contradicts_sync_points(clock, &point) &&
	    point.latest_ns - clock->synced_ns < SYNC_PERIOD_NS)
		return;

	int64_t latency_ns = point.latest_ns - point.earliest_ns;

	clock->way.least_latency_ns = MIN(clock->way.least_latency_ns, latency_ns);
	clock->way.greatest_latency_ns = MAX(clock->way.greatest_latency_ns, latency_ns);
	add_sync_point(clock, &point, point.latest_ns);
}

/*
 * If even the best batch is late, the link slowed down or scans are queued, so do not sync to it.
 */
static void sync_to_least_delayed_batch(struct scan_clock *clock, int64_t now)
{
	clock->best.earliest_ns = clock->best.latest_ns - clock->latency_ns;
	if (contradicts_sync_points(clock, &clock->best)) {
		clock->late_syncs++;
		clock->readings = 0;
		clock->synced_ns = now;
	} else {
		add_sync_point(clock, &clock->best, now);
	}
}

/* A scan's arrival is an upper bound on its time. A tight lower bound needs several batches. */
static void sync_by_arrival_time(struct scan_clock *clock, const struct delivery *delivery,
				 int64_t first_ticks, int64_t ticks, bool went_back)
{
	int64_t now = delivery->arrived_ns, latency_ns = max_latency_ns(clock->run);
	struct sync_point point = { ticks, INT64_MIN, now };

	clock->latency_ns = MAX(clock->latency_ns, latency_ns);
	clock->way.greatest_latency_ns = MAX(clock->way.greatest_latency_ns, latency_ns);
	if (!clock->synced_ns) {
		point.earliest_ns = now - latency_ns;
		/* The start time is a lower bound too, but a useless one for a program's log. */
		if (clock->run->stamps != STAMPS_LOGGED)
			point.earliest_ns = MIN(point.earliest_ns,
						clock->run->opened_ns + (ticks - first_ticks));
		add_sync_point(clock, &point, now);
	} else if (went_back || contradicts_sync_points(clock, &point)) {
		point.earliest_ns = delivery->asked_ns - latency_ns;
		add_sync_point(clock, &point, now);
	} else if (buffer_run_has_fd(clock->run) ||
		   buffer_run_fetch_waited(clock->run, now - delivery->asked_ns)) {
		if (!clock->readings++ || now - ticks < clock->best.latest_ns - clock->best.ticks)
			clock->best = point;
		if (clock->readings >= READINGS_PER_SYNC &&
		    now - clock->synced_ns >= SYNC_PERIOD_NS)
			sync_to_least_delayed_batch(clock, now);
	}
}

bool scan_clock_has_lost_sync(const struct scan_clock *clock)
{
	return clock->late_syncs >= MAX_LATE_SYNCS;
}

/* Returns the index of the last scan that follows a gap, or 0 if there is none. */
static size_t index_after_last_gap(const uint8_t *gaps, size_t count)
{
	while (--count && !gaps[count])
		continue;
	return count;
}

int64_t scan_clock_convert(struct scan_clock *clock, const struct delivery *delivery,
			   int64_t *stamps, uint8_t *gaps, size_t count)
{
	int64_t ticks = stamps[count - 1];
	bool went_back = memchr(gaps, GAP_CLOCK_STEP, count);
	struct moment end = {};
	size_t first = 0;
	double rate = 1;

	clock->has_new_sync = false;
	if (clock->readable)
		sync_by_reading_clock(clock);
	else
		sync_by_arrival_time(clock, delivery, stamps[0], ticks, went_back);
	timebase_convert(clock->timebase, ticks, &end);

	int64_t elapsed = ticks - clock->last_ticks, error_ns = end.ns - clock->last.ns - elapsed;
	/*
	 * The last uncertainty includes the error that is left, which must not excuse a larger one.
	 */
	int64_t excused_ns =
		end.uncertainty_ns + MIN(clock->last.uncertainty_ns, clock->worst_uncertainty_ns);

	clock->worst_uncertainty_ns = MAX(clock->worst_uncertainty_ns, end.uncertainty_ns);
	if (went_back || (clock->has_last && llabs(error_ns) > MAX_SLEWED_NS + excused_ns)) {
		clock->worst_uncertainty_ns = end.uncertainty_ns;
		first = index_after_last_gap(gaps, count);
		gaps[first] = GAP_CLOCK_STEP;
	} else if (clock->has_last && elapsed <= 0) {
		/* Rows for different channels may share a stamp. */
		end.ns = clock->last.ns + elapsed;
		end.uncertainty_ns += llabs(error_ns);
	} else if (clock->has_last) {
		int64_t max_slew_ns = (int64_t)((double)elapsed * MAX_SLEW);
		int64_t slew_ns = MAX(MIN(error_ns, max_slew_ns), -max_slew_ns);

		rate += (double)slew_ns / (double)elapsed;
		end.ns -= error_ns - slew_ns;
		end.uncertainty_ns += llabs(error_ns - slew_ns);
	}

	/* Scans between the ends of two batches get the larger of those two uncertainties. */
	int64_t uncertainty_ns = MAX(end.uncertainty_ns, clock->last.uncertainty_ns);

	for (size_t i = 0; i < count; i++)
		stamps[i] = i < first ? 0 : end.ns - llround((double)(ticks - stamps[i]) * rate);
	clock->has_last = true;
	clock->last_ticks = ticks;
	clock->last = end;
	return uncertainty_ns;
}
