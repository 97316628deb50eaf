// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/battery/bursts.h"

#include <math.h>
#include <sys/param.h>

#include "agent/analysis/battery/histogram.h"
#include "base/clock.h"

/* A burst exceeds the floor by this many standard deviations of its noise, and by this share. */
#define THRESHOLD_DEVIATIONS 6
#define MIN_RISE 0.25
/* It lasts for as long as the power is above this fraction of the way to that threshold. */
#define EDGE_FRACTION (1.0 / 3)
#define MAX_ITERATIONS 64
/* A decay lifts the floor by more than this factor, and is over for this share of the time. */
#define MAX_FLOOR_LIFT 2
#define MIN_TIME_SETTLED (1.0 / 3)
/* If the power stays on the floor for fewer steps than this, the threshold lies in the noise. */
#define MIN_STEPS_ON_FLOOR 3
/* Bursts are joined if the pause between them is this many times shorter than the usual sleep. */
#define SLEEP_PER_PAUSE 50

struct power_levels {
	struct histogram *histogram;
	int64_t measured_ns, zero_ns, zero_run_ns, longest_zero_ns;
};

static void add_level(void *context, const struct drain_step *step)
{
	struct power_levels *levels = context;
	int64_t ns = step->end_ns - step->start_ns;

	levels->measured_ns += ns;
	if (step->watts)
		histogram_add(levels->histogram, step->watts, (double)ns);
	else
		levels->zero_ns += ns;
	levels->zero_run_ns = step->watts ? 0 : levels->zero_run_ns + ns;
	levels->longest_zero_ns = MAX(levels->longest_zero_ns, levels->zero_run_ns);
}

struct threshold {
	double median_w, watts;
};

/*
 * Starts with the lowest `fraction` of the time, and raises the threshold until it is clear of the
 * noise of all that lies below it. So the floor need not take up most of the time. With
 * `lower_half`, only the levels below the median count as noise.
 */
static struct threshold raise_threshold(const struct histogram *levels, double fraction,
					bool lower_half)
{
	struct threshold threshold = { .watts = histogram_quantile(levels, fraction, INFINITY) };

	for (int i = 0; i < MAX_ITERATIONS; i++) {
		double limit = threshold.watts, median = histogram_quantile(levels, 0.5, limit);
		double low = histogram_quantile(levels, 0.16, limit);
		double high = histogram_quantile(levels, 0.84, limit);
		double deviation = lower_half ? median - low : (high - low) / 2;

		threshold.median_w = median;
		threshold.watts =
			median + fmax(THRESHOLD_DEVIATIONS * deviation, MIN_RISE * fabs(median));
		if (!(threshold.watts > limit))
			break;
	}
	return threshold;
}

/*
 * A slow decay after each burst passes for noise in the upper half, and would lift the floor. Hum
 * also has a narrow lowest level, but spends little time there.
 */
static void choose_threshold(struct bursts *bursts, const struct histogram *levels, double fraction)
{
	struct threshold both = raise_threshold(levels, fraction, false);
	struct threshold lower = raise_threshold(levels, fraction, true);
	bool lifted = lower.median_w > 0 && both.median_w > MAX_FLOOR_LIFT * lower.median_w &&
		      histogram_quantile(levels, MIN_TIME_SETTLED, INFINITY) <= lower.watts;

	bursts->median_w = lifted ? lower.median_w : both.median_w;
	bursts->threshold_w = lifted ? lower.watts : both.watts;
}

struct detector {
	struct bursts *bursts;
	double edge_w;
	/* The end of the last step. */
	int64_t time_ns;
	/* No steps means that no burst is open. */
	struct burst open;
	int64_t count, steps, steps_on_floor, burst_ns;
};

static void close_burst(struct detector *detector, bool is_cut)
{
	struct burst *burst = &detector->open;

	burst->cut_end = is_cut;
	if (burst->steps && burst->peak_w > detector->bursts->threshold_w) {
		spool_write(&detector->bursts->all, burst, sizeof(*burst));
		detector->count++;
		detector->steps_on_floor -= burst->steps;
		detector->burst_ns += burst->end_ns - burst->start_ns;
	}
	burst->steps = 0;
}

static void detect_bursts(void *context, const struct drain_step *step)
{
	struct detector *detector = context;
	struct bursts *bursts = detector->bursts;
	struct burst *burst = &detector->open;
	bool after_hole = step->start_ns != detector->time_ns;
	double joules = step->watts * seconds_from_ns(step->end_ns - step->start_ns);

	if (after_hole || step->watts <= detector->edge_w)
		close_burst(detector, after_hole);
	if (step->watts > detector->edge_w) {
		if (!burst->steps)
			*burst = (struct burst){ step->start_ns,
						 .measured_before_ns = bursts->measured_ns,
						 .joules_before = bursts->joules,
						 .peak_w = step->watts, .cut_start = after_hole };
		burst->end_ns = step->end_ns;
		burst->joules += joules;
		burst->peak_w = MAX(burst->peak_w, step->watts);
		burst->steps++;
	}
	detector->steps++;
	detector->steps_on_floor++;
	detector->time_ns = step->end_ns;
	bursts->measured_ns += step->end_ns - step->start_ns;
	bursts->joules += joules;
}

