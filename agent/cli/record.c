// SPDX-License-Identifier: Apache-2.0
#include <sys/stat.h>
#include <time.h>

#include "agent/cli/common/metadata_options.h"
#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output_checks.h"
#include "agent/live/stream_view.h"
#include "agent/record/run/recording.h"
#include "base/text.h"

static struct measurement_setup setup;

static const char *value_call_graph(const char *text, void *value)
{
	if (!text_is_one_of(text, "fp dwarf"))
		return "write fp or dwarf";
	*(enum unwinding *)value =
		text_is_one_of(text, "fp") ? UNWIND_FRAME_POINTERS : UNWIND_DWARF;
	return NULL;
}

static const struct flag flags[] = {
	{ "output", 'o', "FILE", flag_store_text, &setup.path,
	  "Write the trace to FILE, or to standard output if FILE is - (default: "
	  "railtrace-DATE-TIME.pftrace)" },
	{ "duration", 'd', "DURATION", value_duration, &setup.duration_ns,
	  "Stop after this long, such as 500ms, 3s, 1.5m or 2h" },
	FLAG_SYSTEM(&setup.system),
	FLAG_PRIVATE_MARKS(&setup.marks),
	FLAG_LABEL,
	FLAG_OMIT,
	{ "compress", 0, NULL, flag_set_true, &setup.compress,
	  "Compress the trace, usually to less than a third of its size, which takes more CPU "
	  "time; Perfetto opens it directly" },
	{ .help = "Call stacks:" },
	{ "stacks", 0, NULL, flag_set_true, &setup.stacks.enabled,
	  "Like --system, and also have perf sample the call stacks of COMMAND, or else of the "
	  "whole machine" },
	{ "stack-rate", 0, "HZ", value_rate, &setup.stacks.rate_hz,
	  "Take this many stacks for each second of CPU time (default: 997)" },
	{ "call-graph", 0, "METHOD", value_call_graph, &setup.stacks.unwinding,
	  "Find callers by frame pointers with fp (the default), or with dwarf, which needs none "
	  "but writes 8 KB a sample to TMPDIR" },
	{},
};

/* Returns an unused file name, so that a second run does not overwrite the first. */
static char *unused_default_trace_path(void)
{
	time_t now = time(NULL);
	char stamp[32];

	(void)strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&now));

	char *path = xasprintf("railtrace-%s.pftrace", stamp);

	for (unsigned ordinal = 2; lstat(path, &(struct stat){}) == 0; ordinal++) {
		free(path);
		path = xasprintf("railtrace-%s-%u.pftrace", stamp, ordinal);
	}
	return path;
}

static void show_progress(const struct measurement *measurement)
{
	stream_show_progress(measurement->stream, measurement->setup.duration_ns,
			     measurement->file.size);
}

static int run(char **arguments, size_t count)
{
	AUTO_FREE char *fallback_path = unused_default_trace_path();
	struct context context;
	int status = EXIT_FAILURE;

	if (!setup.stacks.enabled && (setup.stacks.rate_hz || setup.stacks.unwinding))
		usage_error("--stack-rate and --call-graph need --stacks");
	setup.system |= setup.stacks.enabled;
	setup.path = setup.path ?: fallback_path;
	setup.command = count ? arguments : NULL;
	setup.rate_hz = meter_options.rate_hz;
	/* Show progress only if no command is run, since it would garble the command's output. */
	if (isatty(STDERR_FILENO) && !setup.command)
		setup.show_progress = show_progress;
	output_check_trace_path(setup.path);
	output_check_not_config_or_command_input(setup.path, setup.command);
	if (meter_options_find_rails(&context)) {
		context.metadata = metadata_options_of_recording(setup.command);
		status = recording_run(&setup, &context, stream_show_summary);
	}
	context_done(&context);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Record the rails to a Perfetto trace file",
	.usage = "[-- COMMAND...]",
	.description = "Record the rails to a Perfetto trace file until the duration is over, "
		       "COMMAND exits, or you press Ctrl-C. Then print each rail's energy.",
	.flags = flags,
	.group = &meter_flags,
	.missing_dashes_error = "a file name goes after -o, and a command after --",
	.run = run,
};
