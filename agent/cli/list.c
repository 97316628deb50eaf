// SPDX-License-Identifier: Apache-2.0

#include "agent/analysis/table.h"
#include "agent/cli/commands.h"
#include "agent/cli/meter_options.h"
#include "agent/cli/output.h"
#include "base/text.h"

static void print_json(const struct survey *survey)
{
	json_t *rails = json_array(), *left_out = json_array();

	FOR_EACH(each, survey->rails.all, survey->rails.count) {
		const struct rail *rail = *each;

		if (!rail->served)
			continue;
		json_array_append_new(
			rails,
			json_pack("{ss ss ss ss ss ss? ss sb sb sb so}", "name", rail->name,
				  "subsystem", rail->subsystem, "backend", rail->backend, "device",
				  rail->device, "method", method_name(rail->method), "parent",
				  rail->parent ? rail->parent->name : NULL, "hardware_name",
				  rail->hardware_name, "may_overlap", rail->may_overlap,
				  "simulated", rail->simulated, "has_buffer", rail->has_buffer,
				  "update_ns",
				  rail->update_ns ? json_integer(rail->update_ns) : json_null()));
	}
	FOR_EACH(skipped, survey->inventory->skipped, survey->inventory->skipped_count) {
		AUTO_FREE char *device = text_clean(skipped->device, SIZE_MAX);
		AUTO_FREE char *reason = text_clean(skipped->reason, SIZE_MAX);

		json_array_append_new(left_out,
				      json_pack("{ss ss}", "device", device, "reason", reason));
	}

	output_json(json_pack("{so so ss?}", "rails", rails, "skipped", left_out, "board",
			      survey->config->board));
}

static void print_rails(const struct survey *survey)
{
	struct table table = { "llllll" };

	table_add_headings(&table, "RAIL,SUBSYSTEM,METHOD,PARENT,BACKEND,DEVICE");
	FOR_EACH(each, survey->rails.all, survey->rails.count) {
		const struct rail *rail = *each;

		if (!rail->served)
			continue;
		table_add(&table, "%s", rail->name);
		table_add(&table, "%s", rail->subsystem);
		table_add(&table, "%s", method_name(rail->method));
		table_add(&table, "%s", rail->parent ? rail->parent->name : "-");
		table_add(&table, "%s%s", rail->backend, rail->has_buffer ? ", buffer" : "");
		table_add(&table, "%s", rail->device);
	}
	table_print(&table, stdout);
}

static void print_text(const struct survey *survey)
{
	struct table left_out = { "l" };

	if (survey->config->board)
		printf("Board: %s\n\n", survey->config->board);
	if (survey->served_count)
		print_rails(survey);
	else if (survey->rails.count)
		puts("No rail is chosen.");
	else
		puts("No power rails found. --sim gives a simulated board to try.");
	if (survey->inventory->skipped_count)
		puts("\nLeft out:");
	FOR_EACH(skipped, survey->inventory->skipped, survey->inventory->skipped_count)
		table_add(&left_out, "  %s: %s", skipped->device, skipped->reason);
	table_print(&left_out, stdout);
}

int command_list(int argc, char **argv)
{
	static const struct argp parser = {
		json_flag,
		json_flag_parse,
		NULL,
		"Show the rails found, and why any meter is left out.",
		meter_options_children,
	};
	struct survey survey;
	bool json = false;

	argp_parse(&parser, argc, argv, 0, NULL, &json);

	bool ok = meter_options_survey(&survey, true) == 0;

	if (ok) {
		(json ? print_json : print_text)(&survey);
		ok = !survey.inventory->unreachable;
	}
	survey_done(&survey);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
