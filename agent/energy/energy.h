// SPDX-License-Identifier: Apache-2.0
/* Adds one rail's accepted readings up to energy that never falls. */
#pragma once

#include "agent/energy/filter.h"
#include "proto/energy_sum.h"

/* Far above any rail, so that it stops only values that have no history to be compared with. */
#define DEFAULT_MAX_POWER_W 1e6

/* True power is gain * measured + offset. More than max_power_w is taken for garbage. */
struct calibration {
	double gain, offset_w, max_power_w;
};

struct energy_total {
	uint64_t uj;
	double remainder_uj;
};

struct energy {
	struct calibration calibration;
	struct energy_total forward, reverse;
	struct filter filter;
	/* A counter's next value is up to date, even if it has not moved. */
	bool is_current;
	/* How long a counter's last whole move took, and the time whose offset waits for the next.
	 */
	double move_s, waiting_us;
};

/* Takes over how the channel measures, and keeps the totals. */
void energy_attach(struct energy *energy, const struct channel *channel);
void energy_calibrate(struct energy *energy, const struct calibration *calibration);
/* Makes the next reading a first one. For a rail that nobody wanted for a while. */
void energy_forget(struct energy *energy);
/* Notes that the time up to the next reading is a gap. The first cause stands. */
void energy_interrupt(struct energy *energy, enum gap_cause cause);
/*
 * The verdict is FILTER_ACCEPT or FILTER_RESET, and the reading's time is later than the last
 * one's. Returns the cause of the gap between the two, if any.
 */
enum gap_cause energy_add(struct energy *energy, const struct reading *reading,
			  enum filter_verdict verdict);

/* The part of a total that is less than a microjoule. */
static inline uint32_t energy_total_fj(const struct energy_total *total)
{
	return total->remainder_uj > 0 ? (uint32_t)(total->remainder_uj * FJ_PER_UJ) : 0;
}
