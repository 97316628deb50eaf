// SPDX-License-Identifier: Apache-2.0
/*
 * Separates a rail's valid readings from corrupt values and counter resets. Each reading is
 * compared with the rail's own history, and an unusual one also with the next reading. Only ratios
 * are used, so it works at any scale.
 */
#pragma once

#include "agent/energy/gap.h"
#include "hal/meter.h"

enum filter_verdict {
	FILTER_ACCEPT,
	/* The reading is suspicious: keep it aside until a later one shows whether it is valid. */
	FILTER_HOLD,
	/* Corrupt: drop it, and continue from the last accepted reading. */
	FILTER_GARBAGE,
	/* The counter restarted: add no energy, and continue from this reading. */
	FILTER_RESET,
};

struct filter {
	/* A bipolar counter can also count down. `wrap_uj` is where it wraps, or 0 if unknown. */
	bool counter, bipolar;
	int64_t wrap_uj;
	/* The configured power limit, in the meter's uncalibrated watts. */
	double max_w;

	bool has_last;
	struct reading last;
	/* The cause of the gap since `last`, or GAP_NONE. */
	enum gap_cause gap;
	/* The machine was suspended or the meter unplugged, so the counter may have restarted. */
	bool lost_power;

	/* The highest power so far, the counter's largest change, and when it last changed. */
	double peak_w, largest_uj;
	int64_t changed_ns;
	unsigned consecutive_changes;
	/* The counter's value before the last reset. It may jump back to that value. */
	int64_t before_reset;
};

/* Whether this is a power reading no higher than earlier ones, which needs no further check. */
static inline bool filter_is_usual_power(const struct filter *filter, const struct reading *reading)
{
	double watts = fabs((double)reading->value) * 1e-9;

	return !(filter->counter | reading->cumulative | filter->last.cumulative) &&
	       watts <= filter->peak_w && watts <= filter->max_w;
}

/* Judges a new reading against the rail's history. */
enum filter_verdict filter_check(const struct filter *filter, const struct reading *reading);
/*
 * Judges a held reading, given the next one. Returns FILTER_HOLD while the two are equal and
 * waiting for a different value would help. With `urgent`, only an implausible reading stays held.
 */
enum filter_verdict filter_decide(const struct filter *filter, const struct reading *held,
				  const struct reading *next, bool urgent);
/* Stores the reading as the last one. Returns the counter's change in uJ, or 0 after a reset. */
double filter_store_reading(struct filter *filter, const struct reading *reading,
			    enum filter_verdict verdict);
