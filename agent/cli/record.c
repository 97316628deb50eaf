// SPDX-License-Identifier: Apache-2.0
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "agent/cli/common/commands.h"
#include "agent/cli/common/meter_options.h"
#include "agent/cli/common/output_checks.h"
#include "agent/live/stream_view.h"
#include "agent/record/run/recording.h"
#include "base/alloc.h"

enum {
	KEY_MARKS = 0x200,
	KEY_COMPRESS,
};

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct measurement_setup *setup = state->input;

	switch (key) {
	case 'o':
		output_check_trace_path(state, text);
		setup->path = text;
		return 0;
	case 'd':
		option_parse(state, "duration", value_duration, text, &setup->duration_ns);
		return 0;
	case KEY_MARKS:
		setup->marks = text;
		return 0;
	case KEY_COMPRESS:
		setup->compress = true;
		return 0;
	case ARGP_KEY_ARG:
		if (!state->quoted)
			argp_error(state, "a file name goes after -o, and a command after --");
		setup->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* A name of its own, so that a second run does not replace the first. */
static char *default_path(void)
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

int command_record(int argc, char **argv)
{
	static const struct argp_option flags[] = {
		{ "output", 'o', "FILE", 0,
		  "Write the trace here, or to standard output for - (default: "
		  "railtrace-DATE-TIME.pftrace)" },
		{ "duration", 'd', "DURATION", 0, "Stop after this long: 500ms, 3s, 1.5m, 2h" },
		{ "marks", KEY_MARKS, "PATH", 0,
		  "Listen for marks here (default: a private socket, for the command alone)" },
		{ "compress", KEY_COMPRESS, NULL, 0,
		  "Make the trace about a third of the size, for more CPU time; Perfetto opens it "
		  "as it is" },
		{},
	};
	static const struct argp parser = {
		flags,
		parse_flag,
		"[-- COMMAND...]",
		"Record the rails to a Perfetto trace file, until the time is up, the command "
		"ends, or Ctrl-C. Then print each rail's energy.",
		meter_options_children,
	};
	AUTO_FREE char *fallback_path = default_path();
	struct measurement_setup setup = { .path = fallback_path };
	struct context context;
	int status = EXIT_FAILURE;

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &setup);
	output_check_measurement(setup.path, setup.command);
	if (isatty(STDERR_FILENO) && !setup.command)
		setup.show_progress = show_progress;
	setup.rate_hz = meter_options()->rate_hz;
	if (meter_options_find_rails(&context))
		status = recording_run(&setup, &context, stream_show_summary);
	context_done(&context);
	return status;
}
