// SPDX-License-Identifier: Apache-2.0
/* All voltages and currents that a search saw. The configuration can pair two to make a rail. */
#pragma once

#include "hal/formula.h"

/* One voltage or current. All strings except `id` and `term.value` may be NULL. */
struct pair_input {
	bool is_current;
	/* The sensor's id, such as "curr1". */
	const char *id;
	const char *label;
	/* The term times `unit` is the value in volts or amps. */
	struct term term;
	double unit;
	/* How often it has a new value, or 0 if unknown. */
	int64_t update_ns;

	/* pair_inputs_add() fills in the rest. The name is the same at every boot. */
	const char *name;
	const char *chip, *address, *path, *bus;
	/* Attributes that say whether the chip is suspended and whether a battery discharges. */
	const char *runtime_status, *battery_status;
	bool is_supply, is_battery, is_remote;
	/*
	 * If this current was skipped for lack of a voltage, its name in the list of skipped
	 * devices.
	 */
	const char *skipped_as;
	/* Access to the device's attributes. NULL after pair_inputs_close(). */
	struct controls *controls;
};

/* A list of voltage and current inputs. Zero it to initialize it. */
struct pair_inputs {
	struct pair_input *all;
	size_t count;
	struct pool pool;
};

void pair_inputs_done(struct pair_inputs *inputs);
/* Copies the input and its strings. */
void pair_inputs_add(struct pair_inputs *inputs, const struct device *device,
		     const struct pair_input *input);
/* Records that a current, already added, was skipped for lack of a voltage. */
void pair_inputs_mark_unpaired(struct pair_inputs *inputs, const struct device *device,
			       const char *id, const char *skipped_as);
/* Closes the devices but keeps the names, so that no idle connection to an iiod stays open. */
void pair_inputs_close(struct pair_inputs *inputs);

/* Whether `name` is the input's name, CHIP.ID, LABEL or LABEL@ADDRESS, ignoring case. */
bool pair_input_matches(const struct pair_input *input, const char *name);
