// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export/export.h"

#include <errno.h>

#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "agent/cli/common/trace_input.h"
#include "proto/write/file_sink.h"

static struct {
	const char *path, *output;
	struct export_options options;
} args = { .output = "-" };

static const struct flag flags[] = {
	{ "output", 'o', "FILE", flag_store_text, &args.output,
	  "Write to FILE instead of standard output" },
	{ "period", 0, "DURATION", value_duration, &args.options.period_ns,
	  "Resample to one row every DURATION, such as 100ms or 1s; the total energy stays the "
	  "same" },
	FLAG_RAILS(&args.options.rails),
	{},
};

static ssize_t write_to_file(void *file, const char *data, size_t size)
{
	return output_file_write(file, data, size) < 0 ? 0 : (ssize_t)size;
}

static int write_csv(struct file_sink *sink, void *context)
{
	struct trace_index *index = trace_open_with_rails(args.path);
	FILE *out = fopencookie(sink->file, "w", (cookie_io_functions_t){ .write = write_to_file });
	int error = index && out ? export_csv(index, &args.options, out) : -EINVAL;

	if (out)
		fclose(out);
	trace_index_free(index);
	return error;
}

static int run(char **arguments, size_t count)
{
	args.path = get_trace_path_argument(arguments, count);
	output_check_not_input(args.output, args.path, "the trace");
	output_check_not_trace(args.output);
	return output_write_file(&(struct output_job){ args.output, write_csv });
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a trace's rails as CSV",
	.usage = "FILE",
	.description = "Write the rails of a Perfetto trace as CSV, with one row for each sample "
		       "of each rail.",
	.flags = flags,
	.run = run,
};
