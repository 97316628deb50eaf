// SPDX-License-Identifier: Apache-2.0
/*
 * Checks the power that a battery reports against its fuel gauge (the remaining charge or energy),
 * and corrects the power's sign and unit. Power and
 * energy are positive when the battery discharges. This module does no I/O.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum battery_status {
	BATTERY_DISCHARGING,
	BATTERY_CHARGING,
	/* "Not charging", "Full", "Unknown", or none. */
	BATTERY_OTHER,
	BATTERY_STATUS_COUNT,
};

struct battery_sample {
	int64_t time_ns;
	enum battery_status status;
	/* The reported power with the driver's sign, or NAN if it could not be read. */
	double watts;
	/* The configured gain, which is not yet applied to `watts`. */
	double gain;
	/* By how much the battery's remaining energy fell since the last sample. */
	double fall_j;
};

/*
 * Sums for comparing the reported power with the fuel gauge, over consecutive samples with the same
 * status and sign. They start at the gauge's first change.
 */
struct battery_window {
	enum battery_status status;
	int sign;
	/* The time of the fuel gauge's first change in this window, or 0 before it. */
	int64_t start_ns;
	int changes;
	double reported_j, fall_j, largest_change_j;
};

/* The state of one battery's checks. Initialize it to zero, then set the first five fields. */
struct battery_check {
	bool has_gauge;
	/* Known driver quirks: the power has no sign, or is positive while discharging. */
	bool is_unsigned, is_inverted;
	/* The highest plausible power, and the largest plausible step of the gauge. */
	double max_watts, max_step_j;

	/* The latest warning, or NULL. */
	const char *warning;
	/* Counts the gauge's changes that were too large to be real, such as recalibrations. */
	int64_t jumps;

	/* The learned direction, by status and by power > 0: 1 discharge, -1 charge, 0 unknown. */
	int8_t direction[BATTERY_STATUS_COUNT][2];
	/*
	 * The sum of the power's signs while the status was Discharging, which shows the driver's
	 * sign convention. One sample is not enough, because the status may lag.
	 */
	int64_t discharge_votes;
	bool in_milliwatts, verified, unreliable, zero_power_is_wrong;
	struct battery_window window;
	int64_t last_ns, interval_ns, last_change_ns, last_power_ns;
	double smallest_change_j;
};

enum battery_source {
	BATTERY_USE_POWER,
	BATTERY_USE_GAUGE,
	BATTERY_NO_DATA,
};

/* Returns `fall_j` if that is a plausible change of the gauge, or 0 if it is a recalibration. */
double battery_filter_gauge_change(struct battery_check *check, int64_t time_ns, double fall_j,
				   double seconds_since_read);
/*
 * Returns whether to use the reported power or the fuel gauge. For BATTERY_USE_POWER, sets `watts`
 * to the power with corrections and gain applied.
 */
enum battery_source battery_check_and_choose_source(struct battery_check *check,
						    const struct battery_sample *sample,
						    double *watts);