/* A suspend is only one step, so the floor's time in steps of the mean length counts too. */
static bool stays_on_floor(const struct detector *detector)
{
	double burst_share = (double)detector->burst_ns / (double)detector->bursts->measured_ns;
	double steps =
		fmax((double)detector->steps_on_floor, (1 - burst_share) * (double)detector->steps);

	return steps >= MIN_STEPS_ON_FLOOR * (double)detector->count;
}

/* A meter with coarse steps has several distinct levels of noise, so this may take a few tries. */
static int detect_above_noise(struct bursts *bursts, struct drain *drain,
			      const struct histogram *levels)
{
	static const double fractions[] = { 0.05, 0.25, 0.5, 0.75, 0.9 };

	FOR_EACH(fraction, fractions, COUNT_OF(fractions)) {
		bursts_done(bursts);
		*bursts = (struct bursts){};
		choose_threshold(bursts, levels, *fraction);

		struct detector detector = {
			bursts,
			bursts->median_w + EDGE_FRACTION * (bursts->threshold_w - bursts->median_w),
		};
		int error = drain_visit(drain, detect_bursts, &detector);

		close_burst(&detector, true);
		if (error || stays_on_floor(&detector))
			return error;
	}
	return 0;
}

/* Returns the time from one burst to the next, or NEVER if there is a hole between them. */
static int64_t pause_ns(const struct burst *burst, const struct burst *next)
{
	bool has_hole = next->start_ns - burst->start_ns !=
			next->measured_before_ns - burst->measured_before_ns;

	return has_hole || !burst->steps ? NEVER : next->start_ns - burst->end_ns;
}

/* Returns the length of pause that three quarters of the time in pauses exceeds, or NAN. */
static double usual_sleep_s(struct bursts *bursts)
{
	AUTO_FREE struct histogram *pauses = histogram_new();
	struct burst last = {};

	FOR_EACH_BURST(burst, bursts)
	{
		int64_t ns = pause_ns(&last, &burst);

		if (ns != NEVER)
			histogram_add(pauses, seconds_from_ns(ns), (double)ns);
		last = burst;
	}
	return histogram_quantile(pauses, 0.25, INFINITY);
}

/* One wake-up often has several peaks, such as a measurement and then a transmission. */
static int join_close_bursts(struct bursts *bursts)
{
	double max_pause_s = usual_sleep_s(bursts) / SLEEP_PER_PAUSE;
	struct spool joined = {};
	struct burst last = {};

	FOR_EACH_BURST(burst, bursts)
	{
		if (seconds_from_ns(pause_ns(&last, &burst)) < max_pause_s) {
			last.end_ns = burst.end_ns;
			last.joules = burst.joules_before + burst.joules - last.joules_before;
			last.peak_w = fmax(last.peak_w, burst.peak_w);
			last.steps += burst.steps;
			last.cut_end = burst.cut_end;
			continue;
		}
		if (last.steps)
			spool_write(&joined, &last, sizeof(last));
		last = burst;
	}
	if (last.steps)
		spool_write(&joined, &last, sizeof(last));

	int error = spool_check(&bursts->all);

	spool_done(&bursts->all);
	bursts->all = joined;
	return error;
}

static int measure_floor(struct bursts *bursts)
{
	double joules = bursts->joules;

	bursts->floor_ns = bursts->measured_ns;
	FOR_EACH_BURST(burst, bursts)
	{
		joules -= burst.joules;
		bursts->floor_ns -= burst.end_ns - burst.start_ns;
	}
	/* With a floor of 0 W, the subtraction would leave a rounding error. */
	bursts->floor_w = bursts->threshold_w && bursts->floor_ns
				  ? joules / seconds_from_ns(bursts->floor_ns)
				  : bursts->median_w;
	return spool_check(&bursts->all);
}

int bursts_find(struct bursts *bursts, struct drain *drain)
{
	AUTO_FREE struct histogram *histogram = histogram_new();
	struct power_levels levels = { histogram };
	int error = drain_visit(drain, add_level, &levels);

	/* Unless it is the rule, exactly 0 W means that the device was off, and is no floor. */
	if (levels.zero_ns > levels.measured_ns / 2)
		histogram_add(histogram, 0, (double)levels.zero_ns);
	*bursts = (struct bursts){};
	error = error ?: detect_above_noise(bursts, drain, histogram);
	bursts->zero_ns = levels.zero_ns;
	bursts->longest_zero_ns = levels.longest_zero_ns;
	return error ?: join_close_bursts(bursts) ?: measure_floor(bursts);
}

void bursts_done(struct bursts *bursts)
{
	spool_done(&bursts->all);
}
