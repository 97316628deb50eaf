// SPDX-License-Identifier: Apache-2.0
/*
 * This uses interval arithmetic: each range is certain to contain the true value. The offset is our
 * time minus the clock's nominal time, and the slope is how fast the offset grows. Two sync points
 * bound the slope between them, and the slope bounds the offset at other times.
 */
#include "agent/clock/timebase.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"

#define MIN_CAPACITY 4
#define DRIFT_CHANGE_PER_NS (TIMEBASE_DRIFT_CHANGE / 1e9)
/* The largest time in either direction, chosen so that a sum of two cannot overflow. */
#define MAX_TIME_NS 0x1p61

struct range {
	double low, high;
};

/* A sync point, with its ranges narrowed by what the other sync points imply. */
struct refined_point {
	/* Nanoseconds since the segment's origin, if the clock ticks at exactly its stated rate. */
	double at;
	/* Our time minus the other clock's time, at the start of the tick. */
	struct range offset;
	/* How fast the offset grows, give or take TIMEBASE_RATE_JUMP. `low` may exceed `high`. */
	struct range slope;
};

/* A period in which the clock was not set. Times count from its origin, to keep doubles precise. */
struct segment {
	int64_t origin_ticks, origin_ns;
	/* In the order of their ticks. */
	struct refined_point *points;
	size_t count;
};

struct timebase {
	struct tick_rate rate;
	double tick_ns, max_slope;
	bool has_unwrapped;
	int64_t unwrapped_ticks, unwrapped_ns;
	struct segment current, previous;
	size_t capacity;
	struct refined_point storage[];
};

struct timebase *timebase_new(const struct tick_rate *rate, size_t capacity)
{
	capacity = MAX(capacity, MIN_CAPACITY);

	struct timebase *timebase =
		xcalloc(1, sizeof(*timebase) + 2 * capacity * sizeof(struct refined_point));

	timebase->rate = *rate;
	timebase->tick_ns = 1e9 / rate->hz;
	timebase->max_slope = rate->max_drift / (1 - rate->max_drift);
	timebase->capacity = capacity;
	timebase->current.points = timebase->storage;
	timebase->previous.points = timebase->storage + capacity;
	return timebase;
}

void timebase_free(struct timebase *timebase)
{
	free(timebase);
}

static double subtract_as_double(int64_t a, int64_t b)
{
	int64_t exact;

	return __builtin_sub_overflow(a, b, &exact) ? (double)a - (double)b : (double)exact;
}

static int64_t round_and_clamp(double value)
{
	return llround(fmax(-MAX_TIME_NS, fmin(value, MAX_TIME_NS)));
}

int64_t timebase_unwrap_ticks(struct timebase *timebase, uint64_t raw_ticks, int64_t about_ns)
{
	int64_t wrap = (int64_t)timebase->rate.wrap_ticks;

	if (wrap <= 0)
		return (int64_t)raw_ticks;

	int64_t ticks = (int64_t)(raw_ticks % (uint64_t)wrap);

	if (timebase->has_unwrapped) {
		double passed =
			subtract_as_double(about_ns, timebase->unwrapped_ns) / timebase->tick_ns;
		double behind = subtract_as_double(timebase->unwrapped_ticks, ticks) + passed;
		uint64_t wraps = (uint64_t)round_and_clamp(behind / (double)wrap);

		ticks = (int64_t)((uint64_t)ticks + wraps * (uint64_t)wrap);
	}
	timebase->has_unwrapped = true;
	timebase->unwrapped_ticks = ticks;
	timebase->unwrapped_ns = about_ns;
	return ticks;
}

static double range_width(struct range range)
{
	return range.high - range.low;
}

static struct range range_widen(struct range range, double margin)
{
	return (struct range){ range.low - margin, range.high + margin };
}

static struct range range_intersect(struct range a, struct range b)
{
	return (struct range){ MAX(a.low, b.low), MIN(a.high, b.high) };
}

/* Returns the overlap, or `range` if there is none because the clock broke our assumptions. */
static struct range range_intersect_or_keep(struct range range, struct range by)
{
	struct range both = range_intersect(range, by);

	return range_width(both) >= 0 ? both : range;
}

/* Returns the possible clock offsets at time `at`, judging by one sync point alone. */
static struct range extrapolate_offset(const struct timebase *timebase,
				       const struct refined_point *refined, double at)
{
	double span = at - refined->at;
	struct range slope = range_intersect_or_keep(
		(struct range){ -timebase->max_slope, timebase->max_slope },
		range_widen(refined->slope,
			    TIMEBASE_RATE_JUMP + DRIFT_CHANGE_PER_NS * fabs(span) / 2));

	return (struct range){ refined->offset.low + span * (span > 0 ? slope.low : slope.high),
			       refined->offset.high + span * (span > 0 ? slope.high : slope.low) };
}

