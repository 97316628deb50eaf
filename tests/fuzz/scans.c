// SPDX-License-Identifier: Apache-2.0
/* The input is all that a meter decides: the scans' format, their bytes, and when they arrive. */
#include <endian.h>
#include <math.h>
#include <poll.h>
#include <sys/param.h>

#include "agent/sampler/capture.h"
#include "agent/sampler/poller.h"
#include "base/clock.h"
#include "hal/backends/scan_format.h"
#include "tests/fuzz/fuzz.h"

#define MAX_PERIOD_NS (300 * NS_PER_MS)
#define MAX_WATTS 100

enum {
	ELEMENTS = 3,
	STAMP_AT = 8 * ELEMENTS,
	SCAN_SIZE = STAMP_AT + 8,
	MAX_SCANS = 8,
};

static struct {
	const uint8_t *at, *end;
	/* Our clock, and how far ahead of it the stamps' is. */
	int64_t now_ns, ahead_ns;
	uint64_t stamp;
	int64_t number;
	uint8_t scans[MAX_SCANS][SCAN_SIZE];
	size_t count;
} script;

static struct scan_format format;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names.
int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	if (clock != CLOCK_BOOTTIME && clock != CLOCK_TAI)
		return __real_clock_gettime(clock, time);
	*time = timespec_from_ns(script.now_ns + (clock == CLOCK_TAI ? script.ahead_ns : 0));
	return 0;
}

typeof(clock_nanosleep) __wrap_clock_nanosleep;
typeof(poll) __wrap_poll;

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

/* Past the input's end, it gives zeros. */
static uint64_t take(size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size && script.at < script.end; i++)
		value |= (uint64_t)*script.at++ << 8 * i;
	return value;
}

/* From 0 to 9 minutes, with every order of magnitude as likely. */
static int64_t take_duration(void)
{
	int64_t digits = (int64_t)take(1);

	return digits << take(1) % 32;
}

/* A format that is refused becomes the usual one. */
static struct element take_format(size_t at)
{
	struct element element = { .at = at, .scale = 1 };
	uint64_t flags = take(1);

	element.is_signed = flags & 1;
	element.is_big_endian = flags & 2;
	element.bytes = (unsigned)take(1);
	element.bits = (unsigned)take(1);
	element.shift = (unsigned)take(1);
	return element_is_decodable(&element)
		       ? element
		       : (struct element){ .at = at, 8, 64, .is_signed = true, .scale = 1 };
}

static double take_factor(void)
{
	double digits = (int8_t)take(1);

	return ldexp(digits, 7 * (int8_t)take(1));
}

static int start(struct buffer *buffer, const struct buffer_request *request, struct undo_log *undo)
{
	struct buffer_run *run = &buffer->run;

	run->stamps = (enum stamps)(take(1) % (STAMPS_LOGGED + 1));
	run->local_clock = take(1) % 2 ? CLOCK_TAI : CLOCK_BOOTTIME;
	run->period_ns = take_duration();
	run->least_round_trip_ns = run->round_trip_ns = take_duration();
	run->greatest_round_trip_ns = run->least_round_trip_ns + take_duration();
	run->opened_ns = script.now_ns;
	if (run->period_ns > MAX_PERIOD_NS || (!run->period_ns && run->stamps == STAMPS_NONE))
		return -BUFFER_TOO_SLOW;
	if (run->stamps == STAMPS_COUNTED)
		run->period_ns = MAX(run->period_ns, NS_PER_MS);
	run->latency_ns = run->round_trip_ns;
	/* Small, so that a short input can fill the queue. */
	run->batch = 1 + take(1) % MAX_SCANS;
	run->queue = 4 * run->batch;
	format.scan_size = SCAN_SIZE;
	format.stamp = take_format(STAMP_AT);
	for (size_t i = 0; i < ELEMENTS; i++)
		format.elements[i] = take_format(8 * i);
	FOR_EACH(element, format.elements + 1, ELEMENTS - 1) {
		element->offset = take_factor();
		element->scale = take_factor();
	}
	return 0;
}

/* The bits of a batch's first byte. With none, it is whole, in step and on time. */
enum oddity {
	SHORT = 1,
	LATE = 2,
	QUEUED = 4,
	NEW_ROUND_TRIP = 8,
	CLOCK_IS_SET = 16,
	OWN_STEP = 32,
	STAMPS_JUMP = 64,
	RAW_BYTES = 128,
};

static ssize_t fetch(struct buffer *buffer, const struct scans *scans)
{
	struct buffer_run *run = &buffer->run;
	uint64_t odd = take(1);
	int64_t step_ns = odd & OWN_STEP ? take_duration() : run->period_ns;

	if (buffer_run_has_fd(run) && script.at == script.end)
		return -METER_GONE;
	script.count = odd & SHORT ? take(1) % run->batch : run->batch;
	script.now_ns += odd & QUEUED ? 1 : 1 + (int64_t)script.count * run->period_ns;
	script.now_ns += odd & LATE ? take_duration() : 0;
	if (odd & NEW_ROUND_TRIP)
		run->round_trip_ns = take_duration();
	if (odd & CLOCK_IS_SET)
		script.ahead_ns = (int64_t)(take(8) >> 2);
	if (odd & STAMPS_JUMP)
		script.stamp += take(8);
	for (size_t i = 0; i < script.count; i++) {
		memcpy(&script.scans[i][STAMP_AT],
		       &(uint64_t){ htole64(script.stamp += (uint64_t)step_ns) }, 8);
		for (size_t at = 0; odd & RAW_BYTES && at < SCAN_SIZE && script.at < script.end;
		     at++)
			script.scans[i][at] = (uint8_t)take(1);
	}
	scan_format_decode(&format, script.scans[0], script.count, scans);
	for (size_t i = 0; i < script.count && buffer_run_has_fd(run); i++) {
		if (run->stamps == STAMPS_COUNTED)
			scans->stamps[i] =
				(script.number += odd & STAMPS_JUMP ? 64 : 1) * run->period_ns;
		else if (odd & RAW_BYTES && script.scans[i][0] & 1)
			scans->values[2 * i + (script.scans[i][0] >> 1 & 1)] = SCAN_NO_VALUE;
	}
	return (ssize_t)script.count;
}

