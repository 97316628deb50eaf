// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export/export.h"

#include "agent/cli/common/commands.h"
#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/cli/common/trace_input.h"
#include "agent/cli/common/trace_options.h"
#include "proto/write/file_sink.h"

enum {
	KEY_PERIOD = 0x200,
	KEY_RAILS,
};

struct call {
	const char *path, *output;
	struct export_options options;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	if (key == 'o')
		call->output = text;
	else if (key == KEY_PERIOD)
		option_parse(state, "--period", value_duration, text, &call->options.period_ns);
	else if (key == KEY_RAILS)
		call->options.rails = text;
	else
		return trace_argument_parse(key, text, state, &call->path);
	return 0;
}

static ssize_t write_to_file(void *file, const char *data, size_t size)
{
	return output_file_write(file, data, size) < 0 ? 0 : (ssize_t)size;
}

static int write_csv(struct file_sink *sink, void *context)
{
	const struct call *call = context;
	struct trace_index *index = trace_open_with_rails(call->path);
	FILE *out = fopencookie(sink->file, "w", (cookie_io_functions_t){ .write = write_to_file });
	int error = index && out ? export_csv(index, &call->options, out) : -EINVAL;

	if (out)
		fclose(out);
	trace_index_free(index);
	return error;
}

int command_export(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "output", 'o', "FILE", 0, "Write here in place of standard output" },
		{ "period", KEY_PERIOD, "DURATION", 0,
		  "Resample to a row every 100ms, 1s or so, with energy conserved" },
		{ "rails", KEY_RAILS, "GLOB[,GLOB...]", 0,
		  "Export only these rails; !GLOB leaves some out" },
		{},
	};
	static const struct argp parser = {
		flags, parse_flag, "FILE",
		"Write the rails of a Perfetto trace as CSV, with one row for each rail and sample."
	};
	struct call call = { .output = "-" };

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	output_check_not_input(call.output, call.path, "the trace");
	output_check_not_trace(call.output);
	return output_write_file(&(struct output_job){ call.output, write_csv, &call });
}
