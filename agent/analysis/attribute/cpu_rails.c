// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/cpu_rails.h"

#include <ctype.h>
#include <string.h>

#include "agent/config/patterns.h"
#include "base/text.h"
#include "hal/meter.h"

/* A Pixel names each cluster's rail like S2M_VDD_CPUCL2. */
#define CLUSTER_PREFIX "CPUCL"

/* The first row whose patterns match a rail's subsystem or one of its names decides. */
static const struct {
	enum rail_load load;
	const char *subsystems, *names;
} loads[] = {
	{ LOAD_OTHER, "gpu,memory,charger,display,wi-fi,wlan,modem,cellular", "*fan*" },
	{ LOAD_CPU, "cpu*", "*cpu*,*vdd_core,*vcore,*vdd_arm*,package-*" },
	{ LOAD_MACHINE, "battery,system,input,soc", "battery,board,*vdd_in,*vdd_soc" },
};

static bool matches(const char *patterns, const char *text)
{
	return text && patterns_select_rail(patterns, &text, 1);
}

enum rail_load rail_load_of(const struct trace_rail *rail)
{
	const struct rail_note *note = rail->note;

	if (note->reverse_of)
		return LOAD_OTHER;
	FOR_EACH(row, loads, COUNT_OF(loads))
		if (matches(row->subsystems, rail->subsystem) ||
		    matches(row->names, rail->own_name) || matches(row->names, note->alias))
			return row->load;
	return text_equal(note->scope, scope_name(SCOPE_SYSTEM)) ||
			       text_equal(note->scope, scope_name(SCOPE_SUPPLY))
		       ? LOAD_MACHINE
		       : LOAD_OTHER;
}

/* Returns -1 if the name has no cluster's number. */
static int cluster_of(const struct trace_rail *rail)
{
	const char *found = rail->own_name ? strstr(rail->own_name, CLUSTER_PREFIX) : NULL;
	const char *digit = found ? found + strlen(CLUSTER_PREFIX) : "";

	return isdigit((unsigned char)*digit) ? *digit - '0' : -1;
}

bool rail_feeds_one_cluster(const struct trace_rail *rail)
{
	return cluster_of(rail) >= 0;
}

void rail_find_cpus(const struct trace_rail *rail, const struct schedule *schedule, cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	for (size_t cpu = 0; schedule->clusters && cpu < schedule->cpu_count && cpu < CPU_SETSIZE;
	     cpu++)
		if ((int)schedule->clusters[cpu] == cluster_of(rail))
			CPU_SET(cpu, cpus);
}

const char *value_cpu_list(const char *text, void *value)
{
	AUTO_FREE char *copy = xstrdup(text);
	cpu_set_t cpus = {};

	for (char *rest = copy; rest;) {
		char *to = strsep(&rest, ","), *from = strsep(&to, "-");
		int first, last;

		if (value_cpu(from, &first) || value_cpu(to ?: from, &last) || last < first)
			return "write CPUs like 0-3,6";
		for (int cpu = first; cpu <= last; cpu++)
			CPU_SET((size_t)cpu, &cpus);
	}
	*(cpu_set_t *)value = cpus;
	return NULL;
}

char *cpu_list_text(const cpu_set_t *cpus)
{
	char *text = NULL;

	for (size_t first = 0, end; first < CPU_SETSIZE; first = end + 1) {
		for (end = first; end < CPU_SETSIZE && CPU_ISSET(end, cpus);)
			end++;
		if (end > first)
			text_append(&text, ",", end > first + 1 ? "%zu-%zu" : "%zu", first,
				    end - 1);
	}
	return text;
}
