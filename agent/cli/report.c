// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report/report.h"

#include "agent/analysis/html/html.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/cli/common/trace_input.h"
#include "agent/cli/common/trace_options.h"
#include "proto/write/file_sink.h"

enum {
	KEY_JSON = 0x200,
	KEY_HTML,
	KEY_FROM,
	KEY_TO,
	KEY_RAILS,
};

struct call {
	const char *path, *html_path;
	bool json;
	struct report_options options;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;
	struct report_options *options = &call->options;

	switch (key) {
	case KEY_JSON:
		call->json = true;
		return 0;
	case KEY_HTML:
		call->html_path = text;
		return 0;
	case KEY_FROM:
		option_parse(state, "--from", value_offset, text, &options->from_ns);
		return 0;
	case KEY_TO:
		option_parse(state, "--to", value_duration, text, &options->to_ns);
		return 0;
	case KEY_RAILS:
		options->rails = text;
		return 0;
	case ARGP_KEY_END:
		if (call->json && call->html_path && output_path_is_stdout(call->html_path))
			argp_error(state, "--json and --html - cannot share standard output");
		if (options->to_ns && options->to_ns <= options->from_ns)
			argp_error(state, "--to must be later than --from; both count from the "
					  "trace's start");
		return 0;
	default:
		return trace_argument_parse(key, text, state, &call->path);
	}
}

static int write_page(struct file_sink *file, void *report)
{
	return html_write(report, &file->sink);
}

int command_report(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "json", KEY_JSON, NULL, 0, "Print JSON" },
		{ "html", KEY_HTML, "OUT", 0,
		  "Write a page with plots and tables, in place of the text; - is standard "
		  "output" },
		{ "from", KEY_FROM, "TIME", 0,
		  "Start this long after the first sample: 500ms, 3s, 1.5m" },
		{ "to", KEY_TO, "TIME", 0, "End this long after the first sample" },
		{ "rails", KEY_RAILS, "GLOB[,GLOB...]", 0,
		  "Report only these rails; !GLOB leaves some out" },
		{},
	};
	static const struct argp parser = { flags, parse_flag, "FILE",
					    "Show the energy of each rail and region in a Perfetto "
					    "trace, and whatever weakens the result." };
	struct call call = {};

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	if (call.html_path) {
		output_check_not_input(call.html_path, call.path, "the trace");
		output_check_not_trace(call.html_path);
	}
	output_check_not_input("-", call.path, "the trace");

	struct trace_index *index = trace_open_with_rails(call.path);
	struct report *report = index ? report_new(index, &call.options) : NULL;
	int status = report ? EXIT_SUCCESS : EXIT_FAILURE;

	if (report && call.html_path)
		status = output_write_file(&(struct output_job){ call.html_path, write_page, report,
								 .announce = true });
	if (report && call.json)
		output_json(report_json(report));
	else if (report && !call.html_path)
		report_print(report, stdout);
	report_free(report);
	trace_index_free(index);
	return status;
}
