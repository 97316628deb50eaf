// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/capture.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "agent/energy/gap.h"
#include "base/clock.h"

/* The largest FIFO of any supported chip. All scans in a FIFO may share one timestamp. */
#define MAX_FIFO_SCANS 4096
/* How far a local timestamp may lie outside the time for which the capture has run. */
#define STAMP_TOLERANCE_NS NS_PER_S
/* Timestamps are limited so that subtracting two cannot overflow. */
#define MAX_STAMP_NS (INT64_MAX / 2)
/*
 * The least time between fetches, to limit wake-ups. A serial port holds 10 ms of a PPK2's bytes.
 */
#define FETCH_SPACING_NS (2 * NS_PER_MS)
/* The longest wait for the descriptor, so that the thread sees a new request soon. */
#define MAX_WAIT_MS 100
/* The timeout for rows: before their pace is known, and the least afterwards. */
#define FIRST_TIMEOUT_NS (120 * NS_PER_S)
#define MIN_TIMEOUT_NS (30 * NS_PER_S)

/* Returns how long after a scan its timestamp may have been taken. */
static int64_t max_stamp_delay_ns(const struct buffer_run *run)
{
	return run->stamps == STAMPS_NONE
		       ? buffer_batch_ns(run) + MAX(run->greatest_round_trip_ns, run->round_trip_ns)
		       : 0;
}

/* Returns how many scans may have to wait until their time is known. */
static size_t max_held_scans(const struct buffer_run *run)
{
	if (run->stamps == STAMPS_COUNTED)
		return (size_t)(4 * STEADY_DELAY_NS / run->period_ns);
	return run->stamps == STAMPS_NONE ? run->queue : MAX_FIFO_SCANS;
}

int capture_start(struct capture *capture, struct buffer *buffer,
		  const struct buffer_request *request, struct undo_log *undo)
{
	const struct buffer_run *run = &buffer->run;
	int64_t start_ns = now_ns();
	int error = buffer->ops->start(buffer, request, undo);

	if (error) {
		buffer->ops->stop(buffer, undo);
		return error;
	}

	buffer->run.opened_ns = run->opened_ns ?: start_ns;

	size_t capacity = 2 * run->batch + max_held_scans(run);
	size_t channels = buffer->meter->channel_count, entries = capacity * channels;

	*capture = (struct capture){
		.buffer = buffer,
		.scans = { xcalloc(capacity, sizeof(int64_t)), xcalloc(entries, sizeof(int64_t)),
			   request->volts_amps ? xcalloc(entries, sizeof(struct volts_amps)) : NULL,
			   buffer_has_inputs(buffer) ? xcalloc(capacity, 1) : NULL },
		.gaps = xcalloc(capacity, 1),
		.capacity = capacity,
		.timing = { run->period_ns },
		.delay = { run->latency_ns },
		.last_stamp = -1,
		.delivered_ns = now_ns(),
		.has_more = true,
	};
	if (run->stamps >= STAMPS_ARRIVAL)
		scan_rows_init(&capture->rows, channels, run->stamps == STAMPS_ARRIVAL);
	return 0;
}

void capture_stop(struct capture *capture, struct undo_log *undo)
{
	if (!capture->buffer)
		return;
	capture->buffer->ops->stop(capture->buffer, undo);
	scan_clock_done(&capture->clock);
	scan_rows_done(&capture->rows);
	free(capture->scans.stamps);
	free(capture->scans.values);
	free(capture->scans.volts_amps);
	free(capture->scans.inputs);
	free(capture->gaps);
	*capture = (struct capture){};
}

static struct scans scans_starting_at(const struct capture *capture, size_t first)
{
	const struct scans *all = &capture->scans;
	size_t entry = first * capture->buffer->meter->channel_count;

	return (struct scans){ all->stamps + first, all->values + entry,
			       all->volts_amps ? all->volts_amps + entry : NULL,
			       all->inputs ? all->inputs + first : NULL };
}

static void drop_oldest_scans(struct capture *capture, size_t gone)
{
	if (!gone)
		return;

	struct scans to = capture->scans, from = scans_starting_at(capture, gone);
	size_t kept = capture->count -= gone;
	size_t entries = kept * capture->buffer->meter->channel_count;

	memmove(to.stamps, from.stamps, kept * sizeof(int64_t));
	memmove(to.values, from.values, entries * sizeof(int64_t));
	if (to.volts_amps && from.volts_amps)
		memmove(to.volts_amps, from.volts_amps, entries * sizeof(struct volts_amps));
	if (to.inputs && from.inputs)
		memmove(to.inputs, from.inputs, kept);
}

static bool has_no_room_for_batch(const struct capture *capture)
{
	return capture->count + capture->buffer->run.batch > capture->capacity;
}

