// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/scan_clock.h"

#include <math.h>
#include <sys/param.h>

#include "agent/energy/gap.h"
#include "base/clock.h"

/* The most that NTP slews a clock. */
#define MAX_DRIFT 500e-6
#define SYNC_POINTS 32
#define SYNC_PERIOD_NS NS_PER_S
/* Of this many batches that were waited for, one is taken to have come with no delay of note. */
#define READINGS_PER_SYNC 8
#define MAX_DOUBTED 3
#define WAKE_UP_NS NS_PER_MS
/* A correction stretches time, and energy with it, so it is made no faster than this. */
#define MAX_SLEW 1e-3
#define MAX_SLEWED_NS (50 * NS_PER_MS)

/* A driver stamps a scan, spends up to a period on reading it, and then it travels. */
static int64_t latency_of(const struct buffer_run *run)
{
	/* This is for the promptest of many, so one slow round trip says little. */
	int64_t usual_ns = MIN(run->greatest_round_trip_ns, 2 * run->least_round_trip_ns);

	return MAX(usual_ns, run->round_trip_ns) + run->period_ns + WAKE_UP_NS;
}

void scan_clock_init(struct scan_clock *clock, const char *name, const struct buffer_run *run,
		     bool readable)
{
	struct clock_way arrival = { "arrival of scans", run->least_round_trip_ns / 2,
				     latency_of(run) };

	*clock = (struct scan_clock){
		.clock = { random_uuid(), name, { .hz = 1e9, .max_drift = MAX_DRIFT } },
		.way = readable ? (struct clock_way){ "clock_gettime", NEVER, 0 } : arrival,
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

static void synchronize(struct scan_clock *clock, const struct sync_point *point, int64_t now)
{
	clock->stepped = timebase_sync(clock->timebase, point);
	clock->new_sync = *point;
	clock->has_new_sync = true;
	clock->synced_ns = now;
	clock->readings = clock->doubted = 0;
	clock->latency_ns = 0;
}

static bool contradicts(const struct scan_clock *clock, const struct sync_point *point)
{
	struct moment expected;

	return !timebase_convert(clock->timebase, point->ticks, &expected) ||
	       expected.ns - expected.uncertainty_ns > point->latest_ns ||
	       expected.ns + expected.uncertainty_ns < point->earliest_ns;
}

static void read_directly(struct scan_clock *clock)
{
	struct sync_point point = { .earliest_ns = now_ns() };

	point.ticks = clock_ns(clock->run->local_clock);
	point.latest_ns = now_ns();
	if (!contradicts(clock, &point) && point.latest_ns - clock->synced_ns < SYNC_PERIOD_NS)
		return;

	int64_t latency_ns = point.latest_ns - point.earliest_ns;

	clock->way.least_latency_ns = MIN(clock->way.least_latency_ns, latency_ns);
	clock->way.greatest_latency_ns = MAX(clock->way.greatest_latency_ns, latency_ns);
	synchronize(clock, &point, point.latest_ns);
}

/* Scans that all come later than they should may have met a slower link, or sat in a queue. */
static void take_best(struct scan_clock *clock, int64_t now)
{
	clock->best.earliest_ns = clock->best.latest_ns - clock->latency_ns;
	if (contradicts(clock, &clock->best)) {
		clock->doubted++;
		clock->readings = 0;
		clock->synced_ns = now;
	} else {
		synchronize(clock, &clock->best, now);
	}
}

/* A scan is surely older than its arrival. That it is not much older takes more to believe. */
static void read_by_arrival(struct scan_clock *clock, const struct delivery *delivery,
			    int64_t first_ticks, int64_t ticks, bool went_back)
{
	int64_t now = delivery->arrived_ns, latency_ns = latency_of(clock->run);
	struct sync_point point = { ticks, INT64_MIN, now };

	clock->latency_ns = MAX(clock->latency_ns, latency_ns);
	clock->way.greatest_latency_ns = MAX(clock->way.greatest_latency_ns, latency_ns);
	if (!clock->synced_ns) {
		point.earliest_ns =
			MIN(now - latency_ns, clock->run->opened_ns + (ticks - first_ticks));
		synchronize(clock, &point, now);
	} else if (went_back || contradicts(clock, &point)) {
		point.earliest_ns = delivery->asked_ns - latency_ns;
		synchronize(clock, &point, now);
	} else if (buffer_run_waited(clock->run, now - delivery->asked_ns)) {
		if (!clock->readings++ || now - ticks < clock->best.latest_ns - clock->best.ticks)
			clock->best = point;
		if (clock->readings >= READINGS_PER_SYNC &&
		    now - clock->synced_ns >= SYNC_PERIOD_NS)
			take_best(clock, now);
	}
}

bool scan_clock_is_lost(const struct scan_clock *clock)
{
	return clock->doubted >= MAX_DOUBTED;
}

/* Where the batch's last unbroken stretch begins. */
static size_t after_last_gap(const uint8_t *gaps, size_t count)
{
	while (--count && !gaps[count])
		continue;
	return count;
}

static bool goes_back(const uint8_t *gaps, size_t count)
{
	while (count && gaps[count - 1] != GAP_CLOCK_STEP)
		count--;
	return count;
}

int64_t scan_clock_convert(struct scan_clock *clock, const struct delivery *delivery,
			   int64_t *stamps, uint8_t *gaps, size_t count)
{
	int64_t ticks = stamps[count - 1];
	bool went_back = goes_back(gaps, count);
	struct moment end = {};
	size_t first = 0;
	double rate = 1;

	clock->has_new_sync = false;
	if (clock->readable)
		read_directly(clock);
	else
		read_by_arrival(clock, delivery, stamps[0], ticks, went_back);
	timebase_convert(clock->timebase, ticks, &end);

	int64_t elapsed = ticks - clock->last_ticks, error_ns = end.ns - clock->last.ns - elapsed;

	if (went_back ||
	    (clock->anchored &&
	     llabs(error_ns) > MAX_SLEWED_NS + end.uncertainty_ns + clock->last.uncertainty_ns)) {
		first = after_last_gap(gaps, count);
		gaps[first] = GAP_CLOCK_STEP;
	} else if (clock->anchored) {
		int64_t most_ns = (int64_t)((double)elapsed * MAX_SLEW);
		int64_t slew_ns = MAX(MIN(error_ns, most_ns), -most_ns);

		rate += (double)slew_ns / (double)elapsed;
		end.ns -= error_ns - slew_ns;
		end.uncertainty_ns += llabs(error_ns - slew_ns);
	}

	/* The scans between two ends are no more doubtful than the worse of them. */
	int64_t uncertainty_ns = MAX(end.uncertainty_ns, clock->last.uncertainty_ns);

	for (size_t i = 0; i < count; i++)
		stamps[i] = i < first ? 0 : end.ns - llround((double)(ticks - stamps[i]) * rate);
	clock->anchored = true;
	clock->last_ticks = ticks;
	clock->last = end;
	return uncertainty_ns;
}
