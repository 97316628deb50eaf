// SPDX-License-Identifier: Apache-2.0
/* What the channels of each hwmon and IIO driver mean. The rows are in driver_table.c. */
#pragma once

#include "hal/sysfs/sensor.h"

/* Reasons that the table and the backends both give. */
#define AC_IS_NOT_POWER "it is AC, where volts times amps is not power"
#define MIRRORS_SUPPLY "it mirrors a power supply, which is read directly"
#define STEP_COUNTER "a step counter: its energy is the wearer's"

/* What becomes of a sensor. With any but the first, `measures` is the reason. */
enum use {
	USE_RAIL,
	/* A real current, but no voltage is known to go with it. The configuration may pair it. */
	USE_UNPAIRED,
	/* No electrical load, or a copy of another device. Its value is never read. */
	USE_NONE,
	/* It repeats another sensor of its chip, so it is not even listed. */
	USE_DUPLICATE,
};

enum driver_flag {
	MAY_OVERLAP = 1 << 0,
	/* The label names a pin or a quantity, not the rail. */
	IGNORE_LABEL = 1 << 1,
	/* The counter runs backwards under reverse flow. */
	BIPOLAR = 1 << 2,
	/* The power is unsigned. */
	SIGN_FROM_CURRENT = 1 << 3,
	/* A read would wake a sleeping device, which then draws watts for our sake. */
	READ_WAKES = 1 << 4,
	/* At a mains voltage it is AC, where volts times amps is not power. */
	MAYBE_MAINS = 1 << 5,
	/* A rail of volts times amps takes the voltage's id, not the current's. */
	ID_FROM_VOLTAGE = 1 << 6,
	/* The key is a core's number, and stands for its socket. */
	KEY_IS_CORE = 1 << 7,
	/* The chip belongs to one socket, whose number stands for an empty key. */
	PER_SOCKET = 1 << 8,
	/* The values lack a factor that only the board's maker knows. */
	NEEDS_GAIN = 1 << 9,
	/* It is listed as left out even though it has no sensor. */
	ALWAYS_LISTED = 1 << 10,
	/* hwmon: update_interval leaves out the averaging that `samples` sets. */
	INTERVAL_TIMES_SAMPLES = 1 << 11,
	/* The unit is not the ABI's. */
	MICROVOLTS = 1 << 12,
	MICROWATTS_AND_MICROJOULES = 1 << 13,
	MILLIJOULES = 1 << 14,
	/* IIO: a label ends in its quantity and channel, as VDD_CORE_ENERGY_1 does. */
	LABEL_HAS_SUFFIX = 1 << 15,
	/* IIO: a scan's current is signed, whatever its type says. */
	SCAN_CURRENT_SIGNED = 1 << 16,
	/* IIO: the period is the two integration times, times the oversampling ratio. */
	PERIOD_FROM_SETTINGS = 1 << 17,
	/* The load is never off while it is read, so a power that stays near 0 is false. */
	NEVER_OFF = 1 << 18,
};

/*
 * Patterns are shell patterns, with | between alternatives. In a rule's pattern, # matches any
 * digits and $ any text, after a literal start. What they match is the sensor's key.
 *
 * Sensors that match one rule with one key measure one rail, unless several are of one quantity.
 * That rail is read from its counter, else its power, else its voltage and current. List the
 * voltage first. In the other texts, $ stands for the key and @ for the sensor's label.
 */
struct rule {
	/* One of these two. An id is "power1", or an IIO channel such as "current4_ibus". */
	const char *ids, *labels;
	const char *measures;
	/*
	 * A role with a slash is shared with other chips, and any other is the chip's own. `within`
	 * may list alternatives, of which the first that the chip has is taken.
	 */
	const char *role, *within;
	uint32_t flags;
	/* An enum use, and an enum scope that overrules the driver's. */
	uint8_t use, scope;
};

struct driver {
	/*
	 * Its file below the kernel's drivers/, without ".c". For one that is in neither of the
	 * kernels that Debian ships, a repository or release, a colon and the path.
	 */
	const char *source;
	/* It matches a device by its name, or by the name of the driver that is bound to it. */
	const char *chips;
	/* An enum scope. */
	uint8_t scope;
	/* An enum use, for the sensors that no rule matches. */
	uint8_t use;
	/* The shunt that the driver assumes, if sysfs does not show it. */
	uint8_t shunt_milliohms;
	uint32_t flags;
	/* For the sensors whose rule does not say. */
	const char *measures;
	/* The first that matches a sensor applies. An empty rule ends the list. */
	const struct rule *rules;
	const char *bound;
	/* If set, a sensor must have such a label too. It is enough if `chips` is NULL. */
	const char *labels;
	const char *subsystem;
	/* How often it has a new value, and a counter's step. 0 if the driver does not state it. */
	double update_ms, step_uj;
};

/* Never NULL: a driver that the table lacks gets an empty row. */
const struct driver *driver_find(const struct driver *table, const struct device *device,
				 const struct sensors *sensors);
/* Sets the rule and key of each sensor that has no rule yet, and matches one of these. */
void rules_apply(const struct rule *rules, struct device *device, struct sensors *sensors);
/* The first alternative of a rule's text, filled in. It lives as long as the device. */
const char *rule_expand(struct device *device, const char *text, const char *key,
			const char *label);
