// SPDX-License-Identifier: Apache-2.0
/*
 * A meter that queues scans at a pace of its own, each holding one raw value of every element.
 * A backend delivers the bytes, and this file turns them into power.
 */
#pragma once

#include <time.h>

#include "hal/formula.h"
#include "hal/undo_log.h"

/* What a start can fail with, beside EBUSY and a driver's own errors. */
enum {
	BUFFER_NEEDS_TRIGGER = ENOLINK,
	BUFFER_UNKNOWN_TRIGGER = ESRCH,
	/* Its scans would have neither stamps nor a known rate. */
	BUFFER_TIMELESS = ETIME,
	/* So slow that polling misses nothing. */
	BUFFER_TOO_SLOW = EALREADY,
	/* iiod cannot tell whether another program has it on. */
	BUFFER_MAY_BE_BUSY = ENOMSG,
	/* Its scans end in padding, which only one of iiod and our libiio knows of. */
	BUFFER_PADDING_DIFFERS = EMSGSIZE,
	/* This is a fetch's: scans come faster than it can take them, and a new start may help. */
	BUFFER_OUTPACED = ENOSR,
};

/* One value within a scan. */
struct element {
	/* Its attributes. `value` stands for the channel. */
	struct term term;
	/* The driver declares it unsigned, but it is not. */
	bool is_really_signed;

	/* The backend sets these at each start. */
	size_t at;
	unsigned bytes, bits, shift;
	bool is_signed, is_big_endian;
	double offset, scale;
};

/* Whether its bytes, bits and shift make sense together. */
bool element_is_decodable(const struct element *element);

/* How one channel's power comes from a scan. Each is an element's number, or -1. */
struct recipe {
	int factors[2], direction, volts, amps;
	double unit, volts_amps_unit;
};

enum stamps {
	STAMPS_NONE,
	/* Nanoseconds on one of this machine's clocks. */
	STAMPS_LOCAL,
	STAMPS_REMOTE,
};

struct buffer_request {
	/* NULL leaves the choice to the backend. */
	const char *trigger;
	/* Volts and amps are wanted too. */
	bool volts_amps;
};

/* How it runs, from one start to the next stop. */
struct buffer_run {
	/* 0 if unknown. */
	int64_t period_ns;
	/* In scans: the most that one fetch gives, and that the meter can queue. */
	size_t batch, queue;
	enum stamps stamps;
	clockid_t local_clock;
	/* Of the link: two as timed at the start, and one that is timed again every second. */
	int64_t least_round_trip_ns, greatest_round_trip_ns, round_trip_ns;
	/* No scan is older. */
	int64_t opened_ns;
};

static inline int64_t buffer_batch_ns(const struct buffer_run *run)
{
	return (int64_t)run->batch * run->period_ns;
}

/* Room for scans. The last two have an entry for each channel of each scan. */
struct scans {
	int64_t *stamps, *powers_nw;
	/* NULL if not wanted. */
	struct volts_amps *volts_amps;
};

struct buffer;

struct buffer_ops {
	/* Sets `run`, `scan_size`, `stamp` and the elements that are used. Stop even if it fails.
	 */
	int (*start)(struct buffer *buffer, const struct buffer_request *request,
		     struct undo_log *undo);
	/* Waits for a batch, and gives its count of scans. -ETIMEDOUT means that it is silent. */
	ssize_t (*refill)(struct buffer *buffer, const uint8_t **data);
	/* Optional. Another thread calls it, to end a refill for good. */
	void (*interrupt)(struct buffer *buffer);
	void (*stop)(struct buffer *buffer, struct undo_log *undo);
};

struct buffer {
	const struct buffer_ops *ops;
	struct meter *meter;
	/* Those that only volts and amps need come last. */
	struct element *elements;
	size_t element_count, power_element_count;
	/* One for each channel. */
	struct recipe *recipes;
	size_t recipe_count;

	struct buffer_run run;
	size_t scan_size;
	struct element stamp;
};

/* Allocates `size` bytes, for a backend's struct that starts with the buffer. The meter owns it. */
void *buffer_new(size_t size, const struct buffer_ops *ops, struct meter *meter);
/* Makes the recipes, from a formula for each channel. A term that `can_scan` refuses has no
 * element. */
bool buffer_plan(struct buffer *buffer, const struct formula *formulas,
		 bool (*can_scan)(void *context, const struct term *term), void *context);

/* For a backend's start: chooses `batch` and `queue` to suit the period and that round trip. */
void buffer_size_run(struct buffer_run *run, int64_t round_trip_ns);
/* Whether the link has become so slow that larger batches are needed. */
bool buffer_run_is_outpaced(const struct buffer_run *run);
/* Whether a fetch that took this long found less than a batch queued. */
bool buffer_run_waited(const struct buffer_run *run, int64_t fetch_ns);
size_t buffer_elements_used(const struct buffer *buffer, const struct buffer_request *request);

/* Waits for a batch, stores it from scan number `first` on, and gives its count. */
ssize_t buffer_fetch(struct buffer *buffer, const struct scans *scans, size_t first);
