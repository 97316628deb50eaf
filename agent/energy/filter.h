// SPDX-License-Identifier: Apache-2.0
/*
 * Tells a rail's true readings from garbage and resets. It compares each reading with the rail's
 * own history, and an unusual one also with the reading after it, so it works at any scale.
 */
#pragma once

#include "agent/energy/gap.h"
#include "hal/meter.h"

enum filter_verdict {
	FILTER_ACCEPT,
	/* Unusual: hold it until a later reading decides. */
	FILTER_HOLD,
	/* Drop it, and go on from the last accepted reading. */
	FILTER_GARBAGE,
	/* Count nothing for it, and go on from it. */
	FILTER_RESET,
};

struct filter {
	bool counter, bipolar;
	int64_t wrap_uj;
	/* The configured limit, before calibration. */
	double max_w;

	bool has_last;
	struct reading last;
	/* What has come between that reading and now. */
	enum gap_cause gap;
	/* The machine slept or the meter was gone, so a counter may have started again. */
	bool lost_power;

	/* The highest power and a counter's largest move so far, and when it last moved. */
	double peak_w, largest_uj;
	int64_t moved_ns;
	unsigned moves_in_a_row;
	/* Its value before the last reset, to which it may return. */
	int64_t before_reset;
};

/* Whether it is a power that the rail has had before, which needs no further check. */
static inline bool filter_is_usual_power(const struct filter *filter, const struct reading *reading)
{
	double watts = fabs((double)reading->value) * 1e-9;

	return !(filter->counter | reading->cumulative | filter->last.cumulative) &&
	       watts <= filter->peak_w && watts <= filter->max_w;
}

/* The first verdict on a reading. */
enum filter_verdict filter_check(const struct filter *filter, const struct reading *reading);
/*
 * The verdict on a held reading, given the next. It is FILTER_HOLD while the two are equal and a
 * different one would tell more. With `urgent`, only a reading that seems false stays held.
 */
enum filter_verdict filter_decide(const struct filter *filter, const struct reading *held,
				  const struct reading *next, bool urgent);
/* Makes the reading the last one. Returns how far a counter has moved, unless it was reset. */
double filter_take(struct filter *filter, const struct reading *reading,
		   enum filter_verdict verdict);