static ssize_t fetch_batch(struct capture *capture)
{
	struct buffer *buffer = capture->buffer;
	struct scans scans = scans_starting_at(capture, capture->count);

	if (capture_has_rows(capture) && scans.volts_amps)
		FOR_EACH(entry, scans.volts_amps, buffer->run.batch * buffer->meter->channel_count)
			*entry = NO_VOLTS_AMPS;

	ssize_t count = buffer->ops->fetch(buffer, &scans);

	for (ssize_t i = 0; i < count; i++)
		scans.stamps[i] = MAX(MIN(scans.stamps[i], MAX_STAMP_NS) + capture->lost_ns, 0);
	capture->count += (size_t)MAX(count, 0);
	return count;
}

/*
 * For scans without timestamps. A batch's arrival time is the time of its last scan only if no more
 * scans were queued. That is known once we have had to wait for the next batch.
 */
static size_t stamp_by_arrival(struct capture *capture, const struct delivery *next, size_t held,
			       bool full)
{
	if (!full &&
	    !buffer_run_fetch_waited(&capture->buffer->run, next->arrived_ns - next->asked_ns))
		return 0;
	for (size_t i = 0; i < held; i++)
		capture->scans.stamps[i] = capture->delivery.arrived_ns;
	return held;
}

/* If scans share timestamps, holds back those with the last one, because more may follow. */
static size_t count_complete_scans(struct capture *capture, size_t held, bool full)
{
	int64_t *stamps = capture->scans.stamps;
	size_t whole = capture->count;

	for (size_t i = held; i < capture->count; i++) {
		capture->shares_stamps |=
			i ? stamps[i] == stamps[i - 1]
			  : stamps[i] == capture->timing.last_ns && capture->timing.scans;
	}
	while (capture->shares_stamps && !full && whole &&
	       stamps[whole - 1] == stamps[capture->count - 1])
		whole--;
	return whole;
}

/* A driver may use the chip's own clock whatever the setting says, so check the timestamps. */
static void init_clock_conversion_if_needed(struct capture *capture)
{
	const struct buffer_run *run = &capture->buffer->run;
	bool readable = false;

	if (run->stamps == STAMPS_LOCAL) {
		int64_t age_ns =
			clock_ns(run->local_clock) - capture->scans.stamps[capture->ready - 1];

		readable = age_ns > -STAMP_TOLERANCE_NS &&
			   age_ns < now_ns() - run->opened_ns + STAMP_TOLERANCE_NS;
	}
	if (!readable || run->local_clock != CLOCK_BOOTTIME)
		scan_clock_init(&capture->clock, capture->buffer->meter->path, run, readable);
}

static void convert_stamps_to_boottime(struct capture *capture)
{
	int64_t *stamps = capture->scans.stamps;

	if (capture->clock.timebase)
		capture->uncertainty_ns += scan_clock_convert(
			&capture->clock, &capture->delivery, stamps, capture->gaps, capture->ready);
	/* Discard times in the future, which would make all later scans look out of order. */
	for (size_t i = 0; i < capture->ready; i++)
		if (stamps[i] > capture->delivery.arrived_ns + STAMP_TOLERANCE_NS)
			stamps[i] = 0;
}

static void assign_iio_scan_times(struct capture *capture, bool full)
{
	const struct buffer_run *run = &capture->buffer->run;
	int64_t *stamps = capture->scans.stamps;

	if (!capture->timing.scans && run->stamps != STAMPS_NONE)
		init_clock_conversion_if_needed(capture);
	capture->timing.slack_ns = max_stamp_delay_ns(run);
	scan_timing_spread_shared_stamps(&capture->timing, stamps, capture->gaps, capture->ready);
	/* A scan holds the result of a conversion that ran before its timestamp. */
	capture->uncertainty_ns =
		capture->timing.slack_ns +
		MAX(run->period_ns, scan_timing_period_if_too_slow_ns(&capture->timing));
	if (full && run->stamps == STAMPS_NONE)
		capture->uncertainty_ns += (int64_t)run->queue * run->period_ns;
	convert_stamps_to_boottime(capture);
}

static int fetch_blocking(struct capture *capture)
{
	const struct buffer_run *run = &capture->buffer->run;
	struct delivery delivery = { .asked_ns = now_ns() };

	if (scan_clock_has_lost_sync(&capture->clock))
		return -BUFFER_OUTPACED;

	size_t held = capture->count;
	ssize_t count = fetch_batch(capture);

	if (count < 0)
		return (int)count;
	delivery.arrived_ns = now_ns();

	bool full = has_no_room_for_batch(capture);

	capture->ready = run->stamps == STAMPS_NONE
				 ? stamp_by_arrival(capture, &delivery, held, full)
				 : count_complete_scans(capture, held, full);
	capture->delivery = delivery;
	if (capture->ready)
		assign_iio_scan_times(capture, full);
	return 0;
}

