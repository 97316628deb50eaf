// SPDX-License-Identifier: Apache-2.0
#include <math.h>
#include <sys/param.h>

#include "agent/analysis/report/suspends.h"
#include "agent/output/formatting.h"
#include "base/clock.h"

#define MAX_ROWS 40

static const char *const source_names[] = {
	[SOURCE_COUNTER] = "counter",
	[SOURCE_GAUGE] = "gauge",
	[SOURCE_METER] = "meter",
};

static const char *woken_by(const struct suspend *suspend)
{
	return suspend->note ? suspend->note->reason : NULL;
}

static json_t *suspend_json(const struct suspend *suspend, const struct summary *summary)
{
	json_t *joules = json_object(), *bounds = json_object(), *sources = json_object();

	for (size_t i = 0; i < summary->count; i++) {
		const struct suspend_energy *energy = &suspend->energy[i];
		const char *name = summary->rails[i].name;

		json_object_set_new(joules, name, json_real_or_null(energy->joules));
		json_object_set_new(
			bounds, name,
			json_pack("[fo]", energy->low_j, json_real_or_null(energy->high_j)));
		json_object_set_new(sources, name, json_pack("s?", source_names[energy->source]));
	}
	return json_pack("{sI sI sI so ss? so so so so}", "start_ns", (json_int_t)suspend->start_ns,
			 "end_ns", (json_int_t)suspend->end_ns, "duration_ns",
			 (json_int_t)(suspend->end_ns - suspend->start_ns), "asleep_ns",
			 suspend->asleep_ns ? json_integer(suspend->asleep_ns) : json_null(),
			 "woken_by", woken_by(suspend), "energy_j", joules, "bounds_j", bounds,
			 "source", sources, "total_j", json_real_or_null(suspend->total_j));
}

json_t *suspends_json(const struct suspends *suspends, const struct summary *summary)
{
	json_t *array = json_array();

	FOR_EACH(suspend, suspends->all, suspends->count)
		json_array_append_new(array, suspend_json(suspend, summary));
	return array;
}

/* Chooses the total if it is known, and otherwise the known rail with the most energy. */
static const char *choose_energy(const struct suspend *suspend, const struct summary *summary,
				 struct suspend_energy *shown)
{
	bool shows_total = !isnan(suspend->total_j) && summary->total.parts > 1;
	const char *name = shows_total ? "total" : "-";

	*shown = (struct suspend_energy){ SOURCE_NONE, suspend->total_j };
	for (size_t i = 0; i < summary->count; i++) {
		const struct suspend_energy *energy = &suspend->energy[i];

		if (shows_total && summary->rails[i].in_total) {
			shown->low_j += energy->low_j;
			shown->high_j += energy->high_j;
		} else if (!shows_total && energy->source &&
			   (isnan(suspend->total_j) ? !(energy->joules <= shown->joules)
						    : summary->rails[i].in_total)) {
			*shown = *energy;
			name = summary->rails[i].name;
		}
	}
	if (isnan(shown->joules))
		shown->low_j = shown->high_j = NAN;
	return name;
}

void suspends_print(const struct suspends *suspends, const struct summary *summary,
		    int64_t origin_ns, FILE *out)
{
	struct table table = { "rrlrrrrl" };

	if (!suspends->count)
		return;
	table_add_headings(&table, "SUSPEND,LENGTH,RAIL,ENERGY,AT LEAST,AT MOST,MEAN,WOKEN BY");
	FOR_EACH(suspend, suspends->all, MIN(suspends->count, MAX_ROWS)) {
		double seconds = seconds_from_ns(suspend->end_ns - suspend->start_ns);
		struct suspend_energy energy;
		const char *rail = choose_energy(suspend, summary, &energy);

		table_add_cell(&table, "%.3f s", seconds_from_ns(suspend->start_ns - origin_ns));
		table_add_amount(&table, seconds, "s");
		table_add_cell(&table, "%s%s", rail,
			       energy.source == SOURCE_GAUGE ? " (gauge)" : "");
		table_add_amount(&table, energy.joules, "J");
		table_add_amount(&table, energy.low_j, "J");
		table_add_amount(&table, energy.high_j, "J");
		table_add_amount(&table, energy.joules / seconds, "W");
		table_add_cell(&table, "%s", woken_by(suspend) ?: "-");
	}
	fputc('\n', out);
	table_print(&table, out);
	if (suspends->count > MAX_ROWS)
		fprintf(out, "... and %zu more, which --json and --html have.\n",
			suspends->count - MAX_ROWS);
}