static void stop(struct buffer *buffer, struct undo_log *undo)
{
}

/* Bit by bit, as the kernel's IIO ABI words it. */
static double value_in(const uint8_t *scan, const struct element *element)
{
	int64_t value = 0;

	for (unsigned bit = element->bits; bit--;) {
		unsigned place = element->shift + bit;
		unsigned byte = element->is_big_endian ? element->bytes - 1 - place / 8 : place / 8;
		int digit = scan[element->at + byte] >> place % 8 & 1;

		value = 2 * value +
			(element->is_signed && bit == element->bits - 1 ? -digit : digit);
		if (llabs(value) > INT64_C(1) << 50)
			return NAN;
	}
	return (double)value;
}

static void check_decoding(const struct capture *capture)
{
	CHECK(capture->ready <= capture->count && capture->count <= capture->capacity);
	/* With a descriptor, a fetch may take several batches, and drop scans. */
	for (size_t i = 0; i < script.count && !buffer_run_has_fd(&capture->buffer->run); i++) {
		size_t entry = (capture->count - script.count + i) * format.formula_count;
		double value = value_in(script.scans[i], format.elements);

		CHECK(isnan(value) || value == (double)capture->scans.values[entry]);
	}
}

/* Only where the clock was set may the time of an IIO buffer go back. */
static void check_times(const struct capture *capture, int64_t *last_ns)
{
	CHECK(capture->uncertainty_ns >= 0);
	for (size_t i = 0; i < capture->ready; i++) {
		int64_t time_ns = capture->scans.stamps[i];

		if (capture->gaps[i] == GAP_CLOCK_STEP || buffer_run_has_fd(&capture->buffer->run))
			*last_ns = 0;
		if (time_ns <= 0)
			continue;
		CHECK(time_ns >= *last_ns && time_ns <= script.now_ns + NS_PER_S);
		*last_ns = time_ns;
	}
}

/* What a rail gets strictly increases in time, and has no more energy than that time allows. */
static void check_points(void *context, const struct point *points, size_t count)
{
	struct point *last = context;

	FOR_EACH(point, points, count) {
		if (point->flags & POINT_GAP_START)
			continue;

		double most_uj =
			point->gap ? 0 : MAX_WATTS * (double)(point->time_ns - last->time_ns) / 1e3;

		CHECK(point->time_ns > last->time_ns);
		CHECK(point->forward_uj >= last->forward_uj &&
		      point->reverse_uj >= last->reverse_uj);
		CHECK((double)(point->forward_uj - last->forward_uj) <= most_uj + 1);
		CHECK(point_uncertainty_ns(point->uncertainty) >= 0);
		*last = *point;
	}
}

static void follow(struct capture *capture)
{
	struct poller poller = {};
	struct ring ring = {};
	struct point last = {};
	int64_t last_ns = 0;

	energy_set_channel(&poller.energy,
			   &(struct channel){ .method = METHOD_POWER, .bipolar = true });
	poller_set_request(&poller,
			   &(struct rail_request){ .period_ns = NS_PER_MS,
						   .calibration = { 1, 0, MAX_WATTS } },
			   script.now_ns);
	ring_resize(&ring, 4);
	while (script.at < script.end && capture_fetch(capture) == 0) {
		check_decoding(capture);
		check_times(capture, &last_ns);
		for (size_t i = 0; i < capture->ready; i++) {
			struct scan scan = {
				capture->scans.stamps[i], capture->scans.values[2 * i + 1],
				.gap = capture->gaps[i],
				.uncertainty = point_uncertainty_from_ns(capture->uncertainty_ns)
			};

			(capture_has_rows(capture) ? poller_add_row
						   : poller_add_scan)(&poller, &ring, &scan, true);
			ring_drain(&ring, check_points, &last);
		}
	}
	ring_done(&ring);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct buffer_ops ops = { start, fetch, .stop = stop };
	struct element elements[ELEMENTS];
	/* One element as it is, and a product that has a direction. */
	struct scan_formula formulas[] = { { { 0, -1 }, -1, -1, -1, 1, 1 },
					   { { 1, 2 }, 0, 1, 2, UNIT_MICROWATT, 1e-3 } };
	struct buffer buffer = { &ops, &(struct meter){ .path = "iio:device0",
							.channel_count = COUNT_OF(formulas) } };
	struct capture capture;

	format = (struct scan_format){ elements, ELEMENTS, ELEMENTS, formulas, COUNT_OF(formulas) };
	memset(&script, 0, sizeof(script));
	script.at = data;
	script.end = data + size;
	script.stamp = script.now_ns = 100 * NS_PER_S;
	if (capture_start(&capture, &buffer, &(struct buffer_request){ .volts_amps = true },
			  NULL) == 0) {
		follow(&capture);
		capture_stop(&capture, NULL);
	}
	return 0;
}
