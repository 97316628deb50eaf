// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/recording.h"

#include <sys/param.h>

#include "agent/cli/common/measurement.h"
#include "agent/cli/common/stream_view.h"
#include "base/clock.h"
#include "base/log.h"

#define MIN_READER_TIMEOUT_NS (3 * NS_PER_S)

struct recording {
	const struct recording_setup *setup;
	struct measurement measurement;
};

static void show_progress(void *context)
{
	const struct recording *recording = context;

	stream_show_progress(recording->measurement.stream, recording->setup->duration_ns,
			     recording->measurement.file.size);
}

/* Gives false if it never got going. */
static bool record(struct recording *recording, struct context *context, bool to_stdout)
{
	const struct recording_setup *setup = recording->setup;
	struct measurement *measurement = &recording->measurement;
	struct measurement_setup measurement_setup = {
		.path = setup->path,
		.compress = setup->compress,
		.reader_timeout_ns =
			setup->duration_ns ? MAX(setup->duration_ns, MIN_READER_TIMEOUT_NS) : 0,
		.rate_hz = setup->rate_hz,
		.marks = setup->marks,
		.has_command = setup->command,
		/* A command's own output would be torn by it. */
		.tick = isatty(STDERR_FILENO) && !setup->command ? show_progress : NULL,
		.context = recording,
	};
	struct child_files files = { STDIN_FILENO, to_stdout ? STDERR_FILENO : STDOUT_FILENO,
				     STDERR_FILENO };
	bool started = measurement_start(measurement, &measurement_setup, context);
	int64_t end_ns = setup->duration_ns ? now_ns() + setup->duration_ns : NEVER;

	started = started &&
		  (!setup->command || measurement_spawn(measurement, setup->command, files));
	if (started)
		measurement_wait(measurement, end_ns);
	measurement_stop(measurement, started);

	int status = measurement_end_command(measurement);

	/* A command that was given only so long has not failed, but an interrupted one has. */
	if (measurement->interruption)
		measurement->command_status = status;
	return started;
}

int recording_run(const struct recording_setup *setup, struct context *context)
{
	struct recording recording = { setup };
	struct measurement *measurement = &recording.measurement;
	bool to_stdout = output_path_is_stdout(setup->path);
	bool started = record(&recording, context, to_stdout);
	bool measured = started && stream_has_energy(measurement->stream);
	int error = measurement_finish(measurement);

	if (started)
		stream_show_summary(measurement->stream, to_stdout ? stderr : stdout);
	measurement_done(measurement);
	if (started && !measured)
		log_error("nothing was measured: no rail gave two readings; record for longer, or "
			  "see the warnings above");
	else if (measured && measurement->file.exists)
		log_info("%s %s; open it at https://ui.perfetto.dev",
			 measurement->file.error ? "the start of the trace is in" : "wrote",
			 setup->path);
	return measurement->command_status ?: error || !measured ? EXIT_FAILURE : EXIT_SUCCESS;
}
