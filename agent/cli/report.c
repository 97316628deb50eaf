// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report.h"

#include "agent/analysis/attribute/by_task.h"
#include "agent/analysis/attribute/cpu_rails.h"
#include "agent/analysis/html/html.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/cli/common/trace_input.h"
#include "proto/write/file_sink.h"

static struct {
	const char *html_path;
	bool json;
	struct report_options options;
	struct split_options split;
} args;

static const struct flag flags[] = {
	FLAG_JSON(&args.json),
	{ "html", 0, "OUT", flag_store_text, &args.html_path,
	  "Write an HTML page with plots and tables instead of text; - is standard output" },
	{ "from", 0, "TIME", value_offset, &args.options.from_ns,
	  "Start this long after the first sample, such as 500ms, 3s or 1.5m" },
	{ "to", 0, "TIME", value_duration, &args.options.to_ns,
	  "End this long after the first sample" },
	FLAG_RAILS(&args.options.rails),
	{ .help = "Who spent the energy:" },
	{ "by", 0, "WHAT", value_attribute_by, &args.split.by,
	  "Split the CPU's rails, or those of --rails, by process, program, thread, cgroup or "
	  "function" },
	{ "model", 0, "MODEL", value_model, &args.split.model,
	  "Learn each row's power with regression (the default), or split by cpu_time alone" },
	{ "cpus", 0, "LIST", value_cpu_list, &args.split.cpus,
	  "The rails feed only these CPUs, such as 0-3,6" },
	{},
};

static int write_html_page(struct file_sink *file, void *report)
{
	return html_write(report, &file->sink);
}

/* `attribution` is NULL without --by. */
static int write_results(struct report *report, const struct attribution *attribution)
{
	int status = EXIT_SUCCESS;

	if (args.html_path)
		status = output_write_file(&(struct output_job){ args.html_path, write_html_page,
								 report, .announce = true });
	if (args.json) {
		json_t *json = report_json(report);

		if (attribution)
			attribution_add_to_json(attribution, json);
		output_print_json(json);
	} else if (!args.html_path) {
		report_print(report, stdout);
		if (attribution)
			attribution_print(attribution, stdout);
	}
	return status;
}

static int run(char **arguments, size_t count)
{
	const char *path = get_trace_path_argument(arguments, count);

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
	struct attribution *attribution = NULL;
	int status = EXIT_FAILURE;

	args.split.all_rails = args.options.rails;
	if (report && args.split.by)
		attribution = attribute_by_task(report, &args.split);
	if (report && (attribution || !args.split.by))
		status = write_results(report, attribution);
	attribution_free(attribution);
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
