// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report.h"

#include "agent/analysis/attribute/by_task.h"
#include "agent/analysis/battery/battery_life.h"
#include "agent/analysis/html/html.h"
#include "agent/analysis/profile/by_function.h"
#include "agent/cli/analysis/split_options.h"
#include "agent/cli/analysis/trace_input.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "proto/write/file_sink.h"

static struct {
	const char *html_path;
	bool json;
	struct report_options options;
	struct split_options split;
	struct capacity battery;
} args;

static const struct flag flags[] = {
	FLAG_JSON(&args.json),
	{ "html", 0, "OUT", flag_store_text, &args.html_path,
	  HAVE_DYGRAPHS
		  ? "Write an HTML page with plots and tables instead of text; - is standard output"
		  : "Not in this build, which has no dygraphs" },
	{ "from", 0, "TIME", value_offset, &args.options.from_ns,
	  "Start this long after the first sample, such as 500ms, 3s or 1.5m" },
	{ "to", 0, "TIME", value_short_duration, &args.options.to_ns,
	  "End this long after the first sample" },
	FLAG_RAILS(&args.options.rails),
	{ "battery", 0, "CAPACITY", value_capacity, &args.battery,
	  "Show the sleep floor, the bursts and the life of a battery, such as 220mAh@3V or "
	  "0.66Wh" },
	{ .help = "Who spent the energy:" },
	{ "by", 0, "WHAT", value_attribute_by, &args.split.by,
	  "Split the CPU's rails, or those of --rails, by process, program, thread, cgroup or "
	  "function" },
	FLAG_MODEL(args.split),
	FLAG_CPUS(args.split),
	{},
};

static int write_html_page(struct file_sink *file, void *content)
{
	return html_write(content, &file->sink);
}

/* `attribution` is NULL without --by, and `profile` unless that is by function. */
static int write_results(const struct report *report, const struct attribution *attribution,
			 const struct profile *profile)
{
	struct battery_life *life =
		args.battery.joules ? battery_life_new(report, args.battery, args.options.rails)
				    : NULL;

	if (args.battery.joules && !life)
		return EXIT_FAILURE;

	struct html_content page = { report, attribution, profile,
				     .battery = life ? battery_life_json(life) : NULL };
	int status = EXIT_SUCCESS;

	if (args.html_path)
		status = output_write_file(&(struct output_job){ args.html_path, write_html_page,
								 &page, .announce = true });
	if (args.json) {
		json_t *json = report_json(report);

		if (attribution)
			attribution_add_to_json(attribution, json);
		if (life)
			battery_life_add_to_json(life, json);
		report_print_json(report, json, stdout);
		json_decref(json);
	} else if (!args.html_path) {
		report_print(report, stdout);
		if (attribution)
			attribution_print(attribution, stdout);
		if (life)
			battery_life_print(life, stdout);
	}
	json_decref(page.battery);
	battery_life_free(life);
	return status ?: report_check(report) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int split_and_write_results(const struct report *report)
{
	if (!args.split.by)
		return write_results(report, NULL, NULL);
	if (args.split.by == BY_FUNCTION) {
		struct profile *profile = attribute_by_function(report, &args.split);
		int status = profile ? write_results(report, profile->attribution, profile)
				     : EXIT_FAILURE;

		profile_free(profile);
		return status;
	}

	struct attribution *attribution = attribute_by_task(report, &args.split);
	int status = attribution ? write_results(report, attribution, NULL) : EXIT_FAILURE;

	attribution_free(attribution);
	return status;
}

static int run(char **arguments, size_t count)
{
	const char *path = get_trace_path_argument(arguments, count);

	if (args.html_path && !HAVE_DYGRAPHS)
		usage_error("this build has no --html, which needs dygraphs; use one made with "
			    "-DRAILTRACE_WITH_DYGRAPHS=ON");
	if (args.json && args.html_path && output_path_is_stdout(args.html_path))
		usage_error("--json and --html - cannot share standard output");
	if (args.options.to_ns && args.options.to_ns <= args.options.from_ns)
		usage_error("--to must be later than --from; both count from the trace's start");
	if (!args.split.by && (args.split.model || CPU_COUNT(&args.split.cpus)))
		usage_error("--model and --cpus need --by");
	if (args.html_path) {
		output_check_not_input(args.html_path, path, "the trace");
		output_check_not_trace(args.html_path);
	}
	output_check_not_input("-", path, "the trace");

	struct trace_index *index = trace_open_with_rails(path);
	struct report *report = index ? report_new(index, &args.options) : NULL;

	args.split.all_rails = args.options.rails;

	int status = report ? split_and_write_results(report) : EXIT_FAILURE;

	report_free(report);
	trace_index_free(index);
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "Show the energy of each rail and region in a trace",
	.usage = "FILE",
	.description = "Show the energy of each rail and region in a Perfetto trace, and warn "
		       "about anything that makes the result less accurate.",
	.flags = flags,
	.run = run,
};
