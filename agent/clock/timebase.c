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
/* Times are kept within this, so that a sum of two cannot overflow. */
#define FAR_NS 0x1p61

struct range {
	double low, high;
};

/* A sync point, with its ranges narrowed by what the other sync points imply. */
struct knot {
	/* Nominal nanoseconds since the segment's origin. */
	double at;
	/* The offset at the start of the tick. */
	struct range offset;
	/* The true slope is within TIMEBASE_RATE_JUMP of this, so `low` may exceed `high`. */
	struct range slope;
};

/* The time between two steps of the clock. Counting from an origin keeps doubles precise. */
struct segment {
	int64_t origin_ticks, origin_ns;
	/* In the order of their ticks. */
	struct knot *knots;
	size_t count;
};

struct timebase {
	struct tick_rate rate;
	double tick_ns, max_slope;
	bool has_unwrapped;
	int64_t unwrapped_ticks, unwrapped_ns;
	struct segment current, previous;
	size_t capacity;
	struct knot storage[];
};

struct timebase *timebase_new(const struct tick_rate *rate, size_t capacity)
{
	capacity = MAX(capacity, MIN_CAPACITY);

	struct timebase *timebase =
		xcalloc(1, sizeof(*timebase) + 2 * capacity * sizeof(struct knot));

	timebase->rate = *rate;
	timebase->tick_ns = 1e9 / rate->hz;
	timebase->max_slope = rate->max_drift / (1 - rate->max_drift);
	timebase->capacity = capacity;
	timebase->current.knots = timebase->storage;
	timebase->previous.knots = timebase->storage + capacity;
	return timebase;
}

void timebase_free(struct timebase *timebase)
{
	free(timebase);
}

static double difference(int64_t a, int64_t b)
{
	int64_t exact;

	return __builtin_sub_overflow(a, b, &exact) ? (double)a - (double)b : (double)exact;
}

static int64_t nearest_integer(double value)
{
	return llround(fmax(-FAR_NS, fmin(value, FAR_NS)));
}

int64_t timebase_unwrap(struct timebase *timebase, uint64_t raw_ticks, int64_t about_ns)
{
	int64_t wrap = (int64_t)timebase->rate.wrap_ticks;

	if (wrap <= 0)
		return (int64_t)raw_ticks;

	int64_t ticks = (int64_t)(raw_ticks % (uint64_t)wrap);

	if (timebase->has_unwrapped) {
		double passed = difference(about_ns, timebase->unwrapped_ns) / timebase->tick_ns;
		double behind = difference(timebase->unwrapped_ticks, ticks) + passed;
		uint64_t wraps = (uint64_t)nearest_integer(behind / (double)wrap);

		ticks = (int64_t)((uint64_t)ticks + wraps * (uint64_t)wrap);
	}
	timebase->has_unwrapped = true;
	timebase->unwrapped_ticks = ticks;
	timebase->unwrapped_ns = about_ns;
	return ticks;
}

static double width(struct range range)
{
	return range.high - range.low;
}

static struct range widened(struct range range, double margin)
{
	return (struct range){ range.low - margin, range.high + margin };
}

static struct range overlap(struct range a, struct range b)
{
	return (struct range){ MAX(a.low, b.low), MIN(a.high, b.high) };
}

/* Returns the overlap, or `range` if there is none because the clock broke our assumptions. */
static struct range narrowed(struct range range, struct range by)
{
	struct range both = overlap(range, by);

	return width(both) >= 0 ? both : range;
}

/* Returns the range of the offset at `at` that one knot implies. */
static struct range offset_from(const struct timebase *timebase, const struct knot *knot, double at)
{
	double span = at - knot->at;
	struct range slope = narrowed(
		(struct range){ -timebase->max_slope, timebase->max_slope },
		widened(knot->slope, TIMEBASE_RATE_JUMP + DRIFT_CHANGE_PER_NS * fabs(span) / 2));

	return (struct range){ knot->offset.low + span * (span > 0 ? slope.low : slope.high),
			       knot->offset.high + span * (span > 0 ? slope.high : slope.low) };
}

