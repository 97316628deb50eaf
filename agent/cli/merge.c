// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge.h"

#include "agent/analysis/losses.h"
#include "agent/cli/commands.h"
#include "agent/cli/output.h"
#include "base/alloc.h"
#include "proto/file_sink.h"

struct call {
	const char *output;
	char **paths;
	size_t count;
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	if (key == 'o') {
		call->output = text;
	} else if (key == ARGP_KEY_ARGS) {
		call->paths = &state->argv[state->next];
		call->count = (size_t)(state->argc - state->next);
	} else if (key == ARGP_KEY_NO_ARGS) {
		argp_error(state, "name the traces to merge");
	} else if (key == ARGP_KEY_END) {
		output_check_trace_path(state, call->output);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static int write_merged(struct file_sink *file, void *context)
{
	const struct call *call = context;
	AUTO_FREE struct trace_index **inputs = xcalloc(call->count, sizeof(*inputs));
	size_t opened = 0;

	while (opened < call->count && (inputs[opened] = trace_index_open(call->paths[opened])))
		losses_log(inputs[opened++]);

	int error = opened < call->count ? -EINVAL : merge_traces(inputs, opened, &file->sink);

	FOR_EACH(input, inputs, opened)
		trace_index_free(*input);
	return error;
}

int command_merge(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "output", 'o', "FILE", 0, "Write the trace here, or to standard output for -" },
		{}
	};
	static const struct argp parser = {
		flags, parse_flag, "FILE...",
		"Make one Perfetto trace of several, with their streams kept apart."
	};
	struct call call = {};

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	return output_write_file(call.output, write_merged, &call);
}