/* Interpolates the clock offset between two sync points, with a margin for a changing rate. */
static struct range interpolate_offset(const struct refined_point *a, const struct refined_point *b,
				       double at)
{
	double span = b->at - a->at, part = (at - a->at) / span;
	struct range line = { a->offset.low + part * (b->offset.low - a->offset.low),
			      a->offset.high + part * (b->offset.high - a->offset.high) };

	return range_widen(line, part * (1 - part) * span *
					 (TIMEBASE_RATE_JUMP + DRIFT_CHANGE_PER_NS * span / 2));
}

/* Returns the possible clock offsets at `at`. Either `before` or `after` may be NULL. */
static struct range offset_range_between(const struct timebase *timebase,
					 const struct refined_point *before,
					 const struct refined_point *after, double at)
{
	struct range offset = { -INFINITY, INFINITY };

	if (before)
		offset = extrapolate_offset(timebase, before, at);
	if (after)
		offset = range_intersect_or_keep(offset, extrapolate_offset(timebase, after, at));
	return before && after
		       ? range_intersect_or_keep(offset, interpolate_offset(before, after, at))
		       : offset;
}

static size_t first_index_at_or_after(const struct segment *segment, double at)
{
	return COUNT_WHILE(i, segment->count, segment->points[i].at < at);
}

static struct range offset_range_at(const struct timebase *timebase, const struct segment *segment,
				    double at)
{
	size_t place = first_index_at_or_after(segment, at);

	return offset_range_between(timebase, place ? &segment->points[place - 1] : NULL,
				    place < segment->count ? &segment->points[place] : NULL, at);
}

static double ticks_to_nominal_ns(const struct timebase *timebase, const struct segment *segment,
				  int64_t ticks)
{
	return subtract_as_double(ticks, segment->origin_ticks) * timebase->tick_ns;
}

/* Returns an upper bound on the rounding error at that distance from the origin. */
static double max_rounding_error_ns(double at)
{
	return 1 + fabs(at) * 0x1p-50;
}

static struct range offset_slope_between(const struct refined_point *a,
					 const struct refined_point *b)
{
	const struct refined_point *first = a->at < b->at ? a : b, *last = a->at < b->at ? b : a;
	double span = last->at - first->at;

	return (struct range){ (last->offset.low - first->offset.high) / span,
			       (last->offset.high - first->offset.low) / span };
}

/* Fills in `refined`. Returns false if the sync point contradicts the earlier ones. */
static bool make_refined_point(const struct timebase *timebase, const struct sync_point *point,
			       struct refined_point *refined)
{
	const struct segment *segment = &timebase->current;
	double at = ticks_to_nominal_ns(timebase, segment, point->ticks);
	/* The tick may have been about to end when it was read. */
	struct range seen = { subtract_as_double(point->earliest_ns, segment->origin_ns) - at -
				      timebase->tick_ns * (1 + timebase->max_slope),
			      subtract_as_double(point->latest_ns, segment->origin_ns) - at };

	*refined = (struct refined_point){ at,
					   range_intersect(
						   range_widen(seen, max_rounding_error_ns(at)),
						   offset_range_at(timebase, segment, at)),
					   { -timebase->max_slope, timebase->max_slope } };
	FOR_EACH(other, segment->points, segment->count) {
		double drift_change = DRIFT_CHANGE_PER_NS * fabs(at - other->at);

		refined->slope =
			range_intersect(refined->slope, range_widen(other->slope, drift_change));
		if (other->at != at)
			refined->slope = range_intersect(
				refined->slope, range_widen(offset_slope_between(other, refined),
							    drift_change / 2));
	}
	return range_width(refined->offset) >= 0 &&
	       range_width(refined->slope) >= -TIMEBASE_RATE_JUMP;
}

/* Drops the sync point that adds the least precision for its age, but never the two newest. */
static void drop_least_useful_point(struct timebase *timebase)
{
	struct segment *segment = &timebase->current;
	struct refined_point *points = segment->points, *newest = &points[segment->count - 1],
			     *least = points;
	double least_error = INFINITY;

	FOR_EACH(refined, points, segment->count - 2) {
		struct range without = offset_range_between(
			timebase, refined > points ? refined - 1 : NULL, refined + 1, refined->at);
		double added_error = (range_width(without) - range_width(refined->offset)) /
				     (newest->at - refined->at);

		if (added_error < least_error) {
			least_error = added_error;
			least = refined;
		}
	}
	memmove(least, least + 1, (size_t)(newest - least) * sizeof(*least));
	segment->count--;
}

static void insert_point_in_order(struct timebase *timebase, const struct refined_point *refined)
{
	struct segment *segment = &timebase->current;

	if (segment->count == timebase->capacity)
		drop_least_useful_point(timebase);

	size_t place = first_index_at_or_after(segment, refined->at);
	struct refined_point *slot = &segment->points[place];

	if (place == segment->count || slot->at != refined->at)
		memmove(slot + 1, slot, (segment->count++ - place) * sizeof(*slot));
	*slot = *refined;
}