/* Interpolates between two knots, and adds the most that a changing slope can deviate. */
static struct range offset_on_line(const struct knot *a, const struct knot *b, double at)
{
	double span = b->at - a->at, part = (at - a->at) / span;
	struct range line = { a->offset.low + part * (b->offset.low - a->offset.low),
			      a->offset.high + part * (b->offset.high - a->offset.high) };

	return widened(line, part * (1 - part) * span *
				     (TIMEBASE_RATE_JUMP + DRIFT_CHANGE_PER_NS * span / 2));
}

/* Either knot may be NULL. */
static struct range offset_between(const struct timebase *timebase, const struct knot *before,
				   const struct knot *after, double at)
{
	struct range offset = { -INFINITY, INFINITY };

	if (before)
		offset = offset_from(timebase, before, at);
	if (after)
		offset = narrowed(offset, offset_from(timebase, after, at));
	return before && after ? narrowed(offset, offset_on_line(before, after, at)) : offset;
}

/* Returns the index of the first knot at or after `at`. */
static size_t place_of(const struct segment *segment, double at)
{
	return COUNT_WHILE(i, segment->count, segment->knots[i].at < at);
}

static struct range offset_at(const struct timebase *timebase, const struct segment *segment,
			      double at)
{
	size_t place = place_of(segment, at);

	return offset_between(timebase, place ? &segment->knots[place - 1] : NULL,
			      place < segment->count ? &segment->knots[place] : NULL, at);
}

static double nominal_ns(const struct timebase *timebase, const struct segment *segment,
			 int64_t ticks)
{
	return difference(ticks, segment->origin_ticks) * timebase->tick_ns;
}

/* Returns an upper bound on the rounding error at that distance from the origin. */
static double rounding_ns(double at)
{
	return 1 + fabs(at) * 0x1p-50;
}

static struct range mean_slope(const struct knot *a, const struct knot *b)
{
	const struct knot *first = a->at < b->at ? a : b, *last = a->at < b->at ? b : a;
	double span = last->at - first->at;

	return (struct range){ (last->offset.low - first->offset.high) / span,
			       (last->offset.high - first->offset.low) / span };
}

/* Returns false if the point contradicts the current segment. */
static bool make_knot(const struct timebase *timebase, const struct sync_point *point,
		      struct knot *knot)
{
	const struct segment *segment = &timebase->current;
	double at = nominal_ns(timebase, segment, point->ticks);
	/* The tick may have been about to end when it was read. */
	struct range seen = { difference(point->earliest_ns, segment->origin_ns) - at -
				      timebase->tick_ns * (1 + timebase->max_slope),
			      difference(point->latest_ns, segment->origin_ns) - at };

	*knot = (struct knot){ at,
			       overlap(widened(seen, rounding_ns(at)),
				       offset_at(timebase, segment, at)),
			       { -timebase->max_slope, timebase->max_slope } };
	FOR_EACH(other, segment->knots, segment->count) {
		double drift_change = DRIFT_CHANGE_PER_NS * fabs(at - other->at);

		knot->slope = overlap(knot->slope, widened(other->slope, drift_change));
		if (other->at != at)
			knot->slope = overlap(knot->slope,
					      widened(mean_slope(other, knot), drift_change / 2));
	}
	return width(knot->offset) >= 0 && width(knot->slope) >= -TIMEBASE_RATE_JUMP;
}

/* Drops the knot that adds the least precision for its age, but never the two newest. */
static void drop_one_knot(struct timebase *timebase)
{
	struct segment *segment = &timebase->current;
	struct knot *knots = segment->knots, *newest = &knots[segment->count - 1], *least = knots;
	double least_error = INFINITY;

	FOR_EACH(knot, knots, segment->count - 2) {
		struct range without = offset_between(timebase, knot > knots ? knot - 1 : NULL,
						      knot + 1, knot->at);
		double added_error =
			(width(without) - width(knot->offset)) / (newest->at - knot->at);

		if (added_error < least_error) {
			least_error = added_error;
			least = knot;
		}
	}
	memmove(least, least + 1, (size_t)(newest - least) * sizeof(*least));
	segment->count--;
}

