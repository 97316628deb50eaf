// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/merge.h"

#include "agent/analysis/common/losses.h"
#include "agent/cli/common/commands.h"
#include "agent/cli/common/merge_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/alloc.h"
#include "proto/write/file_sink.h"

struct named_file {
	const char *path;
	/* The flags that came just before it. */
	struct merge_options options;
};

struct call {
	const char *output;
	struct named_file *files;
	size_t count;
	/* Flags go here as they come. Those before the first file or after the last are common. */
	struct merge_options pending, common;
};

static void add_file(struct call *call, const char *path)
{
	bool is_first = !call->count;

	APPEND(call->files, call->count) = (struct named_file){ path };
	*(is_first ? &call->common : &call->files[call->count - 1].options) = call->pending;
	call->pending = (struct merge_options){};
}

static void check_call(struct argp_state *state, struct call *call)
{
	size_t without_flags = 0;

	if (call->pending.is_given && call->common.is_given)
		argp_error(state,
			   "there are flags on alignment both before and after the files; put "
			   "them together, just before the file that they are for");
	if (call->pending.is_given) {
		call->common = call->pending;
		call->pending = (struct merge_options){};
	}
	FOR_EACH(file, call->files + 1, call->count - 1) {
		without_flags += !file->options.is_given;
		merge_options_check(state, &file->options);
	}
	if (call->common.is_given && !without_flags)
		argp_error(state,
			   "some flags on alignment are for no file, since the first never "
			   "moves; put them together, just before the file that they are for");
	merge_options_check(state, &call->common);
	output_check_trace_path(state, call->output);
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct call *call = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &call->pending;
	else if (key == 'o')
		call->output = text;
	else if (key == ARGP_KEY_ARG)
		add_file(call, text);
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name the traces to merge");
	else if (key == ARGP_KEY_END)
		check_call(state, call);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int write_merged(struct file_sink *file, void *context)
{
	const struct call *call = context;
	AUTO_FREE struct merge_input *inputs = xcalloc(call->count, sizeof(*inputs));
	size_t opened = 0;

	FOR_EACH(named, call->files, call->count) {
		const struct merge_options *options =
			named->options.is_given ? &named->options : &call->common;
		struct trace_index *trace = trace_index_open(named->path);

		if (!trace)
			break;
		losses_log(trace);
		inputs[opened++] =
			(struct merge_input){ trace, options->request, options->rails_only };
	}

	int error = opened < call->count ? -EINVAL : merge_traces(inputs, opened, &file->sink);

	FOR_EACH(input, inputs, opened)
		trace_index_free(input->trace);
	return error;
}

/* An input may be replaced, since the output is whole before that. It may not be written into. */
static void check_inputs(const struct call *call)
{
	AUTO_FREE char *target = NULL;
	struct stat status;

	if (!output_path_is_stdout(call->output) &&
	    output_path_resolve(call->output, false, &target) == 0 && lstat(target, &status) == 0 &&
	    S_ISREG(status.st_mode))
		return;
	FOR_EACH(file, call->files, call->count)
		output_check_not_input(call->output, file->path, "an input");
}

int command_merge(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "output", 'o', "FILE", 0, "Write the trace here, or to standard output for -" },
		{}
	};
	static const struct argp_child children[] = { { &merge_options_parser }, {} };
	static const struct argp parser = {
		flags, parse_flag, "FILE...",
		"Make one Perfetto trace of several, with their streams kept apart. A file that is "
		"known to be from another machine or boot is moved onto the first one's clock if "
		"it "
		"can be, by the wall clocks unless flags say how. "
		"Those are for the file that follows them; before the first "
		"file or after the last, they are for all that have none.",
		children
	};
	struct call call = {};

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &call);
	check_inputs(&call);

	int status = output_write_file(&(struct output_job){ call.output, write_merged, &call });

	FOR_EACH(file, call.files, call.count)
		merge_options_done(&file->options);
	merge_options_done(&call.common);
	free(call.files);
	return status;
}
