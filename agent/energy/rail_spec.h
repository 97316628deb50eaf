// SPDX-License-Identifier: Apache-2.0
/* How a rail is measured: what its driver reports, with the configuration applied. */
#pragma once

#include "agent/energy/energy.h"
#include "agent/energy/point.h"
#include "agent/energy/resolution.h"

/* Energy that flows backwards is recorded as a second rail, whose name has this suffix. */
#define REVERSE_SUFFIX ".reverse"

/* Settings to apply to a rail's meter. 0 or an empty string leaves a setting unchanged. */
struct tuning {
	double averaging, conversion_s;
	char trigger[SETTING_TEXT_MAX];
};

struct rail_spec {
	char *subsystem;
	enum method method;
	/* How often the meter has a new value, and the time that it averages over. 0 if unknown. */
	int64_t update_ns, average_ns;
	/* The smallest step of its energy counter, or 0 if unknown. */
	double step_uj;
	/* The measured device can switch itself off, and its counter then stops. */
	bool powers_down;
	/* The correction for the meter's readings. Its gain already includes `shunt_gain`. */
	struct calibration calibration;
	/* The shunt resistance that the driver assumes, divided by the real one. */
	double shunt_gain;
	/* The time between two scans of the meter's buffer, or 0 if unknown. */
	int64_t scan_period_ns;
};

/* Returns the rail's resolution for points with these flags and this time uncertainty. */
struct stated_resolution rail_resolution(const struct rail_spec *spec, unsigned point_flags,
					 int64_t timing_ns);