static void insert(struct timebase *timebase, const struct knot *knot)
{
	struct segment *segment = &timebase->current;

	if (segment->count == timebase->capacity)
		drop_one_knot(timebase);

	size_t place = place_of(segment, knot->at);
	struct knot *slot = &segment->knots[place];

	if (place == segment->count || slot->at != knot->at)
		memmove(slot + 1, slot, (segment->count++ - place) * sizeof(*slot));
	*slot = *knot;
}

static void narrow_by_neighbour(const struct timebase *timebase, struct knot *knot,
				const struct knot *neighbour)
{
	knot->offset = narrowed(knot->offset, offset_from(timebase, neighbour, knot->at));
}

static void propagate(struct timebase *timebase, const struct knot *added)
{
	struct knot *knots = timebase->current.knots;
	size_t count = timebase->current.count;

	FOR_EACH(knot, knots, count)
		knot->slope = overlap(
			knot->slope,
			widened(added->slope, DRIFT_CHANGE_PER_NS * fabs(knot->at - added->at)));
	for (size_t i = 1; i < count; i++)
		narrow_by_neighbour(timebase, &knots[i], &knots[i - 1]);
	for (size_t i = count - 1; i > 0; i--)
		narrow_by_neighbour(timebase, &knots[i - 1], &knots[i]);
}

static void start_segment(struct timebase *timebase, const struct sync_point *point)
{
	struct knot *spare = timebase->previous.knots;
	/* One of the two bounds may be an extreme value that means "unknown". */
	int64_t origin_ns =
		(double)point->latest_ns < FAR_NS ? point->latest_ns : point->earliest_ns;

	timebase->previous = timebase->current;
	timebase->current =
		(struct segment){ point->ticks, nearest_integer((double)origin_ns), spare };
}

bool timebase_sync(struct timebase *timebase, const struct sync_point *point)
{
	struct sync_point ordered = { point->ticks, MIN(point->earliest_ns, point->latest_ns),
				      MAX(point->earliest_ns, point->latest_ns) };
	bool is_first = !timebase->current.count;
	struct knot knot;
	bool fits = !is_first && make_knot(timebase, &ordered, &knot);

	if (!fits) {
		start_segment(timebase, &ordered);
		make_knot(timebase, &ordered, &knot);
	}
	insert(timebase, &knot);
	propagate(timebase, &knot);
	return !fits && !is_first;
}

/* Returns when the clock showed `ticks` in that segment, counted from the current origin. */
static struct range time_in(const struct timebase *timebase, const struct segment *segment,
			    int64_t ticks)
{
	double at = nominal_ns(timebase, segment, ticks);
	double start = at + difference(segment->origin_ns, timebase->current.origin_ns);
	struct range offset = widened(offset_at(timebase, segment, at), rounding_ns(at));

	return (struct range){ start + offset.low,
			       start + offset.high +
				       timebase->tick_ns * (1 + timebase->max_slope) };
}

/* For ticks before the first point after a step, which may be from either side of it. */
static struct range time_near_step(const struct timebase *timebase, int64_t ticks)
{
	const struct segment *old = &timebase->previous;
	const struct knot *last = &old->knots[old->count - 1], *first = timebase->current.knots;
	double earliest_step = difference(old->origin_ns, timebase->current.origin_ns) + last->at +
			       last->offset.low;
	double latest_step = first->at + first->offset.high;
	struct range before = time_in(timebase, old, ticks);
	struct range after = time_in(timebase, &timebase->current, ticks);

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
			 nominal_ns(timebase, current, ticks) < current->knots[0].at;
	struct range time =
		near_step ? time_near_step(timebase, ticks) : time_in(timebase, current, ticks);

	moment->ns = current->origin_ns + nearest_integer((time.low + time.high) / 2);
	moment->uncertainty_ns = nearest_integer(width(time) / 2) + 1;
	return true;
}

bool timebase_drift(const struct timebase *timebase, double *drift, double *uncertainty)
{
	const struct segment *segment = &timebase->current;

	if (segment->count < 2)
		return false;

	struct range slope = mean_slope(segment->knots, &segment->knots[segment->count - 1]);

	if (width(slope) >= 2 * timebase->rate.max_drift)
		return false;

	struct range faster = { 1 / (1 + slope.high) - 1, 1 / (1 + slope.low) - 1 };

	*drift = (faster.low + faster.high) / 2;
	*uncertainty = width(faster) / 2;
	return true;
}
