// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/attribute/attribution.h"

#include <math.h>
#include <sys/param.h>

#include "agent/output/formatting.h"

#define MAX_PRINTED_TASKS 20

static const struct {
	const char *name, *heading;
} groupings[] = {
	[BY_PROCESS] = { "process", "PROCESS" },    [BY_PROGRAM] = { "program", "PROGRAM" },
	[BY_THREAD] = { "thread", "THREAD" },	    [BY_CGROUP] = { "cgroup", "CGROUP" },
	[BY_FUNCTION] = { "function", "FUNCTION" },
};

static const char *const model_names[] = {
	[MODEL_REGRESSION] = "regression",
	[MODEL_CPU_TIME] = "cpu_time",
};

static const char *const kind_names[] = {
	[ROW_TASK] = "task",
	[ROW_IDLE] = "idle",
	[ROW_OTHER] = "other",
};

const char *value_attribute_by(const char *text, void *value)
{
	for (size_t i = 0; i < COUNT_OF(groupings); i++)
		if (text_equal(text, groupings[i].name)) {
			*(enum attribute_by *)value = (enum attribute_by)i;
			return NULL;
		}
	return "write process, program, thread, cgroup or function";
}

const char *value_model(const char *text, void *value)
{
	for (size_t i = 0; i < COUNT_OF(model_names); i++)
		if (text_equal(text, model_names[i])) {
			*(enum model *)value = (enum model)i;
			return NULL;
		}
	return "write regression or cpu_time";
}

void attribution_free(struct attribution *attribution)
{
	if (!attribution)
		return;
	FOR_EACH(rail, attribution->rails, attribution->rail_count) {
		free(rail->cpus);
		free(rail->rows);
		free(rail->key_joules);
	}
	FOR_EACH(label, attribution->labels, attribution->label_count) {
		free(label->name);
		free(label->process);
	}
	free(attribution->rails);
	free(attribution->labels);
	warnings_done(&attribution->warnings);
	free(attribution);
}

static json_t *id_json(int32_t id)
{
	return id ? json_integer(id) : json_null();
}

static json_t *row_json(const struct attribution_row *row, enum attribute_by by)
{
	const struct row_label *label = row->label;
	json_t *json = json_pack(
		"{so so ss so so so so}", "name", text_to_json(label->name), "pid",
		id_json(label->pid), "kind", kind_names[row->kind], "cpu_s",
		json_real_or_null(row->cpu_s), "energy_j", json_real_or_null(row->joules),
		"bounds_j",
		json_pack("[oo]", json_real_or_null(row->low_j), json_real_or_null(row->high_j)),
		"power_w", json_real_or_null(row->watts));

	if (by == BY_THREAD)
		json_object_set_new(json, "tid", id_json(label->tid));
	if (by == BY_THREAD || by == BY_FUNCTION)
		json_object_set_new(json, "process", text_to_json(label->process) ?: json_null());
	return json;
}

void attribution_add_to_json(const struct attribution *attribution, json_t *report)
{
	json_t *rails = json_array();

	FOR_EACH(rail, attribution->rails, attribution->rail_count) {
		json_t *rows = json_array();

		FOR_EACH(row, rail->rows, rail->row_count)
			json_array_append_new(rows, row_json(row, attribution->by));
		json_array_append_new(
			rails, json_pack("{ss ss ss ss? so so}", "rail", rail->rail->name, "by",
					 groupings[attribution->by].name, "model",
					 model_names[rail->model], "cpus", rail->cpus, "interval_s",
					 json_real_or_null(rail->interval_s), "rows", rows));
	}
	json_object_set_new(report, "by", rails);
	FOR_EACH(warning, attribution->warnings.all, attribution->warnings.count)
		json_array_append_new(json_object_get(report, "warnings"), json_string(*warning));
}

struct printer {
	struct table table;
	bool with_id, with_process;
	double rail_j;
};

