// SPDX-License-Identifier: Apache-2.0
/*
 * Checks the power that a battery reports against its gauge, the charge or energy that remains,
 * and corrects its direction and unit. No I/O. Power and energy are positive out of the battery.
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
	/* With the driver's sign, or NAN if it gave none. */
	double watts;
	/* The user's correction, which `watts` does not include yet. */
	double gain;
	/* By how much the gauge fell since the last sample. */
	double fall_j;
};

/* A run of samples with one status and one sign, measured from the gauge's first move in it. */
struct battery_window {
	enum battery_status status;
	int sign;
	/* Of that first move, or 0 until it comes. */
	int64_t start_ns;
	int moves;
	double reported_j, fall_j, largest_move_j;
};

/* Zero it, then set the first five. */
struct battery_check {
	bool has_gauge;
	/* What is known of the driver: it gives magnitudes, or discharge is positive. */
	bool is_unsigned, is_inverted;
	/* The most that the battery could deliver, and the largest step that its gauge may have. */
	double max_watts, max_step_j;

	/* The latest finding, or NULL. */
	const char *warning;
	/* Counts the moves of the gauge that were too large to be energy. */
	int64_t jumps;

	/* By status, and by whether the reported power is positive: 1 out, -1 in, 0 not known. */
	int8_t direction[BATTERY_STATUS_COUNT][2];
	/* The sum of the signs seen while it said Discharging, as the status may lag. */
	int64_t discharge_votes;
	bool in_milli, verified, distrusted, zero_is_false;
	struct battery_window window;
	int64_t last_ns, interval_ns, last_move_ns, last_power_ns;
	double smallest_move_j;
};

enum battery_source {
	BATTERY_USE_POWER,
	BATTERY_USE_GAUGE,
	BATTERY_NO_DATA,
};

/* Returns the part of a gauge's fall that is energy: all of it, or 0 if it is a recalibration. */
double battery_check_move(struct battery_check *check, int64_t time_ns, double fall_j,
			  double seconds_since_read);
/* Returns what to measure by. With BATTERY_USE_POWER, `watts` is corrected and includes the gain.
 */
enum battery_source battery_check_sample(struct battery_check *check,
					 const struct battery_sample *sample, double *watts);
