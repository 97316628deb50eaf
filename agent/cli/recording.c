// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/recording.h"

#include "agent/cli/capture.h"
#include "agent/cli/stream_view.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

struct recording {
	const struct recording_setup *setup;
	struct capture capture;
};

static void show_progress(void *context)
{
	const struct recording *recording = context;

	stream_show_progress(recording->capture.stream, recording->setup->duration_ns,
			     recording->capture.file.size);
}

/* Gives false if it never got going. */
static bool record(struct recording *recording, struct survey *survey, bool to_stdout)
{
	const struct recording_setup *setup = recording->setup;
	struct capture *capture = &recording->capture;
	struct capture_setup capture_setup = {
		.path = setup->path,
		.compress = setup->compress,
		.rate_hz = setup->rate_hz,
		.marks = setup->marks,
		.has_command = setup->command,
		/* A command's own output would be torn by it. */
		.tick = isatty(STDERR_FILENO) && !setup->command ? show_progress : NULL,
		.context = recording,
	};
	struct child_files files = { STDIN_FILENO, to_stdout ? STDERR_FILENO : STDOUT_FILENO,
				     STDERR_FILENO };
	bool started = capture_start(capture, &capture_setup, survey);
	int64_t end_ns = setup->duration_ns ? now_ns() + setup->duration_ns : NEVER;

	started = started && (!setup->command || capture_spawn(capture, setup->command, files));
	if (started)
		capture_wait(capture, end_ns);
	capture_stop(capture, started);

	int status = capture_end_command(capture);

	/* A command that was given only so long has not failed, but an interrupted one has. */
	if (capture->interruption)
		capture->command_status = status;
	return started;
}

int recording_run(const struct recording_setup *setup, struct survey *survey)
{
	struct recording recording = { setup };
	struct capture *capture = &recording.capture;
	bool to_stdout = text_equal(setup->path, "-");
	bool started = record(&recording, survey, to_stdout);
	bool measured = started && stream_has_energy(capture->stream);
	bool wrote_file = capture->file.path && !capture->file.temporary_path;

	if (started)
		stream_show_summary(capture->stream, to_stdout ? stderr : stdout);

	int error = capture_done(capture);

	if (started && !measured)
		log_error("nothing was measured: no rail gave two readings; record for longer, or "
			  "see the warnings above");
	else if (measured && wrote_file)
		log_info("%s %s; open it at https://ui.perfetto.dev",
			 error ? "the start of the trace is in" : "wrote", setup->path);
	return capture->command_status ?: error || !measured ? EXIT_FAILURE : EXIT_SUCCESS;
}