static void add_table_row(struct printer *printer, const struct attribution_row *row)
{
	struct table *table = &printer->table;
	const struct row_label *label = row->label;
	double share = row->joules / printer->rail_j;

	table_add_cell(table, row->kind == ROW_TASK ? "%s" : "(%s)", label->name);
	if (printer->with_process)
		table_add_cell(table, "%s", label->process ?: "");
	if (printer->with_id)
		table_add_cell(table, label->pid ? "%d" : "", label->tid ?: label->pid);
	table_add_amount(table, row->joules, "J");
	table_add_cell(table, isfinite(share) ? "%.1f%%" : "-", 100 * share);
	table_add_amount(table, row->low_j, "J");
	table_add_amount(table, row->high_j, "J");
	table_add_amount(table, row->cpu_s, "s");
	table_add_amount(table, row->watts, "W");
}

/* The tasks that do not fit make one row, so that the table still adds up. */
static void add_table_rows(struct printer *printer, const struct attribution_rail *rail)
{
	struct attribution_row rest = { .kind = ROW_OTHER, .high_j = NAN, .watts = NAN };
	size_t left_out = 0;

	FOR_EACH(row, rail->rows, rail->row_count) {
		if (row->kind == ROW_TASK && row - rail->rows >= MAX_PRINTED_TASKS) {
			left_out++;
			rest.cpu_s += row->cpu_s;
			rest.joules += fmax(row->joules, 0);
			rest.low_j += row->low_j;
			continue;
		}
		if (left_out) {
			AUTO_FREE char *name = xasprintf("%zu more, which --json has", left_out);

			rest.label = &(struct row_label){ name };
			add_table_row(printer, &rest);
			left_out = 0;
		}
		add_table_row(printer, row);
	}
}

static void print_rail(const struct attribution_rail *rail, enum attribute_by by, FILE *out)
{
	struct printer printer = { .with_id = by == BY_PROCESS || by == BY_THREAD,
				   .rail_j = rail->rail->figures.joules };
	bool has_learned_row = false;

	FOR_EACH(row, rail->rows, rail->row_count) {
		printer.with_process |= row->label->process != NULL;
		has_learned_row |= row->kind == ROW_TASK && !isnan(row->watts);
	}

	AUTO_FREE char *alignment = xasprintf("l%s%srrrrrr", printer.with_process ? "l" : "",
					      printer.with_id ? "r" : "");
	AUTO_FREE char *headings =
		xasprintf("%s,%s%sENERGY,SHARE,AT LEAST,AT MOST,CPU TIME,POWER",
			  groupings[by].heading, printer.with_process ? "PROCESS," : "",
			  !printer.with_id  ? ""
			  : by == BY_THREAD ? "TID,"
					    : "PID,");

	fputc('\n', out);
	print_escaped_line(out, "%s by %s%s%s", rail->rail->name, groupings[by].name,
			   rail->cpus ? ", on CPUs " : "", rail->cpus ?: "");
	printer.table.alignment = alignment;
	table_add_headings(&printer.table, headings);
	add_table_rows(&printer, rail);
	table_print(&printer.table, out);
	if (!isnan(rail->interval_s))
		fprintf(out, "Each %s was split by ", SECONDS_TEXT(rail->interval_s));
	else
		fputs("The meter resolved no interval, so the run was split by ", out);
	fprintf(out, "CPU time%s (model: %s).\n",
		rail->model == MODEL_REGRESSION ? " and each row's learned power"
		: has_learned_row		? ", except for the rows with a power"
						: "",
		model_names[rail->model]);
}

void attribution_print(const struct attribution *attribution, FILE *out)
{
	FOR_EACH(rail, attribution->rails, attribution->rail_count)
		print_rail(rail, attribution->by, out);
	if (attribution->warnings.count)
		fputs("\nWarnings about the split:\n", out);
	FOR_EACH(warning, attribution->warnings.all, attribution->warnings.count)
		print_escaped_line(out, "- %s", *warning);
}
