// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export/export.h"

#include <errno.h>

#include "agent/analysis/profile/by_function.h"
#include "agent/analysis/profile/profile_export.h"
#include "agent/analysis/report/report.h"
#include "agent/cli/analysis/split_options.h"
#include "agent/cli/analysis/trace_input.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/text.h"
#include "proto/write/file_sink.h"

static const struct format {
	const char *name;
	/* NULL for CSV, which has the rails' samples and no stacks. */
	void (*write_profile)(const struct profile *profile, FILE *out);
	bool is_binary;
} formats[] = {
	{ "csv" },
	{ "pprof", profile_write_pprof, .is_binary = true },
	{ "folded", profile_write_folded },
};

static struct {
	const char *path, *output;
	const struct format *format;
	struct export_options options;
	struct split_options split;
} args = { .output = "-", .format = formats, .split.by = BY_FUNCTION };

static const char *value_format(const char *text, void *value)
{
	FOR_EACH(format, formats, COUNT_OF(formats)) {
		if (text_equal(text, format->name)) {
			*(const struct format **)value = format;
			return NULL;
		}
	}
	return "write csv, pprof or folded";
}

static const struct flag flags[] = {
	{ "output", 'o', "FILE", flag_store_text, &args.output,
	  "Write to FILE instead of standard output" },
	{ "format", 0, "FORMAT", value_format, &args.format,
	  "Write the rails as csv (the default), or the energy of each call stack as pprof or "
	  "folded" },
	{ "period", 0, "DURATION", value_duration, &args.options.period_ns,
	  "Resample to one row every DURATION, such as 100ms or 1s; the total energy stays the "
	  "same" },
	FLAG_RAILS(&args.options.rails),
	{ .help = "For call stacks:" },
	FLAG_MODEL(args.split),
	FLAG_CPUS(args.split),
	{},
};

static ssize_t write_to_file(void *file, const char *data, size_t size)
{
	return output_file_write(file, data, size) < 0 ? 0 : (ssize_t)size;
}

static int write_profile(struct trace_index *index, FILE *out)
{
	struct report *report =
		report_new(index, &(struct report_options){ .rails = args.options.rails });
	struct profile *profile = report ? attribute_by_function(report, &args.split) : NULL;
	int error = profile ? 0 : -EINVAL;

	if (profile) {
		profile_log_warnings(profile);
		args.format->write_profile(profile, out);
	}
	profile_free(profile);
	report_free(report);
	return error;
}

static int write_file(struct file_sink *sink, void *context)
{
	struct trace_index *index = trace_open_with_rails(args.path);
	FILE *out = fopencookie(sink->file, "w", (cookie_io_functions_t){ .write = write_to_file });
	int error = -EINVAL;

	if (index && out)
		error = args.format->write_profile ? write_profile(index, out)
						   : export_csv(index, &args.options, out);
	if (out)
		fclose(out);
	trace_index_free(index);
	return error;
}

static int run(char **arguments, size_t count)
{
	args.path = get_trace_path_argument(arguments, count);
	args.split.all_rails = args.options.rails;
	if (args.format->write_profile && args.options.period_ns)
		usage_error("--period is only for --format csv");
	if (!args.format->write_profile && (args.split.model || CPU_COUNT(&args.split.cpus)))
		usage_error("--model and --cpus need --format pprof or --format folded");
	if (args.format->is_binary && output_path_is_stdout(args.output) && isatty(STDOUT_FILENO))
		usage_error("a pprof profile is not text; name a file with -o");
	output_check_not_input(args.output, args.path, "the trace");
	output_check_not_trace(args.output);
	return output_write_file(&(struct output_job){ args.output, write_file });
}

const struct command export_command = {
	.name = "export",
	.summary = "Write a trace's rails as CSV, or its call stacks as a profile",
	.usage = "FILE",
	.description =
		"Write the rails of a Perfetto trace as CSV, with one row for each sample "
		"of each rail. For a trace from 'record --stacks', --format pprof and --format "
		"folded write the energy of each call stack instead.",
	.flags = flags,
	.run = run,
};
