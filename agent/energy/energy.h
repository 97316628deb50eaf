// SPDX-License-Identifier: Apache-2.0
/* Accumulates a rail's accepted readings into energy totals that never decrease. */
#pragma once

#include "agent/energy/filter.h"
#include "proto/energy_sum.h"

/*
 * The default limit for a reading, far above any real rail's power. It catches corrupt values when
 * there are no earlier readings to compare with.
 */
#define DEFAULT_MAX_POWER_W 1e6

/* True power is gain * measured + offset. A reading above max_power_w is treated as corrupt. */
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
	/* The counter's next value is known to be up to date, even if it has not changed. */
	bool is_current;
	/*
	 * `change_s` is the time between the counter's last two changes. `waiting_us` is the time
	 * for which the calibration offset has not been added yet.
	 */
	double change_s, waiting_us;
};

/* Sets up the filter for this channel's kind of readings. The energy totals are kept. */
void energy_set_channel(struct energy *energy, const struct channel *channel);
void energy_calibrate(struct energy *energy, const struct calibration *calibration);
/* Forgets the last reading. Call it when a rail stops being sampled. */
void energy_forget_last_reading(struct energy *energy);
/* Marks the time until the next reading as a gap. An earlier cause is not overwritten. */
void energy_mark_gap(struct energy *energy, enum gap_cause cause);
/*
 * `verdict` must be FILTER_ACCEPT or FILTER_RESET, and the reading must be later than the last one.
 * Returns the cause of the gap between the two readings, or GAP_NONE.
 */
enum gap_cause energy_add_reading(struct energy *energy, const struct reading *reading,
				  enum filter_verdict verdict);

/* Returns the total's fraction of a microjoule, in femtojoules. */
static inline uint32_t energy_total_fj(const struct energy_total *total)
{
	return total->remainder_uj > 0 ? (uint32_t)(total->remainder_uj * FJ_PER_UJ) : 0;
}
