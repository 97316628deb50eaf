// SPDX-License-Identifier: Apache-2.0
#include <string.h>

#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output.h"
#include "agent/output/formatting.h"
#include "agent/record/pair_rules.h"
#include "base/text.h"
#include "hal/save/save.h"

static struct {
	bool json;
	const char *save;
} args;

static const struct flag flags[] = {
	FLAG_JSON(&args.json),
	{ "save", 0, "DIR", flag_store_text, &args.save,
	  "Copy the meters' sysfs files to this new folder, without serial numbers, and list the "
	  "copy; --sysfs replays it" },
	{ "no-open", 0, NULL, flag_set_true, &meter_options.sources.leave_named_closed,
	  "Do not open or run the meters that --meter or the configuration names" },
	{},
};

static json_t *json_ns_or_null(int64_t ns)
{
	return ns ? json_integer(ns) : json_null();
}

static double energy_resolution_j(const struct rail *rail)
{
	return rail->spec.step_uj ? rail->spec.step_uj * fabs(rail->spec.calibration.gain) / 1e6
				  : NAN;
}

static json_t *rail_json(const struct rail *rail)
{
	return json_pack("{ss ss ss ss ss ss? ss sb sb sb ss? so? so so so}", "name", rail->name,
			 "subsystem", rail->spec.subsystem, "backend", rail->backend, "device",
			 rail->device, "method", method_name(rail->spec.method), "parent",
			 rail->parent ? rail->parent->name : NULL, "hardware_name",
			 rail->hardware_name, "may_overlap", rail->may_overlap, "simulated",
			 rail->simulated, "has_buffer", rail->has_buffer, "scope",
			 rail->scope == SCOPE_UNKNOWN ? NULL : scope_name(rail->scope), "measures",
			 text_to_json(rail->measures), "update_ns",
			 json_ns_or_null(rail->spec.update_ns), "average_ns",
			 json_ns_or_null(rail->spec.average_ns), "step_j",
			 json_real_or_null(energy_resolution_j(rail)));
}

static void print_json(const struct context *context)
{
	json_t *rails = json_array(), *left_out = json_array();

	FOR_EACH(rail, context->rails.all, context->rails.count)
		if ((*rail)->selected)
			json_array_append_new(rails, rail_json(*rail));
	FOR_EACH(skipped, context->inventory->skipped, context->inventory->skipped_count) {
		AUTO_FREE char *lines = pair_rules_suggest(context->inventory, skipped);

		json_array_append_new(left_out, json_pack("{so so so?}", "device",
							  text_to_json(skipped->device), "reason",
							  text_to_json(skipped->reason), "config",
							  text_to_json(lines)));
	}
	output_print_json(json_pack("{so so ss?}", "rails", rails, "skipped", left_out, "board",
				    context->config->board));
}

static void print_rails(const struct context *context)
{
	struct table table = { "llllll" };

	table_add_headings(&table, "RAIL,SUBSYSTEM,METHOD,PARENT,BACKEND,DEVICE");
	FOR_EACH(each, context->rails.all, context->rails.count) {
		const struct rail *rail = *each;

		if (!rail->selected)
			continue;
		table_add_cell(&table, "%s", rail->name);
		table_add_cell(&table, "%s", rail->spec.subsystem);
		table_add_cell(&table, "%s", method_name(rail->spec.method));
		table_add_cell(&table, "%s", rail->parent ? rail->parent->name : "-");
		table_add_cell(&table, "%s%s", rail->backend, rail->has_buffer ? ", buffer" : "");
		table_add_cell(&table, "%s", rail->device);
	}
	table_print(&table, stdout);
}

/* Prints what each rail measures and its resolution, where any of that is known. */
static void print_scope_and_resolution(const struct context *context)
{
	struct table table = { "llrrrl" };

	FOR_EACH(each, context->rails.all, context->rails.count) {
		const struct rail *rail = *each;
		bool has_scope = rail->scope != SCOPE_UNKNOWN;

		if (!rail->selected || !(has_scope || rail->measures || rail->spec.update_ns ||
					 rail->spec.average_ns || rail->spec.step_uj))
			continue;
		if (!table.cell_count) {
			putchar('\n');
			table_add_headings(&table, "RAIL,SCOPE,UPDATE,AVERAGE,STEP,MEASURES");
		}
		table_add_cell(&table, "%s", rail->name);
		table_add_cell(&table, "%s", has_scope ? scope_name(rail->scope) : "-");
		table_add_cell(&table, "%s",
			       rail->spec.update_ns ? DURATION_TEXT(rail->spec.update_ns) : "-");
		table_add_cell(&table, "%s",
			       rail->spec.average_ns ? DURATION_TEXT(rail->spec.average_ns) : "-");
		table_add_amount(&table, energy_resolution_j(rail), "J");
		table_add_cell(&table, "%s", rail->measures ?: "-");
	}
	table_print(&table, stdout);
}

static void print_skipped_meter(const struct inventory *inventory, const struct skipped *skipped)
{
	AUTO_FREE char *lines = pair_rules_suggest(inventory, skipped);

	print_escaped_line(stdout, "  %s: %s%s", skipped->device, skipped->reason,
			   lines ? "; to make a rail of it, add this to the configuration:" : "");
	for (char *rest = lines; rest && *rest;)
		print_escaped_line(stdout, "      %s", strsep(&rest, "\n"));
}

static void print_text(const struct context *context)
{
	if (context->config->board)
		printf("Board: %s\n\n", context->config->board);
	if (context->selected_count)
		print_rails(context);
	else if (context->rails.count)
		puts("No rail is chosen.");
	else
		puts("No power rails found. --sim gives a simulated board to try.");
	print_scope_and_resolution(context);
	if (context->inventory->skipped_count)
		puts("\nLeft out:");
	FOR_EACH(skipped, context->inventory->skipped, context->inventory->skipped_count)
		print_skipped_meter(context->inventory, skipped);
}

/*
 * Copies the meters' sysfs files to `folder`, and points `sources` at the copy. Listing the copy
 * cannot hang or show serial numbers.
 */
static bool copy_meter_sysfs_files(const char *folder, struct sources *sources)
{
	if (!*folder || text_equal(folder, "-"))
		usage_error("--save needs the name of a folder");
	if (!sources->sysfs || sources->iio_uri_count || sources->named_count)
		usage_error("--save copies this machine's own meters; drop --sim, --iio-uri and "
			    "--meter, or run it on the machine that has them");
	if (!save_meters(sources->sysfs, folder))
		return false;
	sources->sysfs = folder;
	sources->local = true;
	return true;
}

static int run(char **arguments, size_t count)
{
	struct context context;

	if (args.save && !copy_meter_sysfs_files(args.save, &meter_options.sources))
		return EXIT_FAILURE;

	bool ok = meter_options_context(&context, true) == 0;

	if (ok) {
		(args.json ? print_json : print_text)(&context);
		ok = !context.inventory->unreachable;
	}
	context_done(&context);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command list_command = {
	.name = "list",
	.summary = "Show the rails found, and why any meter is left out",
	.description = "Show the power rails that were found. For each meter that cannot be used, "
		       "show the reason.",
	.flags = flags,
	.group = &meter_flags,
	.run = run,
};
