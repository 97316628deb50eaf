// SPDX-License-Identifier: Apache-2.0
/* Tells from a rail's name and description whether it feeds the CPU, and which CPUs. */
#pragma once

#include <sched.h>

#include "agent/config/value.h"
#include "proto/read/system/schedule.h"

enum rail_load {
	/* Something else, or nothing is known. */
	LOAD_OTHER,
	/* The CPU and much else, as for a battery. */
	LOAD_MACHINE,
	LOAD_CPU,
};

enum rail_load rail_load_of(const struct trace_rail *rail);
bool rail_feeds_one_cluster(const struct trace_rail *rail);
/* Finds the CPUs of a rail that feeds one cluster. Leaves the set empty for any other. */
void rail_find_cpus(const struct trace_rail *rail, const struct schedule *schedule,
		    cpu_set_t *cpus);

/* Parses a list such as 0-3,6 into a cpu_set_t. */
value_parser value_cpu_list;
/* Returns such a list, which the caller frees, or NULL if the set is empty. */
char *cpu_list_text(const cpu_set_t *cpus);
