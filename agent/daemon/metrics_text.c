// SPDX-License-Identifier: Apache-2.0
#include "agent/daemon/metrics_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "agent/record/running_total.h"
#include "base/clock.h"

/* A selected rail, and whether the total includes it. */
struct rail_series {
	const struct rail *rail;
	const struct total *total;
	enum total_status status;
};

static void print_label(FILE *out, const char *prefix, const char *value)
{
	fprintf(out, "%s=\"", prefix);
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			fputc('\\', out);
		fputc(*value == '\n' ? 'n' : *value, out);
	}
	fputc('"', out);
}

static void print_joules(FILE *out, uint64_t uj)
{
	fprintf(out, " %" PRIu64 ".%06" PRIu64 "\n", uj / 1000000, uj % 1000000);
}

static void print_energy(FILE *out, const struct rail_series *series)
{
	fputc('}', out);
	print_joules(out, series->rail->status.forward_uj);
}

static void print_reverse_energy(FILE *out, const struct rail_series *series)
{
	fputc('}', out);
	print_joules(out, series->rail->status.reverse_uj);
}

static void print_gap_count(FILE *out, const struct rail_series *series)
{
	fprintf(out, "} %" PRIu64 "\n", series->rail->status.gaps);
}

static void print_rail_is_up(FILE *out, const struct rail_series *series)
{
	fprintf(out, "} %d\n", series->rail->present && !series->rail->status.gap);
}

static void print_rail_is_in_total(FILE *out, const struct rail_series *series)
{
	fprintf(out, "} %d\n", series->total->exists && series->status == TOTAL_ADDED);
}

static void print_rail_info_labels(FILE *out, const struct rail_series *series)
{
	const struct rail *rail = series->rail, *parent = rail_selected_parent(rail);

	print_label(out, ",subsystem", rail->spec.subsystem);
	print_label(out, ",method", method_name(rail->spec.method));
	print_label(out, ",parent", parent ? parent->name : "");
	if (series->status == TOTAL_MIRROR ||
	    (series->status == TOTAL_ADDED && series->total->conflict[0]))
		print_label(out, ",may_overlap", "true");
	fputs("} 1\n", out);
}

/* A counter's TYPE line includes the _total suffix, which node_exporter's parser requires. */
static void print_help_and_type_lines(FILE *out, const char *name, const char *type,
				      const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_per_rail_metrics(FILE *out, const struct rails *rails, const struct total *total)
{
	static const struct {
		const char *name, *type, *help;
		void (*print_rest)(FILE *out, const struct rail_series *series);
	} families[] = {
		{ "railtrace_energy_joules_total", "counter",
		  "Energy that the rail has consumed. Rails overlap, so do not sum them.",
		  print_energy },
		{ "railtrace_reverse_energy_joules_total", "counter",
		  "Energy that has flowed backwards through the rail.", print_reverse_energy },
		{ "railtrace_gaps_total", "counter",
		  "Stretches of time in which the rail had no readings.", print_gap_count },
		{ "railtrace_rail_up", "gauge", "Whether the rail gives readings now.",
		  print_rail_is_up },
		{ "railtrace_rail_counted", "gauge", "Whether the total adds the rail now.",
		  print_rail_is_in_total },
		{ "railtrace_rail_info", "gauge",
		  "How the rail is measured, and which rail contains it.", print_rail_info_labels },
	};

	FOR_EACH(family, families, COUNT_OF(families)) {
		const struct total_rail *in_total = total->rails;

		print_help_and_type_lines(out, family->name, family->type, family->help);
		FOR_EACH(rail, rails->all, rails->count) {
			if (!(*rail)->selected)
				continue;
			fputs(family->name, out);
			print_label(out, "{rail", (*rail)->name);
			if ((*rail)->simulated)
				print_label(out, ",simulated", "true");
			family->print_rest(
				out, &(struct rail_series){ *rail, total, in_total++->status });
		}
	}
}

static void print_header_and_metric_name(FILE *out, const char *name, const char *type,
					 const char *help, bool simulated)
{
	print_help_and_type_lines(out, name, type, help);
	fprintf(out, "%s%s", name, simulated ? "{simulated=\"true\"}" : "");
}

static void print_total_metrics(FILE *out, const struct rails *rails, const struct total *total,
				uint64_t uj)
{
	bool simulated = false;

	FOR_EACH(rail, rails->all, rails->count)
		simulated |= (*rail)->selected && (*rail)->simulated;
	print_header_and_metric_name(
		out, "railtrace_total_energy_joules_total", "counter",
		"Energy of the rails in the total, with nothing counted twice.", simulated);
	print_joules(out, uj);
	print_header_and_metric_name(out, "railtrace_total_partial", "gauge",
				     "Whether a meter that belongs in the total is failing.",
				     simulated);
	fprintf(out, " %d\n", total->partial);
	print_header_and_metric_name(
		out, "railtrace_total_assumed_separate", "gauge",
		"Whether the rails in the total are only assumed to be separate.", simulated);
	fprintf(out, " %d\n", total->assumed);
}

struct bytes metrics_text(const struct rails *rails)
{
	struct total total;
	uint64_t total_uj = running_total_update(rails, now_ns(), &total);
	struct bytes text = {};
	char *data = NULL;
	FILE *out = open_memstream(&data, &text.size);

	if (!out)
		abort();
	print_per_rail_metrics(out, rails, &total);
	if (total.exists)
		print_total_metrics(out, rails, &total, total_uj);
	fputs("# EOF\n", out);
	fclose(out);
	total_done(&total);
	text.data = (uint8_t *)data;
	return text;
}
