// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/import/piped_input.h"
#include "agent/cli/analysis/import_options.h"
#include "agent/cli/common/command.h"
#include "agent/cli/common/metadata_options.h"
#include "agent/cli/common/output.h"
#include "agent/cli/common/output_checks.h"
#include "base/text_file.h"
#include "hal/logs/formats.h"
#include "proto/write/file_sink.h"

static struct {
	const char *path, *output;
	FILE *in;
	bool compress;
} args;

static const struct flag flags[] = {
	FLAG_TRACE_OUTPUT(&args.output),
	{ "compress", 0, NULL, flag_set_true, &args.compress,
	  "Compress the trace, usually to less than a third of its size" },
	FLAG_LABEL,
	{},
};

static int write_trace(struct file_sink *file, void *context)
{
	const char *name = args.in == stdin ? "standard input" : args.path;

	args.in = piped_input_open(args.in);
	return import_log(args.in, name, &import_options, &file->sink);
}

static int run(char **arguments, size_t count)
{
	if (!count)
		usage_error("name the log to import");
	if (count > 1)
		usage_error("name one log; 'railtrace merge' joins the traces");
	args.path = arguments[0];
	output_check_trace_path(args.output);
	output_check_not_input(args.output, args.path, "the CSV file");
	/* `import -o *.csv` would overwrite the first CSV file. */
	output_check_not_named_like(args.output, args.path);
	output_check_not_named_like(args.output, ".csv");

	struct log_formats *formats = log_formats_load(import_options.log.format);
	int status = EXIT_FAILURE;

	import_options.log.formats = formats;
	import_options.metadata = metadata_options_labels();
	if (formats && (args.in = text_file_open(args.path))) {
		status = output_write_file(&(struct output_job){ args.output, write_trace,
								 .compress = args.compress });
		fclose(args.in);
	}
	log_formats_free(formats);
	return status;
}

const struct command import_command = {
	.name = "import",
	.summary = "Convert an instrument's or a tool's log to a trace",
	.usage = "FILE",
	.description = "Convert an instrument's or a tool's log to a trace. The log is a table "
		       "such as a CSV file, lines of named values, or the output of a known tool. "
		       "It has times, and power, energy, or current or charge with a voltage. "
		       "Columns and units are read from the log, unless options name them.",
	.flags = flags,
	.group = &import_flags,
	.run = run,
};
