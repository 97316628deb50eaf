// SPDX-License-Identifier: Apache-2.0
/* Splits a file in which the traces of several boots were joined, since each has its own clock. */
#pragma once

#include "agent/analysis/merge/alignment.h"

/* The inputs of a merge, with one for each boot. A zeroed struct is empty. */
struct boot_inputs {
	struct merge_input *all;
	size_t count;
	/* The traces that were split off, and their names. */
	struct boot_part *parts;
	size_t part_count;
};

/* Adds the input, or one for each of its boots. Logs any error. */
int boot_inputs_add(struct boot_inputs *inputs, const struct merge_input *input);
void boot_inputs_done(struct boot_inputs *inputs);
