// SPDX-License-Identifier: Apache-2.0
#include "agent/service/metrics_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_label(FILE *out, const char *opening, const char *value)
{
	fprintf(out, "%s=\"", opening);
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			fputc('\\', out);
		fputc(*value == '\n' ? 'n' : *value, out);
	}
	fputc('"', out);
}

static void print_joules(FILE *out, uint64_t uj)
{
	fprintf(out, "} %" PRIu64 ".%06" PRIu64 "\n", uj / 1000000, uj % 1000000);
}

static void print_energy(FILE *out, const struct rail *rail)
{
	print_joules(out, rail->gauge.forward_uj);
}

static void print_reverse_energy(FILE *out, const struct rail *rail)
{
	print_joules(out, rail->gauge.reverse_uj);
}

static void print_gaps(FILE *out, const struct rail *rail)
{
	fprintf(out, "} %" PRIu64 "\n", rail->gauge.gaps);
}

static void print_up(FILE *out, const struct rail *rail)
{
	fprintf(out, "} %d\n", rail->present && !rail->gauge.gap);
}

static void print_info(FILE *out, const struct rail *rail)
{
	print_label(out, ",subsystem", rail->subsystem);
	print_label(out, ",method", method_name(rail->method));
	print_label(out, ",parent", rail->parent ? rail->parent->name : "");
	fputs("} 1\n", out);
}

/* A counter's TYPE line has the whole name, as the collector's parser wants. */
struct bytes metrics_text(const struct rails *rails)
{
	static const struct {
		const char *name, *type, *help;
		void (*print_rest)(FILE *out, const struct rail *rail);
	} families[] = {
		{ "railtrace_energy_joules_total", "counter", "Energy that the rail has consumed.",
		  print_energy },
		{ "railtrace_reverse_energy_joules_total", "counter",
		  "Energy that has flowed backwards through the rail.", print_reverse_energy },
		{ "railtrace_gaps_total", "counter",
		  "Stretches of time in which the rail had no readings.", print_gaps },
		{ "railtrace_rail_up", "gauge", "Whether the rail gives readings now.", print_up },
		{ "railtrace_rail_info", "gauge",
		  "How the rail is measured, and which rail contains it.", print_info },
	};
	struct bytes text = {};
	char *data = NULL;
	FILE *out = open_memstream(&data, &text.size);

	if (!out)
		abort();
	FOR_EACH(family, families, COUNT_OF(families)) {
		fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
			family->name, family->type);
		FOR_EACH(rail, rails->all, rails->count) {
			if (!(*rail)->served)
				continue;
			fputs(family->name, out);
			print_label(out, "{rail", (*rail)->name);
			if ((*rail)->simulated)
				print_label(out, ",simulated", "true");
			family->print_rest(out, *rail);
		}
	}
	fputs("# EOF\n", out);
	fclose(out);
	text.data = (uint8_t *)data;
	return text;
}