/* If the meter's clock keeps falling behind ours, starts over after a gap with that cause. */
static void convert_stamps_by_arrival(struct capture *capture, int64_t arrived_ns,
				      enum gap_cause cause)
{
	if (scan_clock_has_lost_sync(&capture->clock)) {
		scan_clock_done(&capture->clock);
		capture->gaps[0] = (uint8_t)cause;
	}
	if (!capture->clock.timebase)
		scan_clock_init(&capture->clock, capture->buffer->meter->path,
				&capture->buffer->run, false);
	capture->delivery = (struct delivery){ arrived_ns, arrived_ns };
	convert_stamps_to_boottime(capture);
}

static void assign_counted_scan_times(struct capture *capture)
{
	int64_t *stamps = capture->scans.stamps, period_ns = capture->buffer->run.period_ns;
	struct delay_verdict verdict =
		scan_delay_check_batch(&capture->delay, capture->count, stamps[capture->count - 1],
				       capture->delivered_ns, has_no_room_for_batch(capture));

	drop_oldest_scans(capture, verdict.first);
	capture->ready = verdict.end - verdict.first;
	capture->lost_ns += verdict.lost_ns;
	FOR_EACH(stamp, stamps, verdict.lost_ns ? capture->count : 0)
		*stamp += verdict.lost_ns;
	for (size_t i = 0; i < capture->ready; i++) {
		bool follows =
			capture->last_stamp < 0 || stamps[i] - capture->last_stamp == period_ns;

		capture->gaps[i] = follows ? GAP_NONE : GAP_OVERRUN;
		capture->last_stamp = stamps[i];
	}
	capture->uncertainty_ns = period_ns;
	if (capture->ready)
		convert_stamps_by_arrival(capture, verdict.arrived_ns, GAP_OVERRUN);
}

static void assign_row_times(struct capture *capture)
{
	capture->ready = capture->count;
	capture->uncertainty_ns =
		scan_rows_assign_stamps(&capture->rows, &capture->scans, capture->gaps,
					capture->count, capture->delivered_ns);
	if (capture->rows.by_arrival)
		capture->uncertainty_ns += capture->buffer->run.latency_ns + FETCH_SPACING_NS;
	else
		convert_stamps_by_arrival(capture, capture->delivered_ns, GAP_CLOCK_STEP);
}

static int check_pause_and_timeout(struct capture *capture, int64_t checked_ns)
{
	int64_t silent_ns = capture->fetched_ns - capture->delivered_ns;
	int64_t pause_ns = pace_pause_threshold_ns(&capture->rows.pace);
	int64_t timeout_ns =
		pause_ns == NEVER ? FIRST_TIMEOUT_NS : MAX(2 * pause_ns, MIN_TIMEOUT_NS);

	capture->has_paused =
		silent_ns > pause_ns && checked_ns - capture->delivered_ns <= pause_ns;
	return silent_ns > (capture->buffer->run.timeout_ns ?: timeout_ns) ? -ETIMEDOUT : 0;
}

static int fetch_from_fd(struct capture *capture)
{
	const struct buffer_run *run = &capture->buffer->run;
	int64_t checked_ns = capture->fetched_ns;
	struct timespec next = timespec_from_ns(checked_ns + FETCH_SPACING_NS);
	size_t held = capture->count;
	ssize_t count;

	if (capture->error)
		return capture->error;
	if (!capture->has_more) {
		clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &next, NULL);
		poll(&(struct pollfd){ run->fd, POLLIN }, 1, MAX_WAIT_MS);
	}
	do {
		count = fetch_batch(capture);
		capture->has_more = count == (ssize_t)run->batch;
	} while (capture->has_more && !has_no_room_for_batch(capture));
	capture->error = (int)MIN(count, 0);
	capture->fetched_ns = now_ns();
	if (capture->count == held)
		return capture->error ?: check_pause_and_timeout(capture, checked_ns);
	capture->delivered_ns = capture->fetched_ns;
	if (capture_has_rows(capture))
		assign_row_times(capture);
	else
		assign_counted_scan_times(capture);
	return 0;
}

int capture_fetch(struct capture *capture)
{
	drop_oldest_scans(capture, capture->ready);
	capture->ready = 0;
	capture->clock.has_new_sync = capture->has_paused = false;
	return buffer_run_has_fd(&capture->buffer->run) ? fetch_from_fd(capture)
							: fetch_blocking(capture);
}
