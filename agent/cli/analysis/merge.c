// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/merge/merge.h"

#include <errno.h>

#include "agent/analysis/common/losses.h"
#include "agent/cli/analysis/merge_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "proto/write/file_sink.h"

struct input_file {
	const char *path;
	/* The alignment options that came just before this file. */
	struct merge_options options;
};

static struct {
	const char *output;
	bool compress;
	struct input_file *files;
	size_t count;
	/* The options before the first file or after the last, for files that have none. */
	struct merge_options common;
} args;

static const struct flag flags[] = {
	FLAG_TRACE_OUTPUT(&args.output),
	{ "compress", 0, NULL, flag_set_true, &args.compress,
	  "Compress the trace, usually to less than a third of its size" },
	{},
};

static void add_input_file(const char *path)
{
	APPEND(args.files, args.count) = (struct input_file){ path };
	*(args.count == 1 ? &args.common : &args.files[args.count - 1].options) =
		pending_merge_options;
	pending_merge_options = (struct merge_options){};
}

static void check_alignment_options(void)
{
	size_t without_options = 0;

	if (merge_options_given(&pending_merge_options)) {
		if (merge_options_given(&args.common))
			usage_error("there are alignment options both before and after the files; "
				    "put them together, just before the file that they are for");
		args.common = pending_merge_options;
	}
	FOR_EACH(file, args.files + 1, args.count - 1) {
		without_options += !merge_options_given(&file->options);
		merge_options_check(&file->options);
	}
	if (merge_options_given(&args.common) && !without_options)
		usage_error(
			"some alignment options are for no file, since the first file's times "
			"never change; put them together, just before the file that they are for");
	merge_options_check(&args.common);
}

static int write_merged_trace(struct file_sink *file, void *context)
{
	AUTO_FREE struct merge_input *inputs = xcalloc(args.count, sizeof(*inputs));
	size_t opened = 0;

	FOR_EACH(named, args.files, args.count) {
		const struct merge_options *options =
			merge_options_given(&named->options) ? &named->options : &args.common;
		struct trace_index *trace = trace_index_open(named->path);

		if (!trace)
			break;
		losses_log_warnings(trace);
		inputs[opened++] =
			(struct merge_input){ trace, options->request, options->rails_only };
	}

	int error = opened < args.count ? -EINVAL : merge_traces(inputs, opened, &file->sink);

	FOR_EACH(input, inputs, opened)
		trace_index_free(input->trace);
	return error;
}

/*
 * A regular file may be both input and output, since it is only replaced by a rename at the end.
 * Any other output, such as stdout, is written in place and must not be an input.
 */
static void check_output_is_not_input(void)
{
	AUTO_FREE char *target = NULL;
	struct stat status;

	if (!output_path_is_stdout(args.output) &&
	    output_path_resolve(args.output, false, &target) == 0 && lstat(target, &status) == 0 &&
	    S_ISREG(status.st_mode))
		return;
	FOR_EACH(file, args.files, args.count)
		output_check_not_input(args.output, file->path, "an input");
}

static int run(char **arguments, size_t count)
{
	if (!count)
		usage_error("name the traces to merge");
	check_alignment_options();
	output_check_trace_path(args.output);
	check_output_is_not_input();
	return output_write_file(
		&(struct output_job){ args.output, write_merged_trace, .compress = args.compress });
}

const struct command merge_command = {
	.name = "merge",
	.summary = "Combine several traces into one",
	.usage = "FILE...",
	.description =
		"Combine several Perfetto traces into one, keeping their streams separate. If a "
		"file is known to come from another machine or boot, its times are converted to "
		"the first file's clock where possible, by the wall clocks unless options choose "
		"another method. Alignment options apply to the file that follows them. Before the "
		"first file or after the last, they apply to every file that has none of its own.",
	.flags = flags,
	.group = &merge_flags,
	.on_argument = add_input_file,
	.run = run,
};
