// SPDX-License-Identifier: Apache-2.0
/* Turns one rail's readings into energy that never falls and is never invented. */
#pragma once

#include "agent/core/gap.h"
#include "hal/meter.h"

#define DEFAULT_MAX_POWER_W 20000

/* True power is gain * measured + offset. More than max_power_w is taken for garbage. */
struct calibration {
	double gain, offset_w, max_power_w;
};

struct energy_total {
	uint64_t uj;
	double remainder_uj;
};

struct energy {
	enum method method;
	bool bipolar;
	int64_t wrap_uj;
	struct calibration calibration;

	struct energy_total forward, reverse;
	/* The last reading, with the time that it was given. */
	bool has_last;
	struct reading last;
	/* What has come between that reading and now. */
	enum gap_cause gap;
	bool suspended;

	/* For counters: when it last moved, and the fastest that it ever has. */
	int64_t moved_ns;
	double peak_w;
	/* How long its last move took, and at how many readings in a row it has moved. */
	double pace_s;
	unsigned moves_in_a_row;
	/* A wild rise that is not believed yet. */
	bool holding;
	int64_t held_uj, held_ns;
	/* Where it stood before a jump, in case the jump was garbage and it comes back. */
	bool may_return;
	int64_t return_uj, return_ns;
};

/* Takes over how the channel measures, and keeps the totals. */
void energy_attach(struct energy *energy, const struct channel *channel);
/* Makes the next reading a first one. For a rail that nobody wanted for a while. */
void energy_forget(struct energy *energy);
/* Notes that the time up to the next reading is a gap. The first cause stands. */
void energy_interrupt(struct energy *energy, enum gap_cause cause);

/* Whether a counter's reading is odd enough to be worth reading again. */
bool energy_doubts(const struct energy *energy, const struct reading *reading);
/*
 * The reading's time must be set, and later than the last one's. Gives what lay between the two,
 * as an enum gap_cause, or -METER_GARBAGE if the reading cannot be true, or is not believed yet.
 */
int energy_add(struct energy *energy, const struct reading *reading);
