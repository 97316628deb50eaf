// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/capture.h"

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

/* Returns how long after a scan its timestamp may have been taken. */
static int64_t max_stamp_delay_ns(const struct buffer_run *run)
{
	return run->stamps == STAMPS_NONE
		       ? buffer_batch_ns(run) + MAX(run->greatest_round_trip_ns, run->round_trip_ns)
		       : 0;
}

int capture_start(struct capture *capture, struct buffer *buffer,
		  const struct buffer_request *request, struct undo_log *undo)
{
	const struct buffer_run *run = &buffer->run;
	int error = buffer->ops->start(buffer, request, undo);

	if (error) {
		buffer->ops->stop(buffer, undo);
		return error;
	}

	size_t capacity =
		2 * run->batch + (run->stamps == STAMPS_NONE ? run->queue : MAX_FIFO_SCANS);
	size_t entries = capacity * buffer->formula_count;

	*capture = (struct capture){
		.buffer = buffer,
		.scans = { xcalloc(capacity, sizeof(int64_t)), xcalloc(entries, sizeof(int64_t)),
			   request->volts_amps ? xcalloc(entries, sizeof(struct volts_amps))
					       : NULL },
		.gaps = xcalloc(capacity, 1),
		.capacity = capacity,
		.timing = { run->period_ns },
	};
	return 0;
}

void capture_stop(struct capture *capture, struct undo_log *undo)
{
	if (!capture->buffer)
		return;
	capture->buffer->ops->stop(capture->buffer, undo);
	scan_clock_done(&capture->clock);
	free(capture->scans.stamps);
	free(capture->scans.powers_nw);
	free(capture->scans.volts_amps);
	free(capture->gaps);
	*capture = (struct capture){};
}

static void drop_ready(struct capture *capture)
{
	const struct scans *scans = &capture->scans;
	size_t channels = capture->buffer->formula_count, gone = capture->ready;
	size_t kept = capture->count -= gone;

	capture->ready = 0;
	if (!gone)
		return;
	memmove(scans->stamps, scans->stamps + gone, kept * sizeof(int64_t));
	memmove(scans->powers_nw, scans->powers_nw + gone * channels,
		kept * channels * sizeof(int64_t));
	if (scans->volts_amps)
		memmove(scans->volts_amps, scans->volts_amps + gone * channels,
			kept * channels * sizeof(struct volts_amps));
}

/*
 * For scans without timestamps. A batch's arrival time is the time of its last scan only if no more
 * scans were queued. That is known once we have had to wait for the next batch.
 */
static size_t stamp_by_arrival(struct capture *capture, const struct delivery *next, size_t held,
			       bool full)
{
	if (!full && !buffer_run_waited(&capture->buffer->run, next->arrived_ns - next->asked_ns))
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
		stamps[i] = MAX(MIN(stamps[i], MAX_STAMP_NS), 0);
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
static void choose_clock(struct capture *capture)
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

static void assign_times(struct capture *capture, bool full)
{
	const struct buffer_run *run = &capture->buffer->run;
	int64_t *stamps = capture->scans.stamps;

	if (!capture->timing.scans && run->stamps != STAMPS_NONE)
		choose_clock(capture);
	capture->timing.slack_ns = max_stamp_delay_ns(run);
	scan_timing_spread(&capture->timing, stamps, capture->gaps, capture->ready);
	/* A scan holds the result of a conversion that ran before its timestamp. */
	capture->uncertainty_ns = capture->timing.slack_ns +
				  MAX(run->period_ns, scan_timing_slow_step_ns(&capture->timing));
	if (full && run->stamps == STAMPS_NONE)
		capture->uncertainty_ns += (int64_t)run->queue * run->period_ns;
	if (capture->clock.timebase)
		capture->uncertainty_ns += scan_clock_convert(
			&capture->clock, &capture->delivery, stamps, capture->gaps, capture->ready);
	/* Discard times in the future, which would make all later scans look out of order. */
	for (size_t i = 0; i < capture->ready; i++)
		if (stamps[i] > capture->delivery.arrived_ns + STAMP_TOLERANCE_NS)
			stamps[i] = 0;
}

int capture_fetch(struct capture *capture)
{
	const struct buffer_run *run = &capture->buffer->run;
	struct delivery delivery = { .asked_ns = now_ns() };

	drop_ready(capture);
	capture->clock.has_new_sync = false;
	if (scan_clock_is_lost(&capture->clock))
		return -BUFFER_OUTPACED;

	size_t held = capture->count;
	ssize_t count = buffer_fetch(capture->buffer, &capture->scans, held);

	if (count < 0)
		return (int)count;
	delivery.arrived_ns = now_ns();
	capture->count += (size_t)count;

	bool full = capture->count + run->batch > capture->capacity;

	capture->ready = run->stamps == STAMPS_NONE
				 ? stamp_by_arrival(capture, &delivery, held, full)
				 : count_complete_scans(capture, held, full);
	capture->delivery = delivery;
	if (capture->ready)
		assign_times(capture, full);
	return 0;
}
