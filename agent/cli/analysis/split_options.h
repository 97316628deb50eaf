// SPDX-License-Identifier: Apache-2.0
/* The options that say how to split a rail, for `report --by` and for `export` of stacks. */
#pragma once

#include "agent/analysis/attribute/cpu_rails.h"
#include "agent/analysis/attribute/split.h"

/* Rows of an option table, for a `struct split_options`. */
#define FLAG_MODEL(options)                                                                  \
	{                                                                                    \
		"model", 0, "MODEL", value_model, &(options).model,                          \
			"Learn each row's power with regression (the default), or split by " \
			"cpu_time alone"                                                     \
	}
#define FLAG_CPUS(options)                                              \
	{                                                               \
		"cpus", 0, "LIST", value_cpu_list, &(options).cpus,     \
			"The rails feed only these CPUs, such as 0-3,6" \
	}
