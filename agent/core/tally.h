// SPDX-License-Identifier: Apache-2.0
/* A rail's figures, from its samples in time order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is empty. */
struct tally {
	uint64_t samples, gaps;
	int64_t first_ns, last_ns;
	uint64_t first_uj, last_uj;
	/* What lies outside gaps. */
	int64_t measured_ns;
	uint64_t measured_uj;
	double peak_w;
};

/* The caller counts the gaps, since some have no sample after them. */
static inline void tally_add(struct tally *tally, int64_t time_ns, uint64_t energy_uj,
			     bool after_gap)
{
	if (!tally->samples++) {
		tally->first_ns = time_ns;
		tally->first_uj = energy_uj;
	} else if (!after_gap) {
		uint64_t uj = energy_uj - tally->last_uj;
		int64_t ns = time_ns - tally->last_ns;
		double watts = (double)uj * 1e3 / (double)ns;

		tally->measured_uj += uj;
		tally->measured_ns += ns;
		if (watts > tally->peak_w)
			tally->peak_w = watts;
	}
	tally->last_ns = time_ns;
	tally->last_uj = energy_uj;
}
