// SPDX-License-Identifier: Apache-2.0
/* Polls one channel of a meter: schedules its reads, and turns the readings into points. */
#pragma once

#include "agent/energy/rail_spec.h"
#include "agent/sampler/pace.h"
#include "agent/sampler/ring.h"

/* A read that is late by more than this, and by more than one period, leaves a gap. */
#define STALL_NS INT64_C(1000000000)

/* What the streams and the configuration together ask of one rail. */
struct rail_request {
	/* The sampling period, or 0 if the rail is not needed. */
	int64_t period_ns;
	/* A stream is starting or ending, and needs a point immediately. */
	bool point_now;
	struct calibration calibration;
	/*
	 * Whether to use the meter's buffer, to randomize read times, and to read volts and amps.
	 */
	bool buffered, jitter, volts_amps;
	struct tuning tuning;
	/* The meter's update period with that tuning, or 0 if unknown. */
	int64_t update_ns;
	/* Each read wakes the main loop. */
	bool urgent;
};

/* One attempt to read a channel, and its result. */
struct attempt {
	int64_t tick_ns, start_ns, end_ns;
	int error;
	bool refreshed, hardware_time, is_scan;
	struct reading reading;
	/* How far the reading's timestamp may be from the time of the measurement. */
	int64_t uncertainty_ns;
	struct volts_amps volts_amps;
};

struct poller {
	uint32_t rail;
	int64_t period_ns, update_ns;
	/* When to read next, or NEVER. */
	int64_t due_ns;
	/* That read's nominal time: a multiple of the period, or the time of a stream's request. */
	int64_t deadline_ns;
	int64_t last_tick_ns, late_ns;
	/* The random delay of the next and the last read. Tick times do not include it. */
	int64_t delay_ns, last_delay_ns;
	bool jitter, volts_amps, urgent;
	/* When a stream last asked for a point. */
	int64_t asked_ns;
	/* The latest request is that of a stream which waits for this rail. */
	bool awaited;
	/* Flags and gap cause that are pending for the next stored point. */
	uint8_t pending_flags, pending_gap;
	bool gap_announced;
	bool holding;
	struct energy energy;
	/* While `holding`: an unusual reading that awaits a verdict, and its latest repeat. */
	struct attempt held, repeat;
	/* For a meter that delivers rows, the time between this channel's values. */
	struct pace pace;
};

/* One channel's part of a scan from the meter's buffer. */
struct scan {
	/* 0 if unknown. */
	int64_t time_ns;
	/* As in struct scans. */
	int64_t value;
	struct volts_amps volts_amps;
	enum gap_cause gap;
	uint16_t uncertainty;
};

void poller_set_request(struct poller *poller, const struct rail_request *request, int64_t now_ns);
/* Whether a read that ends at `time_ns` is so late that it leaves a gap. */
bool poller_is_stalled(const struct poller *poller, int64_t time_ns);
/* Starts a gap, and pushes a notice to the ring unless this gap already has one. */
void poller_start_gap(struct poller *poller, struct ring *ring, enum gap_cause cause, int error);
/* Whether a counter's reading is unusual, so that it is worth reading again at once. */
bool poller_wants_second_read(const struct poller *poller, const struct attempt *attempt);
/* Adds the attempt to the rail's energy, stores the point, and schedules the next read. */
void poller_add_attempt(struct poller *poller, struct ring *ring, const struct attempt *attempt);

/* Adds the scan's energy, and stores a point if it `fits`. Returns false if the scan is unused. */
bool poller_add_scan(struct poller *poller, struct ring *ring, const struct scan *scan, bool fits);
/* Like poller_add_scan(), for a row that may lack this channel or hold a counter. */
bool poller_add_row(struct poller *poller, struct ring *ring, const struct scan *scan, bool fits);
/* Makes the next reading due now. A stall is measured from this time. */
void poller_make_due_now(struct poller *poller, int64_t now_ns);

/* Whether a stream has asked for a point that has not been read yet. */
static inline bool poller_has_pending_request(const struct poller *poller)
{
	return poller->period_ns && poller->asked_ns > poller->last_tick_ns;
}
