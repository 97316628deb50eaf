// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/import.h"

#include "agent/cli/common/commands.h"
#include "agent/cli/common/import_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/alloc.h"
#include "base/piped_input.h"
#include "base/text_file.h"
#include "proto/write/file_sink.h"

enum {
	KEY_COMPRESS = 0x200,
};

struct call {
	const char *path, *output;
	FILE *in;
	bool compress;
	struct import_options options;
};

static void check_call(struct argp_state *state, const struct call *call)
{
	output_check_trace_path(state, call->output);
	output_check_not_input(call->output, call->path, "the CSV file");
	/* As after `import -o *.csv`. */
	output_check_not_named_like(call->output, call->path);
	output_check_not_named_like(call->output, ".csv");
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	switch (key) {
	case 'o':
		call->output = text;
		return 0;
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &call->options;
		return 0;
	case KEY_COMPRESS:
		call->compress = true;
		return 0;
	case ARGP_KEY_ARG:
		if (call->path)
			argp_error(state, "name one CSV file; 'railtrace merge' joins the traces");
		call->path = text;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name the CSV file to import");
		return 0;
	case ARGP_KEY_END:
		check_call(state, call);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int write_trace(struct file_sink *file, void *context)
{
	struct call *call = context;
	const char *name = call->in == stdin ? "standard input" : call->path;

	call->in = piped_input_open(call->in);
	return import_csv(call->in, name, &call->options, &file->sink);
}

int command_import(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "output", 'o', "FILE", 0, "Write the trace here, or to standard output for -" },
		{ "compress", KEY_COMPRESS, NULL, 0, "Make the trace about a third of the size" },
		{},
	};
	static const struct argp_child children[] = { { &import_options_parser }, {} };
	static const struct argp parser = {
		flags, parse_flag, "FILE",
		"Make a trace of a bench instrument's CSV: time with power, or with current and "
		"voltage. Columns and units are read from the header, unless flags name them.",
		children
	};
	struct call call = {};
	int status = EXIT_FAILURE;

	argp_parse(&parser, argc, argv, 0, NULL, &call);
	call.in = text_file_open(call.path);
	if (call.in) {
		status = output_write_file(
			&(struct output_job){ call.output, write_trace, &call, call.compress });
		fclose(call.in);
	}
	import_options_done(&call.options);
	return status;
}
