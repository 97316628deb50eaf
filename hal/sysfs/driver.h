// SPDX-License-Identifier: Apache-2.0
/* Describes what a driver's sensors measure. The table is hal/backends/driver_table.c. */
#pragma once

#include "hal/sysfs/sensor.h"

/* Reasons for skipping a sensor that both the table and the backends use. */
#define AC_IS_NOT_POWER "it is AC, where volts times amps is not power"
#define MIRRORS_SUPPLY "it mirrors a power supply, which is read directly"
#define STEP_COUNTER "a step counter: its energy is the wearer's"

/* What to do with a sensor. Except for USE_RAIL, `measures` holds the reason for skipping it. */
enum use {
	USE_RAIL,
	/* A real current, but no voltage is known to go with it. The configuration may pair it. */
	USE_UNPAIRED,
	/* The sensor measures no electrical load, or repeats another device. It is never read. */
	USE_NONE,
	/* It duplicates another sensor of the same chip, so it is not even listed. */
	USE_DUPLICATE,
};

enum driver_flag {
	MAY_OVERLAP = 1 << 0,
	/* The label names a pin or a quantity, not the rail. */
	IGNORE_LABEL = 1 << 1,
	/* The counter runs backwards under reverse flow. */
	BIPOLAR = 1 << 2,
	/* The power is unsigned, so take its sign from the current. */
	SIGN_FROM_CURRENT = 1 << 3,
	/* A read would wake a suspended device and so raise its power. */
	READ_WAKES = 1 << 4,
	/* If the voltage is as high as mains, assume AC, where volts times amps is not power. */
	MAYBE_MAINS = 1 << 5,
	/* A rail of volts times amps takes the voltage's id, not the current's. */
	ID_FROM_VOLTAGE = 1 << 6,
	/* The number in the sensor's label is a CPU core's. Use its socket's number in the role. */
	KEY_IS_CORE = 1 << 7,
	/*
	 * There is one such chip for each CPU socket. If the sensor's label has no socket number,
	 * the chip's is used.
	 */
	PER_SOCKET = 1 << 8,
	/* The values lack a factor that only the board's maker knows. */
	NEEDS_GAIN = 1 << 9,
	/* List the device as skipped even if it has no sensor. */
	ALWAYS_LISTED = 1 << 10,
	/* hwmon: update_interval leaves out the averaging that `samples` sets. */
	INTERVAL_TIMES_SAMPLES = 1 << 11,
	/* The driver uses these units instead of those of the kernel's ABI. */
	MICROVOLTS = 1 << 12,
	MICROWATTS_AND_MICROJOULES = 1 << 13,
	MILLIJOULES = 1 << 14,
	/* IIO: a label ends in its quantity and channel, as VDD_CORE_ENERGY_1 does. */
	LABEL_HAS_SUFFIX = 1 << 15,
	/* IIO: the current in the buffer is signed, even if the driver declares it unsigned. */
	SCAN_CURRENT_SIGNED = 1 << 16,
	/* IIO: the period is the two integration times, times the oversampling ratio. */
	PERIOD_FROM_SETTINGS = 1 << 17,
	/* The load always draws power, so a reading that stays near 0 is wrong. */
	NEVER_OFF = 1 << 18,
};

/*
 * A rule says what some of a driver's sensors measure. Its patterns are shell patterns, with |
 * between alternatives. After a literal prefix, # matches any digits and $ any text. The part that
 * # or $ matches is called the sensor's key: "curr#" matches curr2 with the key "2".
 *
 * Sensors that match the same rule with the same key form one rail, unless two of them measure the
 * same quantity. The rail is read from its counter, else its power, else its voltage and current.
 * List the voltage first. In `measures`, `role` and `within`, $ expands to the key and @ to the
 * sensor's label.
 */
struct rule {
	/* Set one of these patterns. An id looks like "power1" or "current4_ibus". */
	const char *ids, *labels;
	const char *measures;
	/*
	 * Names for this rail (`role`) and for its parent (`within`). A name with a slash is shared
	 * between chips; any other is private to the chip. `within` may list alternatives, and the
	 * first that the chip has is used.
	 */
	const char *role, *within;
	uint32_t flags;
	/* What to do with the sensors (enum use), and an enum scope that overrides the driver's. */
	uint8_t use, scope;
};

struct driver {
	/*
	 * The driver's source file below the kernel's drivers/, without ".c". For a driver that is
	 * in neither Linux 6.1 nor 6.12: a repository or release, a colon, and the path.
	 */
	const char *source;
	/* A pattern for the device's `name` attribute. */
	const char *chips;
	/* How much of the machine the rails cover (enum scope). */
	uint8_t scope;
	/* What to do with sensors that no rule matches (enum use). */
	uint8_t use;
	/* The shunt that the driver assumes, if sysfs does not show it. */
	uint8_t shunt_milliohms;
	uint32_t flags;
	/* The description of sensors whose rule has none. */
	const char *measures;
	/* The first rule that matches a sensor applies. An empty rule ends the list. */
	const struct rule *rules;
	/* A pattern for the name of the bound kernel driver, as an alternative to `chips`. */
	const char *bound;
	/* If set, some sensor's label must match too. If `chips` is NULL, that alone is enough. */
	const char *labels;
	const char *subsystem;
	/* The update period and the counter's increment, each 0 if unknown. */
	double update_ms, step_uj;
};

/* Returns the table's entry for the device, or an empty entry if there is none. */
const struct driver *driver_find(const struct driver *table, const struct device *device,
				 const struct sensors *sensors);
/* Sets `rule` and `key` of each sensor that has no rule yet and matches one of these. */
void assign_rules_to_sensors(const struct rule *rules, struct device *device,
			     struct sensors *sensors);
/* Expands $ and @ in the first alternative of a rule's text. The device owns the result. */
const char *rule_expand_placeholders(struct device *device, const char *text, const char *key,
				     const char *label);
