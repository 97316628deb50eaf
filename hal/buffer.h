// SPDX-License-Identifier: Apache-2.0
/*
 * The interface of every meter that pushes its readings: an IIO buffer, a serial port, a socket or
 * a child process. The readings of one moment are a scan. A backend only delivers scans. The
 * sampler waits for them, converts their times, detects loss, records gaps and reconnects.
 *
 * One thread of the meter's own calls the operations, except interrupt(). They must not log.
 */
#pragma once

#include <time.h>

#include "hal/undo_log.h"

/* The value of a channel that a scan does not have, and of one that is corrupt. */
#define SCAN_NO_VALUE INT64_MIN
#define SCAN_BAD_VALUE INT64_MAX
#define MAX_LOGIC_INPUTS 8

/* Errors of an IIO buffer's start(), besides EBUSY and a driver's own errors. */
enum {
	BUFFER_NEEDS_TRIGGER = ENOLINK,
	BUFFER_UNKNOWN_TRIGGER = ESRCH,
	/* The scans would have neither timestamps nor a known rate. */
	BUFFER_NO_TIMING = ETIME,
	/* The meter is so slow that polling it misses nothing. */
	BUFFER_TOO_SLOW = EALREADY,
	/* iiod cannot find out whether another program is using the buffer. */
	BUFFER_MAY_BE_BUSY = ENOMSG,
	/* The scans end in padding, and iiod and our libiio disagree on whether to count it. */
	BUFFER_PADDING_DIFFERS = EMSGSIZE,
	/* Returned by a fetch: scans come faster than they can be fetched. A restart may help. */
	BUFFER_OUTPACED = ENOSR,
};

enum stamps {
	/* Scans come at the run's period, and have no timestamps. */
	STAMPS_NONE,
	/* Scans have timestamps in nanoseconds, from a clock of this machine or of another. */
	STAMPS_LOCAL,
	STAMPS_REMOTE,

	/* The remaining kinds come through a descriptor. */

	/* A stamp is the scan's number times the period. The count may have missed lost scans. */
	STAMPS_COUNTED,
	/* Rows at any intervals, which may lack channels. Each gets the time of its arrival. */
	STAMPS_ARRIVAL,
	/* Such rows, with timestamps in nanoseconds from any origin, none negative. */
	STAMPS_LOGGED,
};

struct buffer_request {
	/* The name of the IIO trigger to use, or NULL to let the backend choose. */
	const char *trigger;
	/* Also capture voltage and current. */
	bool volts_amps;
};

/* A buffer's parameters, valid from one start to the next stop. */
struct buffer_run {
	/* The time between scans, or 0 if unknown. */
	int64_t period_ns;
	/* The most scans that one fetch returns, and the most that an IIO meter can queue. */
	size_t batch, queue;
	enum stamps stamps;
	clockid_t local_clock;
	/* Round-trip times to iiod: the range at the start, and the latest measurement. */
	int64_t least_round_trip_ns, greatest_round_trip_ns, round_trip_ns;
	/* When the buffer was opened. No scan is older. 0 means when start() was called. */
	int64_t opened_ns;

	/* The remaining fields are for a run that has a descriptor. */

	/* It is readable when fetch() has something to do. */
	int fd;
	/* How old a scan may be when it arrives, if nothing holds it up. */
	int64_t latency_ns;
	/* Restart after this long without a scan. With 0, the limit follows the meter's pace. */
	int64_t timeout_ns;
};

/* libiio gives no descriptor for a remote buffer, so an IIO buffer's fetch() blocks instead. */
static inline bool buffer_run_has_fd(const struct buffer_run *run)
{
	return run->stamps >= STAMPS_COUNTED;
}

static inline int64_t buffer_batch_ns(const struct buffer_run *run)
{
	return (int64_t)run->batch * run->period_ns;
}

/* Arrays for a fetch to fill. */
struct scans {
	/* One for each scan. */
	int64_t *stamps;
	/* At [scan * channel_count + channel]: microjoules for a counter, else nanowatts. */
	int64_t *values;
	/* Indexed like `values`. NULL if voltage and current are not wanted. */
	struct volts_amps *volts_amps;
	/* For each scan, one bit for each logic input. NULL if no input has a name. */
	uint8_t *inputs;
};

struct buffer;

struct buffer_ops {
	/* Connects and sets `run`. It may block and allocate. stop() follows even if it fails. */
	int (*start)(struct buffer *buffer, const struct buffer_request *request,
		     struct undo_log *undo);
	/*
	 * Stores up to a batch of scans and returns their number, which may be 0. With a descriptor
	 * it must not block, and it is called again at once if it returned a whole batch. Otherwise
	 * it waits for a batch, and returns -ETIMEDOUT if none comes.
	 */
	ssize_t (*fetch)(struct buffer *buffer, const struct scans *scans);
	/* Only for a fetch that blocks. Another thread calls it to make all fetches fail. */
	void (*interrupt)(struct buffer *buffer);
	void (*stop)(struct buffer *buffer, struct undo_log *undo);
	/*
	 * Optional. Undoes what must outlast a restart, such as the power of the measured device.
	 * It is called when the meter is not wanted, and before stop() if the meter is running.
	 */
	void (*release)(struct buffer *buffer);
};

struct buffer {
	const struct buffer_ops *ops;
	struct meter *meter;
	/* While a logic input is high, the trace has a region of this name. NULL ignores it. */
	const char *input_names[MAX_LOGIC_INPUTS];
	/* Optional. What the user should check if the meter sends nothing. */
	const char *silence_hint;
	struct buffer_run run;
	/* Set by buffer_report(), and cleared by whoever shows it. */
	char message[512];
};

/* Allocates `size` bytes, for a backend's struct that starts with the buffer. The meter owns it. */
void *buffer_new(size_t size, const struct buffer_ops *ops, struct meter *meter);
/*
 * Leaves a warning for the log and the trace, and returns `error`, which may be 0. The error of a
 * start or a fetch decides the gap's cause: see hal/read_errors.h.
 */
int buffer_report(struct buffer *buffer, int error, const char *format, ...) PRINTF(3, 4);
bool buffer_has_inputs(const struct buffer *buffer);

/* The remaining functions are for a run whose fetch blocks. */

/* Chooses `batch` and `queue` to suit the period and the round-trip time. */
void buffer_run_choose_batch_size(struct buffer_run *run, int64_t round_trip_ns);
/* Whether the link has become so slow that larger batches are needed. */
bool buffer_run_needs_larger_batches(const struct buffer_run *run);
/* Whether a fetch that took this long had to wait, because less than a batch was queued. */
bool buffer_run_fetch_waited(const struct buffer_run *run, int64_t fetch_ns);
