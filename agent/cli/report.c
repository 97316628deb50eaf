// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/report.h"

#include "agent/analysis/losses.h"
#include "agent/cli/commands.h"
#include "agent/cli/meter_options.h"
#include "agent/cli/output.h"
#include "agent/cli/trace_options.h"

enum {
	KEY_JSON = 0x200,
	KEY_FROM,
	KEY_TO,
	KEY_RAILS,
};

struct call {
	const char *path;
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
		if (options->to_ns && options->to_ns <= options->from_ns)
			argp_error(state, "--to must be later than --from; both count from the "
					  "trace's start");
		return 0;
	default:
		return trace_argument_parse(key, text, state, &call->path);
	}
}

int command_report(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "json", KEY_JSON, NULL, 0, "Print JSON" },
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

	struct trace_index *index = trace_open_with_rails(call.path);
	struct report *report = index ? report_new(index, &call.options) : NULL;
	int status = report ? EXIT_SUCCESS : EXIT_FAILURE;

	if (report && call.json)
		output_json(report_json(report));
	else if (report)
		report_print(report, stdout);
	report_free(report);
	trace_index_free(index);
	return status;
}
