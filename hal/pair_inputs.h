// SPDX-License-Identifier: Apache-2.0
/* Every voltage and current that a search saw, for the configuration to pair. */
#pragma once

#include "hal/formula.h"

/* One voltage or current. All strings but `id` and `value` may be NULL. */
struct pair_input {
	bool is_current;
	/* "curr1" */
	const char *id;
	const char *label;
	/* Attributes, for (value + offset) * scale * unit in volts or amps. */
	struct term term;
	double unit;
	/* How often it has a new value, or 0 if unknown. */
	int64_t update_ns;

	/* pair_inputs_add() fills in the rest. The name is the same at every boot. */
	const char *name;
	const char *chip, *address, *path, *bus;
	/* An attribute that says whether the chip sleeps, or whether a battery discharges. */
	const char *runtime_status, *battery_status;
	bool is_supply, is_battery, is_remote;
	/* The `device` of the skipped entry that says that this current has no voltage. */
	const char *skipped_as;
	/* NULL after pair_inputs_close(). */
	struct controls *controls;
};

/* Zeroed, it is empty. */
struct pair_inputs {
	struct pair_input *all;
	size_t count;
	struct pool pool;
};

void pair_inputs_done(struct pair_inputs *inputs);
/* Copies the input and its strings. */
void pair_inputs_add(struct pair_inputs *inputs, const struct device *device,
		     const struct pair_input *input);
/* Notes that a current, already added, was left out for want of a voltage. */
void pair_inputs_mark_unpaired(struct pair_inputs *inputs, const struct device *device,
			       const char *id, const char *skipped_as);
/* Appends all of `from`, and leaves it empty. */
void pair_inputs_move(struct pair_inputs *inputs, struct pair_inputs *from);
/* Keeps the names, but lets go of the devices, so that no idle link to an iiod stays open. */
void pair_inputs_close(struct pair_inputs *inputs);

/* Accepts its name, CHIP.ID, LABEL and LABEL@ADDRESS, in any letter case. */
bool pair_input_matches(const struct pair_input *input, const char *name);
