// SPDX-License-Identifier: Apache-2.0
/*
 * A hardware buffer, as in IIO: the meter samples at its own rate and queues the results. One
 * sample of all its channels is a scan, and each raw value in a scan is an element. A backend
 * delivers the bytes, and this module converts them to power.
 */
#pragma once

#include <time.h>

#include "hal/formula.h"
#include "hal/undo_log.h"

/* Errors that buffer_ops.start() may return, besides EBUSY and a driver's own errors. */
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

/* One value within a scan. */
struct element {
	/* The sysfs attributes of this IIO channel. `value` identifies the channel. */
	struct term term;
	/* The driver declares it unsigned, but it is not. */
	bool is_really_signed;

	/* Its byte offset in the scan, and its format. The backend sets these at each start. */
	size_t at;
	unsigned bytes, bits, shift;
	bool is_signed, is_big_endian;
	double offset, scale;
};

/* Whether the element's bytes, bits and shift are consistent. */
bool element_is_decodable(const struct element *element);

/* How to compute one channel's power from a scan. Each int is an element's index, or -1. */
struct scan_formula {
	int factors[2], direction, volts, amps;
	double unit, volts_amps_unit;
};

enum stamps {
	STAMPS_NONE,
	/* Scans have timestamps in nanoseconds, from a clock of this machine or of another. */
	STAMPS_LOCAL,
	STAMPS_REMOTE,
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
	/* The most scans that one fetch returns, and the most that the meter can queue. */
	size_t batch, queue;
	enum stamps stamps;
	clockid_t local_clock;
	/* Round-trip times to iiod: the range at the start, and the latest measurement. */
	int64_t least_round_trip_ns, greatest_round_trip_ns, round_trip_ns;
	/* When the buffer was opened. No scan is older. */
	int64_t opened_ns;
};

static inline int64_t buffer_batch_ns(const struct buffer_run *run)
{
	return (int64_t)run->batch * run->period_ns;
}

/* Arrays for decoded scans: a timestamp for each scan, and a power for each channel of each. */
struct scans {
	int64_t *stamps, *powers_nw;
	/* Indexed like `powers_nw`. NULL if voltage and current are not wanted. */
	struct volts_amps *volts_amps;
};

struct buffer;

struct buffer_ops {
	/* Sets `run`, `scan_size`, `stamp` and the elements. Call stop() even if this fails. */
	int (*start)(struct buffer *buffer, const struct buffer_request *request,
		     struct undo_log *undo);
	/* Waits for a batch, and returns its number of scans, or -ETIMEDOUT if none comes. */
	ssize_t (*refill)(struct buffer *buffer, const uint8_t **data);
	/* Optional. Called from another thread to make this and all later refills fail. */
	void (*interrupt)(struct buffer *buffer);
	void (*stop)(struct buffer *buffer, struct undo_log *undo);
};

struct buffer {
	const struct buffer_ops *ops;
	struct meter *meter;
	/* The first `power_element_count` are needed for power, the rest for volts and amps. */
	struct element *elements;
	size_t element_count, power_element_count;
	/* One for each channel. */
	struct scan_formula *formulas;
	size_t formula_count;

	struct buffer_run run;
	size_t scan_size;
	struct element stamp;
};

/* Allocates `size` bytes, for a backend's struct that starts with the buffer. The meter owns it. */
void *buffer_new(size_t size, const struct buffer_ops *ops, struct meter *meter);
/*
 * Sets up the elements from one formula for each channel. Call it once. Returns false if a power
 * needs a term for which `can_scan` returns false.
 */
bool buffer_plan(struct buffer *buffer, const struct formula *formulas,
		 bool (*can_scan)(void *context, const struct term *term), void *context);

/* Chooses `batch` and `queue` to suit the period and the round-trip time. */
void buffer_size_run(struct buffer_run *run, int64_t round_trip_ns);
/* Whether the link has become so slow that larger batches are needed. */
bool buffer_run_is_outpaced(const struct buffer_run *run);
/* Whether a fetch that took this long had to wait, because less than a batch was queued. */
bool buffer_run_waited(const struct buffer_run *run, int64_t fetch_ns);
size_t buffer_elements_used(const struct buffer *buffer, const struct buffer_request *request);

/* Waits for a batch, stores its scans starting at index `first`, and returns their number. */
ssize_t buffer_fetch(struct buffer *buffer, const struct scans *scans, size_t first);