static void narrow_offset_by_neighbour(const struct timebase *timebase,
				       struct refined_point *refined,
				       const struct refined_point *neighbour)
{
	refined->offset = range_intersect_or_keep(
		refined->offset, extrapolate_offset(timebase, neighbour, refined->at));
}

static void narrow_ranges_by_new_point(struct timebase *timebase, const struct refined_point *added)
{
	struct refined_point *points = timebase->current.points;
	size_t count = timebase->current.count;

	FOR_EACH(refined, points, count)
		refined->slope = range_intersect(
			refined->slope,
			range_widen(added->slope,
				    DRIFT_CHANGE_PER_NS * fabs(refined->at - added->at)));
	for (size_t i = 1; i < count; i++)
		narrow_offset_by_neighbour(timebase, &points[i], &points[i - 1]);
	for (size_t i = count - 1; i > 0; i--)
		narrow_offset_by_neighbour(timebase, &points[i - 1], &points[i]);
}

static void start_segment_at_point(struct timebase *timebase, const struct sync_point *point)
{
	struct refined_point *spare = timebase->previous.points;
	/* One of the two bounds may be an extreme value that means "unknown". */
	int64_t origin_ns =
		(double)point->latest_ns < MAX_TIME_NS ? point->latest_ns : point->earliest_ns;

	timebase->previous = timebase->current;
	timebase->current =
		(struct segment){ point->ticks, round_and_clamp((double)origin_ns), spare };
}

bool timebase_sync(struct timebase *timebase, const struct sync_point *point)
{
	struct sync_point ordered = { point->ticks, MIN(point->earliest_ns, point->latest_ns),
				      MAX(point->earliest_ns, point->latest_ns) };
	bool is_first = !timebase->current.count;
	struct refined_point refined;
	bool is_consistent = !is_first && make_refined_point(timebase, &ordered, &refined);

	if (!is_consistent) {
		start_segment_at_point(timebase, &ordered);
		make_refined_point(timebase, &ordered, &refined);
	}
	insert_point_in_order(timebase, &refined);
	narrow_ranges_by_new_point(timebase, &refined);
	return !is_consistent && !is_first;
}

/* Returns when the clock showed `ticks` in that segment, counted from the current origin. */
static struct range time_range_in_segment(const struct timebase *timebase,
					  const struct segment *segment, int64_t ticks)
{
	double at = ticks_to_nominal_ns(timebase, segment, ticks);
	double start = at + subtract_as_double(segment->origin_ns, timebase->current.origin_ns);
	struct range offset =
		range_widen(offset_range_at(timebase, segment, at), max_rounding_error_ns(at));

	return (struct range){ start + offset.low,
			       start + offset.high +
				       timebase->tick_ns * (1 + timebase->max_slope) };
}

/* Converts ticks that may have been read either before or after the clock was last set. */
static struct range time_range_near_clock_jump(const struct timebase *timebase, int64_t ticks)
{
	const struct segment *old = &timebase->previous;
	const struct refined_point *last = &old->points[old->count - 1],
				   *first = timebase->current.points;
	double earliest_step = subtract_as_double(old->origin_ns, timebase->current.origin_ns) +
			       last->at + last->offset.low;
	double latest_step = first->at + first->offset.high;
	struct range before = time_range_in_segment(timebase, old, ticks);
	struct range after = time_range_in_segment(timebase, &timebase->current, ticks);

	if (after.high < earliest_step)
		return before;
	if (before.low > latest_step || before.high < earliest_step)
		return after;
	return (struct range){ MIN(before.low, after.low), MAX(before.high, after.high) };
}

bool timebase_convert(const struct timebase *timebase, int64_t ticks, struct moment *moment)
{
	const struct segment *current = &timebase->current;

	if (!current->count)
		return false;

	bool near_step = timebase->previous.count &&
			 ticks_to_nominal_ns(timebase, current, ticks) < current->points[0].at;
	struct range time = near_step ? time_range_near_clock_jump(timebase, ticks)
				      : time_range_in_segment(timebase, current, ticks);

	moment->ns = current->origin_ns + round_and_clamp((time.low + time.high) / 2);
	moment->uncertainty_ns = round_and_clamp(range_width(time) / 2) + 1;
	return true;
}

bool timebase_drift(const struct timebase *timebase, double *drift, double *uncertainty)
{
	const struct segment *segment = &timebase->current;

	if (segment->count < 2)
		return false;

	struct range slope =
		offset_slope_between(segment->points, &segment->points[segment->count - 1]);

	if (range_width(slope) >= 2 * timebase->rate.max_drift)
		return false;

	struct range faster = { 1 / (1 + slope.high) - 1, 1 / (1 + slope.low) - 1 };

	*drift = (faster.low + faster.high) / 2;
	*uncertainty = range_width(faster) / 2;
	return true;
}
